"""A normal form arranged as a person would write it."""
