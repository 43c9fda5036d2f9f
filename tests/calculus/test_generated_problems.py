"""Properties that hold for any problem of the generator."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from hypothesis import given, settings

import matgrad
from matgrad import calculus, documents
from matgrad.data.computing import compute
from matgrad.numeric.inputs import input_names
from matgrad.render.text import to_text, where
from tests.generator.drawing import cases
from tests.generator.problems import as_inputs, in_layout


def derivative_of(case, **options):
    return matgrad.diff(case.text, case.variable, order=case.order, layout=case.layout, **options)


def value_of(graph, problem, at):
    return compute(graph, problem.symbols, as_inputs(input_names([graph], problem.symbols, []), at))


@settings(max_examples=200)
@given(cases())
def test_derivatives_verify(case):
    try:
        derivative = derivative_of(case)
    except matgrad.MatgradError as error:
        assert case.order == 2 and "no formula" in error.message
    else:
        assert derivative.verdict.status == "pass", derivative


@settings(max_examples=300)
@given(cases())
def test_simplifying_keeps_the_value_and_the_text_reads_back(case):
    problem = documents.read(case.text)
    short = calculus.short_form(problem.sides[0], problem)
    added = {name: body for name, body in where(short).items() if name not in problem.names}
    (reread,) = documents.read_formulas(problem, [to_text(short)], added, [short])
    at = case.sample(np.random.default_rng(0))
    expected = np.squeeze(case.expression.value(np, at))
    for graph in (problem.sides[0], short, reread):
        np.testing.assert_allclose(np.squeeze(value_of(graph, problem, at)), expected, rtol=1e-8, atol=1e-10)


EXPLICIT = SimpleNamespace(
    float64=object,
    **{name: np.frompyfunc(getattr(sympy, name), 1, 1) for name in ("exp", "sin", "cos")},
    **{name: getattr(np, name) for name in ("ones", "eye", "diag", "tril", "triu", "vstack", "trace")},
)


@settings(max_examples=60)
@given(cases(depth=2, algebraic=True))
def test_derivatives_match_sympy_on_explicit_matrices(case):
    at = case.sample(np.random.default_rng(0))
    start = at[case.variable]
    unknowns = sympy.symbols(f"t:{start.size}")
    explicit = np.array(unknowns).reshape(start.shape[::-1]).T
    values = case.expression.value(EXPLICIT, at | {case.variable: explicit}).T.ravel()
    jacobian = sympy.Matrix(values).jacobian(unknowns)
    if case.order == 2:
        jacobian = jacobian.jacobian(unknowns)
    numbers = np.array(
        jacobian.xreplace(dict(zip(unknowns, map(sympy.Float, start.T.ravel()), strict=True))), dtype=float
    )
    derivative = derivative_of(case, check=False)
    found = derivative.evaluate(as_inputs(derivative.inputs, at))
    expected = in_layout(case, numbers, is_scalar=len(values) == 1)
    np.testing.assert_allclose(np.squeeze(found), np.squeeze(expected), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("seed", range(24))
def test_awkward_points_and_types(seed):
    awkward = pytest.importorskip("tests.awkward", exc_type=ImportError)
    assert not [found for found in awkward.outcomes(seed) if found[0] in awkward.FAULTS]
