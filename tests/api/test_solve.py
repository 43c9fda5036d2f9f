import numpy as np
import pytest

import matgrad
from matgrad.calculus import stationary

SVM = "1/2 ||w||^2 + sum_i alpha_i (1 - y_i (w^T x_i + b))"
GAUSSIAN = "S: spd; x_i, mu: n; -m/2 logdet(S) - 1/2 sum_{i=1}^m (x_i - mu)^T S^-1 (x_i - mu)"


@pytest.mark.parametrize(
    ("text", "wrt", "solution", "invertible", "kind"),
    [
        ("||X w - y||^2", "w", "(X^T X)^-1 X^T y", ["X^T X"], "minimum"),
        ("||X w - y||^2 + lambda ||w||^2", "w", "(X^T X + lambda I)^-1 X^T y", ["X^T X + lambda I"], None),
        (
            "lambda: positive; ||X w - y||^2 + lambda ||w||^2",
            "w",
            "(X^T X + lambda I)^-1 X^T y",
            ["X^T X + lambda I"],
            "minimum",
        ),
        ("r = X w - y; -r^T r", "w", "(X^T X)^-1 X^T y", ["X^T X"], "maximum"),
        ("x^T A x - b^T x", "x", "(A + A^T)^-1 b", ["A + A^T"], None),
        ("||X - U V^T||_F^2", "U", "X V (V^T V)^-1", ["V^T V"], "minimum"),
        (
            "P, R: spd; tr((I - K H) P (I - K H)^T + K R K^T)",
            "K",
            "P H^T (H P H^T + R)^-1",
            ["H P H^T + R"],
            "minimum",
        ),
        (SVM, "w", "sum_i alpha_i y_i x_i", [], "minimum"),
        ("sum_{i=1}^m ||x_i - mu||^2", "mu", "1/m sum_{i=1}^m x_i", [], "minimum"),
        (GAUSSIAN, "S", "1/m sum_{i=1}^m (x_i - mu) (x_i - mu)^T", [], None),
        ("||x - t a||^2", "t", "a^T x / ||a||^2", ["||a||"], "minimum"),
        ("(1 - x_1)^2 + 100 (x_2 - x_1^2)^2", "x", "[1; 1]", [], "local minimum"),
    ],
)
def test_closed_forms(text, wrt, solution, invertible, kind):
    solved = matgrad.solve(text, wrt)
    assert (solved.solution, solved.invertible, solved.kind) == (solution, invertible, kind)
    assert solved.verdict.status == "pass"


@pytest.mark.parametrize(
    ("text", "wrt", "condition"),
    [
        (SVM, "b", "sum_i alpha_i y_i = 0"),
        ("||A X - C||_F^2 + ||X B - D||_F^2", "X", "A^T A X + X B B^T = A^T C + D B^T"),
        ("A: symmetric; x^T A x - lambda (x^T x - 1)", "x", "A x = lambda x"),
        ("S: spd; logdet(S)", "S", "S^-1 = 0"),
        ("(a^T x - c)^2", "x", "(a^T x) a = c a"),
        ("h = sigmoid(X w); -y^T log(h) - (1 - y)^T log(1 - h)", "w", "X^T h = X^T y"),
    ],
)
def test_conditions_without_a_closed_form(text, wrt, condition):
    solved = matgrad.solve(text, wrt)
    assert (solved.condition, solved.solution, solved.kind) == (condition, None, None)


def test_components_are_solved_together_and_every_root_is_listed():
    both = matgrad.solve("x^2 + x y + y^2 - 3 x", ["x", "y"])
    assert (both["x"].solution, both["y"].solution, both["x"].kind) == ("2", "-1", "minimum")
    cubic = matgrad.solve("x^3 - 3 x", "x")
    assert (cubic.solution, cubic.solutions, cubic.kinds) == (
        None,
        ["-1", "1"],
        ["local maximum", "local minimum"],
    )


def test_a_root_lies_in_the_domain():
    assert len(matgrad.solve("-n log(s) - 1/(2 s^2) sum_{i=1}^n (x_i - mu)^2", "s").solutions) == 1


def test_scalars_under_a_sum_are_solved_together():
    x, y = np.arange(5.0), np.array([2.0, 1, 5, 3, 8])
    line = matgrad.solve("sum_i (y_i - a - b x_i)^2", ["b", "a"])
    np.testing.assert_allclose([line[name].evaluate({"x": x, "y": y}) for name in "ba"], np.polyfit(x, y, 1))


def test_a_solution_evaluates():
    x, y = np.random.default_rng(0).normal(size=(6, 2)), np.arange(6.0)
    found = matgrad.solve("||X w - y||^2", "w").evaluate({"X": x, "y": y})
    np.testing.assert_allclose(found, np.linalg.lstsq(x, y)[0])


def test_a_wrong_solution_fails_its_check(monkeypatch):
    right = stationary.matmul
    monkeypatch.setattr(stationary, "matmul", lambda *factors: 2 * right(*factors))
    assert matgrad.solve("||X w - y||^2", "w").verdict.status == "fail"


def test_only_a_scalar_has_stationary_points():
    with pytest.raises(matgrad.MatgradError, match="scalar"):
        matgrad.solve("A x", "x")
