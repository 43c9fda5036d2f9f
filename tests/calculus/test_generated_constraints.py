"""The generator's expressions as constraints."""

import numpy as np
from hypothesis import assume, given, settings

import matgrad
from tests.generator.drawing import cases
from tests.generator.problems import SCALAR, as_inputs


@settings(max_examples=30)
@given(cases(depth=2))
def test_a_constraint_adds_its_term_to_the_gradient(case):
    assume(not case.symbols[case.variable].is_family)
    left = case.expression.text
    objective = f"sum(sin({case.variable}))"
    found = matgrad.diff(f"{case.context}; {objective} s.t. {left} = 0", case.variable)
    (constraint,) = found.problem.constraints
    name, rng = constraint.multiplier.name, np.random.default_rng(0)
    at = case.sample(rng)
    weights = rng.normal(size=np.shape(case.expression.value(np, at)))
    at[name] = weights + weights.T if constraint.multiplier.symbol.properties else weights
    shape = "scalar" if case.shape == SCALAR else " x ".join(case.shape)
    written = f"{case.context}; {name}: {shape}; {objective} - sum({name} .* ({left}))"
    expected = matgrad.diff(written, case.variable, check=False)
    assert found.verdict.status == "pass"
    np.testing.assert_allclose(
        *(np.squeeze(d.evaluate(as_inputs(d.inputs, at))) for d in (found, expected)), rtol=1e-8, atol=1e-10
    )
