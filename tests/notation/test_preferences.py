"""Every preference earns its place: its case has the due shapes, and loses them without it."""

import pytest

from matgrad.errors import MatgradError
from matgrad.notation.infer import preferences
from tests.notation.meanings import read_case
from tests.notation.test_inference import declared

CASES = {
    "nothing is pointless": ("sum(x)", "x: n"),
    "another side needs an array": ("grad(sigmoid(x), x) == diag(x)", "x: n"),
    "dotted operators take arrays": ("x.^2", "x: n"),
    "matrices in code": ("np.sum(q @ k.T)", "q: n x p; k: m x p"),
    "named like matrices": ("||my_data w - y||^2 --wrt w", "my_data: m x n; w: n; y: m"),
    "batches": ("np.sum(mu**2 + logvar, axis=1)", "mu: n x p; logvar: n x p"),
    "differences": ("(target - pred).sum(-1) / target.sum(-1)", "target: n x p; pred: n x p"),
    "left of a vector": ("np.sum(np.log(nu @ xi)) --wrt xi", "nu: m x n; xi: n"),
    "weights in code": ("np.sum(t * np.exp(X @ w)) --wrt w", "t: m; X: m x n; w: n"),
    "lower case is no matrix": ("np.sum(X @ w - t) --wrt w", "X: m x n; w: n; t: m"),
    "dot products": ("exp(q · k) --wrt q", "q: n; k: n"),
    "namesakes": ("G m_1 m_2 / ||x - y||", "x: n; y: n"),
    "times": ("e^{A t} x", "write expm(A"),
    "amplitudes": ("sum((y - A*exp(-k*t)).^2) --wrt A", "y: n; t: n"),
    "capitals with two indices": ("X: 3 x 3; X_22", "X: 3 x 3"),
    "counts": ("X^T X / N", "X: n x p"),
    "capitals among scalars": ("||w||^2 + C sum(xi)", "w: n; xi: m"),
    "capitals are matrices": ("|X|", "X: n x n"),
    "capitals in a sum of squares": ("sum_i (Y_i - X_i beta)^2 --wrt beta", "X_i: 1 x n; beta: n"),
    "pi": ("sum(sin(x + pi))", "x: n"),
    "the whole": ("x^T x + (H x)^T lambda R (H x)", "x: n; H: m x n; R: m x m"),
    "small numbers": ("sum(sqrt((D*u).^2 + eps)) --wrt u", "D: m x n; u: n"),
    "intercepts": ("||X w + b - y|| --wrt w", "X: m x n; w: n; y: m"),
    "gains": ("np.sum(G * (X * weight)) --wrt X", "G: n x p; X: n x p; weight: p"),
    "after a matrix": ("X beta --wrt beta", "X: m x n; beta: n"),
    "added to a vector": ("x^T A + lambda x^T", "x: n; A: n x n"),
    "before a closing row": ("u v^T", "u: n; v: m"),
    "sampled times": ("sum((y - c*exp(-k*t)).^2) --wrt k", "y: n; t: n"),
    "entries": ("||x|| + ||x_1 a|| --wrt x", "x: n; a: m"),
    "divisors and exponents": ("sum(a / b)", "a: n"),
    "coefficients": ("sum(alpha a)", "a: n"),
    "unusual vectors": ("softmax(z s)", "z: n"),
    "numerators": ("sum(|y - f| / (|y| + |f|))", "y: n; f: n"),
    "factors": ("sum(w*x)", "cannot tell"),
    "added to a vector, once the factors are known": ("||s (x - y)||", "x: n; y: n"),
    "the rest are scalars": ("np.linalg.norm(pos[1:] - pos[:-1], axis=-1)", "pos: n x p"),
}


def outcome(text):
    try:
        return declared(read_case(text))
    except MatgradError as error:
        return " ".join(error.message.split()[:2])


def test_every_preference_has_a_case():
    assert [preference.name for preference in preferences.PREFERENCES] == list(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_case_needs_its_preference(name, monkeypatch):
    text, due = CASES[name]
    assert outcome(text) == due
    others = tuple(preference for preference in preferences.PREFERENCES if preference.name != name)
    monkeypatch.setattr(preferences, "PREFERENCES", others)
    assert outcome(text) != due
