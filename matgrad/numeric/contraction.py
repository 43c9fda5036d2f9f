"""Multiplies arrays with labelled axes, two at a time, in the cheapest order."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from matgrad.expr.sizes import Size
from matgrad.numeric import steps
from matgrad.numeric.actions import Do
from matgrad.numeric.labelled import Group, Label, flat, sizes_of
from matgrad.numeric.steps import Step

Measure = Callable[[Size], float]
Order = list[tuple[int, int]]

# Writing an entry of a new array takes about as long as this many multiplications.
WRITE_COST = 3
# Up to this many operands every order is tried. With more, the cheapest pair goes first.
MOST_SEARCHED = 5


class Operand(NamedTuple):
    step: Step
    labels: Group
    divides: bool = False

    @property
    def value(self) -> Step:
        return steps.over(steps.number(1), self.step) if self.divides else self.step

    def aligned(self, labels: Sequence[Label]) -> Step:
        """The array with its axes in this order, ready to broadcast along the labels that it lacks."""
        step = steps.permuted(self.step, [self.labels.index(x) for x in labels if x in self.labels])
        present = [label in self.labels for label in labels]
        return steps.with_unit_axes(step, present[present.index(True) :]) if self.labels else step


def volume(labels: Iterable[Label], measure: Measure) -> float:
    return math.prod(measure(label.size) for label in dict.fromkeys(labels))


def cheapest_order(groups: Sequence[Group], kept: Group, measure: Measure) -> tuple[float, Order]:
    """The cost, and the positions of each pair to multiply. A product takes its first operand's place."""
    if len(groups) < 2:
        return 0.0, []
    pairs = list(itertools.combinations(range(len(groups)), 2))
    moves = []
    for i, j in [(i, j) for i, j in pairs if set(groups[i]) & set(groups[j])] or pairs[:1]:
        others = [group for position, group in enumerate(groups) if position not in (i, j)]
        both, needed = dict.fromkeys(groups[i] + groups[j]), {*kept, *flat(others)}
        result = tuple(label for label in both if label in needed)
        cost = volume(both, measure) + WRITE_COST * volume(result, measure)
        # At equal cost, matrices multiply from the right and entrywise factors from the left.
        preference = (0, i, j) if len(result) == len(both) else (1, -i, j)
        moves.append((cost, preference, (i, j), [*others[:i], result, *others[i:]]))
    moves.sort(key=lambda move: move[:2])
    options = []
    for cost, _, pair, rest in moves if len(groups) <= MOST_SEARCHED else moves[:1]:
        later_cost, later = cheapest_order(rest, kept, measure)
        options.append((cost + later_cost, [pair, *later]))
    return min(options, key=lambda option: option[0])


def contract(operands: Sequence[Operand], kept: Group, measure: Measure) -> Operand:
    """The product, summed over every label that is not `kept`. It tends to follow their order."""
    rest = [_alone(operand, _needed(operands, kept, position)) for position, operand in enumerate(operands)]
    if gram := _weighted_gram(rest, kept, measure):
        return gram
    for i, j in cheapest_order([operand.labels for operand in rest], kept, measure)[1]:
        rest[i] = multiply(rest[i], rest[j], _needed(rest, kept, i, j))
        del rest[j]
    return rest[0]


def _needed(operands: Sequence[Operand], kept: Group, *without: int) -> Group:
    return kept + flat(item.labels for position, item in enumerate(operands) if position not in without)


def _alone(operand: Operand, needed: Collection[Label]) -> Operand:
    """Takes the diagonals and the sums that concern no other operand."""
    distinct = tuple(dict.fromkeys(operand.labels))
    labels = tuple(label for label in distinct if label in needed)
    if labels == operand.labels:
        return operand
    if distinct == operand.labels:
        axes = [axis for axis, label in enumerate(distinct) if label not in needed]
        return Operand(steps.along(Do.SUM, operand.value, axes), labels)
    if operand.step.rank == 2:
        function = Do.DIAGONAL if labels else Do.TRACE
        return Operand(steps.make(function, [operand.value], sizes_of(labels)), labels)
    return _contracted([operand], labels)


