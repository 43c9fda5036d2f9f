"""Array programs: interned steps, each one operator or one call on arrays.

`compute` runs these steps, and the code generator prints them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any
from weakref import WeakValueDictionary

from matgrad.expr.sizes import ONE, ZERO, Size

Dims = tuple[Size, ...]
LARGEST_EXACT_INTEGER = 2**53


class Step:
    """One operation, whose result has the axes `dims`. Equal steps are one object.

    | op | args | data |
    | --- | --- | --- |
    | input | | a Symbol, or the name of a generic function or of an index |
    | literal | | a number, a string, None or Ellipsis |
    | size | | a Size |
    | + - * / ** @ neg T | operands | |
    | tuple, list, slice | items | |
    | index, reshape | the array, then an item for each axis | |
    | selector | the size of an identity, then the start and number of some of its columns | |
    | apply | a generic function and its argument | |
    | `np.NAME`, or the name of a kernel | arguments | keywords, as pairs |
    """

    __slots__ = ("__weakref__", "args", "data", "dims", "op")

    op: str
    args: tuple[Step, ...]
    data: Any
    dims: Dims

    @property
    def rank(self) -> int:
        return len(self.dims)

    def is_literal(self, value: object) -> bool:
        return self.op == "literal" and self.data == value


_interned: WeakValueDictionary[tuple[object, ...], Step] = WeakValueDictionary()


def make(op: str, args: Sequence[Step], dims: Sequence[Size] = (), data: Any = ()) -> Step:
    # The type tells 1 from 1.0.
    identity = (op, tuple(args), tuple(dims), data, type(data))
    step = _interned.get(identity)
    if step is None:
        step = _interned[identity] = Step()
        step.op, step.args, step.dims, step.data = op, tuple(args), tuple(dims), data
    return step


def call(function: str, args: Sequence[Step], dims: Sequence[Size], **keywords: Any) -> Step:
    return make(function, args, dims, tuple(keywords.items()))


def literal(value: Any) -> Step:
    return make("literal", (), (), value)


def number(value: int | Fraction) -> Step:
    if value.denominator == 1 and abs(value.numerator) < LARGEST_EXACT_INTEGER:
        return literal(int(value))
    try:
        return literal(float(value))
    except OverflowError:
        return literal(math.inf if value > 0 else -math.inf)


def size(of: Size) -> Step:
    return make("size", (), (), of) if of.constant is None else literal(of.constant)


def shape(dims: Sequence[Size]) -> Step:
    return make("tuple", [size(dim) for dim in dims])


def filled(function: str, dims: Sequence[Size]) -> Step:
    """`np.ones` or `np.zeros` of this shape."""
    if not dims:
        return literal(1.0 if function == "np.ones" else 0.0)
    return call(function, [size(dims[0]) if len(dims) == 1 else shape(dims)], dims)


def eye(n: Size) -> Step:
    return call("np.eye", [size(n)], (n, n))


def broadcast_dims(operands: Sequence[Step]) -> Dims:
    rank = max((operand.rank for operand in operands), default=0)
    padded = [(ONE,) * (rank - operand.rank) + operand.dims for operand in operands]
    return tuple(next((dim for dim in dims if dim is not ONE), ONE) for dims in zip(*padded, strict=True))


def entrywise(op: str, *operands: Step) -> Step:
    return make(op, operands, broadcast_dims(operands))


def times(left: Step, right: Step) -> Step:
    if left.is_literal(1) or right.is_literal(1):
        return right if left.is_literal(1) else left
    return entrywise("**", left, literal(2)) if left is right else entrywise("*", left, right)


def over(top: Step, bottom: Step) -> Step:
    return top if bottom.is_literal(1) else entrywise("/", top, bottom)


def negative(step: Step) -> Step:
    if step.op == "literal":
        return literal(-step.data)
    if step.op == "neg":
        return step.args[0]
    if step.op == "-":
        return entrywise("-", *step.args[::-1])
    if step.op in ("*", "/") and step.args[0].op == "literal":
        return entrywise(step.op, negative(step.args[0]), step.args[1])
    return entrywise("neg", step)


def transposed(step: Step) -> Step:
    if step.rank < 2 or _is_symmetric(step):
        return step
    return step.args[0] if step.op == "T" else make("T", [step], step.dims[::-1])


def _is_symmetric(step: Step) -> bool:
    if step.op == "np.linalg.inv":
        step = step.args[0]
    if step.op == "@":
        return any(a.op == "T" and a.args[0] is b for a, b in (step.args, step.args[::-1]))
    if step.op == "input":
        return not step.data.properties.isdisjoint(("symmetric", "spd", "diagonal"))
    return step.op in ("np.eye", "np.diag", "gram")


def permuted(step: Step, order: Sequence[int]) -> Step:
    if list(order) == sorted(order):
        return step
    if step.rank == 2:
        return transposed(step)
    axes = make("tuple", [literal(axis) for axis in order])
    return call("np.transpose", [step, axes], [step.dims[axis] for axis in order])


def matmul(left: Step, right: Step) -> Step:
    return make("@", [left, right], left.dims[:-1] + right.dims[1:])


EVERYTHING = make("slice", [literal(None), literal(None)])


def with_unit_axes(step: Step, present: Sequence[bool]) -> Step:
    """Adds an axis of length 1 wherever `present` is false."""
    if all(present):
        return step
    rest = iter(step.dims)
    dims = [next(rest) if here else ONE for here in present]
    if step.rank == 0:
        # It may be a Python number, which cannot be indexed.
        return times(step, filled("np.ones", dims))
    return make("index", [step, *(EVERYTHING if here else literal(None) for here in present)], dims)


def reshaped(step: Step, dims: Sequence[Size]) -> Step:
    """Row-major, as NumPy does it."""
    if step.op == "reshape":
        step = step.args[0]
    if step.dims == tuple(dims):
        return step
    if step.dims == tuple(dim for dim in dims if dim is not ONE):
        return with_unit_axes(step, [dim is not ONE for dim in dims])
    sizes = [literal(-1)] if len(dims) == 1 else [size(dim) for dim in dims]
    return make("reshape", [step, *(sizes or [shape(())])], dims)


def sliced(step: Step, axis: int, start: Size, length: Size) -> Step:
    """`length` positions along an axis. A single position loses the axis."""
    end = start + length
    if length is ONE:
        item, kept = size(start), []
    else:
        lower = literal(None) if start.constant == 0 else size(start)
        item, kept = make("slice", [lower, literal(None) if end is step.dims[axis] else size(end)]), [length]
    dims = [*step.dims[:axis], *kept, *step.dims[axis + 1 :]]
    if step.op == "index" and all(entry.op == "literal" for entry in step.args[1:]):
        return make("index", [*step.args, *[EVERYTHING] * axis, item], dims)
    return make("index", [step, *[EVERYTHING] * axis, item], dims)


def along(function: str, step: Step, axes: Sequence[int], keeps_axes: bool = False) -> Step:
    """Calls a function that takes `axis`: a reduction, or one like softmax that `keeps_axes`."""
    dims = [dim for axis, dim in enumerate(step.dims) if keeps_axes or axis not in axes]
    if not dims and function.startswith("np."):
        return call(function, [step], dims)
    if function == "np.prod" and len(axes) > 1:
        # PyTorch multiplies along one axis at a time.
        return along(function, along(function, step, axes[-1:]), axes[:-1])
    return call(function, [step], dims, axis=axes[0] if len(axes) == 1 else tuple(axes))


def axes_of_call(step: Step) -> tuple[int, ...]:
    """The axes that `along` was given."""
    axes = dict(step.data).get("axis", tuple(range(step.args[0].rank)))
    return axes if isinstance(axes, tuple) else (axes,)


def listed(entries: Sequence[Step]) -> Step:
    """A list of scalars, or of such lists. Whole numbers become floats, so that an array of them is one."""
    floats = [literal(float(entry.data)) if entry.op == "literal" else entry for entry in entries]
    return make("list", floats, [Size.of(len(entries)), *entries[0].dims])


def array(entries: Sequence[Step]) -> Step:
    items = listed(entries)
    return call("np.array", [items], items.dims)


def concatenated(parts: Sequence[Step], axis: int) -> Step:
    if len(parts) == 1:
        return parts[0]
    dims = list(parts[0].dims)
    dims[axis] = sum((part.dims[axis] for part in parts[1:]), dims[axis])
    return call("np.concatenate", [make("list", parts)], dims, **({"axis": axis} if axis else {}))


def padded(step: Step, axis: int, start: Size, whole: Size) -> Step:
    """Zeros of length `whole` along an axis, with the array put in at `start`."""
    before, after = (
        [] if gap is ZERO else [filled("np.zeros", [*step.dims[:axis], gap, *step.dims[axis + 1 :]])]
        for gap in (start, whole - start - step.dims[axis])
    )
    return concatenated([*before, step, *after], axis)
