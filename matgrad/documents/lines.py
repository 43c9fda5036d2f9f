"""Bytes to lines, and lines to the stretches of text that each hold one line of the notation."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from matgrad.errors import MatgradError
from matgrad.notation.lex.lexer import COMMENT, INVISIBLE, plain
from matgrad.notation.limits import LONGEST_PROBLEM
from matgrad.notation.source import Source

_UNREAD = re.compile(f"{COMMENT}|{INVISIBLE}")
_BRACKET = re.compile(r"(?P<opens>[(\[{]|\\begin\b)|(?P<dollars>\$\$)|[)\]}]|\\end\b")
_ENDS_OPEN = re.compile(
    r"(?:(?<![\^_])[-+*]|[/^=@·⋅×⊙⊘⊗∘\\]|\bwhere|\\(?:cdot|times|odot|circ|otimes)|\bwhere\b.*,)$"
)
_STARTS_MIDWAY = re.compile(r"\s*(?:where\b|[+=])")


def decode_lines(stream: BinaryIO, name: str) -> Iterator[str]:
    """The lines of a UTF-8 file, each as soon as it has arrived."""
    for number, data in enumerate(stream, 1):
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as failure:
            byte = failure.object[failure.start]
            message = f"{name} is not UTF-8 text: line {number} has the byte 0x{byte:02x}; save it as UTF-8"
            raise MatgradError(message, first_line=number) from None
        if "\0" in text:
            message = (
                f"{name} is not UTF-8 text: line {number} has a zero byte, as in UTF-16; save it as UTF-8"
            )
            raise MatgradError(message, first_line=number)
        yield from physical_lines(text.removesuffix("\n").removesuffix("\r"))


def physical_lines(text: str) -> list[str]:
    return re.split("\r\n|[\r\n]", text)


class _Row(NamedTuple):
    number: int
    text: str
    # How many more brackets it opens than it closes, and how many `$$` it has.
    depth: int
    dollars: int
    is_blank: bool
    ends_open: bool


def _row(number: int, text: str) -> _Row:
    text = text.rstrip("\r\n")
    bare = _UNREAD.sub("", plain(text[: LONGEST_PROBLEM + 1])).strip()
    kinds = [found.lastgroup for found in _BRACKET.finditer(bare)]
    depth = kinds.count("opens") - kinds.count(None)
    return _Row(number, text, depth, kinds.count("dollars"), not bare, bool(_ENDS_OPEN.search(bare[-300:])))


def sources(lines: Iterable[str]) -> Iterator[Source]:
    """Joins a line to the next while a bracket is open or it ends in an operator.

    A bracket that nothing closes spoils its own line only.
    """
    fresh = (_row(number, text) for number, text in enumerate(lines, 1))
    again: deque[_Row] = deque()
    alone: set[int] = set()
    held: list[_Row] = []
    depth = dollars = length = 0
    while True:
        row = again.popleft() if again else next(fresh, None)
        if row is None and not held:
            return
        if row is not None:
            if held or not row.is_blank:
                held.append(row)
            depth, dollars, length = depth + row.depth, dollars + row.dollars, length + len(row.text)
            if row.is_blank:
                continue
        is_open = (depth > 0 or dollars % 2 == 1) and held[0].number not in alone
        if is_open and (row is None or (length > 2 * LONGEST_PROBLEM and len(held) > 1)):
            alone |= {held[0].number, *_never_closed(held)}
            again.extendleft(reversed(held))
        elif row is not None and (is_open or (row.ends_open and depth <= 0 and length <= LONGEST_PROBLEM)):
            continue
        else:
            yield Source("\n".join(row.text for row in held).rstrip(), held[0].number)
        held, depth, dollars, length = [], 0, 0, 0


def _never_closed(rows: list[_Row]) -> Iterator[int]:
    lowest = 0
    for row in reversed(rows):
        # The lowest depth that the rows from here on reach, counted from the start of this one.
        lowest = row.depth + min(lowest, 0)
        if lowest > 0:
            yield row.number


def whole_sources(text: str) -> list[Source]:
    """With all the text at hand, a line that starts midway continues the one before."""
    lines = physical_lines(text)
    found: list[Source] = []
    for source in sources(lines):
        if found and _STARTS_MIDWAY.match(source.text):
            before = found.pop()
            gap = "\n" * (source.line - before.line - before.text.count("\n"))
            source = Source(before.text + gap + source.text, before.line)
        found.append(source)
    return found
