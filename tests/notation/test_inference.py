import itertools
import json
from pathlib import Path

import pytest

from matgrad.documents import read, reread
from matgrad.expr.sizes import ONE
from matgrad.render.text import declaration
from tests.notation.meanings import read_case

CORPUS = Path(__file__).parents[1] / "corpus" / "derivatives.jsonl"


def declared(problem):
    """The symbols that are not scalars."""
    return "; ".join(text for text in map(declaration, problem.symbols) if not text.endswith("scalar"))


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("tr(Y^T M Y) --wrt Y", "Y: n x p; M: n x n"),
        ("||X w - y||^2 --wrt w", "X: m x n; w: n; y: m"),
        ("n m ||X w|| --wrt w", "X: q x p; w: p"),
        # Nothing is pointless.
        ("sum(x)", "x: n"),
        (r"\mathbf{x} + c", "x: n; c: n"),
        ("a .* b", "a: n; b: n"),
        ("tr(a)", "a: n x n"),
        ("sum_i ||w^T x_i - y_i||^2", "w: n; x_i: n"),
        # Capitals
        ("||w||^2 + C sum(xi)", "w: n; xi: m"),
        ("1/N ||x||^2", "x: n"),
        ("X^T X / N", "X: n x p"),
        ("||w||^2 + C max(0, 1 - y w^T x)", "w: n; x: n"),
        (r"-\frac{ND}{2}\ln(2\pi) - \frac{N}{2}\ln|S|", "S: n x n"),
        ("x^T (A + B) x", "x: n; A: n x n; B: n x n"),
        ("y^T (A + t I)^-1 y", "y: n; A: n x n"),
        ("tr(X) A + X", "X: n x n; A: n x n"),
        ("x^T x + (y - H x)^T R^-1 (y - H x)", "x: n; y: m; H: m x n; R: m x m"),
        ("x^T x + (H x)^T lambda R (H x)", "x: n; H: m x n; R: m x m"),
        ("||w||^2 + w^T X^T W X w", "w: n; X: m x n; W: m x m"),
        ("x · A (x - z) + ||x||^2", "x: n; A: n x n; z: n"),
        ("N/2 log|S| + sum(x) S", "S: m x m; x: n"),
        ("x^T x + (H u - v) · R (H u - v)", "x: n; H: m x p; u: p; v: m; R: m x m"),
        ("det(X) A^-1", "X: n x n; A: m x m"),
        ("N^-1 sum_i x_i^2 + C^-1 ||w||", "w: n"),
        ("sum_i F_i (a_i - b_i)^2 + sum_i N_i log(p_i)", ""),
        ("G m_1 m_2 / ||x - y||", "x: n; y: n"),
        # The whole is a scalar.
        ("w^T x + b", "w: n; x: n"),
        ("sum_i y_i w^T x_i", "w: n; x_i: n"),
        # Vectors
        ("X beta", "X: m x n; beta: n"),
        ("X lambda w", "X: m x n; w: n"),
        ("||x - mu||", "x: n; mu: n"),
        ("||s (x - y)||", "x: n; y: n"),
        ("||X - c d^T||", "X: n x p; c: n; d: p"),
        ("x^T A + lambda x^T", "x: n; A: n x n"),
        ("||w^T x b - c||", "w: n; x: n; b: m; c: m"),
        ("np.sum(X @ w - t)", "X: m x n; w: n; t: m"),
        ("sum(x .* log(x ./ q))", "x: n; q: n"),
        ("sum(x ./ m)", "x: n"),
        ("sum(max(x, y)) + sum(max(x, t))", "x: n; y: n"),
        ("u v^T", "u: n; v: m"),
        ("grad(grad(sum(A x), x), x)", "A: m x n; x: n"),
        # Scalars
        ("||lambda w||", "w: n"),
        ("||w lambda||", "w: n"),
        ("softmax(z / s)", "z: n"),
        ("x^2 + 3 x", ""),
        ("np.sum(risk_aversion * returns)", "returns: n"),
        ("sum(sin(x + pi))", "x: n"),
        ("||P pi - pi||", "P: n x n; pi: n"),
        # Sizes
        ("x_1 x_3 --wrt x", "x: 3"),
        ("x^T x + x_3", "x: n"),
        ("100*(x(2)-x(1)^2)^2 + (1-x(1))^2", "x: 2"),
        ("x[1] x[3]", "x: 3"),
        ("x[1]^2", "x: n"),
        ("x[3] + sum(x) + x[1]", "x: n"),
        ("np.exp(x[1] + x[-1])", "x: n"),
        ("A_11 A_23 --wrt A", "A: 2 x 3"),
        ("w^T x + w_0", "w: n; x: n"),
        ("||x - x_k||", "x: n; x_k: n"),
        ("sum_{i=1}^N x_i --wrt x", "x: N"),
        ("sum_i (x_{i+1} - x_i)^2 --wrt x", "x: n"),
        ("k tr(A^k)", "A: n x n"),
        ("n = 3; x: n; sum(x) / n", "x: 3"),
        ("(B ⊗ A) vec(X) --wrt X", "B: m x p; A: q x n; X: n x p"),
        ("det([A, B; C, D])", "A: n x n; B: n x p; C: p x n; D: p x p"),
        # Properties
        ("tr(sqrtm(S)) + eigmax(A)", "S: n x n spd; A: m x m symmetric"),
        (r"S \in \mathbb{S}^n_{++}; x ∈ ℝ^3; det(S) sum(x)", "S: n x n spd; x: 3"),
        ("x^T A x where A is symmetric", "x: n; A: n x n symmetric"),
        # Claims
        ("grad(sigmoid(x), x) == diag(x)", "x: n"),
        ("grad(lambda tr(A X), X) == A^T lambda", "A: p x n; X: n x p"),
        ("grad(mean(X w), w) == X^T ones(rows) / m", "X: m x n; w: n"),
    ],
)
def test_inferred_shapes(text, due):
    problem = read_case(text)
    assert (declared(problem), problem.misfit) == (due, None)


