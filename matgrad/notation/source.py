"""Texts, places in them, and the errors that point at those places."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from matgrad.errors import MatgradError, Span

LONGEST_QUOTE = 40


class Source(NamedTuple):
    """A line with its continuations, or the value of an option. It starts on `line` of its file."""

    text: str
    line: int = 1


class Place:
    """Characters `start` up to `end` of a source."""

    __slots__ = ("end", "source", "start")

    source: Source
    start: int
    end: int

    def __init__(self, source: Source, start: int, end: int) -> None:
        self.source, self.start, self.end = source, start, end

    @property
    def quote(self) -> str:
        """The text as typed, on one line and cut to a length that suits a message."""
        text = " ".join(self.source.text[self.start : self.end].split())
        return text if len(text) <= LONGEST_QUOTE else f"{text[:20]} ... {text[-12:]}"

    def to(self, last: Place) -> Place:
        return Place(self.source, self.start, last.end if last.source is self.source else self.end)


# For what matgrad makes up, which no error points at.
NOWHERE = Place(Source(""), 0, 0)

Mark = Place | tuple[Place, str]


def error(message: str, *marks: Mark, kind: type[MatgradError] = MatgradError) -> MatgradError:
    """An error that shows the source of the first mark. A mark may carry a label."""
    labelled = [mark if isinstance(mark, tuple) else (mark, "") for mark in marks]
    source = labelled[0][0].source
    spans = [Span(at.start, at.end, label) for at, label in labelled if at.source is source]
    return kind(message, *spans, text=source.text, first_line=source.line)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest known word, if one is near."""
    by_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower()[:LONGEST_QUOTE], by_case, 1, 0.7)
    return f"; did you mean {by_case[nearest[0]]}?" if nearest else ""
