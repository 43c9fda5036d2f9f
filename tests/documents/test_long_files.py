"""A problem in a long file is read with only what it can refer to."""

import pytest

from matgrad import documents
from matgrad.api.check import check_problem

FILLER = [line for k in range(100, 160) for line in (f"B{k}: n{k} x n{k}", f"f{k} = tr(B{k})", f"W{k} = 0")]


def test_what_a_claim_sees_does_not_grow_with_the_file():
    lines = [
        line for k in range(1, 31) for line in (f"x{k}: n", f"f{k} = x{k}^T x{k}", f"f{k} == ||x{k}||^2")
    ]
    contexts = [problem.request.shared for problem in documents.read_lines(lines)]
    assert max(len(context.definitions) + len(context.declarations) for context in contexts) <= 6


@pytest.mark.parametrize(
    ("earlier", "claim"),
    [
        (["g7 = 2 x", "g8 = g7 + x", "g9 = g_8 + x"], "g_{9} == 4 x"),
        (["g7 = x", "g8 = 2 x", "g7 = 5 x"], "g7 + g8 == 7 x"),
        (["g1 = x", "g2 = 2 x", "g3 = 4 x"], "sum_{l=1}^3 g_l == 7 x"),
        (["scale = 3", "loss = scale x^T x"], "grad(loss, x) == 6 x"),
        (["phi2(t) = 2 t", "phi3(t) = 3 t"], "phi3(x) == 3 x"),
        (["S1: spd", "S2: symmetric"], "S2 == S2^T"),
        (["k3 = 4", "u1: m", "u2: k3"], "sum(u2 ./ u2) == 4"),
        (["C1: p x p", "C2: q x q"], "tr(eye(q)) == q"),
    ],
)
def test_a_claim_still_sees_what_it_refers_to(earlier, claim):
    (problem,) = documents.read_lines([*FILLER, "x: n", *earlier, claim])
    assert check_problem(problem).status == "pass"


def test_new_names_avoid_those_out_of_reach():
    (problem,) = documents.read_lines([*FILLER, "x^T x"])
    assert "f130" in problem.names
