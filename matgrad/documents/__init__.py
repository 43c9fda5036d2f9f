"""Texts and files to problems, each with its place."""

from matgrad.documents.lines import decode_lines
from matgrad.documents.problems import alternatives, names_in, read, read_formulas, read_lines, reread

__all__ = ["alternatives", "decode_lines", "names_in", "read", "read_formulas", "read_lines", "reread"]
