"""Numbers from formulas, fast and without needless overflow.

A formula becomes terms with labelled axes (`lowering`, `terms`), which become array steps in the
cheapest order (`assembly`, `contraction`, `stable`). `compute` runs the steps, and `matgrad.render.code`
prints them. `values`, `files` and `delimited` take in users' data.
"""

from matgrad.numeric.computing import compute
from matgrad.numeric.inputs import input_names

__all__ = ["compute", "input_names"]
