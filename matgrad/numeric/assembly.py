"""Turns terms into arrays. This is where a sum is added up, or distributed if that is cheaper."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from fractions import Fraction

from matgrad.expr.sizes import ONE, Size
from matgrad.numeric import labelled, stable, steps
from matgrad.numeric.actions import Do
from matgrad.numeric.contraction import (
    WRITE_COST,
    Measure,
    Operand,
    cheapest_order,
    contract,
    multiply,
    volume,
)
from matgrad.numeric.labelled import Axis, Factor, Group, Label, Sum, Term, flat
from matgrad.numeric.steps import Step

Axes = Mapping[Axis, Size]

# A sum is distributed only if that brings the cost under this share.
WORTH_DISTRIBUTING = 0.7
MOST_MULTIPLIED_OUT = 16
LONGEST_RATIO = 10**9


class Assembler:
    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def array(self, term: Term, axes: Axes) -> Step:
        """The value with exactly these axes."""
        dims = list(axes.values())
        if term.coefficient == 0:
            return steps.filled(Do.ZEROS, dims)
        real = {axis: size for axis, size in axes.items() if size is not ONE}
        step = self.broadcastable(term, real)
        if step.dims != tuple(real.values()):
            if step.rank == 0:
                return steps.times(step, steps.filled(Do.ONES, dims))
            step = steps.make(Do.BROADCAST, [step], [*real.values()])
        return steps.reshaped(step, dims)

    def broadcastable(self, term: Term, axes: Axes) -> Step:
        """The value as an array that broadcasts to these axes."""
        present = [term.varies_along(axis) for axis in axes]
        step = self._compact(term, [axis for axis, here in zip(axes, present, strict=True) if here])
        return steps.with_unit_axes(step, present[present.index(True) :]) if any(present) else step

    def total(self, summands: Sequence[Term], axes: Axes) -> Step:
        """The sum, as an array that broadcasts to these axes."""
        rest = [term for term in summands if term.coefficient] or [labelled.constant(0)]
        first = next((position for position, term in enumerate(rest) if term.coefficient > 0), 0)
        step = self.broadcastable(rest.pop(first), axes)
        for term in rest:
            magnitude = self.broadcastable(term._replace(coefficient=abs(term.coefficient)), axes)
            step = steps.entrywise(Do.ADD if term.coefficient > 0 else Do.SUBTRACT, step, magnitude)
        return step

    def _compact(self, term: Term, axes: Sequence[Axis]) -> Step:
        """The value along the axes where it varies."""
        groups = [term.axes[axis] for axis in axes]
        dims = [labelled.length(group) for group in groups]
        if len(groups) == 2 and groups[0] == groups[1] and len(set(groups[0])) == len(groups[0]):
            entries = self.broadcastable(term._replace(axes={0: groups[0]}), {0: dims[0]})
            if entries.rank:
                return steps.make(Do.DIAG, [entries], dims)
            return steps.times(entries, steps.eye(dims[0]))
        factors, groups = _spelled_out(stable.quotients(term.factors), groups)
        labels = flat(groups)
        parts = self._parts(factors, labels, abs(term.coefficient))
        step = _kronecker(parts, groups)
        if step is None:
            whole = functools.reduce(lambda left, right: multiply(left, right, labels), parts)
            step = steps.reshaped(Operand(whole.value, whole.labels).aligned(labels), dims)
        return steps.negative(step) if term.coefficient < 0 else step

    def _parts(self, factors: Sequence[Factor], kept: Group, coefficient: Fraction) -> list[Operand]:
        """The arrays whose outer product is the term. The smallest takes the scalars."""
        top, bottom = _split(coefficient)
        components = []
        for component in _components(factors):
            if labels := tuple(x for x in kept if any(x in factor.labels for factor in component)):
                components.append((component, labels))
            elif (scalar := self._component(component, ())).divides:
                bottom = steps.times(bottom, scalar.step)
            else:
                top = steps.times(top, scalar.step)
        if not components:
            return [Operand(steps.over(top, bottom), ())]
        parts = [self._component(component, labels) for component, labels in components]
        smallest = min(range(len(parts)), key=lambda k: volume(parts[k].labels, self.measure))
        part = parts[smallest]
        if part.divides:
            step = steps.over(top, steps.times(bottom, part.step))
        else:
            step = steps.over(steps.times(top, part.step), bottom)
        parts[smallest] = Operand(step, part.labels)
        return parts

    def _component(self, factors: Sequence[Factor], kept: Group) -> Operand:
        term = labelled.pattern({label: (label,) for label in kept}, *factors)
        axes: Axes = {label: label.size for label in kept}
        options = [_distributed(term, k) for k, factor in enumerate(factors) if _is_open(factor)]
        if options and (len(factors) > 1 or len(kept) < len(factors[0].labels)):
            best = min([*options, _multiplied_out(term)], key=self._total_cost)
            if self._total_cost(best) < WORTH_DISTRIBUTING * self._cost(term):
                return Operand(self._full_sum(best, axes), kept)
        return contract([self._operand(factor) for factor in factors], kept, self.measure)

    def _operand(self, factor: Factor) -> Operand:
        source = factor.source
        step = self._full_sum(source.terms, source.axes) if isinstance(source, Sum) else source
        step, labels = steps.reshaped(step, labelled.sizes_of(factor.labels)), factor.labels
        if step.op is Do.TRANSPOSE:
            step, labels = step.args[0], labels[::-1]
        return Operand(step, labels, factor.divides)

    def _full_sum(self, summands: Sequence[Term], axes: Axes) -> Step:
        step = self.total(summands, axes)
        return self.array(labelled.of_array(step, list(axes)[len(axes) - step.rank :]), axes)

    def _cost(self, term: Term) -> float:
        groups = [factor.labels for factor in term.factors if factor.labels]
        cost = sum(
            cheapest_order([factor.labels for factor in component], term.shown, self.measure)[0]
            for component in _components(term.factors)
        )
        sums = [factor.source for factor in term.factors if isinstance(factor.source, Sum)]
        reading = max((volume(group, self.measure) for group in groups), default=1.0)
        return max(cost / 2 if _is_gram(term) else cost, reading) + sum(
            self._total_cost(total.terms) for total in sums
        )

    def _total_cost(self, summands: Sequence[Term]) -> float:
        def entries(term: Term) -> float:
            return self.measure(labelled.length(term.shown))

        writing = WRITE_COST * max(map(entries, summands)) * (len(summands) - 1)
        return writing + sum(map(self._cost, summands))


def _is_open(factor: Factor) -> bool:
    """Whether the factor is a sum that may be distributed."""
    total = factor.source
    if not isinstance(total, Sum) or len(total.terms) < 2:
        return False
    # Centring, as in the sum of x_i - mu, is done before a reduction, which would otherwise lose digits.
    centres = not all(term.varies_along(axis) for term in total.terms for axis in total.axes)
    return not centres or any(term.has_delta for term in total.terms)


def _is_gram(term: Term) -> bool:
    """Whether it is a matrix times its own transpose, with at most a diagonal between."""
    matrices = [factor for factor in term.factors if len(factor.labels) > 1]
    if len(matrices) != 2 or matrices[0].source is not matrices[1].source:
        return False
    return sum(a is b for a, b in zip(matrices[0].labels, matrices[1].labels, strict=False)) == 1


def _distributed(term: Term, position: int) -> list[Term]:
    """The terms that result when the sum at this position is multiplied out."""
    total, groups, _ = term.factors[position]
    assert isinstance(total, Sum)
    sockets: dict[Axis, Axis] = {axis: object() for axis in total.axes}
    others = term.factors[:position] + term.factors[position + 1 :]
    rest = labelled.pattern({**term.axes, **dict(zip(sockets.values(), groups, strict=True))}, *others)
    rest = rest._replace(coefficient=term.coefficient)
    products = []
    for summand in total.terms:
        product = labelled.product(rest, labelled.renamed(summand, sockets))
        for axis, socket in sockets.items():
            product = labelled.summed(product, socket, total.axes[axis])
        products.append(product)
    return products


def _multiplied_out(term: Term) -> list[Term]:
    """Distributes every sum, up to a limit. With two sums in a chain, one alone may gain nothing."""
    done: list[Term] = []
    waiting = [term]
    while waiting and len(done) + len(waiting) < MOST_MULTIPLIED_OUT:
        first = waiting.pop(0)
        position = next((k for k, factor in enumerate(first.factors) if _is_open(factor)), None)
        if position is None:
            done.append(first)
        else:
            waiting += _distributed(first, position)
    return done + waiting


def _spelled_out(factors: Sequence[Factor], groups: Sequence[Group]) -> tuple[list[Factor], list[Group]]:
    """Adds the identities and ones that the result itself consists of, so that no label shows twice."""
    spelled, distinct = list(factors), []
    seen: set[Label] = set()
    for group in groups:
        labels = []
        for label in group:
            labels.append(Label(label.size) if label in seen else label)
            if label in seen:
                spelled.append(Factor(steps.eye(label.size), ((label,), (labels[-1],))))
            seen.add(label)
        distinct.append(tuple(labels))
    used = set(flat(factor.labels for factor in spelled))
    spelled += [Factor(steps.filled(Do.ONES, [x.size]), ((x,),)) for x in flat(distinct) if x not in used]
    return spelled, distinct


def _components(factors: Sequence[Factor]) -> list[list[Factor]]:
    """The factors, in sets that are linked by labels."""
    owners = list(range(len(factors)))
    first: dict[Label, int] = {}
    for position, factor in enumerate(factors):
        for label in factor.labels:
            low, high = sorted((owners[first.setdefault(label, position)], owners[position]))
            owners = [low if owner == high else owner for owner in owners]
    return [[f for f, its in zip(factors, owners, strict=True) if its == k] for k in dict.fromkeys(owners)]


def _split(coefficient: Fraction) -> tuple[Step, Step]:
    """A multiplier and a divisor: 2/3 is written so, and 0.35 as a decimal."""
    top, bottom = coefficient.as_integer_ratio()
    if max(top, bottom) >= LONGEST_RATIO or (top > 1 and 10**12 % bottom == 0):
        return steps.number(coefficient), steps.number(1)
    return steps.number(top), steps.number(bottom)


def _kronecker(parts: Sequence[Operand], groups: Sequence[Group]) -> Step | None:
    """The product of two parts, if one has the slow labels of the rows and columns and the other the fast."""
    if len(parts) != 2 or len(groups) > 2 or all(len(group) == 1 for group in groups):
        return None
    for slow, fast in (parts, parts[::-1]):
        halves = [[tuple(x for x in g if x in part.labels) for g in groups] for part in (slow, fast)]
        if all(a + b == group for a, b, group in zip(*halves, groups, strict=True)):
            arrays = [
                steps.reshaped(Operand(p.value, p.labels).aligned(flat(half)), [*map(labelled.length, half)])
                for p, half in zip((slow, fast), halves, strict=True)
            ]
            return steps.make(Do.KRON, arrays, [labelled.length(group) for group in groups])
    return None
