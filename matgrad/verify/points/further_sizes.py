"""Sizes that the usual small ones miss: past a comparison, apart from each other, and large."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node
from matgrad.verify.points.comparisons import Comparison, Side, Sizes
from matgrad.verify.points.size_choices import SMALL, SizeChoices, on_sides, raised
from matgrad.verify.points.work import MOST_WORK, cost_of

Pattern = tuple[Side, ...]

# The most choices that only combine sides of comparisons which have each been tried.
_COMBINATIONS = 8
# No two pairs of these have the same sum, so m + q cannot pass for n + p, or m + p for 2 n.
_UNRELATED = (1, 2, 4, 8, 13, 21, 31, 45, 66, 81)
# The most work at a point of a choice that is large only to be large.
_LARGE_WORK = 100_000
# Primes, so that no batch size divides them, each just past the sizes that people like.
_RUNGS = (11, 37, 131, 521, 2053, 8209)
# Sizes climb those rungs in at most this many groups.
_GROUPS = 4


class FurtherSizes:
    """Each generator expects to hear, through `note`, of a choice before it is asked for the next."""

    def __init__(self, choices: SizeChoices) -> None:
        self.choices = choices
        self.tried: list[Sizes] = []
        # Those of them with points in the domain.
        self.defined: list[Sizes] = []
        # A choice past a comparison that is too large to try.
        self.out_of_reach: Sizes | None = None

    def note(self, sizes: Sizes, is_defined: bool) -> None:
        self.tried.append(sizes)
        if is_defined:
            self.defined.append(sizes)

    def past_comparisons(self) -> Iterator[Sizes]:
        """Choices on each side of each comparison and at its tie, and then on several sides at once."""
        comparisons = self.choices.comparisons
        waiting: dict[Pattern, Sizes] = {}
        unaffordable: dict[Pattern, Sizes] = {}
        expanded = combinations = 0
        while comparisons and combinations < _COMBINATIONS:
            for start in self.tried[expanded:]:
                for choice in self._neighbours(start):
                    pattern = self._pattern(choice)
                    waiting[pattern] = min(waiting.get(pattern, choice), choice, key=_bulk)
            expanded = len(self.tried)
            tried = {*map(self._pattern, self.tried)}
            waiting = {p: c for p, c in waiting.items() if p not in tried and unaffordable.get(p) != c}
            seen, inside = _sides_in(tried), _sides_in({*map(self._pattern, self.defined)})
            fresh = [pattern for pattern in waiting if _sides_in({pattern}) - seen]
            options = fresh or [p for p in waiting if 0 not in p or _sides_in({p}) - inside]
            if not options:
                break
            combinations += not fresh
            pattern = max(options, key=lambda p: (len(_sides_in({p}) - inside), -_bulk(waiting[p])))
            if cost_of(self.choices.order, waiting[pattern]).total <= MOST_WORK:
                yield waiting[pattern]
            else:
                unaffordable[pattern] = waiting[pattern]
        seen = _sides_in({*map(self._pattern, self.tried)}) if unaffordable else set()
        self.out_of_reach = next((c for p, c in unaffordable.items() if _sides_in({p}) - seen), None)

    def _pattern(self, sizes: Sizes) -> Pattern:
        return tuple(comparison.side(sizes) for comparison in self.choices.comparisons)

    def _neighbours(self, start: Sizes) -> Iterator[Sizes]:
        for comparison in self.choices.comparisons:
            moved = (self.choices.fitted(choice) for choice in _across(comparison, start))
            yield from filter(None, moved)

    def like_the_last(self) -> Iterator[Sizes]:
        """Other choices on the same sides as one in the domain, since one choice may agree by chance."""
        for start in self.defined[-1:]:
            for turn in (1, 2):
                choice = start
                for position, name in enumerate(self.choices.free):
                    choice = raised(choice, [name], 1 + turn * position % 3)
                yield from (found for found in self._on_sides_of(start, choice) if found not in self.tried)

    def told_apart(self) -> Iterator[Sizes]:
        """Choices until no two sizes have been equal in all of them, so that neither passes for the other."""
        kinds = 0
        while self.defined:
            histories = {name: tuple(sizes[name] for sizes in self.defined) for name in self.choices.names}
            if len(set(histories.values())) in (kinds, len(histories)):
                return
            kinds, choice = len(set(histories.values())), self.defined[0]
            met: Counter[tuple[int, ...]] = Counter()
            for name, history in histories.items():
                choice = raised(choice, [name], met[history] % 3)
                met[history] += 1
            yield from self._on_sides_of(self.defined[0], choice)

    def large(self) -> Iterator[Sizes]:
        """One choice of unrelated sizes, above the graphs' own numbers as far as that is affordable."""
        if not self.defined or not self.choices.names:
            return
        start = self.defined[0]
        ranked = sorted(self.choices.names, key=start.__getitem__)
        numbers = _numbers_in(self.choices.order)[:3]
        for floor in [*(times * number for number in numbers for times in (2, 1)), SMALL, 1]:
            choice = {}
            for rank, name in enumerate(ranked):
                value = floor + _UNRELATED[rank % len(_UNRELATED)]
                choice[name] = min(2 * value + int(name) % 2, int(name)) if name.isdigit() else value
            for found in self._on_sides_of(start, choice, thresholds=False):
                if cost_of(self.choices.order, found).total <= _LARGE_WORK:
                    yield found
                    return

    def ladders(self) -> Iterator[Iterator[Sizes]]:
        """For each size, choices in which it alone grows, to find where code changes its ways."""
        for start in self.defined[:1]:
            for first in range(min(_GROUPS, len(self.choices.names))):
                yield self._ladder(start, self.choices.names[first::_GROUPS])

    def _ladder(self, start: Sizes, names: Sequence[str]) -> Iterator[Sizes]:
        for rung in _RUNGS:
            grown = {name: min(rung, int(name)) if name.isdigit() else rung for name in names}
            choice = self.choices.fitted({**start, **grown})
            if not choice or choice in self.tried or cost_of(self.choices.order, choice).total > MOST_WORK:
                return
            yield choice

    def _on_sides_of(self, start: Sizes, choice: Sizes, thresholds: bool = True) -> Iterator[Sizes]:
        """The choice, moved to the sides that `start` is on if it can be, which keeps it in the domain."""
        kept = [c for c in self.choices.comparisons if thresholds or not isinstance(c.level, Node)]
        sides = {comparison: comparison.side(start) for comparison in kept}
        found = self.choices.fitted(on_sides(choice, sides, self.choices.names) or choice)
        if found and cost_of(self.choices.order, found).total <= MOST_WORK:
            yield found


