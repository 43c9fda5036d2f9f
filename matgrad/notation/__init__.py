"""The notation: text to expression graphs.

    lines -> lexer, brackets -> statements -> survey -> parser -> resolve -> preferences -> shaping

`spellings` and `vocabulary` say what can be written, and `reading` takes one problem through the stages.
"""

from matgrad.notation.lines import decode_lines
from matgrad.notation.reader import names_in, read, read_formulas, read_lines, reread

__all__ = ["decode_lines", "names_in", "read", "read_formulas", "read_lines", "reread"]
