"""Cases, conditional sums, products and expectations, against differences of plain Python loops."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy import exp, log

import matgrad
from tests.codegen import generated
from tests.codegen.generated import LIBRARIES


class Case(NamedTuple):
    text: str
    wrt: str
    function: Callable[..., Any]
    point: dict[str, Any]


def drawn(**shapes):
    rng = np.random.default_rng(5)
    return {name: rng.uniform(-1, 1, shape) for name, shape in shapes.items()}


SIGNS = np.array([-1.5, 0.4, 2.0, -0.2])
HUBER = r"""r = y - x^\top w; \begin{cases} \frac12 r^2 & \text{if } |r| \le c \\
    c (|r| - \frac12 c) & \text{otherwise} \end{cases}""".replace("\n", "")


def huber(r, c):
    return r**2 / 2 if abs(r) <= c else c * (abs(r) - c / 2)


CASES = {
    "huber inside": Case(
        HUBER, "w", lambda w, x, y, c: huber(y - x @ w, c), drawn(w=3, x=3) | {"y": 0.1, "c": 5.0}
    ),
    "huber outside": Case(
        HUBER, "w", lambda w, x, y, c: huber(y - x @ w, c), drawn(w=3, x=3) | {"y": 9.0, "c": 0.5}
    ),
    "entropy": Case(
        "sum(where(x > 0, x .* log(x), x.^2))",
        "x",
        lambda x: sum(t * log(t) if t > 0 else t**2 for t in x),
        {"x": SIGNS},
    ),
    "overflow": Case(
        "np.sum(np.where(x > 0, x, np.exp(x) - 1))",
        "x",
        lambda x: sum(t if t > 0 else exp(t) - 1 for t in x),
        {"x": np.array([900.0, -1.0])},
    ),
    "one condition for arrays": Case(
        "where(a^T x > 0, sum(log(A sqrt(x))), ||x||^2)",
        "x",
        lambda x, a, A: x @ x,
        drawn(A=(3, 4)) | {"x": SIGNS, "a": -SIGNS},
    ),
    "three cases": Case(
        r"\sum_i \left\{\begin{array}{ll} \sqrt{-x_i} & x_i < -1 \\ x_i^3, & -1 \le x_i < 1 \\"
        r" \log(x_i - 1) & \text{for } x_i \ge 1 \end{array}\right.",
        "x",
        lambda x: sum((-t) ** 0.5 if t < -1 else t**3 if t < 1 else log(t - 1) for t in x),
        {"x": SIGNS},
    ),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def differences(case):
    name = case.wrt.partition("_")[0]
    start = np.asarray(case.point[name], dtype=float)
    slopes = np.zeros(start.shape)
    for position in np.ndindex(start.shape):
        step = np.zeros(start.shape)
        step[position] = 1e-6
        ahead, behind = (case.function(**case.point | {name: start + sign * step}) for sign in (1, -1))
        slopes[position] = (ahead - behind) / 2e-6
    return slopes


@each_case
def test_the_derivative_is_verified_and_has_the_right_value(case):
    derivative = matgrad.diff(case.text, case.wrt)
    assert derivative.record()["status"] == "pass"
    np.testing.assert_allclose(derivative.evaluate(case.point), differences(case), rtol=1e-6, atol=1e-6)
    assert derivative.steps() and derivative.latex() and derivative.to_sympy() is not None
    compile(derivative.code("sympy"), "script", "exec")


@pytest.mark.parametrize("library", LIBRARIES)
@each_case
def test_generated_code_has_the_right_value(case, library):
    derivative = matgrad.diff(case.text, case.wrt, check=False)
    function = generated.load(derivative.code(library))["grad"]
    values = [generated.converted(library, case.point[name]) for name in derivative.inputs]
    with np.errstate(all="ignore"):
        found = generated.as_numpy(function(*values))
    np.testing.assert_allclose(found, differences(case), rtol=1e-6, atol=1e-6)


def test_the_branch_that_is_taken_decides_at_a_tie_where_the_other_has_no_slope():
    derivative = matgrad.diff("sum(where(x > 0, sqrt(x), 0))", "x")
    np.testing.assert_allclose(derivative.evaluate({"x": [0.0, -1.0, 4.0]}), [0, 0, 0.25])


def test_the_branch_that_is_taken_keeps_its_domain():
    derivative = matgrad.diff("where(x > -1, log(x), 0)", "x")
    assert np.isnan(derivative.evaluate({"x": -0.5}))
    assert derivative.evaluate({"x": -2.0}) == 0


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("x: n; grad(sum(where(x > 0, log(x), x)), x) == where(x > 0, 1 ./ x, 1)", "pass"),
        ("x: n; grad(sum(where(x > 0, log(x), x)), x) == where(x > 0, 1 ./ x, 0)", "fail"),
        ("x: n; d(sum(where(x > 0, log(x), x))) == where(x > 0, 1 ./ x, 1)^T dx", "pass"),
        ("grad(where(x > 50, x^2, x), x) == 1", "fail"),
    ],
)
def test_claims(claim, status):
    assert matgrad.check(claim).status == status


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"\begin{cases} x & x > 1 \\ x^2 & x < 0 \end{cases}", "otherwise"),
        (r"\begin{cases} x & x > a \\ x^2 & x < b \end{cases}", "otherwise"),
        (r"\begin{cases} x \\ x^2 \end{cases}", "a value and a condition"),
    ],
)
def test_refusals(text, words):
    with pytest.raises(matgrad.MatgradError, match=words):
        matgrad.diff(text, "x")
