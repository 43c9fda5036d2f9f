"""A solver for variables with a few values each, tied by relations of the form `result = f(a, b)`.

It keeps every relation consistent and never searches: a wish that contradicts the rest is undone.
"""

from __future__ import annotations

from collections.abc import Callable


class Relation:
    """`rule` maps one value of each argument to the set of possible results. Sets are bit masks."""

    def __init__(self, rule: Callable[[int, int], int]) -> None:
        self._rule = rule
        self.narrowed: dict[tuple[int, int, int], tuple[int, int, int]] = {}

    def narrow(self, sets: tuple[int, int, int]) -> tuple[int, int, int]:
        firsts = seconds = results = 0
        for first in _members(sets[0]):
            for second in _members(sets[1]):
                if possible := self._rule(first, second) & sets[2]:
                    firsts, seconds, results = firsts | first, seconds | second, results | possible
        self.narrowed[sets] = firsts, seconds, results
        return firsts, seconds, results


def _members(mask: int) -> list[int]:
    return [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1]


Constraint = tuple[Relation, int, int, int]


class Solver:
    def __init__(self) -> None:
        self.sets: list[int] = []
        self._watchers: list[list[Constraint]] = []

    def variable(self, values: int) -> int:
        self.sets.append(values)
        self._watchers.append([])
        return len(self.sets) - 1

    def result(self, relation: Relation, first: int, second: int, values: int) -> int:
        """A new variable tied to these two. If nothing fits, it is left free."""
        result = self.variable(values)
        constraint = (relation, first, second, result)
        if self._settle([constraint], []):
            for variable in (first, second, result):
                is_open = self.sets[variable] & (self.sets[variable] - 1)
                if is_open:
                    self._watchers[variable].append(constraint)
        return result

    def wish(self, variable: int, values: int) -> bool:
        """Narrows a variable to these values if that can hold. Returns whether anything changed."""
        old = self.sets[variable]
        if old & values in (0, old):
            return False
        self.sets[variable] = old & values
        return self._settle(list(self._watchers[variable]), [(variable, old)])

    def copy(self) -> Solver:
        """The same relations, for wishes that are only tried."""
        other = Solver()
        other.sets, other._watchers = list(self.sets), self._watchers
        return other

    def _settle(self, pending: list[Constraint], trail: list[tuple[int, int]]) -> bool:
        sets = self.sets
        while pending:
            constraint = pending.pop()
            relation, first, second, result = constraint
            old = (sets[first], sets[second], sets[result])
            new = relation.narrowed.get(old) or relation.narrow(old)
            if new == old:
                continue
            for variable, values in zip((first, second, result), new, strict=True):
                values &= sets[variable]
                if not values:
                    for changed, before in reversed(trail):
                        sets[changed] = before
                    return False
                if values != sets[variable]:
                    trail.append((variable, sets[variable]))
                    sets[variable] = values
                    pending += self._watchers[variable]
        return True
