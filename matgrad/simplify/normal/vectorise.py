"""Turns sums over entries into matrix notation: `sum_i a_i x_i` is `a^T x`."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.functions import Function
from matgrad.expr.nodes import Index, Node, Pick, matmul, mul, number, ones
from matgrad.expr.sizes import ONE, Size
from matgrad.expr.walk import free_indices, postorder, with_args
from matgrad.simplify.normal.algebra import Algebra
from matgrad.simplify.normal.identities import outer_halves
from matgrad.simplify.normal.parts import factor_of_product, member_of, peel
from matgrad.simplify.normal.selections import delta


class _NotEntries(Exception):
    """The index runs over something other than rows, columns or entries."""


def vectorise(algebra: Algebra, root: Node, with_indexed: bool = False) -> Node:
    """Rewrites every sum that it can. Sums over families are kept, as the user wrote them.

    So are those over symbols that are known only by their entries, unless `with_indexed`.
    """
    nodes = postorder([root])
    if not any(node.op is ops.isum for node in nodes):
        return root
    if not algebra.has_members and (opened := _off_diagonal(algebra, root, nodes)):
        root, nodes = opened, postorder([opened])
    families: set[Size] = {size for node in nodes if node.op is ops.symbol for size in node.symbol.axes}
    # Matrix notation has no short form for an index as a number, or for a product.
    families |= {
        index.size for node in nodes if fn.counted(node) or member_of(node) for index in node.indices
    }
    # The derivative by `x_k` picks single terms from a sum with shifts.
    picks = (pick for node in nodes if node.op is ops.part and algebra.has_members for pick in node.picks)
    families |= {pick.by.size for pick in picks if pick and pick.by and pick.start.terms}
    families |= {found[0].size for node in nodes if (found := factor_of_product(node))}
    if not (with_indexed or any(_is_entry(node, families) for node in nodes)):
        return root
    names: dict[Node, Node] = {}

    def rewrite(node: Node) -> Node:
        if node.op is not ops.isum or node.index.size in families:
            return names.get(node, node)
        try:
            return algebra(_summed(algebra, node.index, node.args[0]))
        except _NotEntries:
            return node

    def rewritten(node: Node) -> Node:
        # Rewriting an inner sum can bring a factor out of the outer one, which then needs another pass.
        while (result := algebra.map(node, rewrite)) is not node:
            node = result
        return node

    for node in nodes:
        if node.op is ops.named:
            body = rewritten(algebra.body(node))
            if body is not algebra.body(node):
                names[node] = algebra(build.named(node.defined, body))
    return rewritten(root)


def _off_diagonal(algebra: Algebra, root: Node, nodes: Sequence[Node]) -> Node | None:
    """With a matrix as the variable, `i != j` is an entry of `1 - I`, if that leaves no other condition."""
    entries = (node for node in nodes if node.op is ops.part and len(node.indices) == 2)
    if not any(node.whole.op is ops.symbol and node.name in algebra.moving for node in entries):
        return None

    def rule(node: Node) -> Node:
        if node.op is not fn.where or len(node.free) != 2:
            return node
        i, j = free_indices(node)
        differ = algebra(fn.where(fn.absolute(fn.sign(fn.counter(i) - fn.counter(j))), number(1), number(0)))
        return algebra(1 - delta(i, j)) if node is differ and i[1:] == j[1:] else node

    opened = algebra.map(root, rule) if any(map(fn.counted, nodes)) else root
    return None if opened is root or any(map(fn.counted, postorder([opened]))) else opened


def _is_entry(node: Node, families: set[Size]) -> bool:
    if node.op is not ops.part or (node.args[0].op is ops.symbol and node.args[0].symbol.indexed):
        return False
    return any(pick and pick.by and pick.by.size not in families for pick in node.picks)


def _summed(algebra: Algebra, index: Index, body: Node) -> Node:
    if body.op is ops.add and body.is_matrix:
        return algebra.add(*(algebra(_summed(algebra, index, term)) for term in body.args))
    scalars, core = peel(body)
    halves = outer_halves(core)
    if halves is None:
        raise _NotEntries
    column, row = algebra(mul(*scalars, halves[0])), algebra(halves[1])
    return _stack(algebra, index, algebra.transpose(column)).T @ _stack(algebra, index, row)


def _stack(algebra: Algebra, index: Index, row: Node) -> Node:
    """The matrix that has this row or scalar for each value of the index."""

    def stack(node: Node) -> Node:
        return _stack(algebra, index, algebra.transpose(node) if node.is_column else node)

    def repeated(node: Node) -> Node:
        return stack(node) @ ones(row.shape) if node.is_scalar and not row.is_scalar else stack(node)

    if index not in row.free:
        return matmul(ones((index.size, ONE)), row)
    if row.op.entrywise:
        return with_args(row, [a if a.is_scalar and index not in a.free else repeated(a) for a in row.args])
    if row.op is ops.part or (row.op is ops.transpose and row.args[0].op is ops.part):
        return _stack_part(index, row)
    if row.op is ops.matmul:
        return _stack_chain(algebra, index, row)
    inner = row.args[0] if row.op is ops.transpose else row
    if inner.op is ops.named and inner.name not in algebra.moving:
        return stack(algebra.body(inner))
    if isinstance(inner.op, Function) and inner.args and not inner.args[0].is_matrix:
        of_rows = inner.op if inner.op.rowwise else inner.op.of_rows
        if of_rows:
            return of_rows(stack(inner.args[0]))
    raise _NotEntries


def _stack_part(index: Index, row: Node) -> Node:
    node = row.args[0] if row.op is ops.transpose else row
    moving = [pick is not None and pick.by == index for pick in node.picks]
    if index in node.args[0].free:
        raise _NotEntries
    picks = [
        Pick(p.start, index.size) if p and moves else p for p, moves in zip(node.picks, moving, strict=True)
    ]
    whole = build.part(node.args[0], *picks)
    if all(moving):
        return fn.diagonal(whole)
    return whole if moving[0] else whole.T


def _stack_chain(algebra: Algebra, index: Index, row: Node) -> Node:
    first, *middle, last = row.args
    if any(index in factor.free for factor in middle) or (index in last.free and not row.is_scalar):
        raise _NotEntries
    rows = matmul(_stack(algebra, index, first), *middle)
    if index not in last.free:
        return rows @ last
    return fn.rowsum(rows * _stack(algebra, index, algebra.transpose(last)))
