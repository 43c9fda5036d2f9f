"""Between a system's whole vectors and matrices, and the entries such as `p_k` that were asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from matgrad.calculus.deriver import short_form
from matgrad.calculus.solving.requirements import Requirement, whole_of
from matgrad.calculus.solving.stationary import Stationary
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, Pick, matmul
from matgrad.expr.problem import Problem
from matgrad.expr.sizes import ONE
from matgrad.expr.walk import free_indices, indices_in, symbols_in
from matgrad.simplify.normal.algebra import Algebra


def assembled(variable: Node, entry: Node) -> Node:
    """The value of `whole_of(variable)`, from that of the variable."""
    if (whole := whole_of(variable)) is variable:
        return entry
    rows, columns = map(build.selector, whole.shape, variable.picks)
    total = entry * matmul(rows, columns.T)
    for index in free_indices(variable):
        total = build.isum(index, total)
    return total


def as_asked(found: Sequence[Stationary], asked: Sequence[Stationary], problem: Problem) -> list[Stationary]:
    """Solutions for whole vectors and matrices, by their entries where those were asked for."""

    def entry(value: Node, variable: Node) -> Node:
        value = value if whole_of(variable) is variable else build.part(value, *variable.picks)
        is_plain = not value.is_scalar or not (value.free or _has_indexed(value))
        return value if is_plain else short_form(_with_sums(value, problem), problem)

    def summed(needs: Sequence[Requirement]) -> tuple[Requirement, ...]:
        return tuple(need._replace(node=entry(need.node, need.node)) for need in needs)

    return [
        replace(
            own,
            gradient=wanted.gradient,
            roots=tuple(
                root._replace(value=entry(root.value, wanted.variable), provided=summed(root.provided))
                for root in own.roots
            ),
            rejected=tuple(
                point._replace(value=entry(point.value, wanted.variable)) for point in own.rejected
            ),
            provided=summed(own.provided),
        )
        for own, wanted in zip(found, asked, strict=True)
    ]


def _has_indexed(node: Node) -> bool:
    return any(symbol.indexed for symbol in symbols_in([node]))


def _with_sums(scalar: Node, problem: Problem) -> Node:
    """What is known only by its entries is summed over an index: `sum_j N_j`, and not `sum(N)`."""
    algebra = Algebra(indices=indices_in(problem.sides))

    def rule(node: Node) -> Node:
        if node.op not in (fn.total, ops.matmul) or not node.is_scalar or not _has_indexed(node):
            return node
        first = node.args[0]
        axis = int(node.op is ops.matmul or first.shape[0] is ONE)
        index = algebra.letter(first.shape[axis], node.free)
        pick = Pick.at(index)
        if node.op is fn.total:
            term = fn.total(build.part(first, *((None, pick) if axis else (pick, None))))
        else:
            term = build.part(first, None, pick) @ build.part(matmul(*node.args[1:]), pick)
        return algebra(build.isum(index, algebra.map(algebra(term), rule)))

    return algebra.map(algebra(scalar), rule)
