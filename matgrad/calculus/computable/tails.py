"""Densities and gamma functions as exponentials, so that their logarithms and quotients do not overflow."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.calculus.computable import internal
from matgrad.calculus.computable.scene import Scene, is_reciprocal
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.functions import Function
from matgrad.expr.nodes import Node
from matgrad.expr.walk import postorder


def rewritten(scene: Scene, roots: Sequence[Node]) -> list[Node]:
    is_at_risk = any(node.op is fn.log or is_reciprocal(node) for node in scene.nodes)
    if not is_at_risk or not any(map(_logarithm, scene.nodes)):
        return list(roots)

    def upper_tail(node: Node) -> Node | None:
        """`1 - normcdf(z)` is 0 in floats from z = 9 on."""
        rest = scene.algebra.meaning(scene.normal(1 - node)) if node.op is ops.add else node
        return fn.normcdf(-rest.args[0]) if rest is not node and rest.op is fn.normcdf else None

    def exponential(node: Node) -> Node | None:
        if node.op is ops.mul and any(part.op is internal.gamma_sign for part in postorder(node.args)):
            # The exponentials become one.
            return scene.normal(node)
        logarithm = _logarithm(node)
        if node.op is fn.gamma:
            return logarithm and internal.gamma_sign(*node.args) * fn.exp(logarithm)
        return logarithm and fn.exp(logarithm)

    return scene.mended(scene.rewritten(roots, upper_tail), exponential)


def _logarithm(node: Node) -> Node | None:
    if node.op is fn.normcdf:
        return internal.log_normcdf(*node.args)
    return node.op.logarithm(*node.args) if isinstance(node.op, Function) and node.op.logarithm else None
