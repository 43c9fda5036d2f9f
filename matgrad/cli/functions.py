"""`matgrad functions`"""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from matgrad.cli.session import running


def functions(
    form: Annotated[
        Literal["table", "markdown", "json"], typer.Option("--format", help="What to print.")
    ] = "table",
) -> None:
    """List the functions that can be written.

    Examples:

    \b
      matgrad functions
      matgrad functions --format json | grep softmax
    """
    from matgrad.render.reference import entries, markdown

    with running(form) as run:
        if form == "markdown":
            run.text(markdown())
        elif form == "json":
            for entry in entries():
                run.record(entry._asdict())
        else:
            from rich import box
            from rich.table import Column, Table
            from rich.text import Text

            columns = (Column(header, overflow="fold") for header in ("Function", "Gives", "Also read"))
            table = Table(*columns, box=box.ROUNDED, border_style="dim", header_style="cyan")
            listed = entries()
            for entry, following in zip(listed, [*listed[1:], listed[-1]], strict=True):
                cells = map(Text, (entry.call, entry.help, ", ".join(entry.spellings)))
                table.add_row(*cells, end_section=entry.group != following.group)
            run.show(table)
