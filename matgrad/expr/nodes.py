"""Interned immutable nodes, and the arithmetic that builds them.

Constructors check shapes and do not simplify, so a graph stands for an expression as it was written.
"""

from __future__ import annotations

import zlib
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from matgrad.errors import MatgradError
from matgrad.expr.sizes import ONE, SCALAR, ZERO, Shape, Size, describe

Rational = int | Fraction
LARGEST_NUMBER_BITS = 3322


class ShapeError(MatgradError):
    """Operands whose shapes do not fit."""


class Index(NamedTuple):
    """A summation index, which takes `size` values."""

    name: str
    size: Size


class Pick(NamedTuple):
    """`length` rows or columns from position `start`, counted from 0. An index `by` moves the position."""

    start: Size
    length: Size = ONE
    by: Index | None = None

    @staticmethod
    def at(index: Index) -> Pick:
        return Pick(ZERO, ONE, index)


class Symbol(NamedTuple):
    """An input of a problem.

    `name` is ASCII and reads back. A family of vectors or matrices has the sizes of its indices in
    `axes`. A family of scalars with one or two indices is a vector or matrix that is `indexed`:
    known only by its entries. A direction `dX` has the name of `X` in `direction_of`.
    """

    name: str
    shape: Shape
    properties: frozenset[str] = frozenset()
    axes: tuple[Size, ...] = ()
    indexed: bool = False
    direction_of: str = ""

    @property
    def is_label(self) -> bool:
        return "label" in self.properties

    def __repr__(self) -> str:
        # The order of a set varies between runs, and `Node.key` must not.
        return f"Symbol({self.name}, {self.shape}, {sorted(self.properties)}, {self.axes})"


class Name(NamedTuple):
    """What a definition is called, as in `r_i = ...`. It is `generated` if matgrad made it up."""

    name: str
    indices: tuple[Index, ...] = ()
    generated: bool = False


class Node:
    """One operation. Equal expressions are one object, so compare them with `is`.

    `op` is a name in the table of functions, or one of these:

    | op | args | data |
    | --- | --- | --- |
    | number | | an int or a Fraction |
    | size | | a Size, as a number |
    | symbol | | a Symbol, and an Index for each of its axes |
    | eye, ones, zeros | | the shape |
    | commutation | | (m, n) |
    | named | body | a Name |
    | add | terms of one shape | |
    | mul | entrywise factors: scalars, or of one shape | |
    | power | base; entrywise exponent, a scalar or of its shape | |
    | matmul | factors, none a scalar | |
    | transpose, kron | one; two | |
    | reshape | one | the new shape, column-major |
    | part | one | a Pick or None for rows, and for columns |
    | block | blocks, row by row | the number of blocks in each row |
    | isum | body | the Index summed over |
    | generic | one | the function's name, and the order of its derivative |
    | derivative | expression, variable | the layout |
    | differential | expression, then each varying symbol and its direction | |

    `free` holds the indices that no sum binds. `key` orders nodes alike in every run. `weight` counts
    the nodes of the expression as a tree, a name being one.
    """

    __slots__ = ("__weakref__", "args", "data", "free", "key", "op", "shape", "weight")

    op: str
    args: tuple[Node, ...]
    data: Any
    shape: Shape
    free: frozenset[Index]
    key: int
    weight: int

    @property
    def is_scalar(self) -> bool:
        return self.shape == SCALAR

    @property
    def is_column(self) -> bool:
        return self.shape[1] is ONE and self.shape[0] is not ONE

    @property
    def is_row(self) -> bool:
        return self.shape[0] is ONE and self.shape[1] is not ONE

    @property
    def is_matrix(self) -> bool:
        return ONE not in self.shape

    @property
    def count(self) -> Size:
        """The number of entries."""
        return self.shape[0] * self.shape[1]

    @property
    def T(self) -> Node:
        return transpose(self)

    def __add__(self, other: Node | Rational) -> Node:
        return add(self, _node(other))

    def __radd__(self, other: Rational) -> Node:
        return add(number(other), self)

    def __sub__(self, other: Node | Rational) -> Node:
        return add(self, -_node(other))

    def __rsub__(self, other: Rational) -> Node:
        return add(number(other), -self)

    def __neg__(self) -> Node:
        return number(-self.data) if self.op == "number" else mul(number(-1), self)

    def __mul__(self, other: Node | Rational) -> Node:
        return mul(self, _node(other))

    def __rmul__(self, other: Rational) -> Node:
        return mul(number(other), self)

    def __truediv__(self, other: Node | Rational) -> Node:
        return mul(self, _node(other) ** -1)

    def __rtruediv__(self, other: Rational) -> Node:
        return mul(number(other), self**-1)

    def __pow__(self, other: Node | Rational) -> Node:
        return power(self, _node(other))

    def __matmul__(self, other: Node) -> Node:
        return matmul(self, other)

    def __reduce__(self) -> tuple[Any, ...]:
        return make, (self.op, self.args, self.data, self.shape, self.free)

    def __repr__(self) -> str:
        return f"<{self.op} {describe(self.shape)}>"


