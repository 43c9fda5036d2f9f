"""Runs a trial at many points and reaches a verdict.

Floats do most of the work. Precise arithmetic confirms every disagreement before it counts, and
takes over wherever floats cannot tell.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matgrad.expr import operations as ops
from matgrad.expr.functions import Function
from matgrad.expr.kernels import Array
from matgrad.expr.nodes import Node
from matgrad.verify.arithmetic.rounding import FLOATS, Arithmetic, is_finite
from matgrad.verify.judge.explorer import Explorer
from matgrad.verify.judge.findings import Finding, assess, can_refine
from matgrad.verify.judge.trial import Trial
from matgrad.verify.points.sampling import Space
from matgrad.verify.verdict import Status

# Without precise arithmetic, a difference counts only at this many tolerances.
GROSS = 10
# If the problem's numbers span more decimal digits than this, floats may lose a term altogether.
WIDE_SPAN = 5.5
# After this many choices of sizes with points in the domain, more will not help.
_PATIENCE = 6
# The most digits that are spent on seeing into a saturated function.
_MOST_FOR_SATURATION = 1000
# The most entries that are computed precisely for remote points at which floats see no disagreement.
_REMOTE_WORK = 4000


@dataclass(frozen=True)
class Outcome:
    # That of all the formulas on trial together.
    status: Status
    sizes: tuple[Mapping[str, int], ...]
    rel_error: float | None = None
    reason: str = ""
    # A finding and one of its points: where it went wrong, or else the first that confirmed.
    witness: tuple[Finding, int] | None = None


class Judge:
    def __init__(self, trial: Trial, seed: int, thorough: bool = False) -> None:
        """If `thorough`, a point is read precisely even if floats agree, for a term too small for them."""
        self.trial, self.thorough = trial, thorough
        self.explorer = Explorer(trial, seed, closely=thorough)
        self.span = _span_of_numbers(self.explorer.program.order)
        self.witness: tuple[Finding, int] | None = None
        self.rel_error = 0.0
        self.doubt = ""
        self.fragile = False

    def outcome(self) -> Outcome:
        with np.errstate(all="ignore"):
            return self._outcome()

    def _outcome(self) -> Outcome:
        explorer, count = self.explorer, self.trial.count
        confirmed, defined = np.zeros(count, dtype=int), 0
        tried: list[Mapping[str, int]] = []
        last: Finding | None = None
        for batch in explorer.batches():
            finding = assess(batch, self.explorer)
            if finding.defined.any():
                explorer.visited(batch, finding.defined)
                rows, last = self._worth_refining(finding, not tried), finding
            elif explorer.overflows(batch):
                rows = [0]
            else:
                continue
            findings = [finding, *self._refined(finding, rows)]
            defined += any(each.defined.any() for each in findings)
            if failure := self._failure(findings, tried):
                return failure
            confirms = np.any([each.confirms.any(axis=0) for each in findings], axis=0)
            if confirms.any():
                confirmed += confirms
                tried.append(batch.space.sizes)
                self._note(findings)
            if confirmed.min() >= explorer.choices_needed or defined == _PATIENCE:
                break
        if last and (failure := self._remote_failure(last, tried)):
            return failure
        if confirmed.all() and not self.doubt:
            caveat = "it overflows or loses its accuracy where a function's argument is large" * self.fragile
            return Outcome("pass", _distinct(tried), self.rel_error, caveat, self.witness)
        return Outcome("undecided", _distinct(tried), reason=self.doubt or self._why_undecided(bool(defined)))

    def _remote_failure(self, start: Finding, tried: Sequence[Mapping[str, int]]) -> Outcome | None:
        """A failure beyond a kink, or anywhere else that the points so far have not been."""
        for batch in self.explorer.remote_batches(start.batch, start.defined):
            finding = assess(batch, self.explorer)
            self.explorer.visited(batch, finding.defined, steered=True)
            unsure = finding.defined & (~finding.confirms.any(axis=1) | (self.span > WIDE_SPAN))
            if self.thorough:
                unsure |= finding.defined & ~self.explorer.is_ordinary(batch)
            rows = _rows(unsure)[: min(_PATIENCE, _REMOTE_WORK // batch.space.cost.total)]
            if failure := self._failure([finding, *self._refined(finding, rows)], tried):
                return failure
        return None

    def _worth_refining(self, finding: Finding, first: bool) -> Sequence[int]:
        """The points to read precisely although floats show no disagreement there."""
        blurred = not finding.confirms.any(axis=0).all()
        if not (blurred or self.span > WIDE_SPAN or (self.thorough and first)):
            return []
        parts = (finding.reading.parts > 0).sum(axis=1)
        usable = finding.defined & is_finite(finding.reading.claimed).all(axis=1)
        rows = sorted(_rows(usable), key=lambda row: -parts[row])
        return rows[: 1 if rows and parts[rows[0]] else 2]

    def _refined(self, finding: Finding, rows: Sequence[int]) -> Iterator[Finding]:
        """Precise findings at the points that look wrong, up to one that is, and then at these."""
        batch = finding.batch
        if not can_refine(self.trial, batch.space):
            return
        extremes = self.explorer.extremes(batch) if rows or finding.wrong.any() else ()
        for row in dict.fromkeys([*_rows(finding.wrong), *rows]):
            digits = self._digits(min(extremes[row], 1e308), row in rows)
            try:
                refined = self._refine(batch.space, batch.coordinates[row : row + 1], digits, row in rows)
            except OverflowError:
                continue
            yield refined
            if refined.wrong.any():
                return

    def _digits(self, extreme: float, saturated: bool) -> int:
        """Enough for the problem's numbers, and for steps that resolve `sin` at this argument.

        What tanh(t) lacks of 1 lies about t digits down, which matters if floats saw nothing.
        """
        digits = 80 + 3 * self.span + 3 * math.log10(1 + extreme)
        return round(digits + saturated * min(extreme, _MOST_FOR_SATURATION))

    def _refine(self, space: Space, coordinates: Array, digits: int, insist: bool) -> Finding:
        """A precise finding at one point. A disagreement must outlast a second reading with more digits.

        If `insist`, so must a failure to confirm.
        """
        from matgrad.verify.arithmetic.precise import Digits

        first = self.assess_at(space, coordinates, Digits(digits, self._depth))
        if first.wrong.any() or (insist and first.defined.any() and not first.confirms.all()):
            return self.assess_at(space, coordinates, Digits(3 * digits, 3 * self._depth))
        return first

    @cached_property
    def _depth(self) -> int:
        return _depth(self.explorer.domain.order)

    def assess_at(self, space: Space, coordinates: Array, arithmetic: Arithmetic) -> Finding:
        with arithmetic.active():
            return assess(self.explorer.batch(space, coordinates, arithmetic), self.explorer)

    def _failure(self, findings: Sequence[Finding], tried: Sequence[Mapping[str, int]]) -> Outcome | None:
        finding = findings[-1]
        wrong = finding.wrong
        if finding.batch.arithmetic is FLOATS and wrong.any():
            if can_refine(self.trial, finding.batch.space):
                # These points overflow even in precise arithmetic.
                return None
            wrong = self._beyond_doubt(finding)
        if not wrong.any():
            return None
        row = int(wrong.argmax())
        rel_error = None if finding.void[row] else finding.rel_error(row)
        sizes = _distinct([*tried, finding.batch.space.sizes])
        return Outcome("fail", sizes, rel_error, witness=(finding, row))

    def _beyond_doubt(self, finding: Finding) -> Array:
        """The disagreements that count although only floats saw them."""
        reading = finding.reading
        gross = finding.void | (abs(reading.truth - reading.claimed) > GROSS * reading.tolerance).any(axis=1)
        wrong = finding.wrong
        if finding.confirms.any():
            # Far out, overflow or saturation may spoil a right formula.
            ordinary = self.explorer.is_ordinary(finding.batch)
            self.fragile |= bool((wrong & gross & ~ordinary).any())
            wrong = wrong & ordinary
        if (wrong & ~gross).sum() > len(wrong) // 4:
            self.doubt = "the sides differ by a little more than rounding explains"
        return wrong & gross

    def _note(self, findings: Sequence[Finding]) -> None:
        for finding in findings:
            rows = _rows(finding.confirms.any(axis=1))
            if rows:
                self.witness = self.witness or (finding, rows[0])
                worst = max(rows, key=lambda row: finding.gaps[row] / (finding.reading.parts[row].max() or 1))
                self.rel_error = max(self.rel_error, finding.rel_error(worst))

    def _why_undecided(self, defined: bool) -> str:
        if defined:
            return "at every point tried, a kink, a singular matrix or rounding hides the value"
        return self.explorer.why_no_points()


def _rows(mask: Array) -> list[int]:
    return [int(row) for row in np.flatnonzero(mask)]


def _distinct(choices: Sequence[Mapping[str, int]]) -> tuple[Mapping[str, int], ...]:
    return tuple({tuple(choice.items()): choice for choice in choices if choice}.values())


def _span_of_numbers(order: Sequence[Node]) -> float:
    """The decimal digits between the largest and the finest of the numbers, with 1 among them."""
    numbers = [node.value for node in order if node.op is ops.number and node.value]
    above = max((math.log10(abs(n.numerator)) - math.log10(n.denominator) for n in numbers), default=0)
    below = max((math.log10(n.denominator) for n in numbers), default=0)
    return min(max(above, 0) + below, 700)


def _depth(order: Sequence[Node]) -> int:
    """The most functions inside one another. Each may cost a derivative a digit."""
    depths: dict[Node, int] = {}
    for node in order:
        is_call = isinstance(node.op, Function) or node.op is ops.generic
        depths[node] = is_call + max((depths[arg] for arg in node.args), default=0)
    return max(depths.values())
