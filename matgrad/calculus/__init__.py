"""Differentials, gradients, Jacobians, derivations and stationary points."""

from matgrad.calculus.deriver import Answer, derive, require_symmetry, short_form

__all__ = ["Answer", "derive", "require_symmetry", "short_form"]
