"""The exact wording of answers."""

import pytest

import matgrad

LOGISTIC = "h = sigmoid(X w); -y^T log(h) - (1 - y)^T log(1 - h)"
SVM = "1/2 ||w||^2 + sum_i alpha_i (1 - y_i (w^T x_i + b))"
NETWORK = "z1 = W1 x + b1; a1 = sigma(z1); z2 = W2 a1 + b2; a2 = sigma(z2); 1/2 ||y - a2||^2"


def verified(text, wrt=None, **options):
    derivative = matgrad.diff(text, wrt, **options)
    assert derivative.verdict.status == "pass"
    return derivative


@pytest.mark.parametrize(
    ("text", "wrt", "formula"),
    [
        ("tr(Y^T M Y)", "Y", "(M + M^T) Y"),
        ("w^T X^T X w - 2 y^T X w + y^T y", "w", "2 X^T (X w - y)"),
        ("||y - X w||^2 + lambda ||w||^2", "w", "2 X^T (X w - y) + 2 lambda w"),
        ("||W||_{2,1}", "W", "diag(1 ./ rownorm(W)) W"),
        (LOGISTIC, "w", "X^T (h - y)"),
        ("sum(log(1 + exp(X w))) - y^T X w", "w", "X^T (sigmoid(X w) - y)"),
        ("-sum(log(sigmoid(y .* (X w))))", "w", "-X^T (y .* sigmoid(-y .* (X w)))"),
        ("y: onehot; h2 = softmax(W2 h1); -y^T log(h2)", "W2", "(h2 - y) h1^T"),
        ("A X B", "X", "kron(B, A^T)"),
        ("h = softmax(z); grad(h, z)", None, "diag(h) - h h^T"),
        (SVM, "w", "w - sum_i alpha_i y_i x_i"),
        (SVM, "b", "-sum_i alpha_i y_i"),
        (SVM, "alpha", "1 - y_i (w^T x_i + b)"),
        (SVM, "alpha_i", "1 - y_i (w^T x_i + b)"),
        ("sum_i sum_j A_ij x_i x_j", "x", "(A + A^T) x"),
        ("sum_i sum_j (X_ij - u_i v_j)^2", "u", "2 (u v^T - X) v"),
        ("sum_i sum_j W_ij ||x_i - x_j||^2", "x_i", "2 sum_j (W_ij + W_ji) (x_i - x_j)"),
        ("u = x / ||x||; grad(u, x)", None, "(I - u u^T) / ||x||"),
        ("h = tanh(W x); grad(h, x)", None, "W^T diag(1 - h.^2)"),
        ("y: onehot; h = softmax(W x); hess(-y^T log(h), W)", None, "kron(x x^T, diag(h) - h h^T)"),
        ("[x; y]^T [A, B; C, D] [x; y]", "x", "(A + A^T) x + (B + C^T) y"),
        ("logdet(kron(A, X))", "X", "m X^-T"),
        ("tr(X^-2)", "X", "-2 (X^-3)^T"),
        ("<Y, A X - B> + rho/2 ||A X - B||_F^2", "X", "A^T (Y + rho (A X - B))"),
        ("<C, P> + epsilon sum_{i,j} P_ij (log(P_ij) - 1)", "P", "C + epsilon log(P)"),
        ("erf(x / sqrt(2))", "x", "2 exp(-x^2 / 2) / sqrt(2 pi)"),
        ("p_i = exp(z_i) / sum_k exp(z_k); grad(p_i, z_j)", None, "p_j (eye(m)[i, j] - p_i)"),
        ("y: onehot; p_i = exp(z_i) / sum_k exp(z_k); grad(-sum_i y_i log(p_i), z_j)", None, "p_j - y_j"),
        ("||x - y[1]||^2", "x", "2 (x - y[1])"),
        ("tr(sqrt.(X))", "X", "diag(1 ./ sqrt(diag(X))) / 2"),
        ("I: n; hess(||I||^2, I)", None, "2 diag(ones(n))"),
        ("tr(X^(T + 1))", "X", "(T + 1) matpow(X, T)^T"),
        ("3 x_1 + 2 x_2", "x", "[3; 2]"),
        ("det([a, b; c, d])", "a", "d"),
        ("grad(grad(x^T A y, x), y)", None, "A^T"),
        ("tr(X^k)", "X", "k (X^(k - 1))^T"),
        ("x / (1 + x)", "x", "1 / (1 + x)^2"),
        ("sin(x)^2 + cos(x)^2", "x", "0"),
        ("S: spd; tr(A S) - logdet(S)", "S", "(A + A^T) / 2 - S^-1"),
        ("D: diagonal; logdet(D)", "D", "D^-1"),
        # Moving Q breaks Q^T Q = I, so the objective is not the constant that it seems to be.
        ("Q: m x n orthogonal; tr(Q^T Q)", "Q", "2 Q"),
        ("p: n simplex; sum(p)", "p", "ones(n)"),
    ],
)
def test_formula(text, wrt, formula):
    assert verified(text, wrt).formula == formula


def test_hessians():
    assert verified(LOGISTIC, "w", order=2).formula == "X^T diag(h .* (1 - h)) X"
    assert (
        str(verified("hess(logsumexp(A x + b), x)")) == "A^T (diag(u) - u u^T) A where u = softmax(A x + b)"
    )


