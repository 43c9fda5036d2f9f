"""A small step through a deep graph, kept in sight with a fixed number of digits.

Each layer may shrink or stretch a step tenfold. So every few layers, what has become of it is scaled
back to a convenient length, and the factor is remembered. No rule of calculus is used, only that a
smooth function answers a small step in proportion.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from matgrad.expr import operations as ops
from matgrad.expr.evaluate import Point
from matgrad.expr.functions import Function
from matgrad.expr.kernels import Array
from matgrad.expr.nodes import Node
from matgrad.verify.arithmetic.rounding import Arithmetic, Program, applied, or_zero

_LAYERS_BETWEEN = 8
# A step is left alone while it is between these multiples of its first length.
_SHORTEST, _LONGEST = 1e-15, 1e3
# A change that is not this many times the last digit may be mere rounding.
_ABOVE_ROUNDING = 1e25


def stepped(
    program: Program, point: Point, arithmetic: Arithmetic, factors: Mapping[str, Array], step: Any
) -> tuple[Array, Array | int]:
    """The value of a program's root, and for each point the factor that its changes stand for.

    The symbols in `factors` have the axes (steps, points, ...), and their first step is 0. Their changes,
    of about `step` in relative length, stand for changes that are larger by those factors.
    """
    values: dict[Node, Array] = {}
    scales: dict[Node, Array] = {}
    layers: dict[Node, int] = {}
    for node in program.order:
        args, moving = [values[arg] for arg in node.args], [arg for arg in node.args if arg in scales]
        if node.op is ops.symbol and node.name in factors:
            scales[node], layers[node] = factors[node.name], 0
        elif moving:
            own = {id(scales[arg]): scales[arg] for arg in moving}
            scale = scales[node] = functools.reduce(np.maximum, own.values())
            for k, arg in enumerate(node.args):
                if arg in scales and len(own) > 1:
                    args[k] = _stretched(args[k], scales[arg] / scale)
            is_layer = isinstance(node.op, Function) or node.op in (ops.generic, ops.named)
            layers[node] = is_layer + max(layers[arg] for arg in moving)
        values[node] = applied(node, args, point, arithmetic)
        if layers.get(node) == _LAYERS_BETWEEN:
            length = _length(values[node], step, arithmetic)
            if (length != 1).any():
                values[node], scales[node] = _stretched(values[node], 1 / length), scales[node] * length
            layers[node] = 0
    return values[program.order[-1]], scales.get(program.order[-1], 1)


def _stretched(value: Array, factors: Array) -> Array:
    if (factors == 1).all():
        return value
    return value[:1] + (value - value[:1]) * factors.reshape(-1, *[1] * (value.ndim - 2))


def _length(value: Array, step: Any, arithmetic: Arithmetic) -> Array:
    """For each point, how many times its first length the step now is, or 1 if it needs no scaling."""
    entries = np.asarray(value).reshape(*value.shape[:2], -1)
    lengths = []
    for own in np.moveaxis(or_zero(entries), 1, 0):
        size, change = abs(own[0]).max(), abs(own[1:] - own[0]).max()
        short, long = step * min(size, 1), step * max(size, 1)
        is_fading = _ABOVE_ROUNDING * arithmetic.last_digit * size < change < _SHORTEST * short
        lengths.append(change / short if is_fading else change / long if change > _LONGEST * long else 1)
    return arithmetic.lift(np.array(lengths, dtype=object))
