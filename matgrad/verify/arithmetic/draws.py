"""Seeded random arrays. Importing `numpy.random` would take longer than a whole check."""

from __future__ import annotations

import math
import random

import numpy as np

from matgrad.expr.kernels import Array


class Draws(random.Random):
    def between(self, low: float, high: float, *shape: int) -> Array:
        bits = np.frombuffer(self.randbytes(4 * math.prod(shape)), dtype="<u4").reshape(shape)
        return low + (high - low) / 2**32 * (bits + 0.5)

    def normal(self, *shape: int) -> Array:
        radius, turn = self.between(0, 1, 2, *shape)
        return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)

    def away_from_zero(self, *shape: int) -> Array:
        """Numbers of either sign whose magnitudes lie between 1/2 and 3/2."""
        values = self.between(-1, 1, *shape)
        return values + np.copysign(0.5, values)
