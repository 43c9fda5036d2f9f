import numpy as np
import pytest
import sympy as sp

from matgrad.expr.walk import postorder
from matgrad.render.sympy_export import script, to_sympy
from tests.numeric.graphs import Grower, assert_close, reference, sample
from tests.render.generated import load

SIZES = {"m": 3, "n": 2}


def value_of(expression, values):
    """Sets the sizes, writes out the entries, and only then puts in the numbers."""
    sized = expression.xreplace({sp.Symbol(name, integer=True): sp.Integer(n) for name, n in SIZES.items()})
    rows, columns = sized.shape if sized.is_Matrix else (1, 1)
    entries = [[sized[r, c] if sized.is_Matrix else sized for c in range(columns)] for r in range(rows)]
    return np.array([[number(entry, values) for entry in row] for row in entries])


def number(entry, values):
    for _ in range(8):
        entry = entry.replace(sp.Trace, lambda a: sp.Add(*(a[k, k] for k in range(a.rows)))).doit()
    known = {}
    for atom in entry.atoms(sp.matrices.expressions.matexpr.MatrixElement, sp.Indexed, sp.Symbol):
        name, *position = atom.args or [atom]
        array = np.asarray(values.get(name.name, np.nan))
        if array.ndim <= len(position):
            known[atom] = sp.Float(array[tuple(map(int, position))[: array.ndim]])
    entry = entry.xreplace(known).replace(sp.Function("sigma"), sp.sin).replace(sp.Function("dsigma"), sp.cos)
    return float(entry)


def exportable(seed):
    root = Grower(seed).root(2)
    return not root.free and not any(node.op in ("max", "rowmax", "inv") for node in postorder([root]))


@pytest.mark.parametrize("seed", [seed for seed in range(60) if exportable(seed)])
def test_the_expression_and_the_script_have_the_formula_s_value(seed):
    root = Grower(seed).root(2)
    values = sample(root, SIZES)
    due = reference(root, values, SIZES)
    for expression in (to_sympy(root), load(script(root, "a title"))["result"]):
        assert_close(value_of(expression, values).reshape(due.shape), due)
