"""What leaves the meaning of a text alone, and what may not."""

import re
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matgrad.data.computing import compute
from matgrad.documents import read
from matgrad.errors import MatgradError

DIALECTS = ("plain", "latex", "numpy", "torch", "matlab")
# A and B are square matrices, and x and y vectors. No shape is declared.
TERMS = [
    (
        lambda A, B, x, y: x @ A @ y,
        ["x^T A y", r"x^\top A y", "x @ A @ y", "torch.dot(x, torch.mv(A, y))", "x'*A*y"],
    ),
    (
        lambda A, B, x, y: np.sum((A @ x - y) ** 2),
        [
            "||A x - y||^2",
            r"\left\| A x - y \right\|_2^2",
            "np.sum((A @ x - y)**2)",
            "(A @ x - y).pow(2).sum()",
            "sum((A*x - y).^2)",
        ],
    ),
    (
        lambda A, B, x, y: np.trace(A.T @ B),
        ["tr(A^T B)", r"\langle A, B \rangle", "np.trace(A.T @ B)", "torch.trace(A.t() @ B)", "trace(A'*B)"],
    ),
    (
        lambda A, B, x, y: np.log(np.sum(np.exp(B @ x))),
        [
            "log(sum(exp(B x)))",
            r"\log \sum_i e^{(B x)_i}",
            "np.log(np.exp(B @ x).sum())",
            "torch.logsumexp(B @ x, dim=0)",
            "log(sum(exp(B*x)))",
        ],
    ),
    (
        lambda A, B, x, y: y @ np.linalg.solve(A, x),
        [
            "y^T A^-1 x",
            r"y^{\mathsf{T}} A^{-1} x",
            "y @ np.linalg.solve(A, x)",
            "y @ torch.linalg.inv(A) @ x",
            r"y'*(A\x)",
        ],
    ),
    (
        lambda A, B, x, y: np.sum(np.abs(y)),
        ["||y||_1", r"\sum_i |y_i|", "np.linalg.norm(y, 1)", "y.abs().sum()", "norm(y, 1)"],
    ),
]
NAMES = st.tuples(
    st.permutations(["A", "B", "C", "M", "Q", "R", "W", "X"]),
    st.permutations(["u", "v", "w", "x", "y", "z"]),
    st.permutations(["alpha", "gamma", "eta", "rho", "tau"]),
)


class Sum(NamedTuple):
    """Terms by their number, each with a sign and with its coefficient before or after it."""

    terms: list
    names: tuple
    dialect: str

    def values(self):
        rng = np.random.default_rng(0)
        arrays = [*rng.uniform(-1, 1, (2, 3, 3)) + 2 * np.eye(3), *rng.uniform(-1, 1, (2, 3))]
        return arrays, rng.uniform(0.5, 2, 5)

    def text(self):
        matrices, vectors, scalars = self.names
        renamed = dict(zip("ABxy", [*matrices[:2], *vectors[:2]], strict=True))
        star, slash = " " if self.dialect in ("plain", "latex") else " * ", "\\" * (self.dialect == "latex")
        pieces = []
        for (number, sign, is_first), scalar in zip(self.terms, scalars, strict=False):
            term = TERMS[number][1][DIALECTS.index(self.dialect)]
            term = re.sub(r"(?<![A-Za-z])[ABxy](?![A-Za-z])", lambda found: renamed[found[0]], term)
            factors = [slash + scalar, term] if is_first else [f"({term})", slash + scalar]
            pieces.append(f"{sign} {star.join(factors)}")
        return " ".join(pieces).removeprefix("+ ")

    def due(self):
        arrays, scalars = self.values()
        pairs = zip(self.terms, scalars, strict=False)
        return sum(
            float(f"{sign}1") * scalar * TERMS[number][0](*arrays) for (number, sign, _), scalar in pairs
        )

    def value_of(self, text):
        """The text is read without the values, so that they cannot settle its shapes."""
        (matrices, vectors, names), (arrays, scalars) = self.names, self.values()
        given = dict(zip([*matrices[:2], *vectors[:2], *names], [*arrays, *scalars], strict=True))
        problem = read(text)
        return compute(problem.sides[0], problem.symbols, given)


TERM = st.tuples(st.integers(0, len(TERMS) - 1), st.sampled_from("+-"), st.booleans())
SUMS = st.builds(
    Sum,
    st.lists(TERM, min_size=1, max_size=4, unique_by=lambda term: term[0]),
    NAMES,
    st.sampled_from(DIALECTS),
)


@settings(max_examples=300)
@given(SUMS)
def test_names_of_a_kind_order_and_dialect_leave_the_meaning_alone(case):
    assert case.value_of(case.text()) == pytest.approx(case.due(), rel=1e-10)


@settings(max_examples=60)
@given(SUMS)
def test_deleting_a_meaningful_token_changes_the_meaning_or_is_refused(case):
    text = case.text()
    # Sizes of brackets, a module's name, the 2 of a norm and the mark before `\top` say nothing.
    silent = r"\\left|\\right|np\.(?:linalg\.)?|torch\.(?:linalg\.)?|_2|dim=0|\\mathsf|\^(?=\\top)"
    for token in re.finditer(rf"{silent}|(\\?[A-Za-z]+|[0-9]+|[-+'^])", text):
        if token[1]:
            shorter = text[: token.start()] + " " + text[token.end() :]
            try:
                value = case.value_of(shorter)
            except MatgradError:
                continue
            assert np.shape(value) or value != pytest.approx(case.due(), rel=1e-9), shorter
