"""The notation: text to expression graphs. Each stage returns a value.

lex -> survey -> parse -> resolve -> infer -> build
"""
