"""Normal forms of the scalars that products make: dot products, sums of entries and traces.

One scalar has many spellings, such as `sum(a .* b)`, `b^T a` and `tr(a b^T)`. These rules pick one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matgrad.expr.functions import FUNCTIONS, call
from matgrad.expr.nodes import Node, make, matmul, number, ones
from matgrad.expr.sizes import ONE, SCALAR
from matgrad.simplify.normal.parts import (
    UNIT,
    as_power,
    chain_of,
    commutes,
    factors_of,
    is_entrywise,
    is_label,
    is_selector,
    is_uniform,
    is_zero,
    peel,
    simplest,
)

if TYPE_CHECKING:
    from matgrad.simplify.normal.algebra import Algebra

TWO = number(2)
# A trace of more factors than this is not turned round in search of its normal form.
LONGEST_CYCLE = 16


def dot(algebra: Algebra, chain: Sequence[Node]) -> Node:
    """A chain from a row to a column, in which no neighbours combine."""
    first, last = chain[0], chain[-1]
    if first.op == "transpose" and is_unit(algebra, first.args[0]):
        return at_label(algebra, first.args[0], algebra.matmul(*chain[1:]))
    if is_unit(algebra, last):
        return at_label(algebra, last, algebra.transpose(algebra.matmul(*chain[:-1])))
    for position, factor in enumerate(chain):
        if factor.op == "diagm":
            row, column = algebra.matmul(*chain[:position]), algebra.matmul(*chain[position + 1 :])
            return total(algebra, algebra.mul(algebra.transpose(row), factor.args[0], column))
    if len(chain) > 2 and "ones" in (first.op, last.op):
        middle = algebra.matmul(*chain[first.op == "ones" : len(chain) - (last.op == "ones")])
        return _sum(algebra, middle) if middle.op == "matmul" else total(algebra, middle)
    if len(chain) == 2 or first.op == "mul":
        return total(algebra, algebra.mul(algebra.transpose(first), algebra.matmul(*chain[1:])))
    if last.op == "mul":
        return total(algebra, algebra.mul(algebra.transpose(algebra.matmul(*chain[:-1])), last))
    return _oriented(algebra, chain)


def is_unit(algebra: Algebra, node: Node) -> bool:
    return is_label(node) and node.is_column and algebra.has(node, "onehot")


def at_label(algebra: Algebra, label: Node, column: Node) -> Node:
    """The entry that a label selects. It moves inside what acts on each entry, as a position does."""
    if column.is_scalar:
        return column
    if column is label or column.op in ("ones", "zeros"):
        return number(int(column.op != "zeros"))
    if is_entrywise(column):
        return algebra.rebuild(column, [at_label(algebra, label, arg) for arg in column.args])
    return _oriented(algebra, [label.T, *chain_of(column)])


def mirror(algebra: Algebra, chain: Sequence[Node]) -> tuple[int, list[Node]]:
    """The transposed chain, and the sign that keeping its sums normal brings out."""
    sign, mirrored = 1, []
    for factor in reversed(chain):
        scalars, core = peel(algebra.transpose(factor))
        sign *= -1 if scalars else 1
        mirrored.append(core)
    return sign, mirrored


def _oriented(algebra: Algebra, chain: Sequence[Node]) -> Node:
    sign, mirrored = mirror(algebra, chain)
    if list(chain) == mirrored and sign < 0:
        return number(0)
    square = _as_square(algebra, chain)
    if square:
        return square
    forwards, backwards = (make("matmul", tuple(run), None, SCALAR) for run in (chain, mirrored))
    return forwards if simplest(forwards, backwards) is forwards else algebra.mul(number(sign), backwards)


def _as_square(algebra: Algebra, chain: Sequence[Node]) -> Node | None:
    """The squared norm that B^T B stands for, in a trace or as a scalar."""
    half = chain[len(chain) // 2 :]
    sign, mirrored = mirror(algebra, half)
    if len(chain) % 2 or mirrored != list(chain[: len(half)]):
        return None
    return algebra(sign * call("norm", algebra.matmul(*half)) ** 2)


def _sum(algebra: Algebra, node: Node) -> Node:
    """The sum of entries that no rule reaches, of the column rather than the row."""
    scalars, turned = peel(algebra.transpose(node))
    if node.is_row or (node.is_matrix and simplest(node, turned) is not node):
        return algebra.mul(*scalars, call("sum", turned))
    return call("sum", node)


def total(algebra: Algebra, node: Node) -> Node:
    if node.is_scalar:
        return node
    scalars, core = peel(algebra.transpose(node) if node.is_row else node)
    return algebra.mul(*scalars, _total(algebra, core))


def _total(algebra: Algebra, node: Node) -> Node:
    rows, columns = node.shape
    factors = factors_of(node)
    if node.op == "zeros":
        return number(0)
    if node.op in ("ones", "eye"):
        return algebra.size(node.count if node.op == "ones" else rows)
    if algebra.rows_sum_to_one(node):
        return UNIT if node.is_column else algebra.size(rows)
    if node.op == "ismax" or (is_selector(node) and node.is_column and node.data[0] is None):
        return UNIT
    if node.op in ("transpose", "diagm") and not node.args[0].is_row:
        return total(algebra, node.args[0])
    if node.op == "add" and any(is_uniform(term) or peel(term)[1].op == "add" for term in node.args):
        # Deviations from the mean add up to zero.
        totals = [total(algebra, term) for term in node.args]
        opened = algebra.map(algebra.add(*totals), algebra.meaning)
        if is_zero(opened) or any(map(is_zero, totals)):
            return opened if is_zero(opened) else algebra.add(*totals)
    if node.op == "log" and node.args[0].op == "diagonal" and node.args[0].args[0].op == "chol":
        return algebra(call("logdet", *node.args[0].args))
    if node.op == "diagonal":
        return trace(algebra, node.args[0])
    if node.op == "matmul":
        return algebra.matmul(ones((ONE, rows)), node, ones((columns, ONE)))
    if all(f.op == "reshape" and f.args[0].shape == factors[0].args[0].shape for f in factors):
        return total(algebra, algebra.mul(*(factor.args[0] for factor in factors)))
    if all(as_power(factor)[1] is TWO for factor in factors):
        return algebra(call("norm", algebra.mul(*(factor.args[0] for factor in factors))) ** 2)
    if len(factors) != 2:
        return _sum(algebra, node)
    scalars, turned = peel(algebra.transpose(factors[0]))
    chain = chain_of(turned) + chain_of(factors[1])
    if len(chain) > 2 and "mul" not in (chain[0].op, chain[-1].op):
        # The two chains may cancel where they meet.
        joined = algebra.matmul(turned, factors[1])
        return algebra.mul(*scalars, trace(algebra, joined))
    return algebra.mul(*scalars, _oriented(algebra, chain) if node.is_column else _cycle(algebra, chain))


def trace(algebra: Algebra, node: Node) -> Node:
    if node.is_scalar:
        return node
    scalars, core = peel(node)
    return algebra.mul(*scalars, _trace(algebra, core))


def _trace(algebra: Algebra, node: Node) -> Node:
    if node.op in ("zeros", "eye", "diagm"):
        return total(algebra, node)
    if node.op == "ones":
        return algebra.size(node.shape[0])
    if node.op == "kron" and node.args[0].shape[0] is node.args[0].shape[1]:
        return algebra.mul(*(trace(algebra, factor) for factor in node.args))
    if node.op in ("power", "generic") or (node.op in FUNCTIONS and FUNCTIONS[node.op].entrywise):
        return total(algebra, algebra(call("diagonal", node)))
    if node.op != "matmul":
        scalars, turned = peel(algebra.transpose(node))
        return (
            call("tr", node) if simplest(node, turned) is node else algebra.mul(*scalars, call("tr", turned))
        )
    chain = node.args
    for position, factor in enumerate(chain):
        if factor.shape[0] is ONE:
            return algebra.matmul(*chain[position:], *chain[:position])
    if len(chain) > LONGEST_CYCLE:
        return call("tr", node)
    for position in range(1, len(chain)):
        turned = algebra.matmul(*chain[position:], *chain[:position])
        if len(chain_of(peel(turned)[1])) < len(chain):
            return trace(algebra, turned)
    for position, factor in enumerate(chain):
        others = (*chain[position + 1 :], *chain[:position])
        if factor.op == "diagm":
            return total(algebra, algebra(factor.args[0] * call("diagonal", matmul(*others))))
        commuting = FUNCTIONS[factor.op].commuting if factor.op in FUNCTIONS else None
        if commuting and all(commutes(other, factor.args[0]) for other in others):
            # In a trace, a Fréchet derivative can act on the other factors in place of its direction.
            return algebra(call("tr", matmul(commuting(*factor.args[:-1]), *others, factor.args[-1])))
        if factor.op == "mul" and len(chain) == 2:
            return total(algebra, algebra(factor * others[0].T))
    return _cycle(algebra, chain)


def _cycle(algebra: Algebra, chain: Sequence[Node]) -> Node:
    """The trace of a chain, from whichever start and direction is simplest."""
    signs: dict[Node, int] = {}
    for sign, run in ((1, list(chain)), mirror(algebra, chain)):
        for start in range(len(run)):
            turned = run[start:] + run[:start]
            square = _as_square(algebra, turned) if sign > 0 else None
            if square:
                return square
            signs.setdefault(matmul(*turned), sign)
    best = simplest(*signs)
    return algebra.mul(number(signs[best]), call("tr", best))
