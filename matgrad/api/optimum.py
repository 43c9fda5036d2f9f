"""The closed form that stands for an `argmin` or a `min` inside another problem."""

from __future__ import annotations

from matgrad import calculus
from matgrad.api.solution import Solution
from matgrad.api.solve import solve_problem
from matgrad.calculus.solving.linear import opened
from matgrad.documents import ClosedForm
from matgrad.expr import operations as ops
from matgrad.expr.problem import Problem
from matgrad.expr.walk import substitute
from matgrad.render.text import to_text
from matgrad.verify.verdict import DEFAULT_SEED

_KINDS = {"min": "minimum", "max": "maximum"}


def optimum(problem: Problem) -> ClosedForm:
    kind, is_argument = _KINDS.get(problem.sense[-3:]), problem.sense.startswith("arg")
    variables = problem.variables
    if (
        not kind
        or (is_argument and len(variables) > 1)
        or any(v.op is not ops.symbol or v.free for v in variables)
    ):
        return ClosedForm(
            None, ["matgrad finds only an arg min by one whole variable, or a plain min or max"]
        )
    solutions = solve_problem(problem, DEFAULT_SEED)
    first = solutions[0]
    position = _position(first, kind)
    if first.fixed or position is None or any(own.verdict.status != "pass" for own in solutions):
        advice = f"write it out, or leave the {problem.sense} out to hold {first.wrt} fixed"
        return ClosedForm(None, [f"solve finds no closed form that is a {kind}; {advice}"])
    root = first.found.roots[position]
    positive = [to_text(symbol) for symbol in root.assuming]
    others = (need for need in first.provisos[position] if need.removesuffix(" is not 0") not in positive)
    needs = [*(f"{name} > 0" for name in positive), *others]
    claim = f"is the {kind}" if root.kind == kind else f"is the only stationary point, taken for the {kind}"
    value = root.value
    if not is_argument:
        point = {own.found.variable: own.found.roots[position].value for own in solutions}
        value = calculus.short_form(substitute(opened(problem.objective, variables), point), problem)
    return ClosedForm(value, [claim + f", provided {' and '.join(needs)}" * bool(needs)])


def _position(solution: Solution, kind: str) -> int | None:
    """Of the one root that is shown to be the optimum, or else is the only point that can be."""
    kinds = [root.kind for root in solution.found.roots]
    if kinds.count(kind) == 1:
        return kinds.index(kind)
    is_alone = solution.found.is_complete and not solution.has_kinks and not solution.found.rejected
    return 0 if is_alone and kinds == [""] else None
