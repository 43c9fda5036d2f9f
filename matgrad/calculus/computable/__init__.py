"""From a formula as printed to one that gives the right numbers everywhere.

A textbook's formula is 0/0 at some points where the derivative exists, has a value at some where the
expression has none, and may overflow or cancel. First the expression is rewritten and derived again, if that
helps (`tails`, `removable`, `divided`, `exponentials`, `singular`, `differences`). Then the formula is
settled where the expression is not smooth (`kinks`, `poles`, `gates`, `domains`).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from matgrad.calculus.computable import (
    differences,
    divided,
    domains,
    exponentials,
    gates,
    kinks,
    poles,
    removable,
    singular,
    tails,
)
from matgrad.calculus.computable.scene import Scene
from matgrad.calculus.deriver import formulas_of
from matgrad.errors import MatgradError
from matgrad.expr.nodes import Node, Symbol, add
from matgrad.expr.problem import Problem
from matgrad.expr.walk import has_pending, symbols_in

REWRITINGS = (
    removable.rewritten,
    divided.rewritten,
    exponentials.rewritten,
    singular.rewritten,
    singular.distances,
    differences.rewritten,
)


class Computable(NamedTuple):
    formula: Node
    # Scalars that are 0, and NaN outside the expression's domain.
    guards: tuple[Node, ...]

    def guarded(self, is_given: Callable[[Symbol], bool] = lambda _: True) -> Node:
        return add(self.formula, *(guard for guard in self.guards if all(map(is_given, symbols_in([guard])))))


def computable(
    written: Sequence[Node], formulas: Sequence[Node], problem: Problem, variables: Sequence[Node] = ()
) -> list[Computable]:
    """`written` may hold derivatives, and `formulas` are those graphs worked out. They share their work."""
    scene = Scene(written, formulas, variables)
    # If the second derivation is refused, the points that it would have mended are NaN.
    with suppress(MatgradError):
        scene = _rewritten(scene, replace(problem, definitions=()))
    settled, guards = poles.settled(scene, kinks.settled(scene))
    settled = gates.entropies(gates.gated(scene, settled))
    guards += domains.guards(scene)
    return [Computable(formula, tuple(dict.fromkeys(guards))) for formula in settled]


def _rewritten(scene: Scene, problem: Problem) -> Scene:
    roots = scene.written
    if (roots := tails.rewritten(scene, roots)) != scene.written:
        # The other rewritings look for exponentials in the expression and its formula.
        scene = _derived_again(scene, roots, problem)
    for rewrite in REWRITINGS:
        roots = rewrite(scene, roots)
    return scene if roots == scene.written else _derived_again(scene, roots, problem)


def _derived_again(scene: Scene, roots: list[Node], problem: Problem) -> Scene:
    return Scene(
        roots, formulas_of(roots, problem) if any(map(has_pending, roots)) else roots, scene.variables
    )
