"""Densities, divergences, spectra, matrix equations and losses, against SciPy's own values."""

import numpy as np
import pytest
from scipy import linalg, special, stats

import matgrad
from tests.codegen.generated import LIBRARIES, call, load

_random = np.random.default_rng(0)
x, y, mu = _random.normal(size=(3, 3))
p, q = _random.dirichlet([3, 3, 3], 2)
A, B, M = _random.normal(size=(3, 3, 3)) / 2
S, Sigma = (root @ root.T + np.eye(3) for root in _random.normal(size=(2, 3, 3)))
W = _random.normal(size=(4, 3))
VALUES = {"x": x, "y": y, "mu": mu, "p": p, "q": q, "A": A, "B": B, "M": M, "S": S, "Sigma": Sigma, "W": W}
VALUES |= {"a": 1.7, "b": 0.6, "sigma": 0.8, "k": 2}
EIGENVALUES, SINGULAR_VALUES = linalg.eigvalsh(S)[::-1], linalg.svdvals(W)
STANDARDISED = stats.zscore(x)


def normal(point, mean, covariance):
    return stats.multivariate_normal.pdf(point, mean, covariance)


def divergence(gap, own, other):
    ratio = np.linalg.solve(other, own)
    return (np.trace(ratio) + gap @ np.linalg.solve(other, gap) - 3 - np.log(np.linalg.det(ratio))) / 2


