"""The comparisons of sizes that graphs imply: a claim may hold on one side of each and not on the other."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.evaluate import Point
from matgrad.expr.functions import Function
from matgrad.expr.nodes import Node
from matgrad.expr.sizes import ONE, ZERO, Size
from matgrad.expr.walk import postorder, sizes_in
from matgrad.verify.arithmetic.rounding import FLOATS, Program
from matgrad.verify.points.work import MOST_WORK, cost_of

Sizes = Mapping[str, int]
# -1, 0 or 1, or None where it cannot be told.
Side = int | None

# Sums of many matrices have more bounds on their rank than could be compared. The lowest are kept.
_MOST_BOUNDS = 8
# No size is larger than 2 to this power.
_DOUBLINGS = 40


class Comparison:
    """A difference of two sizes that bound a rank, or a number that sizes alone decide, such as n - 10."""

    def __init__(self, level: Size | Node) -> None:
        self.level = level
        sizes = [level] if isinstance(level, Size) else sizes_in([level])
        self.names = sorted({name for size in sizes for name in size.names})
        self._sides: dict[tuple[int, ...], Side] = {}

    @functools.cached_property
    def _program(self) -> Program:
        assert isinstance(self.level, Node)
        return Program([self.level])

    def side(self, sizes: Sizes) -> Side:
        key = tuple(sizes[name] for name in self.names)
        if key not in self._sides:
            self._sides[key] = self._side(sizes)
        return self._sides[key]

    def _side(self, sizes: Sizes) -> Side:
        if isinstance(self.level, Size):
            return _sign(self.level.at(sizes))
        order = self._program.order
        if min(size.at(sizes) for node in order for size in node.shape) < 1:
            return None
        if cost_of(order, sizes).total > MOST_WORK:
            return None
        with np.errstate(all="ignore"):
            values = self._program.replicated(Point(sizes, {}), FLOATS)[self.level].ravel()
        return _sign(values[0]) * bool(abs(values[0]) > np.ptp(values)) if np.isfinite(values).all() else None

    def crossing(self, raised: Callable[[int], Sizes]) -> int | None:
        """The least amount at which `raised` gives sizes on another side than it does at 0."""
        start, low = self.side(raised(0)), 0
        for high in (2**power for power in range(_DOUBLINGS)):
            if self.side(raised(high)) != start:
                break
            low = high
        else:
            return None
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.side(raised(middle)) == start else (low, middle)
        return None if self.side(raised(high)) is None else high


def _sign(value: float) -> int:
    return int(value > 0) - int(value < 0)


def comparisons_in(order: Sequence[Node]) -> list[Comparison]:
    levels: list[Size | Node] = [*_thresholds(order), *_rank_differences(order)]
    return [comparison for comparison in map(Comparison, dict.fromkeys(levels)) if comparison.names]


def _thresholds(order: Sequence[Node]) -> Iterator[Node]:
    """What is zero at a kink or at the end of a domain, where no symbol has a say: `min(n, 10)`."""
    fixed: set[Node] = set()
    for node in order:
        if node.op in (ops.symbol, ops.generic, ops.unspecified) or not fixed.issuperset(node.args):
            continue
        fixed.add(node)
        if not node.is_scalar or node.free:
            continue
        if isinstance(node.op, Function) and node.op.entrywise:
            if node.op.kink:
                yield node.op.kink(*node.args)
            yield from (node.args[0] - Fraction(end) for end in node.op.domain or () if math.isfinite(end))
        elif node.op is ops.power and not (node.args[1].op is ops.number and node.args[1].value % 1 == 0):
            yield node.args[0]


def _rank_differences(order: Sequence[Node]) -> Iterator[Size]:
    """A rank is the least of its bounds, so `pinv([X, Y])` compares m with n + p."""
    matrices = [node.args[0] for node in order if _minds_rank(node)]
    bounds: dict[Node, list[Size]] = {}
    pairs: list[tuple[Size, Size]] = []
    for node in postorder(matrices):
        bounds[node] = _lowest([*node.shape, *_inherited(node, [bounds[arg] for arg in node.args])])
        # Every choice of sizes compares two names, but not a name with a number or a sum.
        if not all(map(_is_a_name, node.shape)):
            pairs.append(node.shape)
    for matrix in dict.fromkeys(matrices):
        pairs += itertools.combinations(bounds[matrix], 2)
    for first, second in dict.fromkeys(pairs):
        if not (_is_at_least(first, second) or _is_at_least(second, first)):
            yield min(first - second, second - first, key=str)


def _minds_rank(node: Node) -> bool:
    op = node.op
    return isinstance(op, Function) and bool(op.requires or op.decomposes or op in (fn.det, fn.matpow))


def _inherited(node: Node, bounds: Sequence[Sequence[Size]]) -> Iterable[Size]:
    """The bounds on a node's rank that follow from those of its arguments."""
    op = node.op
    if op is ops.ones or op is ops.zeros:
        return [ONE if op is ops.ones else ZERO]
    if op is ops.add or op is ops.block:
        return _combined(operator.add, bounds)
    if op is ops.mul or op is ops.kron:
        return _combined(operator.mul, bounds)
    if op is ops.isum:
        return [node.index.size * bound for bound in bounds[0]]
    if op is ops.power and node.args[1].op is ops.number and node.args[1].value in range(1, 5):
        return _combined(operator.mul, [bounds[0]] * int(node.args[1].value))
    if op in (ops.matmul, ops.transpose, ops.named, ops.part, fn.pinv, fn.sqrtm, fn.matpow):
        return itertools.chain(*bounds)
    return ()


def _combined(combine: Callable[[Size, Size], Size], bounds: Sequence[Sequence[Size]]) -> Sequence[Size]:
    return functools.reduce(lambda a, b: _lowest(itertools.starmap(combine, itertools.product(a, b))), bounds)


def _lowest(bounds: Iterable[Size]) -> list[Size]:
    """Without those that are never below another."""
    kept: list[Size] = []
    for bound in sorted(dict.fromkeys(bounds), key=lambda size: size.at(_typical(size.names))):
        if len(kept) < _MOST_BOUNDS and not any(_is_at_least(bound, other) for other in kept):
            kept.append(bound)
    return kept


def _typical(names: Collection[str]) -> Sizes:
    return {name: int(name) if name.isdigit() else 3 for name in names}


@functools.lru_cache(4096)
def _is_at_least(first: Size, second: Size) -> bool:
    """Whatever the named sizes are, from 1 up."""
    difference = first - second
    grows = all(count > 0 for names, count in difference.terms if names)
    return grows and sum(count for _, count in difference.terms) >= 0


def _is_a_name(size: Size) -> bool:
    return any(size is Size.of(name) for name in size.names)
