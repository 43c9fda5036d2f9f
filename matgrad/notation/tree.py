"""The tree that the parser builds and that resolving rebuilds."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from matgrad.notation.source import Place


class Tree(Place):
    """One operation as written. Products stay flat, since how they group depends on shapes.

    | op | args | data | resolving makes it |
    | --- | --- | --- | --- |
    | number, keyword | | a Fraction; a word such as `F` | |
    | name | | a Written | `symbol` or `variable`, `use` of a `defined`, `eye` |
    | filled | | 0 or 1, and its sizes | |
    | add | terms | whether each is subtracted; whether it is code | |
    | run | factors | the link before each: `""`, or one of `/ · • ×` | |
    | glued | the factor after a divisor such as `/2` | the divisor's text | |
    | neg, transpose, .T, pinv, bars, differential | one | | |
    | .* ./ .^ ^ ^t ⊗ @ \\, and NumPy's * / ** | two | | |
    | call | arguments | a Call | `function`, `along`, or the op of a form |
    | user | arguments | the function's Written, and a Call | its body, `generic` or `slope` |
    | norm | operand, then its orders | how it was written | |
    | index, subscript | operand | a place for each axis; the subscripts | `index` with Positions |
    | block, list | cells, row by row | the length of each row | `block`, `stack` |
    | sum | body | a Range | `sum` with a Binder |
    | derivative | expression, variables | an Order | |

    `shaping` has a rule for every op that resolving leaves.
    """

    __slots__ = ("args", "bracketed", "data", "op")

    def __init__(self, op: str, args: Sequence[Tree], data: Any, first: Place, last: Place | None = None):
        self.op, self.args, self.data = op, args, data
        self.source, self.start = first.source, first.start
        self.end = last.end if last is not None and last.source is first.source else first.end
        self.bracketed = False


class Call(NamedTuple):
    name: str
    # The number of primes, as in `sigma'`.
    order: int = 0
    options: tuple[tuple[str, Tree], ...] = ()
    # It stands in code for an array library.
    code: bool = False
    # What stands before its name: `np.linalg.`, or `.` for a method.
    prefix: str = ""


class Slice(NamedTuple):
    first: Tree | None = None
    last: Tree | None = None


class Range(NamedTuple):
    """The index of a sum and its bounds. A sum that names no index has the letter `""`."""

    letter: str
    first: Tree | None = None
    last: Tree | None = None


def postorder(roots: Iterable[Tree], done: Container[Tree] = ()) -> list[Tree]:
    """Every tree under `roots` that is not `done`, once, after its arguments."""
    order: list[Tree] = []
    seen: set[Tree] = set()
    stack: list[tuple[Tree | None, Iterator[Tree]]] = [(None, iter(roots))]
    while stack:
        parent, rest = stack[-1]
        for tree in rest:
            if tree not in seen and tree not in done:
                seen.add(tree)
                if tree.args:
                    stack.append((tree, iter(tree.args)))
                    break
                order.append(tree)
        else:
            stack.pop()
            if parent is not None:
                order.append(parent)
    return order
