"""What a kink cuts off counts for nothing, even where it overflows or divides by 0, as in `min(1, 2 / ||x||)`."""

from __future__ import annotations

from matgrad.calculus.computable import internal
from matgrad.calculus.computable.scene import Scene, is_reciprocal
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, mul
from matgrad.expr.walk import transform, with_args


def gated(scene: Scene, formulas: list[Node]) -> list[Node]:
    """A gate is a step whose argument is `above` something unbounded, or arithmetic on such steps."""
    gates: set[Node] = set()
    unbounded: set[Node] = set()
    above: set[Node] = set()

    def rule(node: Node, args: list[Node]) -> Node:
        varying, is_plain = list(filter(scene.moves, node.args)), node.op.entrywise or node.op is ops.named
        is_step = node.op in (fn.step, internal.midstep) and node.args[0] in above
        if is_step or (is_plain and varying and gates.issuperset(varying)):
            gates.add(node)
        elif varying and (node.op in (fn.exp, internal.expm1) or is_reciprocal(node)):
            unbounded.add(node)
        elif node.op in (ops.mul, ops.named) and not unbounded.isdisjoint(node.args):
            unbounded.add(node)
        if node in unbounded or not above.isdisjoint(node.args):
            above.add(node)
        shut = [new for old, new in zip(node.args, args, strict=True) if old in gates]
        if shut and node.op is ops.mul and node in unbounded:
            return internal.gate(mul(*shut), mul(*(arg for arg in args if arg not in shut)))
        return with_args(node, args)

    return transform(formulas, rule)
