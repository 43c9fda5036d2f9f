"""Small stand-ins for large declared sizes.

A stand-in is a named size, and its name is the number that it stands for. Each variant below turns
back into the graphs as given when the stand-ins take those numbers, so if a variant holds for all
sizes, the original holds. If it fails, the original may still hold, as in `tr(I) == 1000`.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Literal

from matgrad.expr import build, nodes
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, Pick, ShapeError
from matgrad.expr.sizes import Size
from matgrad.expr.walk import postorder, resize, sizes_in, transform, with_args
from matgrad.verify.points.comparisons import comparisons_in
from matgrad.verify.points.size_choices import SMALL, SizeChoices
from matgrad.verify.points.work import cost_of

# What becomes of a size that is used as a number, as by `mean`: it stays, it follows the stand-in, or
# it follows and so do the numbers that look like it.
Counts = Literal["stay", "follow", "numbers follow"]

# Graphs whose largest value has at most this many entries are checked as they are.
_CHEAP = 300
# The most work at one point for a check at a real size.
_AFFORDABLE = 250_000
_FAR = 100


def large_sizes(roots: Sequence[Node]) -> list[int]:
    """The declared sizes that get stand-ins, smallest first. There are none if the graphs are small."""
    sizes = sizes_in(roots)
    if all(abs(count) <= SMALL for size in sizes for _, count in size.terms):
        return []
    order = postorder(roots)
    is_cheap = cost_of(order, {name: 3 for size in sizes for name in size.names}).largest <= _CHEAP
    # A named size that is compared with a declared one would have to grow past it.
    if is_cheap and not any(isinstance(comparison.level, Size) for comparison in comparisons_in(order)):
        return []
    return sorted(number for number in _declared(order) if number > SMALL)


def _declared(order: Sequence[Node]) -> set[int]:
    sizes = [size for node in order if node.op is ops.symbol for size in (*node.shape, *node.symbol.axes)]
    sizes += [node.index.size for node in order if node.op is ops.isum]
    if all((size.constant or 0) <= SMALL for size in sizes):
        sizes += [size for node in order if not node.args for size in node.shape]
    declared = {size.constant for size in sizes if size.constant}
    # A few positions far into an axis get stand-ins as well, or they would keep the axis long.
    starts = {pick.start.constant or 0 for _, pick in _picks(order)}
    far = {start for start in starts if start > _FAR and all(abs(start - size) > SMALL for size in declared)}
    return declared | far if len(far) <= 2 else declared


def _picks(order: Sequence[Node]) -> Iterator[tuple[Size, Pick]]:
    """Each pick of rows or columns, with the size of its axis."""
    for node in order:
        if node.op is ops.part:
            yield from (
                (axis, pick) for axis, pick in zip(node.args[0].shape, node.picks, strict=True) if pick
            )


def small_variants(roots: Sequence[Node]) -> list[list[Node]]:
    """The graphs with every large size replaced, in each way that gives something new."""
    ways: tuple[Counts, ...] = ("stay", "follow", "numbers follow")
    found = [shrunk(roots, counts) for counts in ways]
    return [list(variant) for variant in dict.fromkeys(tuple(each) for each in found if each)]


def real_variants(roots: Sequence[Node], suspected: Sequence[int]) -> Iterator[tuple[list[int], list[Node]]]:
    """The graphs with all their large sizes, or else with one suspected size at a time, if affordable."""
    if _costs_at_most(roots, _AFFORDABLE if suspected else _AFFORDABLE // 10):
        yield large_sizes(roots), list(roots)
        return
    for number in suspected:
        variant = shrunk(roots, "follow", keep=[number])
        if variant and _costs_at_most(variant, _AFFORDABLE):
            yield [number], variant


def nearest_variants(roots: Sequence[Node]) -> list[list[Node]]:
    """The graphs with as many of their large sizes as are affordable, for code that may assume them."""
    large = large_sizes(roots)
    if not large or _costs_at_most(roots, _AFFORDABLE):
        return [list(roots)]
    ways: tuple[Counts, ...] = ("follow", "stay")
    for kept in reversed(range(len(large))):
        variants = list(filter(None, (shrunk(roots, counts, keep=large[:kept]) for counts in ways)))
        if variants and _costs_at_most(variants[0], _AFFORDABLE):
            return variants if variants[0] != variants[-1] else variants[:1]
    return [list(roots)]


def sizes_behind_numbers(roots: Sequence[Node]) -> list[int]:
    """The large sizes that a number or a position may come from unnoticed, as 500500 does from 1000."""
    large = large_sizes(roots)
    values = {abs(value) for value in map(_rational, postorder(roots)) if value}
    odd = [v for v in values if not _in_sizes(v, large) and _has_many_digits(v)]
    picks = _picks(postorder(roots))
    cut = {axis.constant for axis, pick in picks if ((pick.start + pick.length).constant or 0) > SMALL}
    return [size for size in large if size in cut or any(max(v, 1 / v) * SMALL >= size for v in odd)]


def _has_many_digits(value: Fraction) -> bool:
    """Whether it is more than a round number such as 1e9 or 2.5e-6."""
    rest = _complexity(value)
    for prime in (2, 5):
        while not rest % prime:
            rest //= prime
    return rest > 1


def _costs_at_most(roots: Sequence[Node], limit: int) -> bool:
    return any(cost.total <= limit for _, cost in itertools.islice(SizeChoices(postorder(roots)).usual(), 1))


def shrunk(roots: Sequence[Node], counts: Counts, keep: Collection[int] = ()) -> list[Node] | None:
    """None if the sizes are tied to each other in a way that the stand-ins cannot follow."""
    declared = sorted(_declared(postorder(roots)))
    large = [number for number in declared if number > SMALL]

    def recount(node: Node, args: list[Node]) -> Node:
        if counts == "stay" and node.op is fn.mean:
            return fn.total(args[0]) / _spelled_out(args[0].count)
        if counts == "stay" and node.op is ops.size:
            return _spelled_out(node.size)
        if counts == "numbers follow" and (value := _rational(node)):
            return _in_sizes(value, large) or nodes.number(value)
        return with_args(node, args)

    recounted = transform(roots, recount)
    for related in (False, True):
        try:
            variant = resize(recounted, _Images(declared, keep, related).size)
        except ShapeError:
            continue
        pairs = itertools.combinations(zip(roots, variant, strict=True), 2) if len(roots) < 20 else ()
        if all(
            new.shape == other_new.shape
            for (old, new), (other, other_new) in pairs
            if old.shape == other.shape
        ):
            return variant
    return None


def with_real_counts(root: Node) -> Node:
    """A graph with stand-ins, in which a size that is used as a number is the real one again."""
    real = {name: Size.of(int(name)) for size in sizes_in([root]) for name in size.names if name.isdigit()}

    def recount(node: Node, args: list[Node]) -> Node:
        if node.op is fn.mean:
            return fn.total(args[0]) / _spelled_out(args[0].count.substitute(real))
        return _spelled_out(node.size.substitute(real)) if node.op is ops.size else with_args(node, args)

    return transform([root], recount)[0]


class _Images:
    """The size that takes the place of each number."""

    def __init__(self, declared: Sequence[int], keep: Collection[int], related: bool) -> None:
        """If `related`, a declared size such as 600 is the product or sum of others where it can be."""
        self.bases: dict[int, Size] = {}
        for number in declared:
            if number <= SMALL or number in keep:
                self.bases[number] = Size.of(number)
            else:
                self.bases[number] = (related and self._expressed(number)) or Size.of(str(number))

    def _expressed(self, number: int) -> Size | None:
        bases = self.bases
        if number in bases:
            return bases[number]
        products = (bases[a] * bases[number // a] for a in bases if not number % a and number // a in bases)
        sums = (bases[a] + bases[number - a] for a in bases if number - a in bases)
        nearby = (bases[a] + (number - a) for a in bases if a > SMALL and abs(number - a) <= SMALL)
        return next(itertools.chain(products, sums, nearby), None) or self._factored(number)

    def _factored(self, number: int) -> Size | None:
        size = Size.of(1)
        for base in sorted(self.bases, reverse=True):
            while base > SMALL and not number % base:
                size, number = size * self.bases[base], number // base
        return size * number if number <= SMALL**2 else None

    def size(self, size: Size) -> Size:
        total = Size.of(0)
        for monomial, count in size.terms:
            image = (abs(count) > SMALL and self._expressed(abs(count))) or Size.of(abs(count))
            total += image * Size([(monomial, 1 if count > 0 else -1)])
        return total


def _spelled_out(size: Size) -> Node:
    """A size as a number, with its constants as plain numbers, which no stand-in replaces."""
    return nodes.add(
        *(
            nodes.mul(nodes.number(count), *map(build.size, map(Size.of, names)))
            for names, count in size.terms
        )
    )


def _in_sizes(value: Fraction, large: Sequence[int]) -> Node | None:
    """A number as a simple multiple of a power of a size, if it is one: 0.002 as 2 / n."""
    sizes = [*large, *(n - 1 for n in large), *(m * n for m, n in itertools.combinations(large[:8], 2))]
    options = [(value / Fraction(n) ** power, n, power) for n in sizes for power in (1, -1, 2, -2)]
    rest, count, power = min(options, key=lambda option: _complexity(option[0]), default=(value, 1, 1))
    if _complexity(rest) > SMALL or _complexity(value) <= SMALL:
        return None
    return rest * build.size(Size.of(count)) ** power


def _complexity(value: Fraction) -> int:
    return abs(value.numerator) * value.denominator


def _rational(node: Node) -> Fraction | None:
    """The value of a number, or of a power of ten such as `10^5`."""
    if node.op is ops.power and node.args[0] is nodes.number(10) and node.args[1].op is ops.number:
        exponent = node.args[1].value
        return Fraction(10) ** exponent if isinstance(exponent, int) and abs(exponent) < 64 else None
    return Fraction(node.value) if node.op is ops.number else None
