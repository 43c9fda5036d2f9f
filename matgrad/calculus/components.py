"""Stationary points of problems given by components, through SymPy's scalar algebra."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from matgrad.calculus.deriver import Answer, short_form
from matgrad.calculus.stationary import Root
from matgrad.expr import build
from matgrad.expr.functions import call
from matgrad.expr.nodes import Node, Pick, add, mul, number
from matgrad.expr.problem import Problem
from matgrad.expr.sizes import Size
from matgrad.expr.walk import postorder
from matgrad.simplify.algebra import Algebra
from matgrad.simplify.entries import write_out
from matgrad.simplify.search import Shortener

# SymPy has no time limit, so it gets only small systems.
MOST_UNKNOWNS = 12
MOST_ROOTS = 16
HEAVIEST_SYSTEM = 600


class _Unsuited(Exception):
    """Something that does not carry over between matgrad and SymPy."""


def roots_by_components(gradients: Sequence[Answer], problem: Problem) -> list[tuple[Root, ...]] | None:
    """Each variable's value at the real points where all these gradients vanish, if SymPy finds them."""
    variables = [gradient.target.args[1] for gradient in gradients]
    counts = [variable.count.constant for variable in variables]
    is_free = all(
        v.op == "symbol" and not v.free and not v.data[0].properties - {"positive"} for v in variables
    )
    if not is_free or None in counts or sum(filter(None, counts)) > MOST_UNKNOWNS:
        return None
    try:
        return _System(gradients).solve(problem)
    except (_Unsuited, NotImplementedError):
        return None


class _System:
    def __init__(self, gradients: Sequence[Answer]) -> None:
        self.algebra = Algebra()
        self.variables = [gradient.target.args[1] for gradient in gradients]
        self.entries = [self.algebra(entry) for variable in self.variables for entry in _entries(variable)]
        shorten = Shortener(self.algebra)
        written = [write_out(shorten, self.algebra(gradient.formula)) for gradient in gradients]
        self.equations = [self.algebra(entry) for matrix in written for entry in _entries(matrix)]
        self.nodes: dict[Any, Node] = {}

    def solve(self, problem: Problem) -> list[tuple[Root, ...]]:
        if sum(equation.weight for equation in self.equations) > HEAVIEST_SYSTEM:
            raise _Unsuited
        import sympy

        converted = self._to_sympy(sympy)
        unknowns = [converted[entry] for entry in self.entries]
        equations = [converted[equation] for equation in self.equations]
        if all(equation.is_rational_function(*unknowns) for equation in equations):
            degrees = [sympy.total_degree(sympy.numer(sympy.together(e)), *unknowns) for e in equations]
            if math.prod(max(degree, 1) for degree in degrees) > MOST_ROOTS:
                raise _Unsuited
        elif len(unknowns) > 2 or sum(map(sympy.count_ops, equations)) > 25:
            raise _Unsuited
        points = sympy.solve(equations, unknowns, dict=True)
        if not points or any(len(point) < len(unknowns) for point in points):
            raise _Unsuited
        hessian = sympy.Matrix(equations).jacobian(unknowns)
        roots: list[list[Root]] = [[] for _ in self.variables]
        for point in points:
            values = iter([self._from_sympy(sympy.factor_terms(point[unknown])) for unknown in unknowns])
            kind = _kind(hessian.subs(point), is_global=not hessian.has(*unknowns))
            for variable, found in zip(self.variables, roots, strict=True):
                rows, columns = (range(size.constant or 0) for size in variable.shape)
                found.append(
                    Root(
                        short_form(build.block([[next(values) for _ in columns] for _ in rows]), problem),
                        kind,
                    )
                )
        return [tuple(found) for found in roots]

    def _to_sympy(self, sympy: Any) -> dict[Node, Any]:
        """Scalar arithmetic carries over. Whatever else is free of the unknowns is one symbol."""
        converted: dict[Node, Any] = {}
        moving = {*self.variables}
        for node in postorder([*self.entries, *self.equations]):
            if not moving.isdisjoint(node.args):
                moving.add(node)
            args = [converted.get(arg) for arg in node.args]
            if node.op == "number":
                converted[node] = sympy.Rational(*node.data.as_integer_ratio())
            elif node.op in ("add", "mul", "power") and node.is_scalar:
                converted[node] = {"add": sympy.Add, "mul": sympy.Mul, "power": sympy.Pow}[node.op](*args)
            elif node.is_scalar and (node in self.entries or node not in moving):
                is_positive = node.op in ("size", "norm", "pi") or self.algebra.has(node, "positive")
                converted[node] = sympy.Symbol(f"t{len(self.nodes)}", real=True, positive=is_positive or None)
                self.nodes[converted[node]] = node
            elif node.is_scalar and node.op in ("exp", "log", "sqrt"):
                converted[node] = getattr(sympy, node.op)(*args)
            elif node.is_scalar and node.op == "named":
                converted[node] = args[0]
            elif node.is_scalar:
                raise _Unsuited
        return converted

    def _from_sympy(self, value: Any) -> Node:
        if value in self.nodes:
            return self.nodes[value]
        if value.is_Rational:
            return number(Fraction(int(value.p), int(value.q)))
        args = [self._from_sympy(arg) for arg in value.args]
        match type(value).__name__:
            case "Add":
                return add(*args)
            case "Mul":
                return mul(*args)
            case "Pow":
                return args[0] ** args[1]
            case "exp" | "log" | "Abs" as name:
                return call(name.lower(), *args)
            case "Exp1":
                return call("exp", number(1))
        raise _Unsuited


def _entries(matrix: Node) -> list[Node]:
    rows, columns = (range(size.constant or 0) for size in matrix.shape)
    return [build.part(matrix, Pick(Size.of(r)), Pick(Size.of(c))) for r in rows for c in columns]


def _kind(hessian: Any, is_global: bool) -> str:
    if hessian.is_positive_definite:
        return "minimum" if is_global else "local minimum"
    if hessian.is_negative_definite:
        return "maximum" if is_global else "local maximum"
    is_saddle = hessian.is_positive_semidefinite is False and hessian.is_negative_semidefinite is False
    return "saddle point" if is_saddle else ""
