import io
import json
from pathlib import Path

import pytest

from matgrad.documents import decode_lines, names_in, read, read_formulas, read_lines
from matgrad.errors import MatgradError
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.walk import postorder
from matgrad.render.text import to_text

CORPUS = Path(__file__).parents[1] / "corpus" / "derivatives.jsonl"
FILE = "# ridge\nX: m x n\nr = X w - y\n\n||r||^2 +\n  lambda ||w||^2\nsum(r)\n"


def summary(lines, **options):
    return [
        (found.line, found.message if isinstance(found, MatgradError) else to_text(found.sides[0]))
        for found in read_lines(lines, **options)
    ]


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff" + FILE,
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE.replace(" ", "\t"),
        FILE.replace(" ", "\u00a0"),
        FILE.replace("\n", " \u200b\n"),
        FILE.rstrip(),
    ],
)
def test_files_as_people_save_them(text):
    lines = decode_lines(io.BytesIO(text.encode()), "losses.mg")
    assert summary(lines) == [(5, "||r||^2 + lambda ||w||^2"), (7, "sum(r)")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_by_name(encoding):
    with pytest.raises(MatgradError, match=r"losses\.mg is not UTF-8 text: line 1"):
        list(decode_lines(io.BytesIO("x²\n".encode(encoding)), "losses.mg"))


def test_a_problem_is_yielded_before_the_next_line_is_asked_for():
    def lines():
        yield "x^T x"
        pytest.fail("read too far")

    assert next(read_lines(lines())).line == 1


def test_a_bad_line_does_not_stop_the_rest():
    assert summary(["tr(A x", "x^T x", "x ? y", "(a", "+ b)"]) == [
        (1, "this ( is never closed; add )"),
        (2, "x^T x"),
        (3, "cannot read the character ?"),
        (4, "a + b"),
    ]


@pytest.mark.parametrize("bad", ["t(y - X %*% beta) %*% (y - X %*% beta)", "tr(A x +", "sum(x % dim) * (y -"])
def test_a_bad_line_does_not_swallow_the_next(bad):
    found = summary([bad, "x^T x", "a + b"])
    assert (found[0][0], found[1:]) == (1, [(2, "x^T x"), (3, "a + b")])


def test_an_error_in_an_option_has_the_line_of_its_problem():
    lines = ["a^T x", "b^T x", "x: scalar", "c^T y", "c^T z"]
    assert [line for line, _ in summary(lines, wrt=["x"])] == [1, 2, 4, 5]
    assert [line for line, _ in summary(["", "x^T x", "sum(x)"], expect="2 x ?")] == [2, 3]


@pytest.mark.parametrize(("shape", "due"), [("A=3x3", "A: 3 x 3"), ("A = mxn", "A: m x n")])
def test_shapes_hold_declarations_only(shape, due):
    with pytest.raises(MatgradError, match=due):
        read("sum(A)", shapes=[shape])


def test_a_declaration_in_the_wrong_case_is_an_error_unless_it_may_serve_another_problem():
    message, options = "a is not in the expression; did you mean A?", {"shapes": ["a: symmetric"]}
    with pytest.raises(MatgradError, match=message):
        read("tr(A)", **options)
    assert summary(["tr(A)"], **options) == [(1, message)]
    assert summary(io.StringIO("tr(A)"), **options) == [(1, "tr(A)"), (1, message)]
    assert summary(["tr(A)", "tr(a)"], **options) == [(1, "tr(A)"), (2, "tr(a)")]


def test_what_a_problem_line_declares_holds_for_it_alone():
    first, second, third = read_lines(["A: n x n", "A: symmetric; tr(A)", "tr(A)", "A: 2 x 3", "sum(A)"])
    assert [bool(problem.symbols[0].properties) for problem in (first, second)] == [True, False]
    assert str(third.symbols[0].shape) == "(2, 3)"


def test_with_no_problem_line_unused_definitions_are_the_problems():
    problems = list(read_lines(["r = X w - y", "L(w) = r^T r", "R(w, v) = ||w - v||"]))
    assert [[to_text(v) for v in problem.variables] for problem in problems] == [["w"], ["w", "v"]]


@pytest.mark.parametrize(
    ("text", "wrt", "due"),
    [
        (r"\min_{W,b} ||W x + b||", [], ["W", "b"]),
        ("x^T x", [], ["x"]),
        ("x^T y", [], []),
        ("x^T A y", ["y, x", "A"], ["y", "x", "A"]),
        ("sum_i sum_k r_ik ||x_i - mu_k||", ["mu"], ["mu_k"]),
        ("sum_i a_i^2", ["a_i"], ["a_i"]),
        ("||z||^2 where z = W x", ["z"], ["z"]),
    ],
)
def test_variables(text, wrt, due):
    assert [to_text(variable) for variable in read(text, wrt=wrt).variables] == due


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("x^T x", "grad(x^T x, x) == 2 x"),
        ("grad(x^T x, x)", "grad(x^T x, x) == 2 x"),
        ("f(x) = x^T x", "grad(x^T x, x) == 2 x"),
        ("def f(x): return x @ x", "grad(x @ x, x) == 2 x"),
        ("r^T r where r = x", "grad(r^T r, x) == 2 x where r = x"),
        ("${x^T}{x}$", "$grad({x^T}{x}, x) == 2 x$"),
    ],
)
def test_expect_makes_a_claim(text, due):
    problem = read(text, wrt=["x"], expect="2 x")
    assert (problem.text, problem.is_claim) == (due, True)


def test_unused_definitions_are_in_scope_but_settle_no_size():
    problem = read("D = G V^T; bad = tr(G); inner(G, P V)")
    assert [node.name for node in problem.definitions] == ["D"]
    assert problem.symbols[0].shape[0] is not problem.symbols[0].shape[1]


def test_printed_expressions_read_back_as_the_same_graph():
    for case in map(json.loads, CORPUS.read_text(encoding="utf-8").splitlines()):
        problem = read(case["problem"])
        parts = [
            node for node in postorder(problem.sides) if node.op in (ops.symbol, ops.named, ops.part, fn.norm)
        ]
        texts = [to_text(node) for node in parts]
        assert [to_text(node) for node in read_formulas(problem, texts, {}, parts)] == texts


def test_added_definitions_do_not_outlast_their_formulas():
    problem = read("||X w||^2", wrt=["w"])
    for body in ("X w", "2 X w"):
        (formula,) = read_formulas(problem, ["X^T u"], {"u": body}, problem.variables)
        assert (to_text(formula.args[1].args[0]), formula.args[1].defined.generated) == (body, True)


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("tr(Y^T M Y", ["Y", "M"]),
        ("||Xw - y||^2 + lambda ||w", ["X", "w", "y", "lambda"]),
        ("h = sigmoid(W1 x); -y^T log(h) +", ["y", "h", "W1", "x"]),
        ("sum_i alpha_i x_i", ["alpha", "x"]),
        ("", []),
    ],
)
def test_names_of_an_incomplete_text(text, due):
    assert names_in(text) == due


def test_an_answer_can_be_pasted_as_the_expected_formula():
    expect = r"x: n; 1 - h.^2 \quad \text{where} \quad h = \tanh(x)"
    assert (
        read("h = tanh(x); sum(h)", expect=expect).sides
        == read("grad(sum(h), x) == 1 - h.^2 where h = tanh(x)").sides
    )
