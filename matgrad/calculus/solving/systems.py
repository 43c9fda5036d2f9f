"""Several unknowns together: each is solved for in one equation, and put into the others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from matgrad.calculus import rules
from matgrad.calculus.deriver import Answer, Deriver
from matgrad.calculus.solving.curvature import kind_of
from matgrad.calculus.solving.domain import Domain
from matgrad.calculus.solving.inverting import Branch, Inverter
from matgrad.calculus.solving.linear import HEAVIEST_EQUATION, Unknown, has_any, is_affine, opened
from matgrad.calculus.solving.requirements import Requirement, to_invert
from matgrad.calculus.solving.stationary import Root, Stationary
from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, add, mul, number, zeros
from matgrad.expr.problem import Problem
from matgrad.expr.walk import postorder, substitute
from matgrad.simplify.normal.parts import chain_of, factors_of, is_zero, peel, primitive, terms_of
from matgrad.simplify.normal.vectorise import vectorise
from matgrad.simplify.search.expand import Expander

# How many single equations may be tried, how many orders of elimination are compared, and on what.
MOST_STEPS = 60
MOST_ORDERS = 3
HEAVIEST_SYSTEM = HEAVIEST_EQUATION // 10


class System:
    """The gradients of an objective by some variables and multipliers, which are all to be zero."""

    def __init__(
        self, objective: Node, variables: Sequence[Node], problem: Problem, multipliers: Sequence[Node] = ()
    ) -> None:
        self.objective, self.problem = objective, problem
        self.variables, self.multipliers = variables, multipliers
        self.unknowns = [*variables, *multipliers]
        self.targets = [build.derivative(objective, unknown) for unknown in self.unknowns]
        self.deriver = Deriver(self.targets, problem)
        self.algebra = self.deriver.algebra
        self._steps = MOST_STEPS

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.objective, self.unknowns)

    @cached_property
    def _worked(self) -> Node | None:
        """The objective in matrix notation, with no unknown behind a name. None if that is too large."""
        worked = opened(self.deriver.work(self.deriver.roots[0].args[0]), self.unknowns)
        if worked.weight > HEAVIEST_SYSTEM:
            return None
        return vectorise(self.algebra, self.algebra(worked), with_indexed=bool(self.multipliers))

    @cached_property
    def equations(self) -> list[Node]:
        gradients = (
            self.deriver.derivatives(self._worked, self.unknowns, "denominator") if self._worked else []
        )
        return [self.algebra(opened(gradient, self.unknowns)) for gradient in gradients]

    @property
    def is_linear(self) -> bool:
        expand = Expander(self.algebra, around=self.unknowns)
        return all(
            is_affine(equation, self.unknowns) or is_affine(expand(equation), self.unknowns)
            for equation in self.equations
        )

    def solved(self, asked: Sequence[Stationary]) -> list[Stationary] | None:
        """The same with every unknown in closed form, by the order of elimination that reads best."""
        try:
            orders = list(islice(self._orders(self.equations, self.unknowns), MOST_ORDERS))
            orders = [[self._shortened(branch) for branch in branches] for branches in orders]
        except MatgradError:
            # A pivot turned out to be zero, or the algebra's budget is spent.
            return None
        return self.stationary(asked, min(orders, key=self._cost)) if orders else None

    def minimised(self, variables: Sequence[Node]) -> Branch | None:
        """The values of some variables that minimise the objective whatever the others are."""
        if not variables or not self._worked:
            return None if variables else Branch({})
        equations = [self.equations[self.unknowns.index(variable)] for variable in variables]
        is_convex = kind_of(self.deriver, self._worked, variables, self.domain) == ("minimum", ())
        found = next(self._orders(equations, variables), []) if is_convex else []
        if len(found) != 1 or found[0].ranges:
            return None
        needed = Unknown(self.deriver, variables[0]).needed(found[0].divisors)
        if any(has_any(need.node, self.unknowns) for need in needed):
            return None
        return Branch({variable: found[0].values[variable] for variable in variables}, tuple(needed))

    def _cost(self, branches: Sequence[Branch]) -> tuple[int, float]:
        inverted = {need.node for branch in branches for need in branch.divisors if need.node.is_matrix}
        values = (branch.values[variable] for branch in branches for variable in self.variables)
        return len(inverted), sum(map(self.deriver.shorten.present.length, values))

    def _orders(self, equations: Sequence[Node], unknowns: Sequence[Node]) -> Iterator[list[Branch]]:
        """All the solutions, once for each first step that leads to them."""
        if together := self._by_determinants(equations, unknowns):
            yield [together]
            return
        # An unknown's own gradient is its likeliest equation.
        pairs = sorted(
            ((k, x) for x in unknowns for k in range(len(equations))),
            key=lambda p: unknowns[p[0]] is not p[1],
        )
        for position, unknown in pairs:
            branches = self._step(equations[position], unknown, unknowns)
            others = [*equations[:position], *equations[position + 1 :]]
            rest = [other for other in unknowns if other is not unknown]
            completed = [self._completed(branch, others, rest) for branch in branches or ()]
            if completed and all(completed):
                yield [branch for own in completed for branch in own]

    def _by_determinants(self, equations: Sequence[Node], unknowns: Sequence[Node]) -> Branch | None:
        """Cramer's rule for two scalars, which treats them alike and divides by one thing only."""
        if len(unknowns) != 2 or len(equations) != 2 or not all(n.is_scalar for n in (*unknowns, *equations)):
            return None
        expand = Expander(self.algebra, around=unknowns)
        equations = list(map(expand, equations))
        if not all(is_affine(equation, unknowns) for equation in equations):
            return None
        origin = dict.fromkeys(unknowns, number(0))
        rows = [
            [
                *(self._at(rules.differential(equation, {x: number(1)}.get), origin) for x in unknowns),
                self._at(-equation, origin),
            ]
            for equation in equations
        ]
        (a, b, e), (c, d, f) = rows
        determinant = self.algebra(a * d - b * c)
        if is_zero(determinant):
            return None
        values = (self.algebra(top / determinant) for top in (e * d - b * f, a * f - e * c))
        return Branch(dict(zip(unknowns, values, strict=True)), (to_invert(determinant),))

    def _step(self, equation: Node, unknown: Node, unknowns: Sequence[Node]) -> list[Branch] | None:
        if self._steps <= 0 or equation.weight > HEAVIEST_SYSTEM or unknown not in postorder([equation]):
            return None
        self._steps -= 1
        inverter = Inverter(self.deriver, self.domain.signs, unknown, unknowns)
        branches = inverter.solve(equation) or inverter.solve(self._without_factors(equation))
        if not branches:
            return None
        return [
            branch._replace(values={node: self._separated(value) for node, value in branch.values.items()})
            for branch in branches
        ]

    def _without_factors(self, equation: Node) -> Node:
        """Each term divided by the factors of one that are never zero, as the powers of `x^a y^b` are."""
        terms = terms_of(Expander(self.algebra, around=self.unknowns)(equation)) or (equation,)
        factors = [
            f for f in factors_of(terms[0]) if has_any(f, self.unknowns) and 0 not in self.domain.signs.of(f)
        ]
        return self.algebra(add(*(term / mul(*factors) for term in terms)))

    def _separated(self, value: Node) -> Node:
        """`exp(z - lambda)` as `exp(-lambda) exp(z)`, so that a sum lets the multiplier out."""

        def rule(node: Node) -> Node:
            if node.op is not fn.exp or node.is_scalar or not has_any(node, self.multipliers):
                return node
            terms = terms_of(Expander(self.algebra)(node.args[0]))
            repeated = [term for term in terms if any(f.op is ops.ones for f in chain_of(peel(term)[1]))]
            rest = self.algebra.add(*(term for term in terms if term not in repeated), zeros(node.shape))
            return self.algebra(mul(*map(fn.exp, [*repeated, rest])))

        return self.algebra.map(value, rule)

    def _completed(self, first: Branch, equations: Sequence[Node], unknowns: Sequence[Node]) -> list[Branch]:
        if not unknowns:
            return [first]
        rest = next(self._orders([self._at(equation, first.values) for equation in equations], unknowns), [])
        return [
            Branch(
                {
                    **{node: self._at(value, later.values) for node, value in first.values.items()},
                    **later.values,
                },
                (*self._placed(first.divisors, later), *later.divisors),
                (*self._placed(first.ranges, later), *later.ranges),
            )
            for later in rest
        ]

    def _at(self, node: Node, values: Mapping[Node, Node]) -> Node:
        return self.algebra(substitute(node, values))

    def _placed(self, needs: Sequence[Requirement], branch: Branch) -> Iterator[Requirement]:
        return (need._replace(node=self._at(self.algebra(need.node), branch.values)) for need in needs)

    def _shortened(self, branch: Branch) -> Branch:
        shorten = self.deriver.shorten
        divisors = (need._replace(node=shorten(primitive(need.node)[1])) for need in branch.divisors)
        needed = dict.fromkeys(Unknown(self.deriver, self.unknowns[0]).needed(divisors))
        if any(is_zero(need.node) for need in branch.divisors):
            raise MatgradError("a pivot is zero")
        return Branch(
            {unknown: shorten(branch.values[unknown]) for unknown in self.unknowns},
            tuple(need for need in needed if not self.domain.signs.decide(need)),
            branch.ranges,
        )

    def stationary(
        self, asked: Sequence[Stationary], branches: Sequence[Branch], kinds: Sequence[str] = ()
    ) -> list[Stationary]:
        """The solutions as they are printed. Unless given, `kinds` follow from the curvature."""
        shared = [need for need in branches[0].divisors if all(need in own.divisors for own in branches)]
        roots: list[list[Root]] = [[] for _ in self.unknowns]
        for position, (values, divisors, ranges) in enumerate(branches):
            kind, assuming = (kinds[position], ()) if kinds else self._kind(values)
            own = (*ranges, *(need for need in divisors if need not in shared))
            for found, value in zip(roots, self._arranged([values[x] for x in self.unknowns]), strict=True):
                found.append(Root(value, kind, assuming, own))
        nodes = self._arranged([need.node for need in shared])
        provided = tuple(need._replace(node=node) for need, node in zip(shared, nodes, strict=True))
        return [
            Stationary(Answer(target, own.gradient.formula), own.condition, tuple(found), provided, not kinds)
            for own, target, found in zip(asked, self.targets, roots, strict=True)
        ]

    def _kind(self, values: Mapping[Node, Node]) -> tuple[str, tuple[Node, ...]]:
        assert self._worked
        fixed = {multiplier: values[multiplier] for multiplier in self.multipliers}
        return kind_of(self.deriver, substitute(self._worked, fixed), self.variables, self.domain)

    def _arranged(self, formulas: Sequence[Node]) -> list[Node]:
        return [self.deriver.arrange([formula], is_final=False)[0] for formula in formulas]

    def in_multipliers(self, asked: Sequence[Stationary]) -> list[Stationary]:
        """The conditions, with a lone variable taken out of its entrywise function, as for Sinkhorn."""
        (variable, *others), first = self.variables, asked[0]
        if others or not self.equations or first.variable is not variable:
            return list(asked)
        branches = (
            Inverter(self.deriver, self.domain.signs, variable, self.unknowns).solve(self.equations[0]) or []
        )
        if len(branches) != 1 or len(branches[0].values) == 1 or branches[0].ranges:
            return list(asked)
        (value,) = self._arranged([self._separated(branches[0].values[variable])])
        return [replace(first, condition=(variable, value)), *asked[1:]]
