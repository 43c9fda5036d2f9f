"""The commands, as a shell sees them."""

import json
import os
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import matgrad
from matgrad.calculus import rules
from matgrad.cli.app import COMMANDS, app
from matgrad.expr import functions as fn

PROCESS = [sys.executable, "-m", "matgrad"]


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_table_shows_the_reading_the_gradient_and_the_check():
    result = run("diff", "tr(Y^TMY)", "--wrt", "Y")
    assert result.exit_code == 0
    for expected in ("tr(Y^T M Y)", "n x p", "(M + M^T) Y", "denominator", "pass", "finite difference"):
        assert expected in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_a_definition_that_nothing_uses_gets_a_note():
    result = run("diff", "--wrt", "w", "--format", "text", stdin="r = X w - y\n||r||^2\nL(w) = a^T w\n")
    assert (result.exit_code, result.stdout) == (0, "2 X^T r where r = X w - y\n")
    assert result.stderr == "<stdin>:3: note: this only defines L, and no problem uses it\n"


def test_constraints_may_stand_on_the_next_line(tmp_path):
    (path := tmp_path / "norm.mg").write_text("min_x ||x||^2\n  s.t. A x = b\n")
    (record,) = records(run("solve", str(path), "--format", "json"))
    assert (record["solution"], record["constraints"]) == ("A^T (A A^T)^-1 b", ["A x = b"])
    assert record["solutions"][0]["multipliers"] == {"lambda": "2 (A A^T)^-1 b"}


def test_json():
    (record,) = records(run("diff", "tr(Y^T M Y)", "--wrt", "Y", "--format", "json"))
    assert record.pop("rel_error") < 1e-8
    assert record == {
        "line": 1,
        "status": "pass",
        "expression": "tr(Y^T M Y)",
        "assumed": [],
        "wrt": "Y",
        "order": 1,
        "layout": "denominator",
        "formula": "(M + M^T) Y",
        "where": {},
        "shorter_if": [{"assume": "M is symmetric", "formula": "2 M Y", "where": {}}],
        "latex": r"(M + M^\top) Y",
        "shape": ["n", "p"],
        "symbols": {"Y": ["n", "p"], "M": ["n", "n"]},
    }


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (["-tanh(x)"], "tanh(x)^2 - 1"),
        (["--wrt", "X", "-log(det(X))"], "-X^-T"),
        (["-h^2", "--no-check"], "-2 h"),
        (["x^T A x", "--wrt", "x", "--shape", "A: symmetric"], "2 A x"),
        (["x^T A x", "--wrt", "x", "--order", "2"], "A + A^T"),
        (["a^T X b", "--wrt", "a,b"], "X b\nX^T a"),
        (["a^T X b", "--wrt", "a", "--wrt", "b"], "X b\nX^T a"),
        (["L(w) = ||X w - y||^2"], "2 X^T (X w - y)"),
        (["grad(x^T A x, x)", "--wrt", "x"], "(A + A^T) x"),
    ],
)
def test_text(arguments, output):
    result = run("diff", *arguments, "--format", "text")
    assert (result.exit_code, result.stdout) == (0, output + "\n")


def test_a_bad_line_does_not_stop_the_rest():
    result = run("diff", "--wrt", "x", "--format", "json", stdin="x^T x\n\nx^T ? x\nsum(x)\n")
    assert [(r["line"], r["status"]) for r in records(result)] == [(1, "pass"), (3, "error"), (4, "pass")]
    assert records(result)[1]["column"] == 5
    assert result.exit_code == 2
    assert "<stdin>:3:5: error" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["check", "x^T A x", "--wrt", "x", "--expect", "(A + A^T) x"], 0),
        (["check", "-x^T x", "--wrt", "x", "--expect", "-2 x"], 0),
        (["check", "x^T A x", "--wrt", "x", "--expect", "2 A x"], 1),
        (["check", "A: spd"], 2),
        (["check", "x^T x"], 2),
        (["check", "missing.mg"], 2),
        (["diff", "x^T x", "--wtr", "x"], 2),
        (["diff", "x^T", "A", "x"], 2),
        (["diff", "x^2", "--steps", "--format", "numpy"], 2),
        (["diff", "sum(log(-1 - x.^2))"], 3),
    ],
)
def test_exit_status(arguments, status):
    assert run(*arguments).exit_code == status


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["diff", "x^2", "--latex"], "--format latex"),
        (["diff", "x^2", "-w", "x"], "no option -w"),
        (["check", "notes/kalman.txt"], "cannot read notes/kalman.txt"),
    ],
)
def test_slips_on_the_command_line_are_named(arguments, advice):
    assert advice in run(*arguments).stderr


