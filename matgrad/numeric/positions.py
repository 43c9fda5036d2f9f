"""The kernels that take positions from users, counted from 0. Generated modules copy their source."""

from __future__ import annotations

import numpy as np

from matgrad.expr.kernels import Array, Axes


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
