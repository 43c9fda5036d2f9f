import numpy as np
import pytest

import matgrad
from matgrad.api import shorter

MIXTURE = "sum_n log(sum_k pi_k exp(-||x_n - mu_k||^2 / 2))"


@pytest.mark.parametrize(
    ("text", "wrt", "assume", "formula"),
    [
        ("tr(Y^T M Y)", "Y", "M is symmetric", "2 M Y"),
        ("A: square; x^T A^T Q A x", "x", "Q is symmetric", "2 A^T Q A x"),
        ("tr((I - K H) P (I - K H)^T + K R K^T)", "K", "P and R are symmetric", "2 (K H - I) P H^T + 2 K R"),
        ("-log(sigma(w^T x))", "w", "sigma is the sigmoid", "-sigmoid(-w^T x) x"),
        ("-y^T log(softmax(z))", "z", "y sums to 1", "softmax(z) - y"),
    ],
)
def test_a_shorter_formula_comes_with_its_assumption(text, wrt, assume, formula):
    found = matgrad.diff(text, wrt)
    assert found.record()["shorter_if"] == [{"assume": assume, "formula": formula, "where": {}}]
    assert matgrad.check("; ".join([*found.shorter_if[0].statements, text]), wrt=wrt, expect=formula)


@pytest.mark.parametrize(
    ("text", "wrt"),
    [
        ("A: square; ||A x - b||^2", "x"),
        ("tr(X^T X X)", "X"),
        ("M: symmetric; x^T M x", "x"),
        ("sum(sigma(x))", "x"),
    ],
)
def test_no_row_without_a_real_saving(text, wrt):
    assert matgrad.diff(text, wrt, check=False).shorter_if == []


def test_a_shorter_formula_that_fails_its_check_is_not_offered(monkeypatch):
    right = shorter.best_assumptions

    def halved(*arguments):
        assumptions, problem, (answer,) = right(*arguments)
        return assumptions, problem, [answer._replace(formula=answer.formula.args[1])]

    monkeypatch.setattr(shorter, "best_assumptions", halved)
    assert matgrad.diff("x^T M x", "x", check=False).shorter_if[0].formula == "M x"
    assert matgrad.diff("x^T M x", "x").shorter_if == []


@pytest.mark.parametrize(
    ("text", "wrt", "order", "formula"),
    [
        ("logdet(A^T diag(x) A)", "x", 2, "-(A (A^T diag(x) A)^-1 A^T).^2"),
        ("||A diag(x) B - C||_F^2", "x", 2, "2 (A^T A) .* (B B^T)"),
        ("det(X^k)", "X", 1, "k det(X^k) X^-T"),
        ("X^-1", "X_ij", 1, "-(X^-1)[:, i] (X^-1)[j, :]"),
        ("atan(y / x)", "y", 1, "x / (x^2 + y^2)"),
        (MIXTURE, "mu_k", 2, "sum_n gamma_kn ((1 - gamma_kn) (x_n - mu_k) (x_n - mu_k)^T - I)"),
        ("sum(sin(A B C D W)) + sum(cos(A B C D W))", "W", 1, "U^T (cos(U W) - sin(U W))"),
    ],
)
def test_short_forms(text, wrt, order, formula):
    found = matgrad.diff(text, wrt, order=order)
    assert (found.formula, found.verdict.status) == (formula, "pass")


def test_responsibilities_have_a_value_far_from_every_centre():
    values = {"pi": [0.5, 0.5], "x": [[100.0]], "mu": [[0.0], [1.0]]}
    np.testing.assert_allclose(matgrad.diff(MIXTURE, "mu_k").evaluate(values), [[0], [99]], atol=1e-12)
