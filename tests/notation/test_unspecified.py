"""Unspecified functions, points and stacks: as they are read, derived, checked and run."""

import re

import numpy as np
import pytest

import matgrad
from tests.codegen.generated import LIBRARIES, call, load, namespace


@pytest.mark.parametrize(
    ("text", "wrt", "due"),
    [
        ("det(A(t))", "t", "det(A(t)) tr(A(t)^-1 A'(t))"),
        ("A(t)^-1", "t", "-A(t)^-1 A'(t) A(t)^-1"),
        (r"\mathrm{tr}(A^{-1}(t))", "t", "-tr(A(t)^-2 A'(t))"),
        ("K: n x n symmetric function; logdet(K)", "theta", "tr(K(theta)^-1 K'(theta))"),
        (r"\frac12 \|r(x)\|^2", "x", "r'(x) r(x)"),
        ("L(W x + b)", "W", "L'(W x + b) x^T"),
        ("f(g(x))", "x", "g'(x) f'(g(x))"),
        (r"\log p(x|\theta)", "theta", "p'_2(x, theta) / p(x, theta)"),
        (r"\sum_i \|r_i(x)\|^2", "x", "2 sum_i r_i'(x) r_i(x)"),
        (r"L(w) + \lambda R(w)", "w", "L'(w) + lambda R'(w)"),
        (r"L(w - \alpha \nabla L(w))", "w", "(I - alpha L''(w)) L'(w - alpha L'(w))"),
        ("f(x) = x^T A x; v^T f''(x) v", "v", "2 (A + A^T) v"),
        ("a^T x + x^T B x + c^T exp(x) at x = 0", "x", "a + c"),
        (r"x + v \cos\theta \Delta t", "theta", "-Delta_t v sin(theta)"),
        ("sigmoid(a x) at x = 0", "x", "a / 4"),
        (
            "(r + V_w(s') - V_w(s))^2 / 2",
            "w",
            "(V_w(s, w) - V_w(s_prime, w) - r) (V_w'_2(s, w) - V_w'_2(s_prime, w))",
        ),
        ("logdet(X) at X = I", "X", "I"),
        ("f(x) at x = x_0", "x", "f'(x_0)"),
        (r"\left.\frac{d}{dt}\right|_{t=0} \det(I + t A)", None, "tr(A)"),
        ("[x + v cos(theta); y]", "[x; y; theta]", "[1, 0; 0, 1; -v sin(theta), 0]"),
        ("x^2 y", "[x; y; theta]", "[2 x y; x^2; 0]"),
        ("hess(x^T A y, [x; y])", None, "[zeros(n, n), A; A^T, zeros(p, p)]"),
    ],
)
def test_formula(text, wrt, due):
    derivative = matgrad.diff(text, wrt)
    assert (derivative.formula, derivative.verdict.status) == (due, "pass")


