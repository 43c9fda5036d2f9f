"""Preferences for the arguments of unspecified functions."""

from __future__ import annotations

from collections.abc import Iterator

from matgrad.notation import customs
from matgrad.notation.infer.functions import is_call, is_time
from matgrad.notation.infer.preferences.evidence import Evidence, Wishes, is_coefficient
from matgrad.notation.resolve.entities import COLUMN, MATRIX, SCALAR
from matgrad.notation.tree import Tree


def times(evidence: Evidence) -> Iterator[Tree]:
    calls = filter(is_call, evidence.kinds.order)
    return (argument for call in calls for argument in call.data.arguments if is_time(argument))


def arguments(evidence: Evidence) -> Wishes:
    """A vector is the more general, but a matrix usually depends on one number, as `K(theta)` does."""
    kinds = evidence.kinds
    for call in filter(is_call, kinds.order):
        for argument in call.data.arguments:
            terms = argument.args if argument.op == "add" else (argument,)
            names = [term for term in terms if term.op in ("symbol", "point") and not is_coefficient(term)]
            if kinds.question.has_scalar_arguments:
                yield argument, SCALAR
            elif names and (kinds[call] != MATRIX or any(map(_is_a_state, names))):
                yield argument, COLUMN


def _is_a_state(tree: Tree) -> bool:
    return tree.op == "symbol" and tree.data.entity.name.letter in (*customs.VECTORS, "q")
