"""How the verdict on a claim is shown."""

from __future__ import annotations

from dataclasses import replace

from rich.table import Table
from rich.text import Text

from matgrad.cli.tables import STATUS_STYLES, add_reading, add_sizes, equations, sheet, status_line
from matgrad.expr.problem import Problem
from matgrad.render.text import to_text
from matgrad.verify.claims.results import ClaimResult
from matgrad.verify.verdict import Verdict


def _as_read(problem: Problem) -> list[str]:
    """The sides of the claim. Those whose shapes do not fit stay as they were typed."""
    typed = [problem.text[span.start : span.end] for span in problem.side_spans[len(problem.sides) :]]
    return [*map(to_text, problem.sides), *(" ".join(side.split()) for side in typed)]


def claim_line(place: str, problem: Problem, result: ClaimResult) -> Text:
    status = (result.status, STATUS_STYLES[result.status])
    return Text.assemble((place, "dim"), status, ": ", " == ".join(_as_read(problem)))


def claim_table(problem: Problem, result: ClaimResult) -> Table:
    table = sheet()
    add_reading(
        table,
        replace(problem, assumed=tuple(result.assumed or problem.assumed)),
        "\n== ".join(_as_read(problem)),
        problem.sides,
    )
    reason = "" if result.hint and result.hint.message == result.reason else result.reason
    table.add_row("Check", status_line(Verdict(result.status, result.rel_error, reason=reason)))
    if result.step and result.steps > 1:
        table.add_row("At step", Text(f"{result.step} of {result.steps}"))
    if result.hint:
        table.add_row("Hint", Text(result.hint.message, "yellow"))
    if result.correct:
        table.add_row("Correct", Text(result.correct, "bold"))
    if result.correct and result.where:
        table.add_row("  where", equations(result.where))
    if result.counterexample:
        table.add_section()
        table.add_row("Counter-\nexample", Text("\n".join(result.counterexample_lines(width=62))))
    else:
        add_sizes(table, result.sizes)
    return table
