"""Differentials, gradients, Jacobians, derivations and stationary points."""

from matgrad.calculus.deriver import Answer, derive, hessian_product, require_symmetry, short_form

__all__ = ["Answer", "derive", "hessian_product", "require_symmetry", "short_form"]