ROWS = ["x^T", "(x - m)^T", "(y - H x)^T", "(H x)'", "x^T H^T", "(y - tanh(H x))^T", "1/2 (H x - y)^T"]
MIDDLES = ["R", "R^{-1}", "(R + S)", "(R + S)^{-1}", "2 R", "R S", "lambda R", "(R + t I)^{-1}"]
COLUMNS = ["x", "(x - m)", "(y - H x)", "H x", "(G z)"]
SCALARS = ["x^T P x", "||x||^2", "tr(P)", "N/2 log|R|", "C sum_i e_i", "log det P"]


@pytest.mark.parametrize("scalar", SCALARS)
def test_a_capital_between_a_row_and_a_column_is_a_matrix(scalar):
    for row, middle, column in itertools.product(ROWS, MIDDLES, COLUMNS):
        problem = read(f"{scalar} + {row} {middle} {column}")
        scalars = {symbol.name for symbol in problem.symbols if ONE in symbol.shape}
        assert (problem.sides[0].is_scalar, scalars & set("GHPRS")) == (True, set()), problem.text


def test_an_answer_may_use_the_letter_of_a_sum_as_a_free_index():
    assert read("grad((sum_i a_i)^2 / 2 + sum_i a_i^2, a_i) == sum_i a_i + 2 a_i").misfit is None


def test_a_head_takes_any_index_if_its_body_has_the_index():
    problem = read("p_i = exp(z_i) / sum_k exp(z_k); p_i p_j")
    assert [symbol.name for symbol in problem.symbols] == ["z"]
    assert sorted(index.name for index in problem.sides[0].free) == ["i", "j"]


def test_bare_corpus_problems_have_the_declared_kinds():
    def kinds(text):
        return {symbol.name: [size is ONE for size in symbol.shape] for symbol in read(text).symbols}

    for case in map(json.loads, CORPUS.read_text(encoding="utf-8").splitlines()):
        if case["bare"]:
            assert kinds(case["bare"]) == kinds(case["problem"]), case["id"]


@pytest.mark.parametrize(
    ("claim", "side", "has_node"),
    [
        ("grad(a^T X b, X) == a b", 1, False),
        ("det(A B) == det(A) det(B)", 1, False),
        ("grad(A x, x) == A", 1, True),
        ("grad(x^T x, x) == x A", 1, False),
        ("A == grad(A x, x)", 0, True),
        ("grad(x^T x, x) == 2 x == 2 x^T", 2, True),
    ],
)
def test_a_side_that_does_not_fit_is_a_misfit(claim, side, has_node):
    problem = read(claim)
    assert (problem.misfit.side, len(problem.sides)) == (side, side)
    assert (problem.misfit.node is not None) == has_node
    assert len(problem.side_spans) == claim.count("==") + 1


@pytest.mark.parametrize(("side", "op"), [("0", "zeros"), ("1", "ones"), ("I", "eye")])
def test_a_bare_constant_takes_the_shape_of_the_claim(side, op):
    left, right = read(f"hess(x^T x, x) == {side}").sides
    assert (right.op.name, right.shape) == (op, left.shape)


def test_reread_adds_an_assumption():
    problem = read("det(A B) == det(A) det(B)")
    assert reread(problem, ["A: square"]).misfit is None
    assert problem.misfit is not None


def test_only_what_varies_has_a_direction():
    claim = "d(tr(X Y Z)) == tr(dX Y Z)"
    for options in ({"shapes": ["Y, Z: constant"]}, {"wrt": ["X"]}):
        assert [symbol.name for symbol in read(claim, **options).symbols] == ["X", "Y", "Z", "dX"]


def test_data_decides_where_nothing_is_declared():
    data = {"x": (2,), "Y": (3,), "e": (), "not a name": (2, 2)}
    assert declared(read("x_1 x_2 e^2 sum(Y)", data=data)) == "Y: n"
    assert [symbol.name for symbol in read("x_1 x_2 e^2", data=data).symbols] == ["x", "e"]
