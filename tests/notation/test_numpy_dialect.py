"""Random NumPy code means to matgrad what it means to NumPy, or it is refused."""

import os
import random
import re
import warnings

import numpy as np

from matgrad.documents import read
from matgrad.errors import MatgradError
from matgrad.expr.evaluate import Point, evaluate

SHAPES = {"s": (), "x": (3,), "y": (3,), "z": (2,), "A": (3, 3), "B": (2, 3), "C": (3, 2)}
DECLARATIONS = ["s: scalar", "x, y: 3", "z: 2", "A: 3 x 3", "B: 2 x 3", "C: 3 x 2"]
FORMS = re.split(
    r"\s*\|\s*",
    """{} + {} | {} - {} | {} * {} | {} / {} | {} @ {} | {} @ {} | ({}) | ({}) | -{} | {} ** 2 | {} ** -1 |
    2 ** {} | ({}).T | np.exp({}) | np.dot({}, {}) | np.outer({}, {}) | np.kron({}, {}) |
    np.maximum({}, {}) | np.multiply({}, {}) | np.diag({}) | np.trace({}) | np.sum({}) | ({}).sum(0) |
    ({}).mean(axis=1) | np.sum({}, axis=0, keepdims=True) | np.max({}, axis=-1, keepdims=True) |
    np.min({}, axis=0) | np.linalg.norm({}) | np.linalg.norm({}, 1) | np.linalg.norm({}, axis=0) |
    np.linalg.solve(A, {}) | ({})[0] | ({})[1:] | ({})[:, 1] | ({})[-1, :] | ({})[:, None] |
    ({})[None, :] | ({})[:1] | ({})[:, :1] | ({}).reshape(-1, 1) | ({}).reshape(2, 3) | ({}).flatten() |
    np.transpose({}) | np.square({}) | np.ones_like({}) | np.vstack([{}, {}]) | np.hstack([{}, {}]) |
    np.concatenate([{}, {}]) | np.array([{}, {}]) | len({}) | np.clip({}, 0, 1) | np.eye(3) | np.ones(3)
    | np.ones((3, 1)) | np.tril({}) | np.vdot({}, {}) | np.inner({}, {}) | np.linalg.matrix_power({}, 2)
    | np.diagonal({})""",
)


def code(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*SHAPES, "2"])
    form = rng.choice(FORMS)
    return form.format(*(code(rng, depth - 1) for _ in range(form.count("{}"))))


def by_numpy(text, values):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            # The text is this test's own.
            return np.asarray(eval(text, {"np": np, **values}), dtype=float)
        except Exception:
            return None


def test_numpy_code_keeps_its_value():
    rng = random.Random(0)
    numbers = np.random.default_rng(0)
    values = {name: np.asarray(numbers.uniform(0.5, 1.5, shape)) for name, shape in SHAPES.items()}
    point = Point({}, {name: value.reshape((*value.shape, 1, 1)[:2]) for name, value in values.items()})
    wrong, valid, compared = [], 0, 0
    for _ in range(10 * int(os.environ.get("MATGRAD_FUZZ", "200"))):
        text = f"np.asarray({code(rng, 3)})"
        due = by_numpy(text, values)
        if due is None or due.ndim > 2 or not due.size:
            continue
        valid += 1
        try:
            found = evaluate(read(text, shapes=DECLARATIONS).sides[0], point)
        except MatgradError:
            continue
        compared += 1
        if found.squeeze().shape != due.squeeze().shape or not np.allclose(found.squeeze(), due.squeeze()):
            wrong.append(text)
    assert wrong == []
    assert compared > 0.8 * valid
