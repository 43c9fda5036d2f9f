"""The user's files and values, and formulas computed on them."""
