"""Reads a table of numbers as spreadsheets and scripts save it, and refuses one with two readings."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matgrad.errors import MatgradError
from matgrad.expr.kernels import Array

_MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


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
    lines = ["" if re.match(r"\s*#(\s|$|[a-z#])", line) else line for line in text.split("\n")]
    last = next((line for line in reversed(lines) if line.strip()), "")
    # A heading may hold any of these, so the last line decides.
    candidates = "\t;" if name.lower().endswith(".tsv") else "\t;,|"
    inside = re.sub(r'"[^"]*"', '""', last).strip()
    delimiter = next((mark for mark in candidates if mark in inside), "")
    if (
        not delimiter
        and re.search(r"\d +[-+.\d]", inside)
        and not re.fullmatch(r"-?\d{1,3}( \d{3})+\S*", inside)
    ):
        lines, delimiter = [" ".join(line.split()) for line in lines], " "
    reader = csv.reader(lines, delimiter=delimiter or candidates[0], skipinitialspace=True, strict=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise MatgradError(f"{name}, line {reader.line_num}: {error}") from None
    for row in rows:
        while row.cells and not row.cells[-1]:
            row.cells.pop()
    return [row for row in rows if row.cells]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    except ValueError:
        return None


def _is_heading(row: Row) -> bool:
    has_word = any(re.match(r"[\W_]*[^\W\d]", cell) and cell.lower() not in _MISSING for cell in row.cells)
    return has_word and all(_number(cell) is None for cell in row.cells)


def _numbers(rows: Sequence[Row], name: str) -> Array:
    try:
        table = np.array([row.cells for row in rows], dtype=float)
        if np.isfinite(table).all():
            return table
    except ValueError:
        pass
    # Slowly, to name the first fault or to read decimal commas.
    values = [[_finite(cell, row, column, name) for column, cell in enumerate(row.cells)] for row in rows]
    for row in rows:
        if len(row.cells) != len(rows[0].cells):
            counts = f"{_values(row)} on line {row.line}, but {_values(rows[0])} on line {rows[0].line}"
            raise MatgradError(f"{name} has {counts}: a value is missing, or there is one too many")
    _check_commas(rows, name)
    return np.array(values)


def _values(row: Row) -> str:
    return f"{len(row.cells)} value" + "s" * (len(row.cells) != 1)


def _finite(cell: str, row: Row, column: int, name: str) -> float:
    value = _number(cell)
    if value is not None and math.isfinite(value):
        return value
    fault = (
        "a value is missing" if cell.lower() in _MISSING else f"{cell[:40]!r} is not a plain finite number"
    )
    raise MatgradError(f"{name}, line {row.line}, column {column + 1}: {fault}")


def _check_commas(rows: Sequence[Row], name: str) -> None:
    """Commas in numbers are decimal if one of them must be, and no number has a point."""
    commas = [(row.line, cell) for row in rows for cell in row.cells if "," in cell]
    has_points = any("." in cell for row in rows for cell in row.cells)
    if commas and (has_points or all(_THOUSANDS.fullmatch(cell) for _, cell in commas)):
        line, cell = commas[0]
        raise MatgradError(
            f"{name}, line {line}: the comma in {cell} may mark decimals or thousands; "
            "save the numbers with a decimal point and no other mark"
        )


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
