"""A dot is the derivative of a function, or in a claim about d/dt of any name. Elsewhere it is a label."""

from __future__ import annotations

import re

from matgrad.notation.parse.problem import Parsed
from matgrad.notation.resolve.implied.trees import Rewrite, rewritten, trees_of, variables_of
from matgrad.notation.resolve.table import written
from matgrad.notation.tree import Call, Order, Tree, like, with_primes

_DOTTED = re.compile(r"(.+?)_(dot|ddot)(_.+)?")


def with_dots_as_derivatives(parsed: Parsed) -> Parsed:
    trees, known = trees_of(parsed), parsed.vocabulary
    if not any(tree.op == "name" and _DOTTED.fullmatch(tree.data.text) for tree in trees):
        return parsed
    variables = list(variables_of(trees))
    labelled = known.names | {name.data.key for name in variables}
    calls = {tree.args[0].data.key: tree for tree in trees if tree.op == "applied" and len(tree.args) == 2}
    time = _time(trees, variables) if known.claim else None

    def rule(tree: Tree, again: Rewrite) -> Tree | None:
        name = tree.args[0] if tree.op == "applied" else tree
        found = _DOTTED.fullmatch(name.data.text) if name.op == "name" else None
        if not found or name.data.key in labelled:
            return None
        base, order = like(name, "name", (), written(found[1] + (found[3] or ""))), found[2].count("d")
        call = tree if tree.op == "applied" else calls.get(base.data.key)
        if call and len(call.args) == 2 and base.data.key not in known.defined:
            return with_primes(like(tree, "applied", (base, again(call.args[1])), Call(base.data.key)), order)
        return like(tree, "derivative", (base, time), Order(order)) if time and not call else None

    return rewritten(parsed, rule)


def _time(trees: list[Tree], variables: list[Tree]) -> Tree | None:
    """A `t` that is only a variable and an argument. In `d/dt (x + t x_dot)`, neither name depends on it."""
    times = {tree for tree in trees if tree.op == "name" and tree.data.key == "t"}
    arguments = [arg for tree in trees if tree.op == "applied" for arg in tree.args[1:]]
    return next(filter(times.__contains__, variables), None) if times <= {*variables, *arguments} else None