MEANINGS = [
    (r"\mathcal N(x \mid \mu, \Sigma)", "Sigma", normal(x, mu, Sigma)),
    (
        r"\log\mathcal{N}_3\left(x; \mathbf{0}, S + \sigma^2 I\right)",
        "sigma",
        np.log(normal(x, 0 * x, S + 0.64 * np.eye(3))),
    ),
    ("N(a; b, sigma^2)", "sigma", stats.norm.pdf(1.7, 0.6, 0.8)),
    ("log N(y | A x, sigma^2)", "x", stats.norm.logpdf(y, A @ x, 0.8).sum()),
    ("log N(x, mu, diag(p))", "p", np.log(normal(x, mu, np.diag(p)))),
    (r"D_{\mathrm{KL}}(p \,\|\, q)", "p", stats.entropy(p, q)),
    (r"\text{KL}[p \mid\mid softmax(x)]", "x", stats.entropy(p, special.softmax(x))),
    ("KL(N(x, S) || N(mu, Sigma))", "S", divergence(x - mu, S, Sigma)),
    ("KL(N(x, sigma^2) || N(0, S))", "sigma", divergence(x, 0.64 * np.eye(3), S)),
    ("KL(N(mu, diag(p)) || N(0, I))", "p", divergence(mu, np.diag(p), np.eye(3))),
    ("KL(N(a, b) || N(0, sigma^2))", "b", np.log(0.8 / 0.6**0.5) + (0.6 + 1.7**2) / 1.28 - 0.5),
    ("entropy(p)", "p", stats.entropy(p)),
    ("H(p, q) - H[p] + log(a)", "q", stats.entropy(p, q) + np.log(1.7)),
    ("cross_entropy(softmax(x), p) + CE(p, softmax(x))", "x", -2 * p @ special.log_softmax(x)),
    (r"\log\Gamma(a) + \Gamma(-b) / a", "a", special.gammaln(1.7) + special.gamma(-0.6) / 1.7),
    (
        r"\log B(a, b) + \binom{a + 2}{k} + (a + 1)!",
        "a",
        special.betaln(1.7, 0.6) + special.binom(3.7, 2) + special.gamma(3.7),
    ),
    (
        r"\log B(\alpha) where alpha = exp(x)",
        "x",
        special.gammaln(np.exp(x)).sum() - special.gammaln(np.exp(x).sum()),
    ),
    (
        "d = Normal(A @ x, sigma); d.log_prob(y).sum() + norm(x)",
        "x",
        stats.norm.logpdf(y, A @ x, 0.8).sum() + linalg.norm(x),
    ),
    ("digamma(a) + trigamma(a)", "a", special.psi(1.7) + special.polygamma(1, 1.7)),
    (r"a \Phi(a) + normpdf(a, b, sigma)", "a", 1.7 * special.ndtr(1.7) + stats.norm.pdf(1.7, 0.6, 0.8)),
    (r"\mathrm{Var}(A x) + std(x, ddof=1)", "x", np.var(A @ x) + np.std(x, ddof=1)),
    (r"\sum_i \mathrm{Huber}_b(x_i)", "x", special.huber(0.6, x).sum()),
    ("y^T LayerNorm(x, p, q)", "x", y @ (p * STANDARDISED + q)),
    ("sum(cdist(W, W))", "W", np.linalg.norm(W[:, None] - W, axis=2).sum()),
    ("y^T cumsum(x) + ||diff(x)||_1", "x", y @ np.cumsum(x) + abs(np.diff(x)).sum()),
    ("einsum('ij,i,j->', A, x, y)", "x", x @ A @ y),
    ("||dev(A)||_F", "A", np.linalg.norm(A - np.trace(A) * np.eye(3) / 3)),
    (r"\lambda_2(S) + (x^T eigvec(S, 3))^2", "S", EIGENVALUES[1] + (x @ linalg.eigh(S)[1][:, 0]) ** 2),
    (r"\sum_{i=1}^k \lambda_i^2(S)", "S", (EIGENVALUES[:2] ** 2).sum()),
    (r"\sum_{i=1}^2 \lambda_i(S) + \lambda_n(S)", "S", EIGENVALUES.sum()),
    (r"svdval(W, k) / \sigma_{\min}(W)", "W", SINGULAR_VALUES[1] / SINGULAR_VALUES[2]),
    ("W: 4 x 3; sum(log(svd(W^T)))", "W", np.log(SINGULAR_VALUES).sum()),
    ("sum(polar(W^T))", "W", linalg.polar(W)[0].sum()),
    ("S, Sigma: spd; tr((S Sigma)^(1/2))", "S", np.trace(linalg.sqrtm(S @ Sigma))),
    ("||logm(expm(A))||_F", "A", np.linalg.norm(A)),
    ("tr(M lyap(A, B))", "A", np.trace(M @ linalg.solve_continuous_lyapunov(A, -B))),
    ("tr(M dlyap(A, B))", "A", np.trace(M @ linalg.solve_discrete_lyapunov(A, B))),
    ("sum(sylvester(W W^T, A, W))", "W", linalg.solve_sylvester(W @ W.T, A, W).sum()),
]


@pytest.mark.parametrize(("text", "variable", "value"), MEANINGS, ids=[case[0] for case in MEANINGS])
def test_it_has_scipys_value_and_a_verified_derivative(text, variable, value):
    d = matgrad.diff(text, variable)
    assert d.verdict.status == "pass"
    found, slope = load(d.code("numpy"))["value_and_grad"](*(VALUES[name] for name in d.inputs))
    np.testing.assert_allclose(found, value, rtol=1e-10)
    np.testing.assert_allclose(slope, d.evaluate({name: VALUES[name] for name in d.inputs}), atol=1e-10)
    assert d.steps and d.latex()