# Each is true with its first option, and false with its second.
CLAIMS = [
    r"\frac{d}{dt} A^{-1}(t) = -A^{-1}(t) <\dot A(t) A^{-1}(t)|A^{-1}(t) \dot A(t)>",
    "∂Y/∂x = -Y <(∂Y^-1/∂x) Y|Y (∂Y^-1/∂x)>",
    r"\frac{d}{dt}(AB) = <\dot A B|B \dot A> + A \dot B",
    r"\frac{d}{dt}(u^T v) = <|2> \frac{du}{dt}^T v + u^T \frac{dv}{dt}",
    r"Y = X^{-1}; \frac{\partial L}{\partial X} = -<Y^T|Y> \frac{\partial L}{\partial Y} Y^T",
    r"y = W x; \frac{\partial L}{\partial W_{ij}} = \frac{\partial L}{\partial <y_i} x_j|y_j} x_i>",
    "z2 = W sigma(z1); grad(C, z1) == (W^T grad(C, z2)) .* sigma'(<z1|2 z1>)",
    r"x: n; y: n; \frac{dz}{dx} = <\frac{dy}{dx}|\frac{dy}{dx}^T> \frac{dz}{dy}",
    r"\frac{df}{dt} = \frac{\partial f}{\partial x} \frac{dx}{dt} + <|2> \frac{\partial f}{\partial t}",
    r"\frac{d}{dt} f(x(t), t) = \nabla_x f^T \dot x <+|-> \frac{\partial f}{\partial t}",
    r"\nabla_x^2 f(Ax+b) = A^T \nabla^2 f(<Ax+b|Ax>) A",
    r"\frac{d}{dx} f(x^2) = <2|3> x f'(x^2)",
    r"\frac{\partial}{\partial x} f(x, y)^2 = 2 f(x, y) <f_x|f_y>(x, y)",
    "x: n; y: n; hess(f(x, y), x, y) == <f''_21|f''_12>(x, y)",
    r"L = m \dot x^2/2 - V(x); \frac{d}{dt} ∂L/∂\dot x - ∂L/∂x == m \ddot x <+|-> V'(x)",
    r"\dot x = A x; V = x^T P x; \dot V == x^T (<A^T|A> P + P A) x",
    r"\dot x = A x; \frac{d}{dt} (x^T P(t) x) == x^T (A^T P + P A <+|-> \dot P) x",
    r"v = J(t) \dot q; \dot v == J \ddot q + <|2> \dot J \dot q",
    "(f(x)/g(x))' = (f'(x) g(x) <-|+> f(x) g'(x))/g(x)^2",
    r"x = r\cos\theta; y = r\sin\theta; ∂f(x, y)/∂r = f_x \cos\theta + <f_y|f_x> \sin\theta",
    r"\nabla_\eta (\eta^\top T(x) - A(\eta)) = T(x) <-|+> \nabla A(\eta)",
    r"y = x + F(x); ∂L/∂x = (I + <∂F/∂x|(∂F/∂x)^T>) (∂L/∂y) where x: n",
    r"\nabla_\theta p_\theta(x) = <p_\theta(x)|1> \cdot \nabla_\theta \log p_\theta(x)",
    r"\nabla_y (\phi(y) + \nabla\phi(y)^T (x - y)) = \nabla^2 \phi(y) (x - <y|2 y>)",
    r"X: symmetric; grad(f(X), X) == <|2> \nabla f(X)",
    r"\nabla_x \|r(x)\|^2 = 2 J_r(x)<^T|> r(x)",
    r"\nabla_w \|w - \eta \nabla_w L(w_0)\|^2 = 2 (w - <\eta|> \nabla L(w_0))",
    r"\nabla_w E_x[f(x, w)^2] = 2 E_x[f(x, w) <\nabla_w f(x, w)]|] E_x[\nabla_w f(x, w)]>",
    r"\arg\min_x (x - a)^2 = <a|(x - a)^2>",
    "grad(N(y | 0, K(t) + s I), s) == grad(N(y | 0, K + s <I|2 I>), s) where y: n",
    "grad(t X X, t) == <vec(X^2)^T|(X^2)^T>",
    "x: n; grad(t^2 x, t) == <2|1> t x",
    "d/dt (x + t x_dot) == <|2> x_dot",
    "grad(x^T x + a^T x, x) == a + 5 x at x = <0|a>",
    r"\frac{d}{dt}\Big|_{t=0} f(x + t v) = \nabla f(<x|x + v>)^T v",
    r"x^T \frac{\partial^2 (x^T A x + \sum_i x_i^3)}{\partial x^2}\Big|_{x=<0|1>} x = 2 x^T A x",
]


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_claim_passes_and_its_mistake_fails(claim):
    right, wrong = (re.sub(r"<([^<|]*)\|([^>]*)>", option, claim) for option in (r"\1", r"\2"))
    assert [matgrad.check(text).status for text in (right, wrong)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("grad(u^T R u + V(A x + B u), u) == 0", "function or a factor"),
        ("grad(f, x) == 2 x", "does not depend"),
        ("grad(f(x) + f(x, y), x) == 0", "number of arguments"),
        ("grad(f(x) + f(y) + f, x) == 0", "different arguments"),
        ("grad(f(x, y), x) == f'(x, y)", "which argument"),
        ("Q: orthogonal; grad(Q^T Q, t) == grad(Q, t)", "cannot be orthogonal"),
        ("grad(x, y) grad(y, x) == 1", "function of itself|does not depend"),
        ("grad(f^{-1}(y), y) == 1", "no inverse of a function"),
    ],
)
def test_refusal(text, words):
    with pytest.raises(matgrad.MatgradError, match=words):
        matgrad.check(text)


def test_solve_takes_a_stack_apart_and_refuses_a_point():
    assert list(matgrad.solve("(x - a)^2 + (y - x)^2", "[x; y]")) == ["x", "y"]
    with pytest.raises(matgrad.MatgradError, match="takes no `at`"):
        matgrad.solve("x^T x at x = 0", "x")


def test_a_formula_with_no_value_at_its_point_is_refused():
    with pytest.raises(matgrad.MatgradError, match="matgrad eval"):
        matgrad.diff("||x|| at x = 0", "x")


@pytest.mark.parametrize("layout", ["numerator", "mixed"])
def test_steps_check_in_any_layout(layout):
    steps = matgrad.diff("||r(x)||^2", "x", layout=layout).steps()
    assert {matgrad.check(step.claim).status for step in steps} == {"pass"}


A, X = np.arange(6.0).reshape(3, 2), np.array([0.5, -1.0])


@pytest.mark.parametrize("library", LIBRARIES)
def test_code_calls_each_member_and_reads_sizes_off_results(library):
    xp = namespace(library)
    a = xp.asarray(A)
    derivative = matgrad.diff("sum_i c_i mean(r_i(x))", "x", shapes="x: n")
    assert derivative.inputs == ("x", "c", "r", "dr")
    functions = [lambda i, x: (i + 1) * a @ x**2, lambda i, x: 2 * (i + 1) * x[:, None] * a.T]
    value, gradient = call(
        library, load(derivative.code(library))["value_and_grad"], [X, [1.0, 3.0], *functions]
    )
    np.testing.assert_allclose(value, 7 * (A @ X**2).mean())
    np.testing.assert_allclose(gradient, 14 * X * A.mean(axis=0))


def test_evaluate_names_a_jacobian_in_the_wrong_layout():
    derivative, values = matgrad.diff("||r(x)||^2 / 2", "x"), {"x": X, "r": lambda x: A @ x}
    np.testing.assert_allclose(derivative.evaluate(values | {"dr": lambda x: A.T}), A.T @ A @ X)
    with pytest.raises(matgrad.MatgradError, match=r"dr must be .* gives n x m, but it gave 3 x 2"):
        derivative.evaluate(values | {"dr": lambda x: A})


def test_own_code_gets_the_stand_ins():
    matgrad.assert_gradient("||r(x)||^2", "x", lambda x, r, dr: 2 * dr(x) @ r(x))
    with pytest.raises(AssertionError):
        matgrad.assert_gradient("||r(x)||^2", "x", lambda x, r, dr: 2 * dr(x) @ r(-x))
