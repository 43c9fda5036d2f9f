"""The `matgrad` command and its subcommands."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand

import matgrad
from matgrad.cli.check import check
from matgrad.cli.diff import Format, diff
from matgrad.cli.evaluate import evaluate
from matgrad.cli.functions import functions
from matgrad.cli.options import SHIELD
from matgrad.cli.session import ending_on_lost_output
from matgrad.cli.solve import solve

EXAMPLES = """Examples:

\b
  matgrad diff "tr(Y^T M Y)" --wrt Y
  matgrad check "x^T A x" --wrt x --expect "(A + A^T) x"
  matgrad solve "||X w - y||^2" --wrt w
  matgrad eval "grad(x^T x, x)" --let "x=[1, 2, 3]"

Exit status: 0 passed, 1 failed, 2 bad input or a full disk, 3 undecided.
"""
# What people try in place of an option.
ADVICE = {f"--{form}": f"--format {form}" for form in get_args(Format)} | {"--hessian": "--order 2"}


class FormulaCommand(TyperCommand):
    """A command whose argument may start with a minus, as `-log(det(X))` does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = {
            name: param for param in self.get_params(ctx) for name in param.opts if name.startswith("-")
        }
        shielded, is_value = [], False
        for word in args:
            if word in ADVICE and not is_value:
                ctx.fail(f"No such option: {word} (use {ADVICE[word]})")
            is_formula = word.startswith("-") and not word.startswith("--") and word not in (*options, "-")
            shielded.append(SHIELD + word if is_formula and not is_value else word)
            is_value = not is_value and word in options and not getattr(options[word], "is_flag", True)
        return super().parse_args(ctx, shielded)


app = typer.Typer(
    help="Matrix derivatives as a textbook would print them, checked by finite differences.",
    epilog=EXAMPLES,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "diff": diff,
    "check": check,
    "solve": solve,
    "eval": evaluate,
    "functions": functions,
}
for name, command in COMMANDS.items():
    app.command(name, cls=FormulaCommand)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"matgrad {matgrad.__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    pass


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # An error quotes the user's text, which the terminal may have no characters for.
            stream.reconfigure(errors="replace")
    # Typer prepares the options of every command that it knows, on each run.
    if named := [command for command in app.registered_commands if [command.name] == sys.argv[1:2]]:
        app.registered_commands = named
    with ending_on_lost_output():
        # Without this, Windows takes `A*x` for a file pattern.
        app(prog_name="matgrad", windows_expand_args=False)
