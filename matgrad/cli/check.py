"""`matgrad check`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from matgrad.cli import options
from matgrad.cli.session import Run, running

if TYPE_CHECKING:
    from matgrad.api.check import ClaimResult
    from matgrad.expr.problem import Problem

_SUMMARY_WORDS = {"pass": "passed", "fail": "failed", "undecided": "undecided", "error": "unreadable"}


def check(
    inputs: options.Inputs = None,
    wrt: options.Wrt = None,
    expect: Annotated[
        str | None, typer.Option(metavar="FORMULA", help="The derivative that you derived.")
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="FILE:FUNCTION", help="A NumPy function that should be the derivative."),
    ] = None,
    shape: options.Shapes = None,
    layout: options.Layout = "denominator",
    dialect: options.Dialect = None,
    form: options.Format = "table",
    seed: options.Seed = 0,
) -> None:
    """Check a gradient or an identity, and say what is wrong.

    Examples:

    \b
      matgrad check "x^T A x" --wrt x --expect "(A + A^T) x"
      matgrad check "vec(A X B) == kron(B^T, A) vec(X)"
      matgrad check gradients.mg more/
      matgrad check "||X w - y||^2" --wrt w --python model.py:grad
    """
    from matgrad.api.check import check_function, check_problem, load_function

    if expect is not None and python is not None:
        raise typer.BadParameter("give --expect or --python, not both")

    def handle(problem: Problem) -> None:
        result = check_function(problem, function, seed, layout) if function else check_problem(problem, seed)
        run.counts[result.status] += 1
        _print(run, problem, result)

    with running(form) as run:
        function = load_function(python) if python is not None else None
        run.each(
            inputs, handle, wrt=wrt or (), shapes=shape or (), expect=expect, layout=layout, dialect=dialect
        )
        if run.counts.total() > 1 or run.source:
            summary = ", ".join(
                f"{run.counts[s]} {word}" for s, word in _SUMMARY_WORDS.items() if run.counts[s]
            )
            (run.note if form == "json" else run.text)(summary)


def _print(run: Run, problem: Problem, result: ClaimResult) -> None:
    if run.form == "json":
        run.record(result.record())
    elif run.form == "text":
        run.text(result.report(run.source or None))
    else:
        from matgrad.cli.claim_tables import claim_line, claim_table

        place = run.place(result.line, result.column)
        if place:
            run.show(claim_line(place, problem, result), soft_wrap=True)
        if not place or result.status != "pass":
            run.show(claim_table(problem, result))
