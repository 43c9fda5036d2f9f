"""Unspecified functions of whole arguments, and how their derivatives are arranged.

Each derivative is that of the one before it in denominator layout. Another layout only transposes the last.
"""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.expr import operations as ops
from matgrad.expr import properties as props
from matgrad.expr.names import function_name
from matgrad.expr.nodes import Index, Node, Unspecified, make
from matgrad.expr.sizes import SCALAR, Shape


def arrangement(function: Unspecified, arguments: Sequence[Shape]) -> tuple[Shape, bool]:
    """The shape in denominator layout, and whether the function's own layout transposes it."""
    shape, is_turned = function.value.shape, False
    for rows, columns in (arguments[position] for position in function.by if arguments[position] != SCALAR):
        is_turned = function.layout == "numerator" or (function.layout == "mixed" and shape != SCALAR)
        shape = (rows, columns) if shape == SCALAR else (rows * columns, shape[0] * shape[1])
    return shape, is_turned


def is_turned(node: Node) -> bool:
    return arrangement(node.unspecified, [arg.shape for arg in node.args])[1]


def applied(function: Unspecified, indices: Sequence[Index], *args: Node) -> Node:
    # Derivatives by scalars commute with all others, and do not change the arrangement.
    scalars = sorted(position for position in function.by if args[position].is_scalar)
    function = function._replace(by=(*scalars, *(k for k in function.by if not args[k].is_scalar)))
    shape, turned = arrangement(function, [arg.shape for arg in args])
    free = frozenset(indices).union(*(arg.free for arg in args))
    return make(ops.unspecified, args, (function, tuple(indices)), shape[::-1] if turned else shape, free)


def primed(node: Node, *positions: int) -> Node:
    """The derivative by the arguments at these positions."""
    function = node.unspecified
    return applied(function._replace(by=(*function.by, *positions)), node.indices, *node.args)


def transposed(node: Node) -> Node | None:
    """The transpose as another derivative, where there is one: a Hessian is its own."""
    function = node.unspecified
    arrays = [position for position in function.by if not node.args[position].is_scalar]
    if not arrays:
        return node if function.value.has(props.symmetric) else None
    if len(arrays) != 2 or function.value.shape != SCALAR:
        return None
    swapped = function._replace(by=(*function.by[:-2], *arrays[::-1]))
    return applied(swapped, node.indices, *node.args)


def positions_text(node: Node) -> str:
    """The arguments that a derivative is by, counted from 1. A lone one needs no number."""
    return "".join(str(position + 1) for position in node.unspecified.by) * (len(node.args) > 1)


def callable_name(node: Node) -> str:
    """What code calls it: `K`, `dK` and `d2K`, or with several arguments `df_1` and `d2f_12`."""
    name = function_name(node.unspecified.value.name, len(node.unspecified.by))
    return "_".join(filter(None, [name, positions_text(node)]))
