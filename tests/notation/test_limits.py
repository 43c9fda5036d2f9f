"""Large input is read or refused. How quickly is a matter for the benchmarks."""

import sys

import pytest

from matgrad.documents import read
from matgrad.errors import MatgradError


def chain(first, step, count, last):
    return "; ".join([first, *(step.format(i, i - 1) for i in range(1, count)), last])


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("(", ")"), ("tanh(W ", ")"), (r"\frac{1}{1+", "}"), ("||x + ", "||"), ("[", "]"), ("log ", "")],
)
def test_a_thousand_levels_of_nesting(opening, closing):
    limit = sys.getrecursionlimit()
    assert "x" in [symbol.name for symbol in read(opening * 1000 + "x" + closing * 1000).symbols]
    assert sys.getrecursionlimit() == limit


def test_a_hundred_kilobytes():
    text = " + ".join(f"weight{i} * ||sigmoid(A x) - target||^2" for i in range(2500))
    assert len(text) > 100_000
    assert len(read(text).sides[0].args) == 2500


def test_definitions_that_double_are_shared():
    problem = read(chain("a0 = x", "a{0} = a{1} + a{1}", 300, "a299"))
    assert len(problem.definitions) == 300


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x+" * 100_000 + "x", "131072 characters"),
        ("(" * 3000 + "x" + ")" * 3000, "nest 2000 deep"),
        ("x" + "^2" * 10_000, "nest 2000 deep"),
        ("x" + "'" * 10_000, "nest 2000 deep"),
        ("9" * 5000, "1000 digits"),
        ("2^2^2^2^2^2", "too large"),
        (chain("a0 = 2", "a{0} = a{1} a{1}", 50, "a49"), "too large"),
        (f"X: {10**20} x 3; sum(X)", "a size may be"),
        (chain("A0 = X", "A{0} = A{1} ⊗ A{1}", 50, "A49"), "too many terms"),
        (chain("A0 = X", "A{0} = [A{1}; A{1}]", 50, "A49"), "a size may be"),
        (chain("f0(t) = t", "f{0}(t) = f{1}(f{1}(t))", 50, "f49(x)"), "expand to more than"),
        ("d^99/dx^99 x", "order"),
        ("grad(" * 20 + "x" + ", x)" * 20, "order"),
    ],
    ids=lambda value: value[:20],
)
def test_past_a_limit_is_refused(text, cause):
    with pytest.raises(MatgradError, match=cause):
        read(text)
