"""Compares two texts by their values, so that a test states a meaning and not a graph."""

import re
from pathlib import Path

import numpy as np

from matgrad.documents import read
from matgrad.expr.evaluate import Point, evaluate
from matgrad.expr.walk import sizes_in
from tests.worked import worked_out

GENERIC = [np.tanh, lambda t: np.cosh(t) ** -2]
FUNCTIONS = {(name, order): f for name in ("sigma", "phi", "f") for order, f in enumerate(GENERIC)}


def cases(name):
    """The blocks of a file, as lists of lines. A blank line ends a block, and `##` starts a comment."""
    blocks = (Path(__file__).parent / name).read_text(encoding="utf-8").split("\n\n")
    kept = [[line for line in block.splitlines() if not line.startswith("##")] for block in blocks]
    return [lines for lines in kept if lines]


def read_case(text):
    """`text --wrt x` names the variable."""
    text, _, wrt = text.partition(" --wrt ")
    return read(text, wrt=[wrt] if wrt else [])


def _by_name(problem):
    return {re.sub(r"[\W_]", "", symbol.name): symbol for symbol in problem.symbols}


def _sample(rng, symbol, sizes):
    value = rng.uniform(0.1, 0.4, [size.at(sizes) for size in (*symbol.axes, *symbol.shape)])
    rows, columns = value.shape[-2:]
    if symbol.properties & {"spd", "symmetric"}:
        value = value @ value.mT
    return value + np.eye(rows) if rows == columns > 1 else value


def assert_means(text, meaning):
    """The text has the symbols of the meaning, at least as general in shape, and the same value."""
    found, due = read_case(text), read(meaning)
    ours, theirs = _by_name(found), _by_name(due)
    assert ours.keys() == theirs.keys()
    names = sorted({name for size in sizes_in(due.sides) for name in size.names})
    due_sizes = {name: at + 3 for at, name in enumerate(names)}
    sizes = dict(due_sizes)
    for key, symbol in ours.items():
        wanted = (*theirs[key].axes, *theirs[key].shape)
        for size, other in zip((*symbol.axes, *symbol.shape), wanted, strict=True):
            if str(size) in size.names:
                sizes[str(size)] = other.at(due_sizes)
    rng = np.random.default_rng(0)
    values = {key: _sample(rng, symbol, due_sizes) for key, symbol in theirs.items()}
    for key, symbol in ours.items():
        assert tuple(size.at(sizes) for size in (*symbol.axes, *symbol.shape)) == values[key].shape, key
    assert found.misfit is None
    for side, due_side in zip(found.sides, due.sides, strict=True):
        point = Point(sizes, {ours[key].name: values[key] for key in ours}, FUNCTIONS)
        due_point = Point(due_sizes, {theirs[key].name: values[key] for key in ours}, FUNCTIONS)
        value, due_value = evaluate(worked_out(side), point), evaluate(worked_out(due_side), due_point)
        assert np.isfinite(due_value).all()
        np.testing.assert_allclose(value, due_value, rtol=1e-10, atol=1e-12, strict=True)
