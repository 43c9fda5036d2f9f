"""Sums, expectations, and the conditions that they and cases have."""