@pytest.mark.parametrize(
    ("text", "variable", "formula"),
    [
        (r"\log \mathcal N(x \mid \mu, \Sigma)", "mu", "Sigma^-1 (x - mu)"),
        (r"\log \mathcal N(y | X w, \sigma^2 I)", "sigma", "||X w - y||^2 / sigma^3 - n / sigma"),
        ("KL(N(mu, diag(sigma^2)) || N(0, I))", "sigma", "sigma - 1 ./ sigma"),
        (r"\log\frac{\Gamma(a + b)}{\Gamma(a)\Gamma(b)}", "a", "digamma(a + b) - digamma(a)"),
        (r"\lambda_2(A)", "A", "eigvec(A, 2) eigvec(A, 2)^T"),
        (r"\sum_{i=1}^k \lambda_i(A)", "A", "eigvec(A)[:, 1:k] eigvec(A)[:, 1:k]^T"),
        ("Q, C: symmetric; tr(C lyap(A, Q))", "A", "2 lyap(A^T, C) lyap(A, Q)"),
        (r"\frac12 \operatorname{dev}(S) : \operatorname{dev} S", "S", "dev(S)"),
        (r"\log {\cal N}(x | 0, I) + \mathrm{huber}_{1.345}(s)", "s", "min(max(s, -1.345), 1.345)"),
        ("||diff(x)||_1", "x", "[0; sign(diff(x))] - [sign(diff(x)); 0]"),
        ("A: general; tr(logm(A))", "A", "A^-T"),
        # These words and letters are still names.
        ("x^2 / var + std * dev + diff", "x", "2 x / var"),
        ("lambda_1(A x - b)", "x", "lambda_1 A^T"),
        ("tr(Z^T lambda_1(W - V))", "W", "lambda_1 Z"),
        ("y^T Gamma (x - b)", "x", "Gamma^T y"),
    ],
)
def test_the_answer_is_the_textbooks(text, variable, formula):
    assert matgrad.diff(text, variable, check=False).formula == formula


@pytest.mark.parametrize(
    "text", [r"w^T \Phi(x)", r"\Phi(t)", r"||\Phi(x - y)||", "H(p, q)", r"\Gamma(t)", r"\log\gamma(z)"]
)
def test_a_letter_that_may_be_another_function_gets_no_meaning(text):
    try:
        assumed = matgrad.diff(f"{text} + s^2", "s", check=False).assumed
    except matgrad.MatgradError:
        assumed = []
    assert not any(" is the " in note for note in assumed)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("var(x)", "ddof=0"),
        ("huber(x)", "cp.huber"),
        ("huber(delta, x)", "libraries differ"),
        ("N(x | mu, sigma)", r"sigma\^2"),
        ("N(x | mu, A B)", "symmetric"),
        (r"\mathcal N(x, \Sigma)", "density"),
        ("cross_entropy(x, y)", "logits"),
        (r"x \lambda_2(L)", "Laplacian"),
        ("x eigval(A, 0)", "from 1"),
        ("A: 3 x 3; x eigval(A, 4)", "position 4"),
        ("U, S, V = svd(A); x tr(U V^T)", "factors of svd"),
        ("x * np.sum(np.linalg.eigh(A)[1])", "several results"),
        ("np.einsum('ijk,k->ij', A, x)", "no tensors"),
        ("F.conv1d(x, w)", "no convolution"),
        (r"x KL(\rho || \hat\rho)", "Bernoulli"),
        ("x!!", "double factorial"),
    ],
)
def test_what_is_ambiguous_or_missing_is_refused(text, advice):
    with pytest.raises(matgrad.MatgradError, match=advice):
        matgrad.diff(text, "x")


