"""Differences that the short formula multiplied out. `X - mean(X)` has digits that its two terms lose."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.calculus.computable import internal
from matgrad.calculus.computable.scene import Scene, is_reciprocal
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, ones
from matgrad.expr.walk import postorder, symbols_in
from matgrad.simplify.normal.parts import coefficient, is_zero, primitive, split


def rewritten(scene: Scene, roots: Sequence[Node]) -> list[Node]:
    if not scene.order:
        return list(roots)
    used = (arg for node in scene.expression_parts if not node.op.additive for arg in node.args)
    written = {primitive(arg)[1] for arg in map(scene.algebra.meaning, used) if _is_difference(arg)}
    if not written:
        return list(roots)
    intact = written | {primitive(scene.algebra.transpose(node))[1] for node in written}

    def is_intact(node: Node) -> bool:
        return node.op is ops.add and primitive(node)[1] in intact

    loose = postorder(map(scene.normal, scene.formulas), is_intact, scene.inside)
    symbols = {node.symbol for node in loose if node.op is ops.symbol}
    divides = any(map(is_reciprocal, loose))

    def is_broken(difference: Node) -> bool:
        """Digits can only cancel if all of its symbols are found outside it. A name is computed whole."""
        if divides and is_zero(scene.algebra(fn.total(difference))):
            # Its sum is dropped from the formula, though only that cancels the rounding of the mean.
            return True
        parts = postorder([difference], lambda node: node.op is ops.named)
        return symbols.issuperset(symbols_in(node for node in parts if node.op is ops.symbol))

    broken = {node for node in written if is_broken(node) and scene.moves(node)}

    def rule(node: Node) -> Node | None:
        is_kept = node.op is ops.add and primitive(scene.normal(node))[1] in broken
        return internal.kept(node) if is_kept else None

    return scene.rewritten(roots, rule) if broken else list(roots)


def _is_difference(node: Node) -> bool:
    terms = (
        [term for term in node.args if split(term)[1] is not ones(term.shape)] if node.op is ops.add else []
    )
    return len({coefficient(term) < 0 for term in terms}) == 2
