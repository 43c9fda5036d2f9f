"""Applies the preferences, and records which one decided each name.

It only advises: where nothing fits, the shapes that follow from its choice give the error.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from matgrad.errors import MatgradError
from matgrad.notation.infer import preferences
from matgrad.notation.infer.kinds import Kinds, Question
from matgrad.notation.infer.preferences import Preference
from matgrad.notation.infer.preferences.evidence import Evidence
from matgrad.notation.infer.preferences.needs import nothing_pointless
from matgrad.notation.infer.scalar_capitals import ordinary_capitals
from matgrad.notation.infer.solver import Solver
from matgrad.notation.infer.vector_capitals import idle_capitals, vectors_in_disguise
from matgrad.notation.resolve.entities import COLUMN, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.source import error

_KIND_WORDS = {SCALAR: "a scalar", COLUMN: "a vector", ROW: "a row", MATRIX: "a matrix"}


class Decision(NamedTuple):
    kind: int
    # The preference that decided it, if the text left a choice.
    rule: str = ""
    # What the result says of it, if custom decided.
    note: str = ""
    may_spread: bool = False


def decide(question: Question) -> dict[Entity, Decision]:
    return _solved(question)[1]


def solved_kinds(question: Question) -> Kinds:
    return _solved(question)[0]


def needed_as_arrays(question: Question) -> list[Entity]:
    """The names that cannot be scalars unless something is pointless."""
    kinds = Kinds(question)
    for what, wished in nothing_pointless(Evidence(kinds)):
        kinds.solver.wish(kinds.variable_of(what), wished)
    return [entity for entity in kinds.names if not kinds[entity] & SCALAR]


def _solved(question: Question) -> tuple[Kinds, dict[Entity, Decision]]:
    kinds = Kinds(question)
    if ordinary := ordinary_capitals(kinds):
        kinds = Kinds(question, ordinary)
    decisions = dict(_decisions(kinds))
    while not (more := set(vectors_in_disguise(kinds))).issubset(kinds.loose):
        kinds, decisions = _attempt(question, {*kinds.loose, *more})
    if idle := idle_capitals(kinds):
        with suppress(MatgradError):
            other = _attempt(question, {*kinds.loose, *idle})
            kinds, decisions = other if other[0].meets_goals else (kinds, decisions)
    for entity in filter(kinds.loose.__contains__, kinds.names):
        note = f"{_subject(entity)} is {_KIND_WORDS[decisions[entity].kind]}, as no matrix fits"
        decisions[entity] = decisions[entity]._replace(note=note)
    return kinds, decisions


def _subject(entity: Entity) -> str:
    return f"each {entity.text}_{'ijklrs'[: entity.arity]}" if entity.arity else entity.text


def _attempt(question: Question, loose: Collection[Entity]) -> tuple[Kinds, dict[Entity, Decision]]:
    kinds = Kinds(question, loose)
    return kinds, dict(_decisions(kinds))


def _decisions(kinds: Kinds) -> Iterator[tuple[Entity, Decision]]:
    evidence, sets = Evidence(kinds), kinds.solver.sets
    pending = dict(kinds.names)
    for preference in (Preference("", lambda _: ()), *preferences.PREFERENCES):
        # A capital that only fits as a scalar has yet to be looked at.
        if not pending and all(kinds[entity] != SCALAR for entity in kinds.names if entity.is_capital):
            return
        wished = _applied(preference, evidence)
        has_arrays = preference.custom and any(
            not sets[variable] & SCALAR for variable in kinds.names.values()
        )
        for entity in [entity for entity, variable in pending.items() if sets[variable] in _KIND_WORDS]:
            variable = pending.pop(entity)
            is_noted = (has_arrays and variable in wished) or (preference.custom and entity.is_capital)
            note = (
                f"{_subject(entity)} is {_KIND_WORDS[sets[variable]]}, {preference.custom}"
                if is_noted
                else ""
            )
            note += ", and may be one number" * bool(
                note and preference.may_spread and not entity.is_variable
            )
            yield entity, Decision(sets[variable], preference.name, note, preference.may_spread)
    yield from ((entity, Decision(SCALAR)) for entity in pending)


def _applied(preference: Preference, evidence: Evidence) -> set[int]:
    """Returns the solver's variables whose wishes were granted."""
    kinds, solver = evidence.kinds, evidence.kinds.solver
    before = solver.copy() if preference.is_impartial else None
    wishes, granted = [], set()
    for what, wished in preference.wishes(evidence):
        variable = kinds.variable_of(what)
        wishes.append((variable, wished))
        if solver.wish(variable, wished):
            granted.add(variable)
    if before and any(
        variable < len(before.sets) and not solver.sets[variable] & wished for variable, wished in wishes
    ):
        _refuse_tie(kinds, before, wishes)
    return granted


def _refuse_tie(kinds: Kinds, other: Solver, wishes: list[tuple[int, int]]) -> None:
    for variable, wished in reversed(wishes):
        if variable < len(other.sets):
            other.wish(variable, wished)
    tied = [entity for entity, variable in kinds.names.items() if other.sets[variable] != kinds[entity]]
    if tied:
        first = min(tied, key=lambda entity: -kinds[entity])
        is_matrix = kinds[first] == MATRIX
        names = " and ".join(entity.text for entity in tied[:2])
        advice = f"declare one, as in '{first.text}: {'m x n' if is_matrix else 'vector'}'"
        advice += "" if is_matrix else ", or write .* if both are vectors"
        what = "a matrix" if is_matrix else "an array"
        raise error(
            f"cannot tell which of {names} is {what}; {advice}", *(entity.place for entity in tied[:2])
        )
