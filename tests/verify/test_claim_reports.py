"""What a result says: its place, its hint, the right formula and the counterexample."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import matgrad

MANUAL = (Path(__file__).parents[2] / "docs" / "checking.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ("grad(||X w - y||^2, w) == X^T (X w - y)", "multiply it by 2"),
        ("x: n; grad(x^T x, x) == 2.00002 x", "1.00001 times"),
        ("X: m x n; grad(mean((X w - y).^2), w) == 1/n X^T (X w - y)", "multiply it by 2 n/m"),
        ("X: 60000 x 784; grad(mean((X w - y).^2), w) == 2 X^T (X w - y)", "multiply it by 1/60000"),
        ("x: n; grad(x^T x / sqrt(n), x) == 2 x", "multiply it by 1/sqrt(n)"),
        ("grad(lambda ||w||^2, w) == 2 w", "multiply it by lambda"),
        ("x: n; -2 x == grad(x^T x, x)", "the left side has the wrong sign"),
        ("det(A B) == det(A) det(B)", "square"),
        ("grad(x^T A x + x^T B x + a^T C x, x) == 2 (A + B) x + C^T a", "A and B are symmetric"),
        ("d(X Y) == dX Y", "`Y: constant`"),
        ("grad(-y^T log(softmax(z)), z) == softmax(z) - y", "y is one-hot"),
        ("x: n; grad(sum(sigma(x)), x) == sigma(x) .* (1 - sigma(x))", "`sigma = sigmoid`"),
        ("grad(||X w - y||^2 + lambda ||w||^2, w) == 2 X^T (X w - y)", "lacks the term `2 lambda w`"),
        ("grad(||X w - y||^2, w) == 2 X^T (X w - y) + 3 w", "should not have the term `3 w`"),
        ("x, b: n; grad(x^T x + b^T x, x) == 2 x - b", "change the sign"),
    ],
)
def test_a_hint_says_what_to_change(claim, words):
    assert words in matgrad.check(claim).hint.message


def test_an_unrelated_formula_gets_no_hint():
    assert matgrad.check("x: n; grad(x^T x, x) == x / ||x||").hint is None


def test_a_chain_fails_at_its_first_wrong_step():
    result = matgrad.check("x: n; grad(x^T x, x) == x + x ==\n  3 x == 4 x")
    assert (result.status, result.step, result.line, result.column) == ("fail", 2, 2, 3)
    assert result.report("a.mg").startswith("a.mg:2:3: fail at step 2")


def test_the_counterexample_is_small_and_true():
    result = matgrad.check("grad(x^T A x, x) == 2 A x")
    example = result.counterexample
    A, x = np.array(example.values["A"]), np.array(example.values["x"])
    assert len(x) <= 3
    assert np.array_equal(A, A.round(1))
    np.testing.assert_allclose(example.left, (A + A.T) @ x)
    np.testing.assert_allclose(example.right, 2 * A @ x)
    assert result.correct == "(A + A^T) x"


def test_a_side_with_no_value_is_named_and_the_record_is_strict_json():
    result = matgrad.check("x: n; grad(x^T x, x) == 2 exp(log(x))")
    assert "`log(x)` has no value" in result.reason
    record = json.loads(json.dumps(result.record(), allow_nan=False))
    assert None in record["counterexample"]["right"]


def test_a_difference_too_small_for_floats_is_reported():
    result = matgrad.check("x: n; grad(x^T x + exp(-60) sum(x), x) == 2 x")
    assert "they differ by 8.76e-27" in result.report()


def test_runs_repeat():
    claim = "x: n; grad(sum(log(x - 20)), x) == 1 ./ x"
    assert matgrad.check(claim).record() == matgrad.check(claim).record()
    assert matgrad.check(claim).counterexample != matgrad.check(claim, seed=1).counterexample


def test_undecided_is_no_pass():
    with pytest.raises(AssertionError, match="undecided"):
        matgrad.assert_gradient("sum(log(-1 - x.^2))", "x", "2 x ./ (1 + x.^2)")


@pytest.mark.parametrize(
    ("kind", "claim", "words"), re.findall(r"^\| `(\w+)` \| `(.*==.*?)` \|(.*)\|$", MANUAL, re.M)
)
def test_the_hints_of_the_manual(kind, claim, words):
    hint = matgrad.check(claim).hint
    assert hint.kind == kind
    assert words.strip() in hint.message


def test_the_claims_of_the_manual():
    true = re.findall(r"^\| a[\w ,`=]+ \| `(.*)` \|$", MANUAL, re.M)
    judged = re.findall(r"^\| `(.*==.*)` \| (pass|fail) \|", MANUAL, re.M)
    assert len(true) >= 4 and len(judged) >= 4
    for claim, status in [*judged, *((claim, "pass") for claim in true)]:
        assert matgrad.check(claim).status == status, claim
