"""The notation: text to expression graphs.

lex -> parse -> resolve -> infer -> build
"""