_NO_INDICES: frozenset[Index] = frozenset()
_interned: WeakValueDictionary[tuple[str, tuple[Node, ...], Any], Node] = WeakValueDictionary()


@lru_cache(maxsize=4096)
def _stable_hash(op: str, data: Any) -> int:
    return hash(data) if op == "number" else zlib.crc32(f"{op}{data!r}".encode())


def make(
    op: str, args: tuple[Node, ...], data: Any, shape: Shape, free: frozenset[Index] | None = None
) -> Node:
    """The node with these parts, unchecked. Its free indices are those of `args` unless given."""
    identity = (op, args, data)
    node = _interned.get(identity)
    if node is None:
        node = _interned[identity] = Node()
        inherited, weight, keys = _NO_INDICES, 1, [_stable_hash(op, data)]
        for arg in args:
            weight += arg.weight
            keys.append(arg.key)
            if arg.free:
                inherited |= arg.free
        node.op, node.args, node.data, node.shape = op, args, data, shape
        node.free = inherited if free is None else free
        node.key = hash(tuple(keys))
        node.weight = 1 if op == "named" else weight
    return node


def _node(value: Node | Rational) -> Node:
    return value if isinstance(value, Node) else number(value)


def number(value: Rational) -> Node:
    if (
        value.numerator.bit_length() > LARGEST_NUMBER_BITS
        or value.denominator.bit_length() > LARGEST_NUMBER_BITS
    ):
        raise number_too_large()
    return make("number", (), value.numerator if value.denominator == 1 else value, SCALAR)


def number_too_large() -> MatgradError:
    return MatgradError("a number here is too large: it would have over 1000 digits")


def ones(shape: Shape) -> Node:
    return number(1) if shape == SCALAR else make("ones", (), shape, shape)


def zeros(shape: Shape) -> Node:
    return number(0) if shape == SCALAR else make("zeros", (), shape, shape)


def common_shape(operands: tuple[Node, ...]) -> Shape:
    """The shape of an entrywise operation, in which a scalar combines with every entry."""
    shape = SCALAR
    for operand in operands:
        if operand.shape != shape and operand.shape != SCALAR:
            if shape != SCALAR:
                raise ShapeError(f"the shapes {describe(shape)} and {describe(operand.shape)} differ")
            shape = operand.shape
    return shape


def spread(node: Node, shape: Shape) -> Node:
    """`node` in this shape: a scalar fills every entry."""
    if node.shape == shape:
        return node
    if node.op == "number" and node.data in (0, 1):
        return ones(shape) if node.data else zeros(shape)
    return mul(node, ones(shape))


def add(*terms: Node) -> Node:
    if len(terms) == 1:
        return terms[0]
    shape = common_shape(terms)
    return make("add", tuple([spread(term, shape) for term in terms]), None, shape)


def mul(*factors: Node) -> Node:
    if len(factors) < 2:
        return factors[0] if factors else number(1)
    return make("mul", factors, None, common_shape(factors))


def power(base: Node, exponent: Node) -> Node:
    shape = common_shape((base, exponent))
    return make("power", (spread(base, shape), exponent), None, shape)


def matmul(*factors: Node) -> Node:
    """A matrix product. A scalar among the factors scales it."""
    chain = tuple([factor for factor in factors if factor.shape != SCALAR])
    if len(chain) < len(factors):
        scalars = [factor for factor in factors if factor.shape == SCALAR]
        return mul(*scalars, matmul(*chain)) if chain else mul(*scalars)
    for position in range(1, len(chain)):
        left, right = chain[position - 1].shape, chain[position].shape
        if left[1] is not right[0]:
            raise ShapeError(f"cannot multiply {describe(left)} by {describe(right)}")
    if len(chain) == 1:
        return chain[0]
    return make("matmul", chain, None, (chain[0].shape[0], chain[-1].shape[1]))


def transpose(node: Node) -> Node:
    return node if node.shape == SCALAR else make("transpose", (node,), None, node.shape[::-1])
