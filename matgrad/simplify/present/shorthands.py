"""The usual spellings of what the normal form spells out. All take and give arranged expressions."""

from __future__ import annotations

from collections.abc import Callable

from matgrad.expr import build
from matgrad.expr.decimals import decimal
from matgrad.expr.functions import call
from matgrad.expr.nodes import Node, Pick, Rational, matmul, mul, number, zeros
from matgrad.expr.sizes import ZERO
from matgrad.expr.walk import with_args
from matgrad.simplify.normal.parts import is_entrywise, is_selector


def function(node: Node) -> Node:
    inner = node.args[0] if node.args else node
    if node.op in ("sum", "max") and inner.op == "abs":
        return call("norm1" if node.op == "sum" else "norminf", *inner.args)
    if node.op == "diagm" and inner.op == "diagonal":
        return build.eye(node.shape[0]) * inner.args[0]
    if len(node.args) == 1 and inner.op == "transpose" and (node.op in ("inv", "pinv") or is_entrywise(node)):
        return with_args(node, inner.args).T
    return node


def product(factors: list[Node], is_symmetric: Callable[[Node], bool]) -> Node:
    """Ones at an end of a product add up rows or columns, and columns of the identity pad it."""
    first, last = factors[0], factors[-1]
    if len(factors) == 1:
        return first
    if is_selector(first) and first.is_matrix and first.data[0] is None and not first.free:
        return _padded(first, matmul(*factors[1:]))
    if last.is_column and (row := _row_of_inverse(first, is_symmetric)):
        return build.part(matmul(row[0], *factors[1:]), row[1])
    if last.op == "ones" and last.is_column and (rest := matmul(*factors[:-1])).is_matrix:
        return call("colsum", *rest.args).T if rest.op == "transpose" else call("rowsum", rest)
    if first.op == "ones" and first.is_row and (rest := matmul(*factors[1:])).is_matrix:
        return call("colsum", rest)
    return matmul(*factors)


def _row_of_inverse(node: Node, is_symmetric: Callable[[Node], bool]) -> tuple[Node, Pick] | None:
    """The matrix and the position of a row such as `(A^-1)[i, :]`. People write `(A^-1 y)[i]`."""
    is_turned = node.op == "transpose"
    part = node.args[0] if is_turned else node
    if not node.is_row or part.op != "part" or part.data[not is_turned]:
        return None
    whole = part.args[0]
    inverse = whole.args[0] if whole.op == "transpose" else whole
    if inverse.op != "inv":
        return None
    is_upright = is_turned == (whole is not inverse) or is_symmetric(inverse)
    return inverse if is_upright else inverse.T, part.data[is_turned]


def _padded(selector: Node, rows: Node) -> Node:
    pick = selector.data[1]
    heights = pick.start, selector.shape[0] - pick.start - pick.length
    above, below = ([[zeros((height, rows.shape[1]))]] if height is not ZERO else [] for height in heights)
    return build.block([*above, [rows], *below])


def matrix_power(base: Node, count: int) -> Node:
    if count == 1:
        return base
    if base.op in ("transpose", "inv"):
        return with_args(base, [matrix_power(base.args[0], count)])
    return call("matpow", base, number(count))


def quotient(count: Rational, above: list[Node], below: list[Node]) -> Node:
    """A coefficient times factors over divisors: `2 x / s`, but `2/m X^T r` and `1/m sum_i x_i`."""
    top, bottom = (count, 1) if decimal(count) is not None else count.as_integer_ratio()
    scalars = [number(bottom)] * (bottom != 1) + [factor for factor in below if factor.is_scalar]
    arrays = [factor for factor in below if not factor.is_scalar]
    is_number = scalars == [number(bottom)]
    if is_number and not above and not arrays:
        return number(count)
    leading = [number(top)] * (top != 1 or not above)
    if scalars and above and _goes_in_front(top, above, scalars):
        leading, scalars = [number(count) if is_number else number(top) / mul(*scalars)], []
    return mul(*leading, *above, *(mul(*divisors) ** -1 for divisors in (arrays, scalars) if divisors))


def _goes_in_front(top: Rational, above: list[Node], divisors: list[Node]) -> bool:
    if any(factor.op == "isum" for factor in above):
        return all(divisor.weight == 1 for divisor in divisors)
    return top not in (1, -1) and not above[0].is_scalar and all(d.op in ("number", "size") for d in divisors)
