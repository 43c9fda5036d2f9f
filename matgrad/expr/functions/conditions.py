"""The choice between two branches, and the positions that conditions on indices compare."""

from __future__ import annotations

from typing import Any

from matgrad.expr import kernels
from matgrad.expr.functions.table import Function
from matgrad.expr.nodes import number


def _exact_choice(m: Any, condition: Any, a: Any, b: Any) -> Any:
    if hasattr(m, "Piecewise"):
        return m.Piecewise((a, condition > 0), (b, True))
    return a if condition > 0 else b


where: Function = Function(
    "where",
    "a where the condition holds, else b; the other one need not have a value",
    "m n, m n, m n -> m n",
    kernels.choose,
    entrywise=True,
    parameters="x > 0, a, b",
    # The normal form moves each factor that may have no value into such a slope.
    slopes=(
        lambda c, a, b, y: number(0),
        lambda c, a, b, y: where(c, number(1), number(0)),
        lambda c, a, b, y: where(c, number(0), number(1)),
    ),
    exact=_exact_choice,
    keeps_nonnegative=True,
)

positions = Function(
    "positions",
    "the numbers from 1 to the length of a vector",
    "n 1 -> n 1",
    kernels.positions,
    flat=True,
    nonnegative=True,
    positive=True,
)