_TAIL = special.log_ndtr(-50)
_HAZARD = np.exp(stats.norm.logpdf(50) - _TAIL)
_TURN = np.array([[0.0, -3.0], [3.0, 0.0]])
AWKWARD_POINTS = [
    ("sum(cdist(X, X))", {"X": [[0, 0], [0, 0], [3, 4]]}, 20, [[-1.2, -1.6], [-1.2, -1.6], [2.4, 3.2]]),
    ("KL(p || softmax(z))", {"z": [0, -2000], "p": [1, 0]}, 0, [0, 0]),
    ("p = normcdf(z); sum(log(p) + log(1 - p))", {"z": [-50, 50]}, 2 * _TAIL, [_HAZARD, -_HAZARD]),
    ("log(N(x | 0, 1) + N(x | 1, 1))", {"x": 101}, stats.norm.logpdf(100), -100),
    ("log(Gamma(a + 1) / Gamma(a))", {"a": 500}, np.log(500), 1 / 500),
    ("sum(huber(x, 1))", {"x": [0, 1, -1, 2]}, 2.5, [0, 1, -1, 1]),
    ("eigvec(A, 1)[2]", {"A": np.diag([2, 1, 1])}, 0, [[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]]),
    ("tr(sqrtm(A B))", {"A": [[1, 1], [0, 1]], "B": np.eye(2)}, 2, [[0.5, 0], [-0.25, 0.5]]),
    ("tr(sqrtm(A B))", {"A": [[-1, 1], [0, 1]], "B": np.eye(2)}, np.nan, np.nan),
    ("||logm(A B)||_F^2", {"A": linalg.expm(_TURN), "B": np.eye(2)}, 18, 2 * linalg.expm(_TURN) @ _TURN),
    ("tr(dlyap(A, I))", {"A": [[0, 1], [0, 0]]}, 3, [[0, 2], [0, 0]]),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("library", LIBRARIES)
def test_code_is_right_at_ties_zeros_and_far_out(library):
    # JAX takes a second to compile each matrix function.
    for text, values, value, slope in AWKWARD_POINTS[: 9 if library == "jax" else None]:
        d = matgrad.diff(text, next(iter(values)), check=False)
        arrays = [np.array(values[name], dtype=float) for name in d.inputs]
        found = call(library, load(d.code(library))["value_and_grad"], arrays)
        np.testing.assert_allclose(found[0], value, rtol=1e-9, atol=1e-12, err_msg=text)
        np.testing.assert_allclose(found[1], slope, rtol=1e-8, atol=1e-12, err_msg=text)


def test_a_large_lyapunov_equation_is_solved_without_its_kronecker_product():
    a, c = _random.normal(size=(2, 120, 120)) / 20
    found = matgrad.evaluate("dlyap(A, C)", {"A": a, "C": c})
    np.testing.assert_allclose(a @ found @ a.T + c, found, atol=1e-12)


@pytest.mark.parametrize("claim", [r"grad(\Phi(z), z) == \phi(z)", r"grad(\log\Gamma(a), a) == \psi(a)"])
def test_a_derivative_has_its_usual_letter_beside_its_function(claim):
    assert matgrad.check(claim).status == "pass"


@pytest.mark.parametrize("text", [r"\sigma_{\min}(J)", "torch.linalg.svdvals(J).min()"])
def test_a_wide_matrix_has_a_smallest_singular_value(text):
    gradient = matgrad.diff(text, "J").evaluate({"J": [[3, 0, 0], [0, -2, 0]]})
    np.testing.assert_allclose(gradient, [[0, 0, 0], [0, -1, 0]], atol=1e-12)


@pytest.mark.parametrize("text", ["sum(cumsum(B))", "sum(diff(B).^2)"])
def test_running_sums_and_differences_alone_do_not_make_a_text_matlab(text):
    assert matgrad.diff(f"B: 2 x 2; {text}", "B").of.is_scalar
    with pytest.raises(matgrad.MatgradError, match="each column"):
        matgrad.evaluate(text, {"B": [[1, 2], [3, 4]]})


@pytest.mark.parametrize("text", ["sum(cumsum(B, 1))", "sum(cumsum(B*I))"])
def test_a_dimension_or_a_star_beside_them_does(text):
    assert np.ravel(matgrad.evaluate(text, {"B": [[1, 2], [3, 4]]})).tolist() == [5, 8]


def test_an_entry_in_an_exponent_reads_back():
    d = matgrad.diff("B: 2 x 2; (2.^B)[2, 1]", "B")
    assert (d.formula, d.verdict.status) == ("[0, 0; 2^(B_21) log(2), 0]", "pass")
