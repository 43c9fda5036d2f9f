"""Formulas as text, LaTeX, code and SymPy."""
