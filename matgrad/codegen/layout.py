"""Line breaks and docstrings, as `ruff format` would leave them."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterable

WIDTH = 88
INDENT = "    "


def wrapped(line: str) -> list[str]:
    """The line, or if it is too long, the items of its longest bracket on lines of their own."""
    bracket = _longest_bracket(line) if len(line) > WIDTH else None
    if bracket is None:
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    items = [line[start + 1 : end].strip() for start, end in itertools.pairwise(bracket)]
    # A comma after a single item could make it a tuple.
    comma = "," if len(items) > 1 else ""
    inner = [text for item in items if item for text in wrapped(f"{indent}{INDENT}{item}{comma}")]
    return [line[: bracket[0] + 1], *inner, indent + line[bracket[-1] :]]


def _longest_bracket(line: str) -> list[int] | None:
    """The positions of the longest outer bracket, of its commas, and of its end."""
    brackets: list[list[int]] = []
    depth, quoted = 0, False
    for position, character in enumerate(line):
        quoted ^= character == '"'
        if quoted:
            continue
        if character in "([{":
            depth += 1
            brackets += [[position]] * (depth == 1)
        elif character in ")]}," and depth:
            brackets[-1] += [position] * (depth == 1)
            depth -= character != ","
    return max(reversed(brackets), key=lambda bracket: bracket[-1] - bracket[0], default=None)


def docstring(paragraphs: Iterable[str]) -> str:
    """A module's docstring, in which any text stays text."""
    lines = []
    for line in "\n\n".join(paragraphs).splitlines():
        indent = line[: len(line) - len(line.lstrip())]
        lines += textwrap.wrap(line, WIDTH - 8, subsequent_indent=indent, break_on_hyphens=False) or [""]
    text = "\n".join(lines).replace('"', "'")
    # ASCII is the same in every encoding that a shell may write the file in.
    text = "".join(c if c == "\n" or " " <= c <= "~" else ascii(c)[1:-1] for c in text)
    prefix = "r" if "\\" in text else ""
    return f'{prefix}"""{text}\n"""'
