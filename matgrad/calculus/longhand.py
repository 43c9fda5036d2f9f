"""Differentials as they are written on a blackboard: tidied, but not brought to a normal form."""

from __future__ import annotations

import math
from collections.abc import Iterator

from matgrad.calculus import rules
from matgrad.expr.functions import call
from matgrad.expr.nodes import Node, mul, number
from matgrad.expr.walk import with_args


def flattened(node: Node, args: list[Node]) -> Node:
    """Drops the brackets, the ones and the cancelling factors that applying rules leaves behind."""
    if node.op == "power" and args[1] is number(1):
        return args[0]
    if node.op == "inner":
        product = args[0].T @ args[1] if not args[0].is_row else args[0] @ args[1].T
        return product if product.is_scalar else call("tr", product)
    if node.op not in ("add", "mul", "matmul"):
        return with_args(node, args)
    flat = [
        inner
        for arg in args
        for inner in (arg.args if arg.op == node.op and (arg.op != "matmul" or not arg.is_scalar) else [arg])
    ]
    if node.op != "mul":
        return with_args(node, flat)
    factor = math.prod(arg.data for arg in flat if arg.op == "number")
    flat = [arg for arg in flat if arg.op != "number"]
    for scalar in list(flat):
        if scalar.is_scalar and scalar in flat and scalar**-1 in flat:
            flat.remove(scalar)
            flat.remove(scalar**-1)
    return mul(*[number(factor)] * (factor != 1), *flat)


def terms_by_place(linear: Node, direction: Node) -> Iterator[Node]:
    """A linear expression as a sum, with one term for each place that the direction has in it."""
    if linear is direction:
        yield linear
    for position, arg in enumerate(() if linear.op == "named" else linear.args):
        for term in terms_by_place(arg, direction):
            yield (
                rules.partial(linear, position, term)
                if linear.op in ("add", "block")
                else with_args(linear, [*linear.args[:position], term, *linear.args[position + 1 :]])
            )


def paired(turned: Node, direction: Node) -> Node:
    """tr(G^T dX) from G^T, with its scalar factors outside."""
    inner = turned.args[0] if turned.op == "transpose" else turned
    if inner.op == "mul" and not inner.is_scalar and any(factor.is_scalar for factor in inner.args):
        arrays = mul(*(factor for factor in inner.args if not factor.is_scalar))
        inside = paired(arrays if inner is turned else arrays.T, direction)
        return mul(*(factor for factor in inner.args if factor.is_scalar), inside)
    if inner.op == "transpose" and inner is not turned:
        return paired(inner.args[0], direction)
    product = direction if inner.op == "eye" else turned @ direction
    return product if product.is_scalar else call("tr", product)
