"""A problem and the formula that is expected of its derivative, as one claim."""

from __future__ import annotations

from matgrad.expr import operations as ops
from matgrad.expr.problem import Problem
from matgrad.notation.parse.lines.sorting import read_line
from matgrad.notation.reading import Request
from matgrad.notation.resolve.table import written
from matgrad.notation.source import Place, Source, error
from matgrad.notation.statements import Declaration
from matgrad.notation.tree import Tree


def with_expected(request: Request, problem: Problem, expect: str) -> Request:
    """`expect` may start with declarations and definitions, and may have a head such as `grad =`."""
    line, goal = request.line, request.goal
    if problem.is_claim:
        raise error("this is a claim already, so it takes no expected formula", goal.place)
    expected = read_line(Source(expect), request.context)
    definitions = list(expected.definitions)
    sides = expected.goal.sides if expected.goal else [definitions.pop().body] if definitions else []
    if not sides:
        raise problem.error("the expected formula is empty")
    if len(sides) > 1:
        raise error("expected one formula, and this is a claim", sides[0][0].to(sides[-1][-1]))
    # The formula may name the multipliers.
    multipliers = [constraint.multiplier for constraint in problem.constraints]
    if any(multiplier.free for multiplier in multipliers):
        raise problem.error(
            "with a constraint for each index, write the Lagrangian out to check its gradient"
        )
    heads = tuple(_name(multiplier.name) for multiplier in multipliers)
    declared = (
        Declaration(head, None, own.symbol.properties) for head, own in zip(heads, multipliers, strict=True)
    )
    line = line._replace(
        declarations=(*line.declarations, *expected.declarations, *declared),
        definitions=(*line.definitions, *definitions),
    )
    goal = goal._replace(
        sides=(*goal.sides, *sides), expected_by=_variable(request, problem), multipliers=heads
    )
    return request._replace(line=line, goal=goal)


def _variable(request: Request, problem: Problem) -> Tree | None:
    """None where the problem is itself the derivative."""
    node, named = problem.sides[0], request.options.variables
    if node.op is ops.derivative and (not named or node.args[1] in problem.variables):
        return None
    if len(problem.variables) != 1:
        raise error("an expected formula needs one variable; name it with --wrt", request.goal.place)
    if len(wanted := named or request.goal.variables) == 1:
        return wanted[0]
    return _name(problem.variables[0].name)


def _name(text: str) -> Tree:
    return Tree("name", (), written(text), Place(Source(text), 0, len(text)))
