"""Objectives from outside machine learning, each with a derivative worked out beforehand (model-labelled)."""

import pytest

import matgrad
from tests.answers import answer, tokens

CONTROL = [
    ("Q, R: spd; grad(u^T R u + (A x + B u)^T Q (A x + B u), u)", "2 R u + 2 B^T Q (A x + B u)"),
    ("P, R: spd; grad(tr((I - K H) P (I - K H)^T + K R K^T), K)", "2 K R - 2 (I - K H) P H^T"),
    ("P, R, S: spd; grad(tr((K^T R K + (A - B K)^T P (A - B K)) S), K)", "2 (R K - B^T P (A - B K)) S"),
    ("grad(||Y - A X - B U||_F^2, A)", "2 (A X + B U - Y) X^T"),
    ("P, Q: n x n symmetric; grad(||A^T P + P A + Q||_F^2, A)", "4 P (A^T P + P A + Q)"),
    ("A: n x n; t: scalar; grad(c^T expm(t A) b, t)", "c^T A expm(t A) b"),
]
STATISTICS = [
    ("X: m x n; grad(y^T X beta - sum(exp(X beta)), beta)", "X^T (y - exp(X beta))"),
    ("X: m x n; hess(y^T X beta - sum(exp(X beta)), beta)", "-X^T diag(exp(X beta)) X"),
    (
        "Theta, S: spd; grad(tr(S Theta) - logdet(Theta) + lambda ||Theta||_1, Theta)",
        "S - Theta^-1 + lambda sign(Theta)",
    ),
    ("X: m x n; w: m positive; grad(logdet(X^T diag(w) X), w)", "diag(X (X^T diag(w) X)^-1 X^T)"),
    (
        "S: spd; Psi: diagonal; C = W W^T + Psi; grad(logdet(C) + tr(C^-1 S), W)",
        "2 C^-1 (I - S C^-1) W",
    ),
    ("A, B: symmetric; grad((w^T A w) / (w^T B w), w)", "2 (A w - (w^T A w) / (w^T B w) B w) / (w^T B w)"),
    ("p, q: n positive; grad(sum(p .* log(p ./ q)), p)", "log(p ./ q) + 1"),
    ("y: n; s: scalar; grad(-n/2 log(s) - ||y - X b||^2 / (2 s), s)", "(||y - X b||^2 / s - n) / (2 s)"),
]
SIGNALS = [
    ("R: symmetric; grad(s - 2 w^T p + w^T R w, w)", "2 (R w - p)"),
    ("grad(||(A x).^2 - y||^2, x)", "4 A^T (((A x).^2 - y) .* (A x))"),
    (
        "x: n; grad(1/2 ||x - y||^2 + lambda sum(sqrt((D x).^2 + epsilon)), x)",
        "x - y + lambda D^T ((D x) ./ sqrt((D x).^2 + epsilon))",
    ),
    ("Q: spd; grad(logdet(I + H Q H^T), Q)", "H^T (I + H Q H^T)^-1 H"),
    ("W: n x n; X: n x m; grad(m logdet(W) - sum(log(cosh(W X))), W)", "m W^-T - tanh(W X) X^T"),
    ("grad(sum(V ./ (W H) - log(V ./ (W H))), H)", "W^T ((W H - V) ./ (W H).^2)"),
]
ROBOTICS = [
    ("grad(||J q - v||^2 + lambda^2 ||q||^2, q)", "2 J^T (J q - v) + 2 lambda^2 q"),
    ("J: m x n; grad(sqrt(det(J J^T)), J)", "sqrt(det(J J^T)) (J J^T)^-1 J"),
    ("R: n x n; p_i, q_i, t: n; grad(sum_i ||R p_i + t - q_i||^2, R)", "2 sum_i (R p_i + t - q_i) p_i^T"),
    (
        "x, a_i: n; r_i: scalar; grad(sum_i (||x - a_i|| - r_i)^2, x)",
        "2 sum_i (1 - r_i / ||x - a_i||) (x - a_i)",
    ),
    (
        "x, c: n; k, r: scalar; grad(k/2 (1 / ||x - c|| - 1 / r)^2, x)",
        "k (1 / r - 1 / ||x - c||) (x - c) / ||x - c||^3",
    ),
]
FINANCE = [
    ("Sigma: spd; grad(mu^T w - gamma/2 w^T Sigma w, w)", "mu - gamma Sigma w"),
    (
        "Sigma: spd; r: scalar; grad((w^T mu - r) / sqrt(w^T Sigma w), w)",
        "(mu - (w^T mu - r) Sigma w / (w^T Sigma w)) / sqrt(w^T Sigma w)",
    ),
    ("Sigma: spd; b: n; grad(1/2 w^T Sigma w - b^T log(w), w)", "Sigma w - b ./ w"),
    ("R: m x n; grad(mean(log(1 + R w)), w)", "R^T (1 ./ (1 + R w)) / m"),
    (
        "Sigma: spd; w, b: n; grad(sqrt((w - b)^T Sigma (w - b)), w)",
        "Sigma (w - b) / sqrt((w - b)^T Sigma (w - b))",
    ),
]
CASES = CONTROL + STATISTICS + SIGNALS + ROBOTICS + FINANCE


@pytest.mark.parametrize(("problem", "by_hand"), CASES)
def test_answer_is_right_and_at_most_a_token_longer(problem, by_hand):
    derivative = matgrad.diff(problem)
    assert derivative.verdict.status == "pass"
    assert matgrad.check(f"{problem} == {by_hand}")
    assert tokens(answer(problem, derivative)) <= tokens(by_hand) + 1, derivative
