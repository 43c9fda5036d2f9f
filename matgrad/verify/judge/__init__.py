"""Comparisons of two graphs, or of a formula with finite differences, and their verdicts."""
