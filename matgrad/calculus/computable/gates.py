"""What a kink cuts off counts for nothing, even where it overflows or divides by 0: `min(1, 2 / ||x||)`."""

from __future__ import annotations

from functools import cache

import numpy as np

from matgrad.calculus.computable import internal
from matgrad.calculus.computable.scene import Scene, is_kink, is_reciprocal
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.functions import Function
from matgrad.expr.nodes import Node, mul
from matgrad.expr.walk import transform, with_args


def gated(scene: Scene, formulas: list[Node]) -> list[Node]:
    """A gate is a step, or arithmetic on steps. In `log(relu(x))` none may hide that there is no value."""
    gates: set[Node] = set()
    unbounded: set[Node] = set()
    # The unbounded nodes, and all that hold one.
    above: set[Node] = set()

    is_bounded = cache(lambda: not _has_poles_above_kinks(scene))

    def rule(node: Node, args: list[Node]) -> Node:
        varying, is_plain = list(filter(scene.moves, node.args)), node.op.entrywise or node.op is ops.named
        is_step = node.op in (fn.step, internal.midstep) and (node.args[0] in above or is_bounded())
        if is_step or (is_plain and varying and gates.issuperset(varying)):
            gates.add(node)
        elif (varying and (node.op in (fn.exp, internal.expm1) or is_reciprocal(node))) or (
            node.op in (ops.mul, ops.named) and not unbounded.isdisjoint(node.args)
        ):
            unbounded.add(node)
        if node in unbounded or not above.isdisjoint(node.args):
            above.add(node)
        shut = [new for old, new in zip(node.args, args, strict=True) if old in gates]
        if shut and node.op is ops.mul and node in unbounded:
            return internal.gate(mul(*shut), mul(*(arg for arg in args if arg not in shut)))
        return with_args(node, args)

    return transform(formulas, rule)


def _has_poles_above_kinks(scene: Scene) -> bool:
    kinked: set[Node] = set()
    for node in scene.expression_parts:
        if is_kink(node) or not kinked.isdisjoint(scene.inside(node)):
            kinked.add(node)
    return any(map(_has_a_pole, kinked))


def _has_a_pole(node: Node) -> bool:
    if not (isinstance(node.op, Function) and node.op.entrywise and node.op.domain):
        return is_reciprocal(node)
    with np.errstate(all="ignore"):
        return any(np.isfinite(edge) and np.isinf(node.op.value(edge)) for edge in node.op.domain)
