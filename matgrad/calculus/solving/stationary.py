"""Where a gradient is zero: the closed form if that equation is linear, else the equation itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matgrad.calculus import rules
from matgrad.calculus.definite import assumptions_for_semidefinite
from matgrad.calculus.deriver import Answer, Deriver
from matgrad.calculus.jacobian import matrix_of
from matgrad.calculus.reverse import is_instance
from matgrad.calculus.solving.requirements import Need, Requirement, to_invert
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr import properties as props
from matgrad.expr.nodes import Node, Symbol, matmul, zeros
from matgrad.expr.problem import Problem
from matgrad.expr.walk import postorder, substitute, transform, with_args
from matgrad.simplify.normal.parts import (
    as_power,
    chain_of,
    coefficient,
    factors_of,
    is_zero,
    peel,
    primitive,
    scale,
    terms_of,
)
from matgrad.simplify.search.expand import Expander

HEAVIEST_EQUATION = 20_000
# A deeper equation is cut into named pieces again, since the simplifier recurses.
MOST_NODES_UNNAMED = 200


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

    @property
    def variable(self) -> Node:
        return self.gradient.target.args[1]


def stationary(gradient: Answer, problem: Problem) -> Stationary:
    """Solves for the gradient's variable, the others being fixed."""
    return _Equation(gradient, problem).solve()


class _Sandwich(NamedTuple):
    """`left X right`, a term of a linear equation. Either may be a scalar."""

    left: Node
    right: Node


