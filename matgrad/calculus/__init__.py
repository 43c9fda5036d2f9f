"""Differentials, gradients, Jacobians, derivations and stationary points."""

from matgrad.calculus.deriver import Answer, derive, resolve, short_form

__all__ = ["Answer", "derive", "resolve", "short_form"]