@pytest.mark.parametrize("form", ["table", "text", "latex", "numpy"])
def test_a_derivative_that_fails_its_check_is_not_shown_as_good(monkeypatch, form):
    right = rules.adjoint
    monkeypatch.setattr(
        rules, "adjoint", lambda node, k, g: (2 if node.op is fn.trace else 1) * right(node, k, g)
    )
    result = run("diff", "tr(A X)", "--wrt", "X", "--format", form)
    assert result.exit_code == 1
    assert "FAILED" in result.stdout if form == "table" else not result.stdout and "fail" in result.stderr


def test_a_fault_in_matgrad_is_not_taken_for_a_false_claim(monkeypatch):
    monkeypatch.setattr(rules, "adjoint", None)
    result = run("check", stdin="grad(x^T x, x) == 2 x\nx + x == 2 x\n")
    assert result.exit_code == 2 and "a fault in matgrad" in result.stderr
    assert result.stdout.endswith("1 passed, 1 unreadable\n")


def test_check_reports_places_and_a_summary(tmp_path):
    (tmp_path / "deep").mkdir()
    path = tmp_path / "deep" / "claims.mg"
    path.write_text("x: n\ngrad(x^T x, x) == 2 x\ngrad(x^T x, x) == -2 x\n")
    result = run("check", str(tmp_path))
    assert result.exit_code == 1
    assert f"{path}:3:19: fail" in result.stdout
    assert result.stdout.endswith("1 passed, 1 failed\n")
    assert [r["file"] for r in records(run("check", str(path), "--format", "json"))] == [str(path)] * 2


def test_steps_as_text_pipe_into_check():
    steps = run("diff", "Y = sigma(W X); tr(Y^T M Y)", "--wrt", "X", "--steps", "--format", "text").stdout
    assert run("check", stdin=steps).stdout.endswith("5 passed\n")


def test_solve():
    ridge = "||X w - y||^2 + lambda ||w||^2"
    assert run("solve", ridge, "--wrt", "w", "--format", "text").stdout == "w = (X^T X + lambda I)^-1 X^T y\n"
    table = run("solve", ridge, "--wrt", "w").stdout
    assert "X^T X + lambda I is invertible" in table and "a minimum if lambda > 0" in table


def test_users_text_is_not_markup():
    assert "x[i]" in run("diff", "x[i] ? :B: [bold]", "--wrt", "x").stderr
    assert ":B: [bold]" in run("diff", "x[i] ? :B: [bold]", "--wrt", "x").stderr
    assert "W1[1, 2]" in run("diff", "W1[1, 2]^2", "--wrt", "W1").stdout


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_every_help_has_examples(command):
    assert "Examples:" in run(*command, "--help").stdout


def test_version():
    assert run("--version").stdout == f"matgrad {matgrad.__version__}\n"


def test_an_overflow_inside_a_decomposition_leaves_the_output_clean():
    lines = "||exp(exp(exp(X)))||_*\nspecnorm(exp(100 X))\nsum(pinv(exp(100 X)))\n"
    output = subprocess.check_output([*PROCESS, "diff", "--format", "json"], input=lines, text=True)
    assert [json.loads(line)["status"] for line in output.splitlines()] == ["pass"] * 3


def test_a_narrow_cp1252_terminal_loses_nothing():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "COLUMNS": "40"}
    lines = "‖Xw − y‖²\n∇ ?\n".encode()
    done = subprocess.run([*PROCESS, "diff", "--wrt", "w"], input=lines, env=environment, capture_output=True)
    assert done.returncode == 2 and b"Traceback" not in done.stderr
    assert b"2X^T(Xw-y)" in done.stdout.translate(None, b" |\r\n")


def streaming(form):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([*PROCESS, "diff", "--format", form], **pipes)
    process.stdin.write(b"x^2\n")
    process.stdin.flush()
    # The answer arrives while the input is still open.
    assert process.stdout.readline()
    return process


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("form", ["table", "json"])
def test_a_closed_pipe_ends_quietly(form):
    with streaming(form) as process:
        process.stdout.close()
        process.stdin.write(b"x^3\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(
    os.name == "nt" or signal.getsignal(signal.SIGINT) == signal.SIG_IGN, reason="needs SIGINT"
)
def test_an_interrupt_ends_quietly():
    with streaming("text") as process:
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")


def test_a_plain_diff_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "matgrad", "diff", "tr(Y^T M Y)", "--wrt", "Y"]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "numpy" in imported and not imported & {"sympy", "scipy", "mpmath"}