def _across(comparison: Comparison, start: Sizes) -> Iterator[Sizes]:
    """The nearest choices that may be on another side: with one named size moved, or all that it has."""
    names = [name for name in comparison.names if not name.isdigit()]
    for group in dict.fromkeys([*((name,) for name in names), tuple(names)] if names else ()):
        move = functools.partial(raised, start, group)
        if steps := comparison.crossing(move):
            yield from (move(steps), move(steps + 1))
        for least in (2, 1):
            lowered = {**start, **dict.fromkeys(group, least)}
            if comparison.side(lowered) != comparison.side(start):
                yield lowered
                break


def _bulk(sizes: Sizes) -> int:
    """Lower is better. A size of 1 hides mistakes, so it is a last resort."""
    return sum(value**2 if value > 1 else 1000 for value in sizes.values())


def _sides_in(patterns: set[Pattern]) -> set[tuple[int, int]]:
    return {(k, side) for pattern in patterns for k, side in enumerate(pattern) if side is not None}


def _numbers_in(order: Sequence[Node]) -> list[int]:
    """The counts that the graphs' own numbers may be, or be one over, largest first."""
    values = [abs(Fraction(node.value)) for node in order if node.op is ops.number and node.value]
    counts = {int(max(value, 1 / value)) for value in values if 1 / _LARGE_WORK < value < _LARGE_WORK}
    return sorted((count for count in counts if count > SMALL), reverse=True)