class _Equation:
    def __init__(self, gradient: Answer, problem: Problem) -> None:
        self.gradient = gradient
        self.variable = gradient.target.args[1]
        self.deriver = Deriver([gradient.target], problem)
        self.algebra, self.shorten = self.deriver.algebra, self.deriver.shorten
        properties = self.variable.symbol.properties if self.variable.op is ops.symbol else frozenset()
        self.x = build.symbol(
            Symbol("#X", self.variable.shape, properties & {"symmetric", "spd", "diagonal"})
        )
        self.expand = Expander(self.algebra, around=[self.x])

    def solve(self) -> Stationary:
        gradient = self.algebra(self.gradient.formula)
        equation = self._without_factors(gradient)
        in_x = self._in_x(equation)
        if in_x is None or not (in_x := self._affine(in_x) or self._without_inverse(in_x)):
            return Stationary(self.gradient, self._balanced(equation))
        uses = [node for node in postorder([in_x]) if self.x in node.args]
        if self.x.is_matrix and uses and all(node.op is ops.transpose for node in uses):
            in_x = self.algebra.transpose(in_x)
        linear, constant = self._sides(in_x)
        sandwich = self._merged(self._sandwiches(linear))
        if sandwich is None:
            return self._entrywise(self.shorten(linear), constant)
        left, constant = self._tidy_sides(self.shorten(sandwich.left), constant)
        right, constant = self._tidy_sides(self.shorten(sandwich.right), constant)
        sides = self.algebra.matmul(left, self.variable, right), constant
        if not all(map(_may_be_invertible, (left, right))):
            return self._result(sides)
        kind = self._kind(gradient)
        is_difference = left.op is ops.add and any(coefficient(term) < 0 for term in left.args)
        if is_zero(constant) and is_difference and not kind[0]:
            # (A - lambda I) x = 0 is asked for the sake of its eigenvectors, not of x = 0.
            return Stationary(self.gradient, self._balanced(equation))
        value = matmul(fn.inv(left), constant, fn.inv(right))
        return self._result(sides, Root(value, *kind), [to_invert(left), to_invert(right)])

    def _result(
        self, sides: tuple[Node, Node], root: Root | None = None, divisors: Sequence[Requirement] = ()
    ) -> Stationary:
        if root is None:
            left, right = self._arrange(sides)
            return Stationary(self.gradient, (left, right))
        bases = [
            Requirement(base, Need.nonzero if base.is_scalar else need)
            for node, need in divisors
            for base in _bases(node, need)
        ]
        needed = [
            Requirement(base, need)
            for base, need in bases
            if base.op not in (ops.number, ops.eye, ops.ones)
            and not (self._never_zero(base) if need is Need.nonzero else self.algebra.has(base, props.spd))
        ]
        value = self.shorten(self.algebra(root.value))
        left, right, value, *nodes = self._arrange([*sides, value, *(node for node, _ in needed)])
        provided = tuple(need._replace(node=node) for need, node in zip(needed, nodes, strict=True))
        return Stationary(self.gradient, (left, right), (root._replace(value=value),), provided, True)

    def _arrange(self, formulas: Sequence[Node]) -> list[Node]:
        # A solution restates its condition, which is no reason to name what they share.
        return self.deriver.arrange(formulas, share=False)

    def _has_variable(self, node: Node) -> bool:
        return any(is_instance(inner, [self.variable.name]) for inner in postorder([node]))

    def _in_x(self, node: Node) -> Node | None:
        """The equation in a plain unknown, with the names that hide it opened."""
        hiding = {self.x}

        def rebuild(inner: Node, args: list[Node]) -> Node:
            rebuilt = self.x if inner is self.variable else with_args(inner, args)
            if rebuilt is not self.x and hiding.isdisjoint(args):
                return rebuilt
            hiding.add(rebuilt := args[0] if rebuilt.op is ops.named else rebuilt)
            return rebuilt

        is_bound = any(n.op is ops.isum and n.index in self.variable.free for n in postorder([node]))
        opened = transform([node], rebuild, lambda inner: inner is self.variable)[0]
        if is_bound or opened.weight > HEAVIEST_EQUATION or self._has_variable(opened):
            return None
        return self.algebra(
            self.deriver.name.outline([opened])[0] if len(hiding) > MOST_NODES_UNNAMED else opened
        )

    def _without_factors(self, node: Node) -> Node:
        """Drops the factors of a product that cannot make it zero."""
        core = primitive(node)[1]
        kept = [factor for factor in factors_of(core) if not self._never_zero(factor)]
        if is_zero(node) or not any(factor.shape == node.shape for factor in kept):
            return node
        chain = list(chain_of(core := self.algebra.mul(*kept)))
        while len(chain) > 1 and fn.inv in (chain[0].op, chain[-1].op) and not core.is_scalar:
            del chain[0 if chain[0].op is fn.inv else -1]
        return core if core.is_scalar else self.algebra.matmul(*chain)

    def _never_zero(self, factor: Node) -> bool:
        base, exponent = as_power(factor)
        is_divisor = exponent.op is ops.number and exponent.value < 0
        return is_divisor or base.op.positive or self.algebra.has(base, props.positive)

    def _affine(self, node: Node) -> Node | None:
        """The expression in a form that shows it to be affine in the unknown, if it has one."""
        return next((form for form in (node, self.expand(node)) if _is_affine(form, self.x)), None)

    def _without_inverse(self, node: Node) -> Node | None:
        """Multiplies by an unknown that stands inverted: S^-1 - S^-1 A S^-1 becomes S - A."""
        x = self.algebra.transpose(self.x)
        if not x.is_matrix or x.shape[0] is not x.shape[1] or fn.inv(x) not in postorder([node]):
            return None
        cleared = (self._affine(self.algebra(product)) for product in (x @ node, node @ x, x @ node @ x))
        # X = 0 is no solution of an equation that inverts X.
        return next((form for form in cleared if form and not is_zero(self._sides(form)[1])), None)

    def _sides(self, affine: Node) -> tuple[Node, Node]:
        """The L(X) and C of L(X) = C."""
        linear = rules.differential(affine, {self.x: self.x}.get)
        return self.algebra(linear), self.algebra(-substitute(affine, {self.x: zeros(self.x.shape)}))

    def _sandwiches(self, linear: Node) -> list[_Sandwich] | None:
        one = self.algebra.mul()
        if not self.x.is_matrix:
            matrix = matrix_of(self.algebra, linear, self.x, lambda node: node)
            return [
                _Sandwich(one, self.algebra.transpose(matrix)) if self.x.is_row else _Sandwich(matrix, one)
            ]
        sandwiches = []
        for term in terms_of(self.expand(linear)):
            scalars, core = peel(term)
            chain = chain_of(core)
            if self.x not in chain:
                return None
            position, (rows, columns) = chain.index(self.x), self.x.shape
            left = self.algebra.matmul(*scalars, build.eye(rows), *chain[:position])
            sandwiches.append(
                _Sandwich(left, self.algebra.matmul(build.eye(columns), *chain[position + 1 :]))
            )
        return sandwiches

    def _merged(self, sandwiches: list[_Sandwich] | None) -> _Sandwich | None:
        """One sandwich for all, if they are a full product of their left and right sides."""
        by_right: dict[Node, list[Node]] = {}
        for left, right in sandwiches or ():
            by_right.setdefault(right, []).append(left)
        rights: dict[Node, list[Node]] = {}
        for right, lefts in by_right.items():
            total = self.algebra.add(*lefts)
            scalars, core = peel(self.shorten(total)) if len(by_right) > 1 else ([], total)
            rights.setdefault(core, []).append(self.algebra.mul(*scalars, right))
        if len(rights) != 1:
            return None
        ((left, scaled),) = rights.items()
        return _Sandwich(left, self.algebra.add(*scaled))

    def _entrywise(self, linear: Node, constant: Node) -> Stationary:
        """W .* X = C has a closed form. Any other equation that is left, such as Sylvester's, stands."""
        sides = self._tidy_sides(self.algebra(substitute(linear, {self.x: self.variable})), constant)
        weights = [factor for factor in factors_of(linear) if factor is not self.x]
        if len(weights) == len(factors_of(linear)):
            return self._result(sides)
        divisors = [Requirement(weight, Need.nonzero) for weight in weights]
        return self._result(sides, Root(constant / self.algebra.mul(*weights)), divisors)

    def _tidy_sides(self, left: Node, right: Node) -> tuple[Node, Node]:
        """Divides an equation by the coefficient and sign of its left side."""
        if is_zero(left):
            return left, right
        common, core = primitive(left)
        sign = self.shorten.present.sign(core)
        return scale(sign, core), self.shorten(self.algebra(right / (sign * common)))

    def _balanced(self, equation: Node) -> tuple[Node, Node]:
        """`a - b = 0` as `a = b`, with the variable on the left."""
        expanded = Expander(self.algebra)(equation)
        if equation.op is not ops.add and len(terms_of(expanded)) == 2:
            equation = expanded
        terms = terms_of(equation)
        moved = [term for term in terms if not self._has_variable(term)]
        if len(terms) == 2 and not moved:
            moved = [max(terms, key=lambda term: (peel(term)[1] is self.variable, -term.weight))]
        right = scale(-1, self.algebra.add(*moved)) if 0 < len(moved) < len(terms) else zeros(equation.shape)
        left, right = self._arrange(self._tidy_sides(self.algebra.add(equation, right), right))
        return left, right

    def _kind(self, gradient: Node) -> tuple[str, tuple[Node, ...]]:
        """A quadratic with a semidefinite Hessian has its extreme at every stationary point."""
        in_x = self._in_x(gradient)
        affine = in_x and self._affine(in_x)
        sandwich = affine and self._merged(self._sandwiches(self._sides(affine)[0]))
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


def _bases(divisor: Node, need: Need) -> list[Node]:
    """The parts of a divisor that must each meet its need. `A .* B` is invertible only as a whole."""
    if divisor.is_scalar or need is Need.nonzero:
        return [as_power(factor)[0] for factor in factors_of(divisor)]
    scalars, core = peel(divisor) if divisor.op is ops.mul else ([], divisor)
    return [*(as_power(scalar)[0] for scalar in scalars), core]


def _is_affine(root: Node, x: Node) -> bool:
    is_affine = {x: True}
    for node in postorder([root]):
        moving = [position for position, arg in enumerate(node.args) if arg in is_affine]
        if moving:
            is_linear = node.op in (ops.add, ops.block) or (
                len(moving) == 1 and rules.has_adjoint(node, moving[0])
            )
            is_affine[node] = is_linear and all(is_affine[node.args[position]] for position in moving)
    return is_affine.get(root, False)


def _may_be_invertible(side: Node) -> bool:
    """A scalar or a square matrix, unless it is plainly zero or an outer product."""
    is_outer = not side.is_scalar and not all(factor.is_matrix for factor in chain_of(peel(side)[1]))
    return side.shape[0] is side.shape[1] and not is_zero(side) and not is_outer
