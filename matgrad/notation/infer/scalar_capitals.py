"""Capitals that are scalars in formulas of physics, chemistry and finance."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from matgrad.notation.customs import TIMES, words
from matgrad.notation.infer.kinds import Kinds, base_of, is_capital, is_inverse
from matgrad.notation.infer.vector_capitals import is_nonlinear
from matgrad.notation.resolve.entities import SCALAR
from matgrad.notation.tree import Tree, postorder

_OF_ARRAYS = words("transpose .T pinv norm @ \\ ⊗ outer .* ./ .^ along vec reshape count eye filled")
_WAVES = words("exp sin cos")


def has_only_scalars(kinds: Kinds) -> bool:
    """Whether nothing needs an array, and a capital stands where no matrix would, as in `exp(-E/(R T))`."""
    for tree in kinds.order:
        is_function = tree.op == "function" and not tree.data.functions[0].entrywise
        is_matrix = tree.op == "bars" or is_inverse(tree)
        is_array = (tree.op == "symbol" and not kinds[tree] & SCALAR) or tree.op == "index"
        if tree.op in _OF_ARRAYS or is_function or is_array or (is_matrix and is_capital(tree.args[0])):
            return False
    is_fit = any(tree.op == "sum" and is_nonlinear(tree.args[0]) for tree in kinds.order)
    pairs = (pair for run in kinds.prefixes for pair in pairwise(run.args))
    is_applied = any(is_capital(left) and right.op in ("symbol", "use") for left, right in pairs)
    return (is_fit and not is_applied) or any(map(_shows_a_scalar, kinds.order))


def _is_lower_case(tree: Tree) -> bool:
    return tree.op == "symbol" and not tree.data.entity.is_capital


def _has_a_capital(tree: Tree) -> bool:
    """Whether it is one, or a sum of which one is a term or ends a term."""
    terms = (base_of(term) for term in (tree.args if tree.op == "add" else (tree,)))
    return any(is_capital(base_of(term.args[-1]) if term.op in ("run", "*", "/") else term) for term in terms)


def _shows_a_scalar(tree: Tree) -> bool:
    if tree.op in ("^", "**"):
        base, exponent = tree.args
        is_whole = exponent.op == "number" and exponent.data * 2 % 1 == 0
        is_power = (
            is_whole
            or (exponent.op == "symbol" and len(exponent.data.entity.name.letter) == 1)
            or exponent.op == "add"
        )
        return (_has_a_capital(base) and not is_power) or (
            _has_a_capital(exponent) and exponent.op != "symbol"
        )
    if tree.op == "add":
        are_capitals = [is_capital(base_of(term)) for term in tree.args]
        return any(are_capitals) and any(
            term.op == "number" or _is_lower_case(base_of(term)) for term in tree.args
        )
    if tree.op == "function":
        is_positive_only = tree.data.functions[0].name in ("log", "log10", "log2") and _has_a_capital(
            tree.args[0]
        )
        return is_positive_only and tree.args[0].op != "symbol"
    if tree.op not in ("run", "*", "/"):
        return False
    links = tree.data if tree.op == "run" else ("", tree.op.strip("*"))
    for left, link, right in zip(tree.args, links[1:], tree.args[1:], strict=False):
        if link == "/" and any(map(is_capital, postorder([right]))):
            return True
        if link == "/" and is_capital(left) and right.op in ("^", "**", "add"):
            return True
        if is_capital(left) and right.op in ("^", "**") and _is_lower_case(right.args[0]):
            return True
        if _is_lower_case(left) and not left.data.entity.is_coefficient and is_capital(base_of(right)):
            return right is tree.args[-1] or tree.op != "run"
    return False


def amplitudes(kinds: Kinds) -> Iterator[Tree]:
    """The `A` of `A e^{-k t}` and `A sin(omega t)`."""
    for tree in kinds.order:
        for left, right in zip(tree.args, tree.args[1:], strict=False) if tree.op in ("run", "*") else ():
            if is_capital(left) and right.op == "function" and right.data.functions[0].name in _WAVES:
                inside = [part for part in postorder(right.args) if part.op == "symbol"]
                is_timed = any(part.data.entity.name.letter in TIMES | {"T"} for part in inside)
                is_decay = (
                    right.data.functions[0].name == "exp" and base_of(right.args[0]) is not right.args[0]
                )
                if (is_timed or is_decay) and not any(
                    is_capital(p) and p.data.entity.name.letter != "T" for p in inside
                ):
                    yield left
