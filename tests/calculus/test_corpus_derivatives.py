import re

import numpy as np
import pytest

import matgrad
from tests.answers import DERIVATIVES, added_definitions, answer, tokens
from tests.generator.problems import SIGMA

each_case = pytest.mark.parametrize("case", DERIVATIVES, ids=lambda case: case["id"])


@each_case
def test_derivative_is_right_verified_and_short(case):
    at, expected = SIGMA | case["at"], np.array(case["value"])
    for problem in filter(None, (case["bare"], case["problem"])):
        derivative = matgrad.diff(problem)
        assert derivative.verdict.status == "pass"
        value = derivative.evaluate({name: at[re.sub(r"[\W_]", "", name)] for name in derivative.inputs})
        np.testing.assert_allclose(
            np.squeeze(value), expected, rtol=0, atol=1e-8 * max(np.abs(expected).max(), 1e-4)
        )
    if case["textbook"]:
        assert tokens(answer(problem, derivative)) <= tokens(case["textbook"]) + 1
    added = ", ".join(added_definitions(problem, derivative))
    assert matgrad.check(f"{problem} == {derivative.formula}" + f" where {added}" * bool(added))


@each_case
def test_every_step_is_a_claim_that_passes(case):
    derivative = matgrad.diff(case["problem"], check=False)
    steps = derivative.steps()
    assert 2 <= len(steps) <= 12
    assert steps[-1].equation.endswith(" == " + derivative.formula)
    for step in steps:
        assert step.rule
        assert matgrad.check(step.claim), step.claim


@each_case
def test_entries_verify(case):
    small = matgrad.diff(case["problem"]).entries()
    assert small.verdict.status == "pass"
    assert all(isinstance(size, int) for size in small.shape)
