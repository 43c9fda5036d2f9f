"""Inverses and solves that refuse a matrix which only rounding keeps from being singular."""

from __future__ import annotations

import numpy as np

from matgrad.expr.kernels import Array

# With a larger condition number than this over the root of the size, no digit of a result can be trusted.
LARGEST_CONDITION = 0.1 / np.finfo(float).eps
PROBES = 2


def inverse(a: Array) -> Array:
    result, (rows, columns) = np.linalg.inv(a), _scales(a)
    _require_regular(a, columns.mT * result * rows.mT)
    return result


def solve(a: Array, b: Array) -> Array:
    """More columns with no pattern show how much the inverse can enlarge, at next to no cost."""
    rows, columns = _scales(a)
    probes = rows * np.sin(np.arange(1, 1 + PROBES * len(a)) ** 2).reshape(-1, PROBES)
    both = np.linalg.solve(a, np.column_stack([b, probes]))
    _require_regular(a, columns.mT * both[:, -PROBES:])
    return both[:, :-PROBES].reshape(b.shape)


def _scales(a: Array) -> tuple[Array, Array]:
    """Of the rows, and then of the columns. Units that differ much do not make a matrix singular."""
    magnitudes = np.abs(a)
    rows = magnitudes.max(axis=-1, keepdims=True)
    return rows, (magnitudes / rows).max(axis=-2, keepdims=True)


def _require_regular(a: Array, growth: Array) -> None:
    if np.abs(growth).max() > LARGEST_CONDITION / np.sqrt(a.shape[-1]):
        raise np.linalg.LinAlgError("a matrix is singular, to within rounding")
