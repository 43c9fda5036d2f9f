"""The properties that a function imposes on the symbols in its argument."""

from __future__ import annotations

from matgrad.notation.build.terms import Shaper
from matgrad.notation.infer.kinds import is_inverse
from matgrad.notation.resolve.entities import MATRIX, SCALAR
from matgrad.notation.tree import Tree, postorder

_WORDS = {"spd": "symmetric positive definite", "symmetric": "symmetric"}


def require(shaper: Shaper, tree: Tree, needed: str, by: str) -> None:
    """Gives a property to the symbols that must have it for this matrix to have it."""
    pending, seen = [tree], set()
    while pending:
        tree = pending.pop()
        if tree in seen or shaper.of[tree].kind != MATRIX:
            continue
        seen.add(tree)
        slot = shaper.slot_of(tree)
        if slot and slot in shaper.new and slot.properties.isdisjoint({"diagonal", "spd", needed}):
            slot.properties = slot.properties - {"symmetric"} | {needed}
            shaper.note(f"{slot.entity.text} is {_WORDS[needed]}, as {by} needs")
        pending += _symmetric_parts(shaper, tree)


def _symmetric_parts(shaper: Shaper, tree: Tree) -> list[Tree]:
    if tree.op in ("use", "defined", "sum", "neg", "ranked", "doubted") or is_inverse(tree):
        return [tree.args[0]]
    if tree.op == "function" and tree.data.functions[0].name == "inv":
        return [tree.args[0]]
    if tree.op == "add":
        # `A + A^T` is symmetric whatever `A` is.
        transposed = {
            slot for part in postorder(tree.args) if _is_transpose(part) for slot in _slots(shaper, part)
        }
        return [
            term
            for term in tree.args
            if len(_slots(shaper, term)) != 1 or transposed.isdisjoint(_slots(shaper, term))
        ]
    factors = _factors(shaper, tree)
    while len(factors) > 2 and _slots(shaper, factors[0]) == _slots(shaper, factors[-1]):
        factors = factors[1:-1]
    return factors if len(factors) == 1 and factors != [tree] else []


def _is_transpose(tree: Tree) -> bool:
    return tree.op in ("transpose", ".T")


def _slots(shaper: Shaper, tree: Tree) -> set[object]:
    return {slot for part in postorder([tree]) if (slot := shaper.slot_of(part)) and slot.kind == MATRIX}


def _factors(shaper: Shaper, tree: Tree) -> list[Tree]:
    """The arrays of a matrix product."""
    is_scaled = tree.op in ("*", "/") and any(shaper.of[arg].kind == SCALAR for arg in tree.args)
    if tree.op not in ("run", "@") and not is_scaled:
        return [tree]
    return [factor for arg in tree.args if shaper.of[arg].kind != SCALAR for factor in _factors(shaper, arg)]
