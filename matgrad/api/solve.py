"""`matgrad.solve` and its result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from matgrad import calculus
from matgrad.api import request
from matgrad.api.diff import Derivative, as_printed, differentiate
from matgrad.calculus.components import roots_by_components
from matgrad.calculus.stationary import Root, Stationary, stationary
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, zeros
from matgrad.expr.problem import Problem
from matgrad.expr.walk import postorder, substitute
from matgrad.notation.dialects import DialectName
from matgrad.render import context
from matgrad.render.latex import to_latex, with_definitions
from matgrad.render.text import to_text, where
from matgrad.verify.verdict import DEFAULT_SEED, Verdict


@dataclass(frozen=True, repr=False)
class Solution:
    """The stationary points by one variable. The verdict covers the gradient and each solution."""

    gradient: Derivative
    found: Stationary
    verdict: Verdict

    @property
    def wrt(self) -> str:
        return self.gradient.wrt

    @property
    def assumed(self) -> list[str]:
        """Each choice that custom made in reading the text, and each property that a function imposed."""
        return list(self.gradient.problem.assumed)

    @property
    def condition(self) -> str:
        """The equation of the stationary points."""
        return " = ".join(map(to_text, self.found.condition))

    @property
    def solutions(self) -> list[str]:
        return [to_text(root.value) for root in self.found.roots]

    @property
    def solution(self) -> str | None:
        """The closed form, if there is just one."""
        return self.solutions[0] if len(self.found.roots) == 1 else None

    @property
    def invertible(self) -> list[str]:
        """What must be invertible, or not zero, for the solution to hold."""
        return list(map(to_text, self.found.invertible))

    @property
    def provided(self) -> list[str]:
        """The same, in words."""
        need = "has no zero entry" if self.found.is_entrywise else "is invertible"
        return [f"{to_text(node)} {'is not 0' if node.is_scalar else need}" for node in self.found.invertible]

    @property
    def kinds(self) -> list[str | None]:
        """For each solution, what the Hessian proves it to be."""
        return [root.kind if root.kind and not root.assuming else None for root in self.found.roots]

    @property
    def kind(self) -> str | None:
        return self.kinds[0] if self.solution else None

    @property
    def graphs(self) -> list[Node]:
        return [*self.found.condition, *(root.value for root in self.found.roots), *self.found.invertible]

    @property
    def where(self) -> dict[str, str]:
        return where(*self.graphs)

    def _equations(self) -> list[tuple[Node, Node]]:
        return [(self.gradient.variable, root.value) for root in self.found.roots] or [self.found.condition]

    def text(self) -> str:
        """`w = ...` for each solution, or else the condition."""
        return "\n".join(
            context.line(" = ".join(map(to_text, sides)), sides, ()) for sides in self._equations()
        )

    def latex(self) -> str:
        equations = self._equations()
        text = r" \quad \text{or} \quad ".join(" = ".join(map(to_latex, sides)) for sides in equations)
        return with_definitions(text, *(side for sides in equations for side in sides))

    def evaluate(self, values: dict[str, Any]) -> Any:
        """The value of the one solution."""
        from matgrad.data.computing import compute
        from matgrad.numeric.inputs import result_indices

        if self.solution is None:
            raise self.gradient.problem.error(f"there is no single closed form for {self.wrt}")
        root, symbols = self.found.roots[0].value, self.gradient.problem.symbols
        return compute(root, symbols, values, indices=result_indices(self.gradient.target))

    def record(self) -> dict[str, Any]:
        """The object that `--format json` prints."""
        record = {
            "line": self.gradient.problem.line,
            "status": self.verdict.status,
            "expression": self.gradient.expression,
            "assumed": self.assumed,
            "wrt": self.wrt,
            "condition": self.condition,
            "solution": self.solution,
            "where": self.where,
            "invertible": self.invertible,
            "kind": self.kind,
            "solutions": [{"formula": f, "kind": k} for f, k in zip(self.solutions, self.kinds, strict=True)],
            "latex": self.latex(),
            "rel_error": self.verdict.rel_error,
        }
        return record | ({"reason": self.verdict.reason} if self.verdict.reason else {})

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Solution {self.text()} ({self.verdict.status})>"

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex()}$"


def solve_problem(problem: Problem, seed: int | None) -> list[Solution]:
    if problem.is_claim:
        raise problem.error("solve takes the expression to minimise or maximise, not an equation")
    gradients = differentiate(problem, None, "denominator", seed)
    if not gradients[0].target.args[0].is_scalar:
        raise problem.error("only a scalar expression has stationary points to solve for")
    answers = [calculus.Answer(gradient.target, gradient.graph) for gradient in gradients]
    with problem.blamed():
        found = [stationary(answer, problem) for answer in answers]
        # Components are solved for together. Anything else is solved with the other variables fixed.
        together = roots_by_components(answers, problem) if _by_components(problem, found) else None
        if together:
            found = [replace(f, roots=roots, invertible=()) for f, roots in zip(found, together, strict=True)]
        solutions = []
        for gradient, own in zip(gradients, found, strict=True):
            verdict = gradient.verdict
            if seed is not None and verdict.status == "pass":
                verdict = _verdict(gradient, found if together else [own], seed)
            solutions.append(Solution(gradient, own, verdict))
        return solutions


def _by_components(problem: Problem, found: Sequence[Stationary]) -> bool:
    variables = [own.gradient.target.args[1] for own in found]
    if len(found) == 1 and variables[0].is_scalar:
        return not found[0].roots or (not found[0].roots[0].kind and len(problem.symbols) == 1)
    symbols = [node for node in postorder(problem.sides) if node.op is ops.symbol]
    is_scalar_algebra = all(n.is_scalar or n.symbol.indexed or n in variables for n in symbols)
    return is_scalar_algebra and not any(variable.free for variable in variables)


def _verdict(gradient: Derivative, found: Sequence[Stationary], seed: int) -> Verdict:
    """Each solution, as printed, must make the verified gradient zero."""
    from matgrad.verify import verify_equal

    variables = [own.gradient.target.args[1] for own in found]
    point: tuple[Root, ...]
    for point in zip(*(own.roots for own in found), strict=True):
        values = as_printed(gradient.problem, [root.value for root in point])
        residual = substitute(gradient.graph, dict(zip(variables, values, strict=True)))
        verdict = verify_equal(residual, zeros(residual.shape), seed)
        if verdict.status != "pass":
            return verdict
    return gradient.verdict


def solve(
    text: str,
    wrt: str | Sequence[str] | None = None,
    *,
    shapes: str | Sequence[str] = (),
    dialect: DialectName | None = None,
    check: bool = True,
    seed: int = DEFAULT_SEED,
) -> Solution | Any:
    """Sets the gradient to zero and solves. Several variables give a dict of solutions by name."""
    problem = request.read(text, wrt, shapes, dialect=dialect)
    solutions = solve_problem(problem, seed if check else None)
    return (
        solutions[0]
        if request.is_single(wrt, solutions)
        else {solution.wrt: solution for solution in solutions}
    )
