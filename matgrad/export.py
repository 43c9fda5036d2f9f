"""Derivatives as source code: gathers the formulas that a module needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matgrad import calculus
from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr.nodes import Node, Symbol
from matgrad.expr.walk import postorder
from matgrad.render import context
from matgrad.render.text import to_text

if TYPE_CHECKING:
    from matgrad.derivative import Derivative

LIBRARIES = ("numpy", "torch", "jax", "sympy")


def source(derivatives: Sequence[Derivative], inputs: tuple[str, ...], library: str) -> str:
    if library not in LIBRARIES:
        raise MatgradError(f"unknown library {library!r}: use {', '.join(LIBRARIES)}")
    first = derivatives[0]
    problem = first.problem
    with problem.blamed():
        if library == "sympy":
            from matgrad.render.sympy_export import script

            graphs = [derivative.graph for derivative in derivatives]
            title = ", ".join(to_text(derivative.target) for derivative in derivatives)
            return script(graphs, context.line(title, [first.target], ()))
        from matgrad.render.code import Job, module

        gradients = tuple(derivative.graph for derivative in derivatives)
        # Beyond the second order, the module's function is the derivative before the last.
        of = first.of if first.order <= 2 else first.target.args[0]
        hessian = product = direction = None
        if first.order == 2:
            if len(derivatives) > 1:
                raise problem.error("code for a second derivative takes one variable at a time")
            hessian, gradients = (
                first.graph,
                (
                    calculus.derive([build.derivative(of, first.variable, first.target.data)], problem)[
                        0
                    ].formula,
                ),
            )
            if of.is_scalar and not first.variable.free:
                direction = Symbol(
                    next(n for n in ("v", "p", "direction", "direction_") if n not in problem.names),
                    first.variable.shape,
                )
                product = calculus.hessian_product(of, first.variable, build.symbol(direction), problem)
        job = Job(
            title=context.line(to_text(of), [of], ()),
            inputs=inputs,
            symbols=problem.symbols,
            variables=tuple(derivative.variable for derivative in derivatives),
            value=_worked(of, first),
            gradients=gradients,
            hessian=hessian,
            hvp=product,
            direction=direction,
        )
        return module(library, job)


def _worked(expression: Node, derivative: Derivative) -> Node:
    is_plain = all(node.op not in ("derivative", "differential") for node in postorder([expression]))
    return expression if is_plain else calculus.short_form(expression, derivative.problem)
