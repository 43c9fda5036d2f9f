"""Derivatives as source code: gathers the formulas that a module needs."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad import calculus
from matgrad.derivative import Derivative, input_names
from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr.nodes import Node, Symbol
from matgrad.expr.walk import postorder
from matgrad.render import context
from matgrad.render.text import to_text

LIBRARIES = ("numpy", "torch", "jax", "sympy")


def source(derivatives: Sequence[Derivative], library: str) -> str:
    if library not in LIBRARIES:
        raise MatgradError(f"unknown library {library!r}: use {', '.join(LIBRARIES)}")
    first = derivatives[0]
    problem = first.problem
    with problem.blamed():
        if library == "sympy":
            from matgrad.render.sympy_export import script

            return "\n\n".join(
                script(d.graph, context.line(to_text(d.target), [d.target], ())) for d in derivatives
            )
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
            inputs=input_names(derivatives),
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
