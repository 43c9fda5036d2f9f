"""The values of the functions that NumPy has no single call for.

The kernels of the table take leading batch axes. Generated modules copy the source of the kernels that
they need, so each is written for a reader, in lines of up to 82 characters, and uses only SciPy, other
kernels, and the names of `np` that `codegen/libraries.py` lists.
"""

from __future__ import annotations

from typing import Any

import numpy as np

Array = Any
Axes = int | tuple[int, ...]


def step(x: Array) -> Array:
    return np.heaviside(x, 0.0)


def choose(mask: Array, a: Array, b: Array) -> Array:
    return np.where(mask > 0, a, b)


def positions(x: Array) -> Array:
    return np.cumsum(np.ones_like(x), axis=-1)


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


def logsumexp(x: Array, axis: Axes = -1) -> Array:
    top = np.amax(x, axis=axis, keepdims=True)
    total = np.sum(np.exp(x - top), axis=axis)
    return np.squeeze(top, axis=axis) + np.log(total)


def softmax(x: Array, axis: Axes = -1) -> Array:
    weights = np.exp(x - np.amax(x, axis=axis, keepdims=True))
    return weights / np.sum(weights, axis=axis, keepdims=True)


def ismax(x: Array, axis: Axes) -> Array:
    """1 at the largest entry and 0 elsewhere. Ties share the 1."""
    hits = 1 - step(np.amax(x, axis=axis, keepdims=True) - x)
    return hits / np.sum(hits, axis=axis, keepdims=True)


def diag(v: Array) -> Array:
    return np.where(np.eye(v.shape[-1]) == 1, v[..., None], 0.0)


def logdet(a: Array) -> Array:
    sign, magnitude = np.linalg.slogdet(a)
    return np.log(sign) + magnitude


def adj(a: Array) -> Array:
    # Through the SVD, so that a singular matrix has its adjugate too.
    u, s, vh = np.linalg.svd(a)
    on_diagonal = np.tril(np.triu(np.ones_like(a))) == 1
    others = np.prod(np.where(on_diagonal, 1.0, s[..., None, :]), axis=-1)
    signs = np.linalg.det(u @ vh)[..., None, None]
    return (signs * vh.mT * others[..., None, :]) @ u.mT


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
    """[a, e; 0, a]. The upper right block of f of it is the derivative of f at a."""
    a, e = a + 0 * e, e + 0 * a
    upper = np.concatenate([a, e], axis=-1)
    lower = np.concatenate([0 * a, a], axis=-1)
    return np.concatenate([upper, lower], axis=-2)


def logm(s: Array) -> Array:
    w, q = np.linalg.eigh(s)
    return (q * np.log(w)[..., None, :]) @ q.mT


def dlogm(s: Array, e: Array) -> Array:
    w, q = np.linalg.eigh(s)
    gap = (w[..., :, None] - w[..., None, :]) / w[..., None, :]
    ratios = np.where(gap == 0, 1.0, np.log1p(gap) / np.where(gap == 0, 1.0, gap))
    return q @ (ratios / w[..., None, :] * (q.mT @ e @ q)) @ q.mT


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
    lowest = np.amin(v, axis=-1, keepdims=True)
    return 1 - 2 * step(-lowest - np.amax(v, axis=-1, keepdims=True))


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
