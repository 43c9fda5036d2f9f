"""The actions that NumPy has no single call for. Generated modules copy them, as they do the table's."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from matgrad.expr.kernels import Array, Axes
from matgrad.numeric.actions import Do


def onehot(labels: Array, count: Array) -> Array:
    """A unit vector for each label."""
    units = np.asarray(labels)[..., None] == np.arange(count)
    if not units.any(axis=-1).all():
        raise ValueError(f"a label must be a whole number from 0 to {count - 1}")
    return 1.0 * units


def pick(x: Array, position: Array, axis: Axes) -> Array:
    """One position along an axis, or with None all of them."""
    if position is None:
        return x
    last = x.shape[axis] - 1
    if position != int(position) or not 0 <= position <= last:
        raise ValueError(f"an index must be a whole number from 0 to {last}")
    return np.moveaxis(x, axis, 0)[int(position)]


def zero_to_inf(x: Array) -> Array:
    """A divisor that gives the subgradient 0 where a norm is 0."""
    return np.where(x == 0, np.inf, x)


def kink_power(x: Array, p: Array) -> Array:
    """x ** p, with the subgradient 0 for a negative power of 0."""
    return np.where((x == 0) & (p < 0), np.inf, x) ** p


def gram(x: Array, weights: Array) -> Array:
    """x^T diag(weights) x, for one matrix x."""
    if weights.min() >= 0:
        # BLAS takes half the time for an array's product with its own transpose.
        scaled = np.sqrt(weights)[:, None] * x
        return scaled.T @ scaled
    return x.T @ (weights[:, None] * x)


def logabsdet(a: Array) -> Array:
    return np.linalg.slogdet(a)[1]


KERNELS: dict[Do, Callable[..., Array]] = {
    Do.ONEHOT: onehot,
    Do.PICK: pick,
    Do.ZERO_TO_INF: zero_to_inf,
    Do.KINK_POWER: kink_power,
    Do.GRAM: gram,
    Do.LOGABSDET: logabsdet,
}
