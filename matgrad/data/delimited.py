"""Reads a table of numbers as spreadsheets and scripts save it, and refuses one with two readings."""

from __future__ import annotations

import contextlib
import csv
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matgrad.errors import MatgradError
from matgrad.expr.kernels import Array

_MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a")
# Words that stand where a number should: a missing value, a spreadsheet's error, or "about 1.5".
_NO_NAME = re.compile(
    "|".join([*_MISSING, r"[-+]?inf(inity)?", r"#\S+[!?]", r"\w+ -?\d+\.\d+"]), re.IGNORECASE
)
# A number with each decimal mark, whose thousands the other mark or a space may set apart.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}\s']\d{{3}})+|\d+|(?=.\d))(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(text: str, name: str) -> Array:
    """A 2-D array. Rows of words above the numbers, blank lines and `#` comments are skipped."""
    rows = _rows(text.replace("−", "-"), name)
    first = next((position for position, row in enumerate(rows) if not _is_heading(row)), None)
    if first is None:
        raise MatgradError(f"{name} holds no numbers")
    header, rows = rows[first - 1] if first else None, rows[first:]
    table = _numbers(rows, name)
    _check_header(header, rows, name)
    return table


def _rows(text: str, name: str) -> list[Row]:
    lines = ["" if re.match(r"\s*#(\s|$|[a-z#])", line) else line for line in text.rstrip().split("\n")]
    last = next((line for line in reversed(lines) if line.strip()), "")
    # A heading may hold any of these, so the last line decides.
    candidates = "\t;" if name.lower().endswith(".tsv") else "\t;,|"
    inside = re.sub(r'"[^"]*"', '""', last).strip()
    delimiter = next((mark for mark in candidates if mark in inside), "")
    if not delimiter and re.search(r"\d +[-+.\d]", inside):
        lines, delimiter = [" ".join(line.split()) for line in lines], " "
    reader = csv.reader(lines, delimiter=delimiter or candidates[0], skipinitialspace=True, strict=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise MatgradError(f"{name}, line {reader.line_num}: {error}") from None
    for row in rows:
        # A line of `""` is how pandas saves a missing value in a single column.
        while row.cells and not row.cells[-1] and lines[row.line - 1] != '""':
            row.cells.pop()
    return [row for row in rows if row.cells]


def _number(cell: str, mark: str) -> float:
    """NaN if it is no number with this decimal mark."""
    if not _NUMBERS[mark].fullmatch(cell):
        return math.nan
    return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, "."))


def _is_number(cell: str) -> bool:
    return any(math.isfinite(_number(cell, mark)) for mark in _NUMBERS)


def _is_heading(row: Row) -> bool:
    has_word = any(re.match(r"[\W_]*[^\W\d]", cell) and not _NO_NAME.fullmatch(cell) for cell in row.cells)
    return has_word and not any(map(_is_number, row.cells))


def _numbers(rows: Sequence[Row], name: str) -> Array:
    with contextlib.suppress(ValueError):
        table = np.array([row.cells for row in rows], dtype=float)
        if np.isfinite(table).all():
            return table
    # Slowly, to name the first fault or to read other marks.
    for row in rows:
        _check_row(row, rows[0], name)
    readings = [np.array([[_number(cell, mark) for cell in row.cells] for row in rows]) for mark in _NUMBERS]
    whole = [table for table in readings if np.isfinite(table).all()]
    if whole and np.array_equal(whole[0], whole[-1]):
        return whole[0]
    line, cell = next((row.line, cell) for row in rows for cell in row.cells if "," in cell)
    raise MatgradError(
        f"{name}, line {line}: the comma in {cell} may mark decimals or thousands; "
        "save the numbers with a decimal point and no other mark"
    )


def _check_row(row: Row, first: Row, name: str) -> None:
    for column, cell in enumerate(row.cells, 1):
        if not _is_number(cell):
            fault = (
                "a value is missing"
                if cell.lower() in _MISSING
                else f"{cell[:40]!r} is not a plain finite number"
            )
            raise MatgradError(f"{name}, line {row.line}, column {column}: {fault}")
    if len(row.cells) != len(first.cells):
        counts = f"{_values(row)} on line {row.line}, but {_values(first)} on line {first.line}"
        raise MatgradError(f"{name} has {counts}: a value is missing, or there is one too many")


def _values(row: Row) -> str:
    return f"{len(row.cells)} value" + "s" * (len(row.cells) != 1)


def _check_header(header: Row | None, rows: Sequence[Row], name: str) -> None:
    width = len(rows[0].cells)
    if header is None:
        numbered = rows[0].cells == [str(column) for column in range(width)]
        if numbered and len(rows) > 1 and not any(c.lstrip("-").isdigit() for r in rows[1:] for c in r.cells):
            raise MatgradError(
                f"{name}, line {rows[0].line}: this may be data, or the column numbers that pandas saves; "
                "write 0.0 if it is data, or else save with header=False"
            )
    elif not header.cells[0] or header.cells[0] == "Unnamed: 0":
        raise MatgradError(
            f"{name}, line {header.line}: the first column has no name, so it may hold row numbers; "
            "name it if it is data, or else save without it (index=False)"
        )
    # One cell above decimals is a title. Above whole numbers, it may head one column with decimal commas.
    elif len(header.cells) != width and (len(header.cells) > 1 or all("." not in c for c in rows[0].cells)):
        counts = f"{len(header.cells)} on line {header.line}, but there are {_values(rows[0])}"
        raise MatgradError(f"{name}: the column names number {counts} on line {rows[0].line}")
