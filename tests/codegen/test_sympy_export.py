import json
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import matgrad
from matgrad.codegen.sympy_export import script, to_sympy
from matgrad.expr import functions as fn
from matgrad.expr.walk import postorder
from tests.codegen.generated import load
from tests.numeric.graphs import Grower, assert_close, reference, sample, table_calls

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
    return not root.free and not any(node.op in (fn.largest, fn.rowmax, fn.inv) for node in postorder([root]))


@pytest.mark.parametrize("seed", [seed for seed in range(60) if exportable(seed)])
def test_the_expression_and_the_script_have_the_formula_s_value(seed):
    root = Grower(seed).root(2)
    values = sample(root, SIZES)
    due = reference(root, values, SIZES)
    for expression in (to_sympy(root), load(script(root, "a title"))["result"]):
        assert_close(value_of(expression, values).reshape(due.shape), due)


def test_a_plain_formula_is_a_plain_matrix_expression():
    n = sp.Symbol("n", integer=True)
    A, x = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("x", n, 1)
    assert matgrad.diff("x^T A x", "x").to_sympy().doit() == ((A + A.T) * x).doit()


def test_defined_names_are_statements_of_the_script():
    derivatives = matgrad.diff("lambda ||r||^2 where r = A x - b", ["x", "b"], check=False).values()
    source = script([derivative.graph for derivative in derivatives], "two gradients")
    assert "\nr = A * x - b\n" in source
    values = {"lambda": 0.5, "A": np.ones((3, 2)), "x": np.ones(2), "b": np.ones(3)}
    assert [value_of(result, values).ravel().tolist() for result in load(source)["result"]] == [
        [3, 3],
        [-1, -1, -1],
    ]


def test_every_function_and_corpus_result_has_a_script_that_runs():
    corpus = Path(__file__).parent.parent / "corpus" / "derivatives.jsonl"
    problems = [json.loads(line)["problem"] for line in corpus.read_text(encoding="utf-8").splitlines()]
    formulas = [matgrad.diff(problem, check=False).graph for problem in problems]
    for formula in formulas + [case.values[0] for case in table_calls()]:
        result = load(script(formula, "a title"))["result"]
        assert getattr(result, "shape", None) == getattr(to_sympy(formula), "shape", None)
        assert bool(result.is_Matrix) != formula.is_scalar
