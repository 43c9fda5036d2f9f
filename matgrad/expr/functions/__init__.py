"""The table of functions. Importing the modules below fills it."""

from matgrad.expr.functions import entrywise, matrices, reductions, spectral
from matgrad.expr.functions.table import FUNCTIONS, Function, call

__all__ = ["FUNCTIONS", "Function", "call", "entrywise", "matrices", "reductions", "spectral"]
