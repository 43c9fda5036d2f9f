"""Matrix functions, factorisations, and extreme eigenvalues and singular values."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from matgrad.expr import kernels
from matgrad.expr.build import eye
from matgrad.expr.functions.matrices import diag, diagonal, inv, tril
from matgrad.expr.functions.reductions import inner
from matgrad.expr.functions.table import Function, Rule, everywhere
from matgrad.expr.nodes import Node, matmul

expm: Function = Function(
    "expm",
    "matrix exponential",
    "n n -> n n",
    kernels.expm,
    spellings=("matrix_exp",),
    differentials=(lambda y, a, da: dexpm(a, da),),
    transposes=True,
    matrix_function=True,
    calls={"numpy": "scipy.linalg.expm", "torch": "torch.linalg.matrix_exp", "jax": "jax.scipy.linalg.expm"},
)
dexpm: Function = Function(
    "dexpm",
    "Fréchet derivative of expm at A in the direction E",
    "n n, n n -> n n",
    kernels.dexpm,
    adjoints=(None, lambda g, a, e: dexpm(a.T, g)),
    commuting=expm,
    transposes=True,
)
logm = Function(
    "logm",
    "logarithm of a symmetric positive definite matrix",
    "n n -> n n",
    kernels.logm,
    differentials=(lambda y, s, ds: dlogm(s, ds),),
    requires="spd",
    transposes=True,
    matrix_function=True,
)
dlogm: Function = Function(
    "dlogm",
    "Fréchet derivative of logm at A in the direction E",
    "n n, n n -> n n",
    kernels.dlogm,
    adjoints=(None, lambda g, s, e: dlogm(s, g)),
    commuting=inv,
    requires="spd",
    transposes=True,
)
sqrtm = Function(
    "sqrtm",
    "square root of a symmetric positive definite matrix",
    "n n -> n n",
    kernels.sqrtm,
    differentials=(lambda y, s, ds: dsqrtm(s, ds),),
    requires="spd",
    transposes=True,
    matrix_function=True,
)
dsqrtm: Function = Function(
    "dsqrtm",
    "Fréchet derivative of sqrtm at A in the direction E",
    "n n, n n -> n n",
    kernels.dsqrtm,
    adjoints=(None, lambda g, s, e: dsqrtm(s, g)),
    differentials=(lambda y, s, e, ds: -dsqrtm(s, dsqrtm(s, ds) @ y + y @ dsqrtm(s, ds)),),
    commuting=lambda s: inv(sqrtm(s)) / 2,
    requires="spd",
    transposes=True,
)


def _chol_differential(y: Node, s: Node, ds: Node) -> Node:
    whitened = matmul(inv(y), ds, inv(y).T)
    return y @ (tril(whitened) - diag(diagonal(whitened)) / 2)


chol = Function(
    "chol",
    "lower Cholesky factor",
    "n n -> n n",
    np.linalg.cholesky,
    spellings=("cholesky",),
    differentials=(_chol_differential,),
    requires="spd",
    calls=everywhere("linalg.cholesky"),
)


def _eigenvector_differential(eigenvalue: Callable[[Node], Node], side: int) -> Rule:
    def differential(v: Node, s: Node, ds: Node) -> Node:
        identity = eye(s.shape[0])
        # The outer product lifts the zero eigenvalue, in the one direction that the projection removes.
        shifted = eigenvalue(s) * identity - s + side * (v @ v.T)
        return matmul(inv(shifted), identity - v @ v.T, ds, v)

    return differential


eigmax: Function = Function(
    "eigmax",
    "largest eigenvalue of a symmetric matrix",
    "n n -> 1 1",
    kernels.eigmax,
    differentials=(lambda y, s, ds: matmul(eigvecmax(s).T, ds, eigvecmax(s)),),
    requires="symmetric",
)
eigmin: Function = Function(
    "eigmin",
    "smallest eigenvalue of a symmetric matrix",
    "n n -> 1 1",
    kernels.eigmin,
    differentials=(lambda y, s, ds: matmul(eigvecmin(s).T, ds, eigvecmin(s)),),
    requires="symmetric",
)
eigvecmax: Function = Function(
    "eigvecmax",
    "unit eigenvector of eigmax, with its largest entry positive",
    "n n -> n 1",
    kernels.eigvecmax,
    differentials=(_eigenvector_differential(eigmax, 1),),
    requires="symmetric",
)
eigvecmin: Function = Function(
    "eigvecmin",
    "unit eigenvector of eigmin, with its largest entry positive",
    "n n -> n 1",
    kernels.eigvecmin,
    differentials=(_eigenvector_differential(eigmin, -1),),
    requires="symmetric",
)

polar = Function(
    "polar",
    "U V^T of the thin singular value decomposition",
    "m n -> m n",
    kernels.polar,
    decomposes=True,
    transposes=True,
)
svecleft = Function(
    "svecleft", "left singular vector of specnorm", "m n -> m 1", kernels.svecleft, decomposes=True
)
svecright = Function(
    "svecright",
    "right singular vector of specnorm, with its largest entry positive",
    "m n -> n 1",
    kernels.svecright,
    decomposes=True,
)
nucnorm = Function(
    "nucnorm",
    "nuclear norm, the sum of the singular values: ||X||_*",
    "m n -> 1 1",
    kernels.nucnorm,
    decomposes=True,
    differentials=(lambda y, x, dx: inner(polar(x), dx),),
    nonnegative=True,
    parity=1,
    real=True,
)
specnorm = Function(
    "specnorm",
    "spectral norm, the largest singular value",
    "m n -> 1 1",
    kernels.specnorm,
    decomposes=True,
    differentials=(lambda y, x, dx: matmul(svecleft(x).T, dx, svecright(x)),),
    nonnegative=True,
    parity=1,
    real=True,
)
