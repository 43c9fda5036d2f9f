"""`--dialect` settles a doubt, and every result lists what was assumed."""

from dataclasses import replace
from typing import get_args

import pytest

import matgrad
from matgrad import documents
from matgrad.cli import options
from matgrad.notation.dialects import DialectName
from tests.cli.test_commands import records, run


def test_the_option_offers_every_dialect():
    assert get_args(options.DialectName) == get_args(DialectName)


# `*` is a matrix product in MATLAB, and an entrywise one in NumPy.
@pytest.mark.parametrize(("dialect", "is_matlab"), [("matlab", True), ("numpy", False)])
def test_the_dialect_decides(dialect, is_matlab):
    shapes = ["A, X: n x n"]
    common = ["--dialect", dialect, "--shape", *shapes]
    gradient = run("diff", "trace(A*X)", "--wrt", "X", "--format", "text", *common).stdout
    assert (gradient == "A^T\n") == is_matlab and "A" in gradient
    assert run("check", "A*X == X*A", *common).exit_code == is_matlab
    assert matgrad.check("A*X == X*A", shapes=shapes, dialect=dialect).status == ["pass", "fail"][is_matlab]
    loss = "trace(A*X) + norm(X, 'fro')^2" if is_matlab else "trace(A*X) + norm(X, 'fro')**2"
    (record,) = records(run("solve", loss, "--wrt", "X", "--format", "json", *common))
    assert ("A^T" in record["solution"]) == is_matlab
    assert matgrad.solve(loss, "X", shapes=shapes, dialect=dialect).solution == record["solution"]


def test_an_unknown_dialect_is_refused():
    assert run("diff", "x^2", "--dialect", "julia").exit_code == 2
    for call in (matgrad.check, matgrad.solve):
        with pytest.raises(matgrad.MatgradError, match="unknown dialect 'julia': use maths"):
            call("x^2", dialect="julia")


@pytest.mark.parametrize(
    ("dialect", "call"),
    [
        ("maths", "grad(a, x)"),
        ("matlab", "chol(a, part='lower')"),
        ("numpy", "scipy.special.expit(a)"),
        ("torch", "a.view(*shape)"),
        ("jax", "jax.nn.logsumexp(a, axis=None, *, keepdims=False)"),
        ("tensorflow", "tensorflow.nn.l2_loss(a)"),
        ("cvxpy", "cvxpy.logistic(a)"),
    ],
)
def test_functions_lists_the_calls_of_one_library(dialect, call):
    for other in get_args(DialectName):
        listed = records(run("functions", "--dialect", other, "--format", "json"))
        assert (call in [record["call"] for record in listed]) == (other == dialect)
    assert f"`{call}`" in run("functions", "--dialect", dialect, "--format", "markdown").stdout
    assert call in run("functions", "--dialect", dialect).stdout


COMMANDS = [
    ["diff", "logdet(S) + x^T x", "--wrt", "x"],
    ["check", "logdet(S) + x^T x", "--wrt", "x", "--expect", "2 x"],
    ["check", "logdet(S) + x^T x", "--wrt", "x", "--expect", "3 x"],
    ["solve", "logdet(S) + x^T x", "--wrt", "x"],
]


@pytest.mark.parametrize("command", COMMANDS)
def test_what_was_assumed_is_shown_as_text(command, monkeypatch):
    assumed, read_lines = ["x[i] is :B: [bold]", "a second choice"], documents.read_lines
    monkeypatch.setattr(
        documents,
        "read_lines",
        lambda *args, **more: (replace(p, assumed=tuple(assumed)) for p in read_lines(*args, **more)),
    )
    assert records(run(*command, "--format", "json"))[0]["assumed"] == assumed
    assert all(words in run(*command).stdout for words in ("Assumed", *assumed))


def test_results_list_the_property_that_a_function_imposed():
    text = "sum(chol(S)) + x^T x"
    for result in (matgrad.check(text, wrt="x", expect="2 x"), matgrad.solve(text, "x")):
        assert any("S" in sentence for sentence in result.assumed)
    assert matgrad.check(text, wrt="x", expect=lambda x: 2 * x).assumed == result.assumed