@pytest.mark.parametrize(
    ("layout", "gradient", "jacobian"),
    [("denominator", "a", "A^T"), ("numerator", "a^T", "A"), ("mixed", "a", "A")],
)
def test_layouts(layout, gradient, jacobian):
    assert verified("a^T x", "x", layout=layout).formula == gradient
    assert verified("A x", "x", layout=layout).formula == jacobian


@pytest.mark.parametrize(
    "texts",
    [
        ("||A x + b||^2 + lambda ||x||_1", "lambda ||x||_1 + ||b + A x||^2"),
        ("tr(A X B) + logdet(X)", "logdet(X) + tr(B A X)"),
        ("sum(y .* exp(A x))", "y^T exp(A x)", "inner(exp(A x), y)"),
    ],
)
def test_the_order_of_the_input_does_not_show(texts):
    wrt = "X" if "X" in texts[0] else "x"
    assert len({verified(text, wrt).formula for text in texts}) == 1


def test_a_network_prints_as_backpropagation():
    gradients = matgrad.diff(NETWORK, ["W1", "b1", "W2", "b2"])
    assert [d.formula for d in gradients.values()] == ["delta1 x^T", "delta1", "delta2 a1^T", "delta2"]
    assert gradients.where["delta2"] == "(a2 - y) .* sigma'(z2)"
    assert gradients.where["delta1"] == "(W2^T delta2) .* sigma'(z1)"
    assert {d.verdict.status for d in gradients.values()} == {"pass"}


def nested_network(depth):
    text = "x"
    for layer in range(1, depth + 1):
        text = f"tanh(W{layer} {text} + b{layer})"
    return f"||{text} - y||^2"


def test_the_answer_grows_linearly_with_depth():
    short, long = (len(str(matgrad.diff(nested_network(depth), "W1", check=False))) for depth in (20, 200))
    assert long < 12 * short
    verified(nested_network(30), "W1")


def test_using_a_name_leaves_no_hole_where_a_factor_is_zero():
    derivative = verified("x, b: n; r = b ./ (1 + x.^2); sum(r)", "x")
    assert derivative.evaluate({"x": [1.0, 1.0], "b": [0.0, 2.0]}).tolist() == [0, -1]


def test_made_up_names_avoid_the_users():
    gradients = matgrad.diff(NETWORK + " + delta1 + delta2", ["W1", "W2"])
    assert not {"delta1", "delta2"} & set(gradients.where)
    assert {d.verdict.status for d in gradients.values()} == {"pass"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("hess(specnorm(X), X)", {}, "no formula for the derivative of svec"),
        ("hess(tr(A expm(X)), X)", {}, "no formula for the derivative of dexpm"),
        ("A, B: spd; grad(eigmax(A B), A)", {}, "eigmax needs a symmetric matrix"),
        ("x^T A x", {}, "--wrt"),
        ("x^2", {"order": 99}, "order"),
        ("x^2 == x", {}, "claim"),
        ("x^2", {"layout": "sideways"}, "denominator"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(matgrad.MatgradError, match=message):
        matgrad.diff(text, **options)


@pytest.mark.parametrize("layout", ["numerator", "mixed"])
@pytest.mark.parametrize(
    "text", ["A x", "h = A x; h^T h", "hess(||A x||^3, x)", "x: simplex; hess(x^T log(softmax(x)), x)"]
)
def test_steps_pass_check_as_they_stand_in_any_layout(text, layout):
    assert all(matgrad.check(step.claim) for step in verified(text, "x", layout=layout).steps())


def test_an_identity_keeps_its_size_where_nothing_else_gives_it():
    assert "eye(n)" in verified("x: n; ||sin(||x||^2 eye(n))||_*", "x").formula


def test_the_inputs_of_a_hessian_serve_its_gradient_too():
    hessian = verified("sum(sigma(x))", "x", order=2)
    assert hessian.inputs == ("x", "sigma", "dsigma", "d2sigma")
    assert "dsigma(x)" in hessian.code()


def test_an_adjugate_is_checked_where_its_matrix_is_invertible():
    verified("adj(X^T X)", "X")


def test_a_formula_need_not_show_the_symmetry_that_its_problem_did():
    verified("B: n x n; eigmin((sym(B) + B) (sym(B) + B)^T + I)", "B", order=2)


def test_entries():
    assert verified("A x", "x").entries().formula == "[A_11, A_21; A_12, A_22; A_13, A_23]"


@pytest.mark.parametrize(
    ("text", "wrt", "line"),
    [
        ("tr(Y^T M Y)", "Y", "(M + M^T) Y"),
        ("x^T x", "x", "x: n; 2 x"),
        (LOGISTIC, "w", "X^T (h - y) where h = sigmoid(X w)"),
    ],
)
def test_text_has_only_the_declarations_that_it_needs(text, wrt, line):
    assert verified(text, wrt).text() == line


@pytest.mark.parametrize(
    ("text", "wrt"),
    [
        ("sum_i ||x - x_i||", "x"),
        ("s: scalar; sum_k s_k exp(s x_k)", "x_k"),
        ("log(sum_k pi_k x_k^(2 pi))", "x_k"),
    ],
)
def test_a_family_reads_back_beside_its_namesake(text, wrt):
    assert matgrad.diff(text, wrt).verdict.status == "pass"
