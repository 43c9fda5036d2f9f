"""Calls: the rows of a dialect's table, the forms that their formulas use, and the user's functions."""
