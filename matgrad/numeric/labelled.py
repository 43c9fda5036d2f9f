"""Products of arrays with labelled axes, as in `einsum`, that are not yet multiplied out.

A term shows some labels as its rows, its columns and its free indices, and sums over the rest. Every
structured matrix is then a pattern of labels, and costs nothing to multiply by:

| Matrix | Factors | Rows | Columns |
| --- | --- | --- | --- |
| identity | | a | a |
| ones | | a | b |
| `diag(v)` | v[a] | a | a |
| `kron(A, B)` | A[a, c] B[b, d] | a b | c d |
| commutation | | a b | b a |
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from matgrad.expr.sizes import ONE, Size
from matgrad.numeric import steps
from matgrad.numeric.steps import Step

# An axis is ROWS, COLUMNS, a free Index, or any other key while a product is being formed.
Axis = Hashable
ROWS, COLUMNS = "rows", "columns"


@dataclass(frozen=True, eq=False)
class Label:
    size: Size


# The labels that run along one axis, the slowest first.
Group = tuple[Label, ...]


@dataclass(frozen=True, eq=False)
class Sum:
    """A sum that may be added up, or be distributed over the product that it stands in."""

    terms: tuple[Term, ...]
    axes: Mapping[Axis, Size]
    depth: int


class Factor(NamedTuple):
    source: Step | Sum
    groups: tuple[Group, ...] = ()
    divides: bool = False

    @property
    def labels(self) -> Group:
        return flat(self.groups)


class Term(NamedTuple):
    coefficient: Fraction
    factors: tuple[Factor, ...]
    # An axis of length 1 is left out.
    axes: Mapping[Axis, Group]

    @property
    def shown(self) -> Group:
        return flat(self.axes.values())

    @property
    def has_delta(self) -> bool:
        """Whether it is zero unless two of its positions are equal."""
        return len(set(self.shown)) < len(self.shown)

    @property
    def depth(self) -> int:
        return max((f.source.depth for f in self.factors if isinstance(f.source, Sum)), default=0)

    def varies_along(self, axis: Axis) -> bool:
        others = flat(group for key, group in self.axes.items() if key != axis)
        used = {*others, *flat(factor.labels for factor in self.factors)}
        group = self.axes.get(axis, ())
        return not used.isdisjoint(group) or len(set(group)) < len(group)


def flat(groups: Iterable[Group]) -> Group:
    return tuple(label for group in groups for label in group)


def fresh(size: Size) -> Group:
    return () if size is ONE else (Label(size),)


def sizes_of(group: Iterable[Label]) -> list[Size]:
    return [label.size for label in group]


def length(group: Group) -> Size:
    return math.prod(sizes_of(group), start=ONE)


def pattern(axes: Mapping[Axis, Group], *factors: Factor) -> Term:
    return Term(Fraction(1), factors, {axis: group for axis, group in axes.items() if group})


def constant(value: int | Fraction) -> Term:
    return Term(Fraction(value), (), {})


def of_array(source: Step | Sum, axes: Sequence[Axis], divides: bool = False) -> Term:
    dims = source.axes.values() if isinstance(source, Sum) else source.dims
    groups = tuple(fresh(dim) for dim in dims)
    return pattern(dict(zip(axes, groups, strict=True)), Factor(source, groups, divides))


def spread(term: Term, axes: Mapping[Axis, Size]) -> Term:
    """The term, repeated along those of these axes that it lacks."""
    added = {axis: fresh(size) for axis, size in axes.items() if size is not ONE}
    return term._replace(axes={**added, **term.axes})


def of_sum(terms: Sequence[Term], axes: Mapping[Axis, Size]) -> Term:
    varying = {axis: size for axis, size in axes.items() if any(term.varies_along(axis) for term in terms)}
    stripped = [term._replace(axes={a: g for a, g in term.axes.items() if a in varying}) for term in terms]
    total = Sum(tuple(stripped), varying, 1 + max(term.depth for term in terms))
    return spread(of_array(total, list(varying)), axes)


def boxed(term: Term) -> Term:
    """The same value with one label on each axis."""
    return of_sum([term], {axis: length(group) for axis, group in term.axes.items()})


def relabelled(term: Term, new: Mapping[Label, Group]) -> Term:
    def convert(group: Group) -> Group:
        return flat(new.get(label, (label,)) for label in group)

    factors = tuple(f._replace(groups=tuple(map(convert, f.groups))) for f in term.factors)
    return Term(term.coefficient, factors, {axis: convert(group) for axis, group in term.axes.items()})


def renamed(term: Term, names: Mapping[Axis, Axis]) -> Term:
    return term._replace(axes={names.get(axis, axis): group for axis, group in term.axes.items()})


def _clash(one: Group, other: Group) -> bool:
    """Whether no splitting of labels makes two groups alike, as with sizes m n and n m."""
    while split := _next_split(one, other):
        one, other = (flat(split.get(label, (label,)) for label in group) for group in (one, other))
    return sizes_of(one) != sizes_of(other)


def _next_split(one: Group, other: Group) -> dict[Label, Group]:
    """Splits the longer label of the first pair that differs, if the shorter one divides it."""
    pair = next(((a, b) for a, b in zip(one, other, strict=False) if a.size is not b.size), ())
    for whole, part in itertools.permutations(pair, 2):
        if quotient := whole.size.divided_by(part.size):
            return {whole: (Label(part.size), Label(quotient))}
    return {}


def merged(term: Term, axis: Axis, into: Axis) -> Term:
    """Makes `axis` the axis `into`. If the term has both, this takes their diagonal."""
    if axis not in term.axes or into not in term.axes:
        return renamed(term, {axis: into})
    if _clash(term.axes[axis], term.axes[into]):
        term = boxed(term)
    while split := _next_split(term.axes[axis], term.axes[into]):
        term = relabelled(term, split)
    for position in range(len(term.axes[axis])):
        term = relabelled(term, {term.axes[axis][position]: (term.axes[into][position],)})
    return term._replace(axes={key: group for key, group in term.axes.items() if key != axis})


def product(left: Term, right: Term) -> Term:
    """The product, entry by entry along the axes that both have."""
    common = [axis for axis in right.axes if axis in left.axes]
    if any(_clash(left.axes[axis], right.axes[axis]) for axis in common):
        right = boxed(right)
    # Both may be the same term, or hold the same one.
    labels = {*right.shown, *flat(factor.labels for factor in right.factors)}
    right = relabelled(right, {label: (Label(label.size),) for label in labels})
    twins: dict[Axis, Axis] = {axis: object() for axis in common}
    axes = {**left.axes, **renamed(right, twins).axes}
    term = Term(left.coefficient * right.coefficient, left.factors + right.factors, axes)
    for axis, twin in twins.items():
        term = merged(term, twin, axis)
    return term


def summed(term: Term, axis: Axis, size: Size) -> Term:
    """The sum along an axis of this size."""
    term = spread(term, {axis: size})
    rest = term._replace(axes={key: group for key, group in term.axes.items() if key != axis})
    used = {*rest.shown, *flat(factor.labels for factor in rest.factors)}
    for label in dict.fromkeys(term.axes.get(axis, ())):
        if label not in used:
            rest = product(of_size(label.size), rest)
    return rest


def of_size(size: Size) -> Term:
    return of_array(steps.size(size), []) if size.constant is None else constant(size.constant)


def transposed(term: Term) -> Term:
    return renamed(term, {ROWS: COLUMNS, COLUMNS: ROWS})


def matmul(left: Term, right: Term) -> Term:
    inner = object()
    term = product(renamed(left, {COLUMNS: inner}), renamed(right, {ROWS: inner}))
    return summed(term, inner, length(term.axes.get(inner, ())))


def _regrouped(term: Term, old: Iterable[Axis], rows: Group, columns: Group) -> Term:
    others = {axis: group for axis, group in term.axes.items() if axis not in old}
    return term._replace(axes=pattern({**others, ROWS: rows, COLUMNS: columns}).axes)


def kron(left: Term, right: Term) -> Term:
    minor: dict[Axis, Axis] = {ROWS: object(), COLUMNS: object()}
    term = product(left, renamed(right, minor))
    rows, columns = (term.axes.get(axis, ()) + term.axes.get(minor[axis], ()) for axis in (ROWS, COLUMNS))
    return _regrouped(term, list(minor.values()), rows, columns)


def reshaped(term: Term, rows: Size, columns: Size) -> Term:
    """Column-major."""
    stacked = term.axes.get(COLUMNS, ()) + term.axes.get(ROWS, ())
    for cut in range(len(stacked) + 1):
        if length(stacked[cut:]) is rows:
            return _regrouped(term, (), stacked[cut:], stacked[:cut])
    term = _regrouped(term, (), stacked, ())
    if len(stacked) > 1:
        term = boxed(term)
    slow, fast = fresh(columns), fresh(rows)
    return _regrouped(relabelled(term, {term.axes[ROWS][0]: slow + fast}), (), fast, slow)
