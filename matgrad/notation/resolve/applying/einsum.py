"""Einstein sums of code, such as `einsum('ij,j->i', A, x)`, as sums over indices."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from matgrad.expr.sizes import ZERO
from matgrad.notation.resolve.entities import Binder, Position, Scope
from matgrad.notation.source import error
from matgrad.notation.tree import Tree, like

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver

_AXES = "[A-Za-z]{0,2}"


def einsum(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    text, listed = str(tree.args[0].data).replace(" ", ""), tree.args[1]
    operands = listed.args if listed.op == "list" else [listed]
    inputs, arrow, output = text.partition("->")
    axes, letters = inputs.split(","), inputs.replace(",", "")
    output = output if arrow else "".join(sorted(x for x in letters if letters.count(x) == 1))
    fits = len(axes) == len(operands) and len({*output}.intersection(letters)) == len(output)
    if "." in text or (fits and any(len(own) > 2 for own in (*axes, output))):
        advice = "write a sum over a family, as in sum_k A_k x_k"
        raise error(
            f"matgrad has no tensors: an operand or result has two axes at most; {advice}", tree.args[0]
        )
    if not fits or not all(re.fullmatch(_AXES, own) for own in (*axes, output)):
        raise error("expected letters for each operand, two at most, as in 'ij,j->i'", tree.args[0])
    binders: dict[str, Binder] = {}
    for letter in dict.fromkeys(letters):
        binders[letter] = Binder(resolver.fresh_letter(scope, [binder.letter for binder in binders.values()]))
    factors = []
    for own, operand in zip(axes, resolver.all(operands, scope), strict=True):
        positions = tuple(Position(ZERO, binders[letter]) for letter in own)
        whole = like(operand, "ranked", (operand,), len(own))
        factors.append(like(operand, "index", (whole,), (positions, True)) if own else whole)
    found = like(tree, "run", factors, [""] * len(factors)) if factors[1:] else factors[0]
    for letter in reversed([letter for letter in binders if letter not in output]):
        found = like(tree, "sum", (found,), binders[letter])
    return like(tree, "assembled", (found,), tuple(binders[letter] for letter in output)) if output else found
