import shutil
import subprocess

import pytest

import matgrad
from matgrad import documents
from matgrad.render.latex import to_latex
from matgrad.render.text import to_text
from tests.answers import DERIVATIVES

DECLARED = "A, B: n x n; x, y, b: n; s, t: scalar; "


@pytest.mark.parametrize(
    ("typed", "text", "latex"),
    [
        ("A*x .* y", "(A x) .* y", r"(A x) \odot y"),
        ("x - (y - b)", "x - (y - b)", "x - (y - b)"),
        ("-(x + y)", "-(x + y)", "-(x + y)"),
        ("x^T A x / x^T x", "x^T A x / (x^T x)", r"\frac{x^\top A x}{x^\top x}"),
        ("x^T y x", "(x^T y) x", r"(x^\top y) x"),
        ("(x ./ y) / s", "(x ./ y) / s", r"\frac{x \oslash y}{s}"),
        ("(A^T)^2 + inv(B)'", "(A^T)^2 + B^-T", r"(A^\top)^{2} + B^{-\top}"),
        ("s^t", "s^(t)", "s^{t}"),
        ("1e-12 s + 0.3 t", "1e-12 s + 0.3 t", "10^{-12} s + 0.3 t"),
        (
            "||x / ||x|| - y||",
            "norm2(x / ||x|| - y)",
            r"\left\lVert \frac{x}{\lVert x \rVert} - y \right\rVert",
        ),
        ("tr(exp.(A))", "tr(exp.(A))", r"\operatorname{tr}(\exp(A))"),
        ("kron(eye(n), A)", "kron(eye(n), A)", r"I_{n} \otimes A"),
        ("[2*s; s*t]", "[2*s; s*t]", r"\begin{bmatrix} 2 s \\ s t \end{bmatrix}"),
        (
            r"\hat{y}^T x + λ + y_true^T x",
            "y_hat^T x + lambda + y_true^T x",
            r"\hat{y}^\top x + \lambda + y_{\mathrm{true}}^\top x",
        ),
    ],
)
def test_an_expression_prints_with_the_brackets_that_it_needs(typed, text, latex):
    (node,) = documents.read(DECLARED + typed).sides
    assert (to_text(node), to_latex(node)) == (text, latex)
    assert matgrad.check(f"{DECLARED}{typed} == {text}")


def test_a_result_renders_in_jupyter():
    assert matgrad.diff("x^T A x", "x")._repr_latex_() == r"$\displaystyle (A + A^\top) x$"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_the_corpus_compiles_with_amsmath_alone(tmp_path):
    derivatives = [matgrad.diff(case["problem"], check=False) for case in DERIVATIVES]
    body = "\n".join(rf"\[ {d.latex()} \] \[ {d.entries().latex()} \] {d.steps_latex()}" for d in derivatives)
    document = rf"\documentclass{{article}} \usepackage{{amsmath}} \begin{{document}} {body} \end{{document}}"
    (tmp_path / "corpus.tex").write_text(document)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "corpus.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout[-1000:]
