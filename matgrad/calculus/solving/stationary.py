"""Where a gradient is zero: the closed form if that equation is linear, else the equation itself."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matgrad.calculus.definite import assumptions_for_semidefinite
from matgrad.calculus.deriver import Answer, Deriver
from matgrad.calculus.solving.linear import Unknown, has_any
from matgrad.calculus.solving.requirements import Requirement
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, zeros
from matgrad.expr.problem import Problem
from matgrad.simplify.normal.parts import (
    peel,
    scale,
    terms_of,
)
from matgrad.simplify.search.expand import Expander


class Root(NamedTuple):
    """A stationary point. `kind` is what the Hessian proves of it, given that `assuming` are positive."""

    value: Node
    kind: str = ""
    assuming: tuple[Node, ...] = ()
    # It is a real point of the domain for the values of the other symbols that meet these.
    provided: tuple[Requirement, ...] = ()


class Rejected(NamedTuple):
    """A zero of the gradient's formula that is no solution, since it cannot meet all of `needs`."""

    value: Node
    needs: tuple[Requirement, ...]
    # Their form shows it, or a search found no values that meet them, or they keep a point off a kink.
    ground: Literal["proof", "search", "kink"]


@dataclass(frozen=True)
class Stationary:
    """The stationary points by one variable."""

    gradient: Answer
    # The two sides of an equation that holds at those points.
    condition: tuple[Node, Node]
    roots: tuple[Root, ...] = ()
    # What solving the equation inverted or divided by.
    provided: tuple[Requirement, ...] = ()
    # There is no stationary point beside the roots, given that and `complete_if`.
    is_complete: bool = False
    complete_if: tuple[Requirement, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    # What a closed form would have to invert, but never can.
    singular: tuple[Node, ...] = ()
    # What else is known, in words.
    notes: tuple[str, ...] = ()

    @property
    def variable(self) -> Node:
        return self.gradient.target.args[1]


def stationary(gradient: Answer, problem: Problem) -> Stationary:
    """Solves for the gradient's variable, the others being fixed."""
    return _Equation(gradient, problem).solve()


def condition(gradient: Answer, problem: Problem, multipliers: Collection[Node]) -> Stationary:
    """Only the equation, for a gradient that cannot be solved with its multipliers held fixed."""
    equation = _Equation(gradient, problem)
    return Stationary(gradient, equation.balanced(equation.algebra(gradient.formula), multipliers))


class _Equation(Unknown):
    def __init__(self, gradient: Answer, problem: Problem) -> None:
        super().__init__(Deriver([gradient.target], problem), gradient.target.args[1])
        self.gradient = gradient

    def solve(self) -> Stationary:
        gradient = self.algebra(self.gradient.formula)
        equation = self.without_factors(gradient)
        found = self.solved(equation)
        if found is None:
            return Stationary(self.gradient, self.balanced(equation))
        if found.value is None:
            left, right = self._arrange(found.sides)
            return Stationary(self.gradient, (left, right))
        kind = self._kind(gradient)
        if found.is_eigenproblem and not kind[0]:
            # (A - lambda I) x = 0 is asked for the sake of its eigenvectors, not of x = 0.
            return Stationary(self.gradient, self.balanced(equation))
        needed = self.needed(found.divisors)
        value = self.shorten(self.algebra(found.value))
        left, right, value, *nodes = self._arrange([*found.sides, value, *(node for node, _ in needed)])
        provided = tuple(need._replace(node=node) for need, node in zip(needed, nodes, strict=True))
        return Stationary(self.gradient, (left, right), (Root(value, *kind),), provided, True)

    def _arrange(self, formulas: Sequence[Node]) -> list[Node]:
        # A solution restates its condition, which is no reason to name what they share.
        return self.deriver.arrange(formulas, share=False)

    def balanced(self, equation: Node, multipliers: Collection[Node] = ()) -> tuple[Node, Node]:
        """`a - b = 0` as `a = b`, with the variable on the left, or else the multipliers on the right."""
        if multipliers:
            equation = Expander(self.algebra, around=multipliers)(equation)
        expanded = Expander(self.algebra)(equation)
        if equation.op is not ops.add and len(terms_of(expanded)) == 2:
            equation = expanded
        terms = terms_of(equation)
        moved = [term for term in terms if not self.has_variable(term)]
        if multipliers:
            moved = [term for term in terms if has_any(term, multipliers)]
        elif len(terms) == 2 and not moved:
            moved = [max(terms, key=lambda term: (peel(term)[1] is self.variable, -term.weight))]
        right = scale(-1, self.algebra.add(*moved)) if 0 < len(moved) < len(terms) else zeros(equation.shape)
        left = self.algebra.add(equation, right)
        left, right = self._arrange(self.tidy_sides(self.shorten(left) if multipliers else left, right))
        return left, right

    def _kind(self, gradient: Node) -> tuple[str, tuple[Node, ...]]:
        """A quadratic with a semidefinite Hessian has its extreme at every stationary point."""
        parts = self.affine_parts(gradient)
        sandwich = parts and self.merged(parts[0])
        proofs = []
        for signs in ((1, 1), (-1, -1), (1, -1), (-1, 1)) if sandwich else ():
            needs = [
                assumptions_for_semidefinite(self.algebra, self.shorten(scale(sign, side)))
                for sign, side in zip(signs, sandwich or (), strict=True)
            ]
            if needs[0] is not None and needs[1] is not None:
                kind = "minimum" if signs[0] == signs[1] else "maximum"
                proofs.append((kind, tuple(dict.fromkeys(needs[0] + needs[1]))))
        return min(proofs, key=lambda proof: len(proof[1]), default=("", ()))
