"""`matgrad functions`"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from matgrad.cli.options import DialectName
from matgrad.cli.session import Run, running

if TYPE_CHECKING:
    from matgrad.notation.dialects.table import Row


def functions(
    dialect: Annotated[
        DialectName | None, typer.Option(help="List the calls that are read of this library or language.")
    ] = None,
    form: Annotated[
        Literal["table", "markdown", "json"], typer.Option("--format", help="What to print.")
    ] = "table",
) -> None:
    """List the functions that can be written.

    Examples:

    \b
      matgrad functions
      matgrad functions --dialect torch
      matgrad functions --format json | grep softmax
    """
    with running(form) as run:
        if dialect:
            _list_calls(run, dialect)
        else:
            _list_functions(run)


def _list_functions(run: Run) -> None:
    from matgrad.render.reference import entries, markdown

    if run.form == "markdown":
        run.text(markdown())
    elif run.form == "json":
        for entry in entries():
            run.record(entry._asdict())
    else:
        groups = groupby(entries(), lambda entry: entry.group)
        sections = [[(e.call, e.help, ", ".join(e.spellings)) for e in group] for _, group in groups]
        _show(run, ("Function", "Gives", "Also read"), sections)


def _list_calls(run: Run, dialect: DialectName) -> None:
    from matgrad.notation.dialects import PYTHON_LIBRARIES
    from matgrad.notation.dialects.mathematics import MATHEMATICS
    from matgrad.notation.dialects.matlab import MATLAB
    from matgrad.notation.dialects.papers import PAPERS

    # SciPy's calls and Python's own have no dialect to be listed under.
    names = (dialect, "scipy", "python") if dialect == "numpy" else (dialect,)
    sections = [
        [
            (library.title, name, call)
            for module, name in sorted(library.rows)
            for call in dict.fromkeys(
                _call(module, row) for row in library.rows[module, name] if row.formula != "refused"
            )
        ]
        for library in (MATHEMATICS, PAPERS, MATLAB, *PYTHON_LIBRARIES)
        if library.name in names
    ]
    listed = [row for section in sections for row in section]
    if run.form == "markdown":
        run.text("| Library | Call |\n| --- | --- |")
        run.text("\n".join(f"| {library} | `{call}` |" for library, _, call in listed))
    elif run.form == "json":
        for library, name, call in listed:
            run.record({"library": library, "name": name, "call": call})
    else:
        _show(run, ("Library", "Call"), [[(library, call) for library, _, call in rows] for rows in sections])


def _call(module: str, row: Row) -> str:
    """A row as its library's manual would head it."""
    parameters = row.parameters[module == "." :]
    words: list[str] = []
    for name, default, _, needs_keyword, takes_rest in parameters:
        if needs_keyword and not any(word.startswith("*") for word in words):
            words.append("*")
        words.append("*" * takes_rest + name + {None: "", "_": "=..."}.get(default, f"={default}"))
    prefix = {".": "a.", "": "", "builtins": ""}.get(module, f"{module}.")
    return prefix + row.name + f"({', '.join(words)})" * (not row.is_attribute)


def _show(run: Run, headers: Sequence[str], sections: Sequence[Sequence[Sequence[str]]]) -> None:
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(header, overflow="fold") for header in headers)
    table = Table(*columns, box=box.ROUNDED, border_style="dim", header_style="cyan")
    for section in sections:
        for cells in section:
            table.add_row(*map(Text, cells))
        table.add_section()
    run.show(table)
