"""Writes a problem and its expected derivative as one claim, so that messages can quote it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from matgrad.expr.nodes import Node
from matgrad.expr.problem import Problem
from matgrad.notation.lex.brackets import split, tokenize
from matgrad.notation.parse.statements import Goal
from matgrad.notation.source import Source, error
from matgrad.notation.tree import Tree


def claim_text(problem: Problem, goal: Goal, wrt: Sequence[Tree], expect: str) -> str:
    if problem.is_claim:
        raise error("this is a claim already, so it takes no expected formula", goal.place)
    text, side = problem.text, goal.sides[0]
    start, end = _with_whole_braces(text, side[0].start, side[-1].end)
    expression, node = text[start:end], problem.sides[0]
    if node.op != "derivative" or (wrt and node.args[1] not in problem.variables):
        if len(problem.variables) != 1:
            raise error("an expected formula needs one variable; name it with --wrt", goal.place)
        wanted = wrt or goal.variables
        variable = wanted[0].quote if len(wanted) == 1 else _name_of(problem.variables[0])
        expression = f"grad({expression}, {variable})"
    statements = [tokens for tokens in split(tokenize(Source(expect)), ";") if tokens]
    if not statements:
        raise problem.error("the expected formula is empty")
    # Declarations and definitions before the formula move before the claim.
    cut = expect.find(";", statements[-2][-1].end) + 1 if len(statements) > 1 else 0
    before = f"{expect[:cut]} " * bool(cut) + text[: min(goal.place.start, start)]
    return f"{before}{expression} == {expect[cut:].strip().rstrip('.;')}{text[end:]}"


def _with_whole_braces(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a stretch over the spare braces that it cuts through."""
    depth = lowest = 0
    for brace in re.findall(r"(?<!\\)[{}]", text[start:end]):
        depth += 1 if brace == "{" else -1
        lowest = min(lowest, depth)
    for _ in range(-lowest):
        start = max(text.rfind("{", 0, start), 0)
    for _ in range(depth - lowest):
        end = text.find("}", end) + 1 or end
    return start, end


def _name_of(variable: Node) -> str:
    whole = variable.args[0] if variable.op == "part" else variable
    return str(whole.data.name if whole.op == "named" else whole.data[0].name)
