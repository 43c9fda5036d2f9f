"""How long everyday jobs take, through the command and through Python."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

import matgrad
from tests.benchmarks.symbolic import network
from tests.benchmarks.timing import MATGRAD, best_time, process

RIDGE = "||X w - y||^2 + lambda ||w||^2"
CLAIM = "grad(logdet(X^T A X), X) == A X (X^T A X)^-1 + A^T X (X^T A^T X)^-1"
GRADIENT = "grad(sum(log(1 + exp(-y .* (X w)))), w)"
TERMS = [
    "||X w - y||^2",
    "w^T A w",
    "||w||_1",
    "logsumexp(B w)",
    "sum(softplus(X w))",
    "c^T tanh(B w)",
    "log(1 + w^T w)",
    "||B w||",
    "sum(exp(-w .* w))",
    "y^T sigmoid(X w)",
]


def stream():
    """A thousand different problems."""
    return [f"{a} + 2 {b} - 3 {c}" for a, b, c in itertools.product(TERMS, repeat=3)]


def _timed(what, arguments, in_python, stdin=""):
    return what, best_time(lambda: process(*MATGRAD, *arguments, stdin=stdin), 3), best_time(in_python, 3)


def _passed(derivatives):
    assert all(derivative.verdict.status == "pass" for derivative in derivatives)


def _evaluations(folder):
    random = np.random.default_rng(0)
    for rows, columns, suffix in [(20, 3, ".csv"), (10000, 100, ".csv"), (100000, 200, ".npy")]:
        data = {"X": random.normal(size=(rows, columns)), "y": np.ones(rows), "w": np.zeros(columns)}
        for name, array in data.items():
            path = folder / (name + suffix)
            np.save(path, array) if suffix == ".npy" else np.savetxt(path, array, delimiter=",")
        arguments = ["eval", GRADIENT, *(f"--let={name}={folder / name}{suffix}" for name in data)]
        what = f"`eval` of a logistic gradient, {rows} x {columns} (the command reads {suffix})"
        yield _timed(what, arguments, lambda data=data: matgrad.evaluate(GRADIENT, data))


def timings():
    """What was done, the seconds of the whole command, and the seconds of the Python call."""
    yield _timed("`check` of one claim", ["check", CLAIM], lambda: matgrad.check(CLAIM))
    yield _timed(
        "`solve` of ridge regression", ["solve", RIDGE, "--wrt=w"], lambda: matgrad.solve(RIDGE, "w")
    )
    yield _timed(
        "`diff --steps` of ridge regression",
        ["diff", RIDGE, "--wrt=w", "--steps"],
        lambda: matgrad.diff(RIDGE, "w").steps(),
    )
    for layers in (20, 30, 200):
        deep, weights = network(layers)
        yield _timed(
            f"`diff` of a {layers}-layer network by every weight, checked",
            ["diff", deep, f"--wrt={','.join(weights)}"],
            lambda deep=deep, weights=weights: _passed(matgrad.diff(deep, weights).values()),
        )
    with tempfile.TemporaryDirectory() as folder:
        yield from _evaluations(Path(folder))
    problems = stream()
    yield _timed(
        "`diff` of 1,000 problems, checked",
        ["diff", "--wrt=w", "--format=json"],
        lambda: _passed(matgrad.diff(problem, "w") for problem in problems),
        stdin="\n".join(problems),
    )
