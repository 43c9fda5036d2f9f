"""Verdicts and kinds of hint, on the corpus and on claims made to mislead a checker."""

import json
from pathlib import Path

import pytest

import matgrad

HERE = Path(__file__).parent


def corpus():
    lines = (HERE.parent / "corpus" / "claims.jsonl").read_text(encoding="utf-8").splitlines()
    return [(case["claim"], case["status"], case["hint"]) for case in map(json.loads, lines)]


def hard_claims():
    """Model-labelled. A line is `status [hint] | claim`."""
    for line in (HERE / "hard_claims.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            labels, claim = line.split(" | ", 1)
            status, _, hint = labels.partition(" ")
            yield claim, status, hint


@pytest.mark.parametrize(("claim", "status", "hint"), [*corpus(), *hard_claims()])
def test_verdict(claim, status, hint, monkeypatch):
    monkeypatch.setattr("matgrad.verify.claims.equations.with_correct", lambda result, *_: result)
    if not hint:
        # A search that finds nothing takes far longer than the verdict.
        monkeypatch.setattr("matgrad.verify.claims.equations.find_hint", lambda mistake: None)
    result = matgrad.check(claim)
    assert result.status == status, result.report()
    if hint:
        assert result.hint and result.hint.kind == hint, result.report()


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("x: n; grad(sum(log(x - 20) + log(20.01 - x)), x) == 1 ./ (x - 20) - 1 ./ (20.01 - x)", "pass"),
        ("x: n; grad(sum(relu(0.001 - abs(x - 5))), x) == 0", "fail"),
        ("X: n x n; grad(log(det(X) - 1000), X) == det(X) X^-T / (det(X) - 1000)", "pass"),
        ("x: scalar; grad(abs(x), x) == 1", "fail"),
        ("X: m x n; ||X||_* == tr(sqrtm(X^T X))", "pass"),
    ],
)
def test_the_seed_does_not_change_the_verdict(claim, status, seed):
    assert matgrad.check(claim, seed=seed).status == status


@pytest.mark.parametrize(
    ("layout", "gradient", "jacobian"),
    [
        ("denominator", "a b^T", "kron(b, A^T)"),
        ("numerator", "b a^T", "kron(b^T, A)"),
        ("mixed", "a b^T", "kron(b^T, A)"),
    ],
)
def test_layouts(layout, gradient, jacobian):
    shapes = "a: m; b: n; X: m x n; A: p x m"
    for expression, formula in (("a^T X b", gradient), ("A X b", jacobian)):
        assert matgrad.check(expression, wrt="X", expect=formula, shapes=shapes, layout=layout)
        wrong = matgrad.check(expression, wrt="X", expect=f"({formula})^T", shapes=shapes, layout=layout)
        assert (wrong.status, wrong.hint.kind) == ("fail", "transpose")


def test_a_derivative_that_has_no_formula_is_still_checked():
    assert matgrad.check("X: m x n; grad(tr(polar(X)^T X), X) == polar(X)").status == "pass"
    assert matgrad.check("X: m x n; grad(tr(polar(X)^T X), X) == X").status == "fail"


def test_a_huge_size_with_no_stand_in_is_refused():
    result = matgrad.check("X: 2000 x 3000; ||reshape(X, 1500, 4000)||_F == ||X||_F")
    assert result.status == "undecided"
    assert "too large" in result.reason


@pytest.mark.parametrize("text", ["x^T x", "grad(x^T x, x) == ", ""])
def test_what_is_no_claim_is_an_error(text):
    with pytest.raises(matgrad.MatgradError):
        matgrad.check(text)
