"""The values of the functions that NumPy has no single call for.

Every kernel takes leading batch axes. Generated modules copy the source of the kernels that they
need, so each is written for a reader and uses only `np`, SciPy and other kernels.
"""

from __future__ import annotations

from typing import Any

import numpy as np

Array = Any


def step(x: Array) -> Array:
    return np.heaviside(x, 0.0)


def relu(x: Array) -> Array:
    return np.maximum(x, 0.0)


def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1.0) / (1 + small)


def softplus(x: Array) -> Array:
    return np.logaddexp(x, 0.0)


def erf(x: Array) -> Array:
    import scipy.special

    return scipy.special.erf(x)


def logsumexp(x: Array) -> Array:
    top = np.amax(x, axis=-1)
    return top + np.log(np.sum(np.exp(x - top[..., None]), axis=-1))


def softmax(x: Array) -> Array:
    weights = np.exp(x - np.amax(x, axis=-1, keepdims=True))
    return weights / np.sum(weights, axis=-1, keepdims=True)


def ismax(x: Array) -> Array:
    hits = 1 - step(np.amax(x, axis=(-2, -1), keepdims=True) - x)
    return hits / np.sum(hits, axis=(-2, -1), keepdims=True)


def isrowmax(x: Array) -> Array:
    hits = 1 - step(np.amax(x, axis=-1, keepdims=True) - x)
    return hits / np.sum(hits, axis=-1, keepdims=True)


def pnorm(x: Array, p: Array) -> Array:
    return np.sum(np.abs(x) ** np.asarray(p)[..., None, None], axis=(-2, -1)) ** (1 / p)


def diag(v: Array) -> Array:
    return np.where(np.eye(v.shape[-1]) == 1, v[..., None], 0.0)


def logdet(a: Array) -> Array:
    sign, magnitude = np.linalg.slogdet(a)
    return np.log(sign) + magnitude


def adj(a: Array) -> Array:
    # Through the SVD, so that a singular matrix has its adjugate too.
    u, s, vh = np.linalg.svd(a)
    others = np.prod(np.where(np.eye(s.shape[-1]) == 1, 1.0, s[..., None, :]), axis=-1)
    return np.linalg.det(u @ vh)[..., None, None] * (vh.mT * others[..., None, :]) @ u.mT


def matpow(a: Array, k: Array) -> Array:
    return np.linalg.matrix_power(a, int(np.ravel(k)[0]))


def dmatpow(a: Array, k: Array, e: Array) -> Array:
    n = a.shape[-1]
    return matpow(upper_blocks(a, e), k)[..., :n, n:]


def expm(a: Array) -> Array:
    import scipy.linalg

    return scipy.linalg.expm(a)


def dexpm(a: Array, e: Array) -> Array:
    n = a.shape[-1]
    scale = np.amax(np.abs(e), axis=(-2, -1), keepdims=True)
    scale = np.where(scale > 0, scale, 1.0)
    return scale * expm(upper_blocks(a, e / scale))[..., :n, n:]


def upper_blocks(a: Array, e: Array) -> Array:
    """A function of [a, e; 0, a] has the derivative at a in the direction e as its upper right block."""
    a, e = a + 0 * e, e + 0 * a
    return np.concatenate([np.concatenate([a, e], axis=-1), np.concatenate([0 * a, a], axis=-1)], axis=-2)


def logm(s: Array) -> Array:
    w, q = np.linalg.eigh(s)
    return (q * np.log(w)[..., None, :]) @ q.mT


def dlogm(s: Array, e: Array) -> Array:
    w, q = np.linalg.eigh(s)
    gap = (w[..., :, None] - w[..., None, :]) / w[..., None, :]
    slopes = np.where(gap == 0, 1.0, np.log1p(gap) / np.where(gap == 0, 1.0, gap)) / w[..., None, :]
    return q @ (slopes * (q.mT @ e @ q)) @ q.mT


def sqrtm(s: Array) -> Array:
    w, q = np.linalg.eigh(s)
    return (q * np.sqrt(w)[..., None, :]) @ q.mT


def dsqrtm(s: Array, e: Array) -> Array:
    w, q = np.linalg.eigh(s)
    roots = np.sqrt(w)
    return q @ ((q.mT @ e @ q) / (roots[..., :, None] + roots[..., None, :])) @ q.mT


def eigmax(s: Array) -> Array:
    return np.linalg.eigvalsh(s)[..., -1]


def eigmin(s: Array) -> Array:
    return np.linalg.eigvalsh(s)[..., 0]


def eigvecmax(s: Array) -> Array:
    v = np.linalg.eigh(s)[1][..., :, -1]
    return orientation(v) * v


def eigvecmin(s: Array) -> Array:
    v = np.linalg.eigh(s)[1][..., :, 0]
    return orientation(v) * v


def orientation(v: Array) -> Array:
    """The sign that makes the entry of largest magnitude positive."""
    return np.where(np.amax(v, axis=-1, keepdims=True) < -np.amin(v, axis=-1, keepdims=True), -1.0, 1.0)


def nucnorm(a: Array) -> Array:
    return np.sum(np.linalg.svdvals(a), axis=-1)


def specnorm(a: Array) -> Array:
    return np.linalg.svdvals(a)[..., 0]


def polar(a: Array) -> Array:
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    return u @ vh


def svecleft(a: Array) -> Array:
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    return orientation(vh[..., 0, :]) * u[..., :, 0]


def svecright(a: Array) -> Array:
    v = np.linalg.svd(a, full_matrices=False)[2][..., 0, :]
    return orientation(v) * v


def blocksum(g: Array, a: Array) -> Array:
    m, n = a.shape[-2:]
    blocks = g.reshape(*g.shape[:-2], m, g.shape[-2] // m, n, g.shape[-1] // n)
    return np.einsum("...ipjq,...ij->...pq", blocks, a)


def blockinner(g: Array, b: Array) -> Array:
    p, q = b.shape[-2:]
    blocks = g.reshape(*g.shape[:-2], g.shape[-2] // p, p, g.shape[-1] // q, q)
    return np.einsum("...ipjq,...pq->...ij", blocks, b)
