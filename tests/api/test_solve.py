import numpy as np
import pytest

import matgrad
from matgrad.calculus.solving import linear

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


@pytest.mark.parametrize(
    ("text", "wrt", "note"),
    [
        ("log(x) + log(x - 3)", "x", "x = 3/2 is left out: it is outside the domain, where x > 3"),
        ("x: positive; (x + 1)^2", "x", "where x > 0"),
        ("exp(log(x))^2 + 2 x", "x", "where x > 0"),
        ("x^3/x", "x", "where x is not 0"),
        ("log(x - a) + log(x - b)", "x", "outside the domain"),
        ("x: positive; (x - a + a^2 + 1)^2", "x", "no values were found"),
        ("X: spd; tr(X) + logdet(X)", "X", "X is positive definite"),
        ("S: 50 x 50 spd; logdet(S) + x^T S^-1 x", "S", "S is positive definite"),
        ("x: n positive; sum_i (x_i + 1)^2", "x_k", "x_k = -1 is left out"),
        ("S_k: n x n spd; sum_k (tr(S_k) + logdet(S_k))", "S_j", "S_j is positive definite"),
        ("1/||x - a||^2", "x", "outside the domain"),
        ("||x - a||", "x", "kink"),
        ("(x - 1)^2 + step(x - 1)", "x", "kink"),
        ("w: onehot; ||w - a||^2", "w", "w = a is left out: it is not onehot in general"),
        ("w: 2 simplex; ||w - [5; 0]||^2", "w", "edge of the simplex"),
        ("c: n positive; sum(exp(x)) + c^T x", "x", ""),
        ("(x - 1)^2 s.t. x^2 = 0", "x", "gradients are zero or dependent"),
        ("x^3 + x", "x", ""),
        ("exp(x) + x", "x", ""),
    ],
)
def test_points_outside_the_domain_are_left_out(text, wrt, note):
    solved = matgrad.solve(text, wrt, check=False)
    assert solved.has_none and solved.record()["solutions"] == []
    assert "stationary point in the domain" in solved.text() and note in solved.text()


@pytest.mark.parametrize(
    ("text", "wrt", "solution", "provided"),
    [
        ("log(x - 1) + log(x - 2) - x", "x", "(5 + sqrt(5)) / 2", []),
        ("-n log(s) - q/(2 s^2)", "s", "sqrt(q / n)", ["q / n > 0"]),
        ("x: positive; (x - a)^2", "x", "a", ["a > 0"]),
        ("a sqrt(x) - b x", "x", "a^2 / (4 b^2)", ["a / b > 0"]),
        ("T: spd; S: symmetric; tr(S T) - logdet(T)", "T", "S^-1", ["S is positive definite"]),
        ("p: simplex; ||p - softmax(z)||^2", "p", "softmax(z)", []),
        ("r = ||x - a||; r^2", "x", "a", []),
        ("||X||_F^2", "X", "0", []),
        # No values that a search would try meet these.
        ("x: positive; (x - log(a) + 500)^2", "x", "log(a) - 500", ["log(a) > 500"]),
        ("x: positive; (x - sum(sigmoid(y)) + 30)^2", "x", "sum(sigmoid(y)) - 30", ["sum(sigmoid(y)) > 30"]),
    ],
)
def test_a_solution_comes_with_its_conditions(text, wrt, solution, provided):
    solved = matgrad.solve(text, wrt)
    assert (solved.solution, solved.provided, solved.verdict.status) == (solution, provided, "pass")
    assert all(proviso in solved.text() for proviso in provided)


@pytest.mark.parametrize("text", ["y^2 + x - x", "sign(x) x^2", "sin(x)"])
def test_finding_no_root_does_not_show_that_there_is_none(text):
    assert not matgrad.solve(text, "x", check=False).has_none


def test_special_values_may_give_stationary_points():
    solved = matgrad.solve("x^3 + a^2 x", "x", check=False)
    assert solved.has_none and solved.provided == ["a is not 0"]


@pytest.mark.parametrize(
    ("text", "is_singular"),
    [
        ("X: 100 x 1000; ||X w - y||^2", True),
        ("||[X, X] w - y||^2", True),
        ("w^T ones(m, m) w s.t. sum(w) = 1", True),
        ("X: m x 4; Y: m x 4; ||[X, Y] w - y||^2", False),
    ],
)
def test_a_singular_matrix_is_not_inverted(text, is_singular):
    solved = matgrad.solve(text, "w", check=False)
    assert (solved.solution is None, "is singular" in solved.text()) == (is_singular, is_singular)
    assert not solved.has_none


def test_a_kind_says_what_is_fixed():
    solved = matgrad.solve("||X - U V^T||_F^2", ["U", "V"], check=False)["U"]
    assert (solved.record()["kind"], solved.record()["fixed"]) == ("minimum with V fixed", ["V"])
    assert solved.text() == "U = X V (V^T V)^-1  # a minimum with V fixed"


def test_a_minimum_is_only_local_beside_a_jump():
    assert matgrad.solve("(x - 1)^2 - 9 step(x - 3)", "x", check=False).kind == "local minimum"


def test_scalars_under_a_sum_are_solved_together():
    x, y = np.arange(5.0), np.array([2.0, 1, 5, 3, 8])
    line = matgrad.solve("sum_i (y_i - a - b x_i)^2", ["b", "a"])
    np.testing.assert_allclose([line[name].evaluate({"x": x, "y": y}) for name in "ba"], np.polyfit(x, y, 1))


def test_a_solution_evaluates():
    x, y = np.random.default_rng(0).normal(size=(6, 2)), np.arange(6.0)
    found = matgrad.solve("||X w - y||^2", "w").evaluate({"X": x, "y": y})
    np.testing.assert_allclose(found, np.linalg.lstsq(x, y)[0])


def test_a_wrong_solution_fails_its_check(monkeypatch):
    right = linear.matmul
    monkeypatch.setattr(linear, "matmul", lambda *factors: 2 * right(*factors))
    assert matgrad.solve("||X w - y||^2", "w").verdict.status == "fail"


def test_only_a_scalar_has_stationary_points():
    with pytest.raises(matgrad.MatgradError, match="scalar"):
        matgrad.solve("A x", "x")
