"""Derivatives as source code: gathers the formulas that a module needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from matgrad import calculus
from matgrad.codegen import Job, module
from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr.nodes import Symbol
from matgrad.expr.walk import postorder
from matgrad.numeric.inputs import picked_names
from matgrad.render import context
from matgrad.render.text import to_text

if TYPE_CHECKING:
    from matgrad.api.diff import Derivative

LIBRARIES = ("numpy", "torch", "jax", "sympy")


def source(derivatives: Sequence[Derivative], inputs: tuple[str, ...], library: str) -> str:
    if library not in LIBRARIES:
        raise MatgradError(f"unknown library {library!r}: use {', '.join(LIBRARIES)}")
    first = derivatives[0]
    with first.problem.blamed():
        if library == "sympy":
            from matgrad.codegen.sympy_export import script

            title = context.line(", ".join(to_text(d.target) for d in derivatives), [first.target], ())
            return script([derivative.graph for derivative in derivatives], title)
        job = _first_order_job(derivatives, inputs)
        if first.order == 2 and len(derivatives) > 1:
            raise MatgradError("code for a second derivative takes one variable at a time")
        return module(library, _with_hessian(job, first) if first.order == 2 else job)


def _first_order_job(derivatives: Sequence[Derivative], inputs: tuple[str, ...]) -> Job:
    first = derivatives[0]
    # Beyond the second order, the module's function is the derivative before the last.
    function = first.of if first.order <= 2 else first.target.args[0]
    is_plain = all(node.op != "derivative" for node in postorder([function]))
    return Job(
        title=context.line(to_text(function), [function], ()),
        inputs=inputs,
        symbols=first.problem.symbols,
        variables=tuple(derivative.variable for derivative in derivatives),
        value=function if is_plain else calculus.short_form(function, first.problem),
        gradients=tuple(derivative.gradient_graph for derivative in derivatives),
        hessian=None,
        hvp=None,
        direction=None,
        picked=picked_names([derivative.target for derivative in derivatives], first.problem.picked),
    )


def _with_hessian(job: Job, second: Derivative) -> Job:
    problem, variable = second.problem, second.variable
    job = replace(job, hessian=second.graph)
    if not second.of.is_scalar or variable.free:
        return job
    names = ("v" if number == 0 else "direction" + "_" * (number - 1) for number in count())
    direction = Symbol(next(name for name in names if name not in problem.names), variable.shape)
    product = calculus.hessian_product(second.of, variable, build.symbol(direction), problem)
    return replace(job, hvp=product, direction=direction)
