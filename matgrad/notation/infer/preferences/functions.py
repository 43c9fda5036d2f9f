"""Preferences for the values and the arguments of unspecified functions."""

from __future__ import annotations

from collections.abc import Iterator

from matgrad.notation import customs
from matgrad.notation.infer.kinds import is_capital
from matgrad.notation.infer.preferences.evidence import Evidence, Wishes, is_coefficient
from matgrad.notation.resolve.entities import COLUMN, MATRIX, SCALAR, Entity
from matgrad.notation.tree import Tree

_PASSING = customs.words("add neg sum use defined point doubted")


def _calls(evidence: Evidence) -> list[Tree]:
    return [tree for tree in evidence.kinds.order if tree.op == "symbol" and tree.data.arguments]


def objectives(evidence: Evidence) -> Iterator[Entity]:
    """A capital that is only added, scaled or put into `log` is a scalar, as in `L(w) + lambda R(w)`.

    Of one that is differentiated as it stands, as in `dY/dx`, only the letter tells.
    """
    calls = _calls(evidence)
    elsewhere = {argument for call in calls for argument in call.data.arguments}
    for tree in reversed(evidence.kinds.order if calls else ()):
        factors = [arg for arg in tree.args if arg.op != "number" and not is_coefficient(arg)]
        is_passing = tree.op in _PASSING or (tree.op == "run" and len(factors) == 1)
        if tree.op == "function":
            is_passing = tree.data.functions[0].name == "log" or tree.data.doubt == "power"
        elif tree.op in ("derivative", "differential", "primed", "at"):
            top = tree.args[0]
            is_passing = top.op != "symbol" or top.data.entity.name.letter in customs.OBJECTIVES
        if (tree in elsewhere and tree.op not in ("derivative", "primed")) or not is_passing:
            elsewhere.update(tree.args)
    others = {
        tree.data.entity for tree in calls if tree in elsewhere or any(map(_is_time, tree.data.arguments))
    }
    return (tree.data.entity for tree in calls if is_capital(tree) and tree.data.entity not in others)


def _is_time(tree: Tree) -> bool:
    return tree.op == "symbol" and tree.data.entity.name.letter in customs.TIMES


def arguments(evidence: Evidence) -> Wishes:
    """A vector is the more general, but a matrix usually depends on one number, as `K(theta)` does."""
    kinds = evidence.kinds
    for call in _calls(evidence):
        for argument in call.data.arguments:
            terms = argument.args if argument.op == "add" else (argument,)
            names = [term for term in terms if term.op in ("symbol", "point") and not is_coefficient(term)]
            if kinds.question.has_scalar_arguments:
                yield argument, SCALAR
            elif names and (kinds[call] != MATRIX or any(map(_is_a_state, names))):
                yield argument, COLUMN


def _is_a_state(tree: Tree) -> bool:
    return tree.op == "symbol" and tree.data.entity.name.letter in (*customs.VECTORS, "q")
