"""The work that evaluating graphs takes at some sizes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node
from matgrad.verify.arithmetic.rounding import dimensions, may_factorise

# The most work at one point, counted in entries. It keeps a check within about 2 s and 1 GB.
MOST_WORK = 1_000_000
# Arithmetic inside BLAS and LAPACK is about this much cheaper than making an entry of an array.
_FLOPS_PER_ENTRY = 50


class Cost(NamedTuple):
    """The work of evaluating graphs at one point, counted in entries."""

    total: int
    largest: int

    @property
    def allows_precision(self) -> bool:
        return self.largest <= 6_000 and self.total <= 400_000


def cost_of(order: Sequence[Node], sizes: Mapping[str, int]) -> Cost:
    total = largest = 0
    for node in order:
        rows, columns = node.shape[0].at(sizes), node.shape[1].at(sizes)
        entries = math.prod(dimensions(node, sizes)) if node.free else rows * columns
        if node.op is ops.matmul:
            widths = [arg.shape[1].at(sizes) for arg in node.args]
            flops = sum(rows * inner * outer for inner, outer in itertools.pairwise(widths))
            entries = entries // columns * max(widths[1:]) + flops // _FLOPS_PER_ENTRY
        elif may_factorise(node):
            lengths = dimensions(node.args[0], sizes)
            entries += 10 * math.prod(lengths) * min(lengths[-2:]) // _FLOPS_PER_ENTRY
        total, largest = total + entries, max(largest, entries)
    return Cost(total, largest)
