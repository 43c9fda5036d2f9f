"""What the table holds about a function, and the node that calls one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from matgrad.expr.nodes import Node, ShapeError, common_shape, make, spread
from matgrad.expr.sizes import ONE, Shape, Size, describe

Rule = Callable[..., Node]
FUNCTIONS: dict[str, Function] = {}


@dataclass(frozen=True, eq=False)
class Function:
    """One entry of the table. Creating it enters it; calling it builds a node.

    A differential comes from the first of these that the entry has: `slope`, `adjoints`,
    `differential`, `expansion`. With none, differentiating the function is an error.
    """

    name: str
    help: str
    # The rows and columns of each argument and of the result. `m*p` is a product of sizes.
    signature: str
    # Its value on arrays with leading batch axes. An axis that the signature fixes at 1 is left out.
    # Generated code calls it if it is a NumPy function or a kernel, plain or with its `axis` set by
    # `partial`, and otherwise uses the expansion.
    value: Callable[..., Any]
    # Other names that are read. The name in `prints_as` is shared, and told apart by the arguments.
    spellings: tuple[str, ...] = ()
    prints_as: str = ""
    # Acts on each entry alone. A scalar argument then combines with every entry of another.
    entrywise: bool = False
    # Acts on each row of a matrix, and on a column vector as a whole.
    rowwise: bool = False

    # `slope(x, y)` is dy/dx of an entrywise function.
    slope: Rule | None = None
    # `adjoints[k](g, *args)` is the G with inner(g, y) = inner(G, args[k]), if y is linear in args[k].
    adjoints: tuple[Rule | None, ...] = ()
    # `differential(y, *args, dx)` is dy when the first argument moves by dx.
    differential: Rule | None = None
    # The same value from simpler functions. For `shorthand`, the algebra knows only that form.
    expansion: Rule | None = None
    shorthand: bool = False
    # For the derivative of a matrix function in a direction that commutes with the matrix: the factor
    # that multiplies the direction. It takes the arguments before the direction.
    commuting: Rule | None = None

    # `exact(m, x)` is the value of an entrywise function on one number, with m as SymPy or mpmath.
    exact: Callable[..., Any] | None = None
    # The open interval where it is smooth, of each entry or else of the determinant of its argument,
    # and what a matrix argument must be.
    domain: tuple[float, float] | None = None
    requires: Literal["", "invertible", "symmetric", "spd"] = ""
    # Its value takes a singular value decomposition.
    decomposes: bool = False
    # `kink(*args)` is zero where the function is not smooth.
    kink: Rule | None = None
    # It is constant between its kinks.
    flat: bool = False
    # It is never negative.
    nonnegative: bool = False
    # f(-x) is `parity` times f(x), unless that is 0.
    parity: int = 0

    def __post_init__(self) -> None:
        FUNCTIONS[self.name] = self

    @cached_property
    def takes(self) -> tuple[tuple[str, str], ...]:
        return tuple(_axes(text) for text in self.signature.split("->")[0].split(",") if text.strip())

    @cached_property
    def gives(self) -> tuple[str, str]:
        return _axes(self.signature.split("->")[1])

    def __call__(self, *args: Node) -> Node:
        if self.entrywise:
            shape = common_shape(args)
            return make(self.name, tuple([spread(arg, shape) for arg in args]), None, shape)
        if self.rowwise and args[0].is_column:
            return make(self.name, args, None, self._shape([args[0].shape[::-1]])[::-1])
        return make(self.name, args, None, self._shape([arg.shape for arg in args]))

    def _shape(self, shapes: list[Shape]) -> Shape:
        known: dict[str, Size | None] = {"1": ONE}
        pairs = [pair for both in zip(self.takes, shapes, strict=True) for pair in zip(*both, strict=True)]
        fits = all(known.setdefault(axis, size) is size for axis, size in pairs)
        for axis, size in pairs:
            if "*" in axis:
                unknown, given = sorted(axis.split("*"), key=known.__contains__)
                known[unknown] = size.divided_by(known[given] or ONE)
        rows, columns = known[self.gives[0]], known[self.gives[1]]
        if not fits or rows is None or columns is None:
            found = " and ".join(map(describe, shapes))
            if self.takes[0] == ("n", "n") and shapes[0][0] is not shapes[0][1]:
                raise ShapeError(f"{self.prints_as or self.name} needs a square matrix, not {found}")
            raise ShapeError(f"{self.prints_as or self.name} cannot take {found}")
        return rows, columns


def _axes(text: str) -> tuple[str, str]:
    rows, columns = text.split()
    return rows, columns


def call(name: str, *args: Node) -> Node:
    return FUNCTIONS[name](*args)
