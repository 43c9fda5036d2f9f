"""Numbers for the named sizes of a check, and the work that they mean."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from matgrad.expr import operations as ops
from matgrad.expr import properties as props
from matgrad.expr.nodes import Node
from matgrad.expr.sizes import Size
from matgrad.expr.walk import sizes_in
from matgrad.verify.arithmetic.rounding import dimensions, may_factorise

# A declared size up to this one is always used as it is.
SMALL = 8
# The most work at one point, counted in entries. It keeps a check within about 2 s and 1 GB.
MOST_WORK = 1_000_000
# Named sizes take at most this many different values at once.
_DISTINCT = 5
# How many choices are offered. Later ones serve problems that are defined only for some shapes.
_CHOICES = 16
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


def size_choices(order: Sequence[Node], seed: int = 0) -> Iterator[tuple[dict[str, int], Cost]]:
    """Values for the named sizes: distinct, and different from one choice to the next.

    The first two choices are in opposite orders, so every matrix is seen both tall and wide. The last
    makes all sizes equal. The stand-ins of large sizes, whose names are numbers, keep their order.
    """
    sizes = sizes_in(order)
    names = list(dict.fromkeys(name for size in sizes for name in sorted(size.names)))
    stand_ins = sorted(filter(str.isdigit, names), key=int)
    free = [name for name in names if not name.isdigit()]
    needs = [size - 1 for size in sizes if size.names and len(size.terms) > 1] + _room_needed(order)
    # A stand-in is above every small declared size, as the size that it stands for is.
    declared = [size.constant or 1 for node in order if node.op is ops.symbol for size in node.shape]
    highest = max((number for number in declared if number <= SMALL), default=1)
    offered: list[dict[str, int]] = []
    for attempt in range(_CHOICES):
        choice = dict(zip(free, _values(len(free), attempt, highest, seed), strict=True))
        choice |= _stand_in_values(stand_ins, highest + 1, attempt % 3)
        if not _make_room(choice, needs) or (free and choice in offered):
            continue
        offered.append(choice)
        cost = cost_of(order, choice)
        if cost.largest > MOST_WORK // 50:
            smaller = {name: 2 + value % 2 if name in free else value for name, value in choice.items()}
            if _make_room(smaller, needs):
                choice, cost = smaller, cost_of(order, smaller)
        yield choice, cost


def _values(count: int, attempt: int, highest: int, seed: int) -> list[int]:
    ranks = [position % _DISTINCT for position in range(count)]
    if attempt == 0:
        return [2 + max(1, *ranks) - rank for rank in ranks]
    if attempt == 1:
        return [2 + rank for rank in ranks]
    random.Random(seed * _CHOICES + attempt).shuffle(ranks)
    # A lone size gets a value that it has not had. Now and then, all exceed the declared ones.
    lowest = (
        max(4, highest + 1)
        if attempt % 4 == 3
        else (5 if count == 1 else 4 if count < 4 else 3) + attempt // 8
    )
    return [lowest + rank * (attempt < _CHOICES - 1) for rank in ranks]


def _stand_in_values(names: Sequence[str], lowest: int, turn: int) -> dict[str, int]:
    """In the order of the sizes that they stand for. Two or fewer stay even or odd too, for `det(-X)`."""
    if len(names) > 2:
        spread = min(len(names), _DISTINCT)
        return {name: lowest + turn + rank * spread // len(names) for rank, name in enumerate(names)}
    values, value = {}, lowest + 2 * turn
    for name in names:
        values[name] = value + (value - int(name)) % 2
        value = values[name] + 1
    return values


def _room_needed(order: Sequence[Node]) -> list[Size]:
    """Sizes that must not be negative, for the parts and the orthogonal matrices to exist."""
    needs = []
    for node in order:
        if node.op is ops.part:
            for pick, axis in zip(node.picks, node.args[0].shape, strict=True):
                if pick:
                    needs += [pick.start, axis - pick.start - (pick.by.size if pick.by else pick.length)]
        elif node.has(props.orthogonal):
            needs.append(node.shape[0] - node.shape[1])
    return [need for need in dict.fromkeys(needs) if need.names]


def _make_room(choice: dict[str, int], needs: Sequence[Size]) -> bool:
    """Raises sizes until no need is negative. Says whether that worked."""
    for _ in range(4 * len(needs) + 1):
        need = min(needs, key=lambda need: need.at(choice), default=None)
        if need is None or need.at(choice) >= 0:
            return True
        name = next((monomial[0] for monomial, count in need.terms if monomial and count > 0), None)
        if name is None:
            return False
        # It gets more than it needs, by an amount that keeps the choices different.
        choice[name] += -need.at(choice) + (choice[name] - 2) % 4
    return False
