"""Stationary points: the zeros of a gradient, and which of them lie in the domain."""
