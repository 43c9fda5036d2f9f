"""Breaks matgrad on purpose, and expects its own check to notice."""

from fractions import Fraction

import pytest

import matgrad
from matgrad.expr import operations as ops
from matgrad.expr.functions import FUNCTIONS
from matgrad.expr.nodes import matmul
from matgrad.simplify.normal.algebra import Algebra

SLOPES = [name for name, function in FUNCTIONS.items() if len(function.slopes) == 1]


def replace_rule(monkeypatch, name, **rules):
    for field, rule in rules.items():
        monkeypatch.setitem(vars(FUNCTIONS[name]), field, rule)


@pytest.mark.parametrize("name", SLOPES)
def test_a_slope_that_is_slightly_wrong(name, monkeypatch):
    text = f"x: n; inner(a, {name}(x))"
    assert matgrad.diff(text, "x").verdict.status == "pass"
    (slope,) = FUNCTIONS[name].slopes
    replace_rule(monkeypatch, name, slopes=(lambda x, y: Fraction(100_001, 100_000) * slope(x, y),))
    assert matgrad.diff(text, "x").verdict.status == "fail"


@pytest.mark.parametrize("text", ["tr(A X^-1)", "1e-12 tr(A X^-1)", "tr(A X^-1) + 1e30", "X^-1"])
def test_a_rule_that_holds_only_for_symmetric_matrices(text, monkeypatch):
    replace_rule(monkeypatch, "inv", differentials=(lambda y, x, dx: -matmul(y.T, dx, y),))
    verdict = matgrad.diff(text, "X").verdict
    assert verdict.status == "fail"
    assert any(abs(e.formula - e.finite_difference) > 1e-3 * abs(e.formula) for e in verdict.entries)


def test_a_simplification_that_takes_every_matrix_as_symmetric(monkeypatch):
    transpose = Algebra.transpose

    def careless(self, node):
        is_square_symbol = node.op is ops.symbol and node.shape[0] is node.shape[1]
        return node if is_square_symbol else transpose(self, node)

    monkeypatch.setattr(Algebra, "transpose", careless)
    derivative = matgrad.diff("x^T A x", "x")
    assert (derivative.formula, derivative.verdict.status) == ("2 A x", "fail")


def test_a_simplification_that_drops_tiny_terms(monkeypatch):
    add = Algebra.add

    def careless(self, *terms):
        tiny = [
            t
            for t in terms
            if t.op is ops.mul and t.args[0].op is ops.number and abs(t.args[0].value) < 1e-18
        ]
        return add(self, *([term for term in terms if term not in tiny] or terms))

    monkeypatch.setattr(Algebra, "add", careless)
    derivative = matgrad.diff("x^T x + 1e-20 b^T x", "x")
    assert (derivative.formula, derivative.verdict.status) == ("2 x", "fail")


def test_a_wrong_inner_derivative_is_not_built_upon(monkeypatch):
    # The first derivative is off by a constant, which the second cannot show.
    replace_rule(monkeypatch, "sin", slopes=(lambda x, y: FUNCTIONS["cos"](x) + 1,))
    assert matgrad.diff("x: n; sum(sin(x))", "x", order=2).verdict.status == "fail"


def test_a_wrong_rule_does_not_decide_a_claim(monkeypatch):
    replace_rule(monkeypatch, "sin", slopes=(lambda x, y: -FUNCTIONS["cos"](x),))
    assert matgrad.check("x: n; grad(sum(sin(x)), x) == cos(x)").status == "pass"
    wrong = matgrad.check("x: n; grad(sum(sin(x)), x) == -cos(x)")
    assert (wrong.status, wrong.correct) == ("fail", None)
    assert matgrad.check("x: n; 2 grad(sum(sin(x)), x) == -2 cos(x)").status == "undecided"
