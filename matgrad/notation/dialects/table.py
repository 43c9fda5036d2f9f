"""What a dialect's table is: rows that say what each call means.

A row is `names(parameters) -> formula`, and the first row that fits a call is its meaning.

| In the parameters | Means |
| --- | --- |
| `axis=None` | an option with its default; if the formula does not use it, no other value fits |
| `lower==True` | it must be given, with this value |
| `device=_` | any value, which makes no difference |
| `*shape`, `*` | the remaining arguments as one list; what follows needs its keyword |

A formula is built from the functions of `matgrad.expr` and the forms of `resolve.applying`. In it, `f` is the
name of the row. A row with no parameter list is an attribute of `a`. What follows ` # ` is a note for the
Assumed row, or with the formula `refused` the reason.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    default: str | None = None
    is_fixed: bool = False
    needs_keyword: bool = False
    takes_rest: bool = False


class Row(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    formula: str
    is_attribute: bool = False
    note: str = ""

    def uses(self, parameter: Parameter) -> int:
        return len(re.findall(rf"(?<![\w.']){parameter.name}\b(?![(=])", self.formula))


@dataclass(frozen=True, eq=False)
class Library:
    """`modules` has the rows of each module by its full name, and under `.` those of an array's methods."""

    name: str
    title: str
    modules: Mapping[str, str]
    # The language of its formulas.
    language: str = "python"
    # Other keywords that it takes for a parameter.
    keywords: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def rows(self) -> dict[tuple[str, str], list[Row]]:
        """By module and name."""
        found: dict[tuple[str, str], list[Row]] = {}
        for module, text in self.modules.items():
            for line in filter(None, re.split(r"\n(?! )", text.strip())):
                for row in _rows(" ".join(line.split())):
                    found.setdefault((module, row.name), []).append(row)
        return found


def _rows(line: str) -> list[Row]:
    line, _, note = line.partition(" # ")
    head, _, formula = line.partition(" -> ")
    names, bracket, listed = head.partition("(")
    parameters, needs_keyword = [], False
    for text in listed.removesuffix(")").split(", ") if bracket else ["a"]:
        name, sign, default = re.split("(==?|$)", text.lstrip("*"), maxsplit=1)
        if name:
            parameters.append(Parameter(name, default or None, sign == "==", needs_keyword, text[0] == "*"))
        needs_keyword |= text.startswith("*")
    return [Row(name, tuple(parameters), formula, not bracket, note) for name in names.split()]