def _weighted_gram(operands: Sequence[Operand], kept: Group, measure: Measure) -> Operand | None:
    """X^T diag(w) X, which is symmetric and so takes half the work."""
    matrices = [operand for operand in operands if len(operand.labels) != 1]
    weights = [operand for operand in operands if len(operand.labels) == 1]
    if len(kept) != 2 or len(matrices) != 2 or not weights or weights[0].labels[0] in kept:
        return None
    inner = weights[0].labels
    if {frozenset(item.labels) for item in matrices} != {frozenset((*inner, label)) for label in kept}:
        return None
    left, right = (m.value if m.labels[:1] == inner else steps.transposed(m.value) for m in matrices)
    if left is not right or any(operand.labels != inner for operand in weights):
        return None
    weight = contract(weights, inner, measure).value
    return Operand(steps.make(Do.GRAM, [left, weight], sizes_of(kept)), kept)


def multiply(left: Operand, right: Operand, needed: Group) -> Operand:
    shared = [label for label in left.labels if label in right.labels]
    both = tuple(dict.fromkeys(left.labels + right.labels))
    if all(label in needed for label in both):
        return _entrywise(left, right, needed)
    if len(shared) == 1 and Do.SELECTOR in (left.step.op, right.step.op):
        return _selected(*((left, right) if left.step.op is Do.SELECTOR else (right, left)), shared[0])
    is_quotient_of_vectors = len(both) == 1 and (left.divides or right.divides)
    if len(shared) == 1 and max(left.step.rank, right.step.rank) <= 2 and not is_quotient_of_vectors:
        return _matrix_product(left, right, shared[0])
    if len(shared) == len(both):
        return _alone(_entrywise(left, right, needed), needed)
    return _contracted([left, right], tuple(label for label in dict.fromkeys(needed) if label in both))


def _entrywise(left: Operand, right: Operand, preferred: Group) -> Operand:
    both = set(left.labels + right.labels)
    labels = next((item.labels for item in (left, right) if len(item.labels) == len(both)), None)
    if labels is None:
        labels = tuple(label for label in dict.fromkeys(preferred) if label in both)
    if left.step.rank == right.step.rank == 1 and len(both) == 2:
        vectors = [left.value, right.value] if labels[0] is left.labels[0] else [right.value, left.value]
        return Operand(steps.make(Do.OUTER, vectors, sizes_of(labels)), labels)
    if left.divides == right.divides:
        return Operand(steps.times(left.aligned(labels), right.aligned(labels)), labels, left.divides)
    top, bottom = (right, left) if left.divides else (left, right)
    return Operand(steps.over(top.aligned(labels), bottom.aligned(labels)), labels)


def _matrix_product(left: Operand, right: Operand, inner: Label) -> Operand:
    if left.step.rank < right.step.rank:
        left, right = right, left
    rows, columns = (tuple(x for x in item.labels if x is not inner) for item in (left, right))
    first = Operand(left.value, left.labels).aligned((*rows, inner))
    second = Operand(right.value, right.labels).aligned((inner, *columns))
    return Operand(steps.matmul(first, second), rows + columns)


def _selected(selector: Operand, other: Operand, inner: Label) -> Operand:
    """A product with some columns of the identity: a slice of the other operand, or that between zeros."""
    whole, (start, count, _) = selector.step.dims[0], steps.selected_columns(selector.step)
    axis = other.labels.index(inner)
    labels = (
        *other.labels[:axis],
        *(x for x in selector.labels if x is not inner),
        *other.labels[axis + 1 :],
    )
    if inner is selector.labels[0]:
        return Operand(steps.sliced(other.step, axis, start, count), labels, other.divides)
    return Operand(steps.padded(other.value, axis, start, whole), labels)


def _contracted(operands: Sequence[Operand], labels: Group) -> Operand:
    numbers = {label: k for k, label in enumerate(dict.fromkeys(flat(item.labels for item in operands)))}
    groups = [*(operand.labels for operand in operands), labels]
    numbered = tuple(tuple(numbers[label] for label in group) for group in groups)
    values = [operand.value for operand in operands]
    return Operand(steps.make(Do.CONTRACT, values, sizes_of(labels), numbered), labels)
