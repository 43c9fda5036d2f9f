"""Sums and products over indices, their conditions, and expectations."""
