"""The term that a shifted Kronecker delta picks, as in the derivative of `sum_t f(x_{t+1})` by `x_k`."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Index, Node, Pick, number
from matgrad.expr.padding import Ends, overhang, padded_part, unpadded, within
from matgrad.expr.walk import is_named, postorder, transform, with_args
from matgrad.simplify.normal.algebra import Algebra
from matgrad.simplify.normal.parts import factors_of, is_selector, terms_of


class _CannotShift(Exception):
    """A family has no member to stand before its first."""


def with_shifts_resolved(algebra: Algebra, root: Node) -> Node:
    """Each such term has a guard for the values of the free index at which the sum has it."""

    def rule(node: Node) -> Node:
        if node.op is not ops.isum:
            return node
        terms = list(_terms(algebra, node.args[0]))
        picked = [_picked(algebra, node.index, term, root.free) for term in terms]
        if not any(picked):
            return node
        kept = [found or build.isum(node.index, term) for found, term in zip(picked, terms, strict=True)]
        return algebra.add(*map(algebra, kept))

    # Taking a term from an inner sum can reshape the outer one, which then needs another pass.
    while root.free and (found := algebra.map(root, rule)) is not root:
        root = found
    return root


def _terms(algebra: Algebra, body: Node) -> Iterator[Node]:
    """Multiplied out as far as it takes to reach the deltas."""
    for term in terms_of(body):
        sums = (
            f for f in factors_of(term) if f.op is ops.add and any(map(is_selector, postorder([f], is_named)))
        )
        if total := next(sums, None):
            others = [factor for factor in factors_of(term) if factor is not total]
            yield from (own for part in total.args for own in _terms(algebra, algebra.mul(part, *others)))
        else:
            yield term


def _picked(algebra: Algebra, index: Index, term: Node, free: Collection[Index]) -> Node | None:
    for delta in (f for f in factors_of(term) if is_selector(f) and len(f.free) == 2 and index in f.free):
        own, other = delta.picks if delta.indices[0] == index else delta.picks[::-1]
        assert own and other and other.by
        moved = Pick(other.start - own.start, by=other.by)
        if other.by not in free or moved.start.names or (other.by.size - index.size).names:
            continue
        rest = algebra.mul(*(factor for factor in factors_of(term) if factor is not delta))
        try:
            found = _shifted(algebra, rest, index, moved)
        except _CannotShift:
            return None
        for mask in within(other.by, *overhang(index.size, moved)):
            found = fn.where(mask, found, number(0))
        return found
    return None


def _shifted(algebra: Algebra, root: Node, index: Index, moved: Pick) -> Node:
    assert moved.by
    letter = moved.by.name

    def rule(node: Node, args: list[Node]) -> Node:
        if index not in node.free:
            return node
        is_fixed = node.op is ops.symbol or (node.op is ops.named and node.name in algebra.moving)
        if is_fixed or (node.op is ops.isum and node.index.name == letter):
            raise _CannotShift
        if node.op is ops.named:
            return args[0]
        if node.op is not ops.part or index not in node.indices:
            return with_args(node, args)
        if (pick := fn.counted(node)) and moved.by:
            return fn.counter(moved.by) + build.size(pick.start + moved.start - moved.by.first)
        bare = unpadded(with_args(node, args))
        picks = [
            moved._replace(start=p.start + moved.start) if p and p.by == index else p for p in bare.picks
        ]
        if bare.args[0].op is ops.eye and all(pick and pick.by for pick in picks):
            return _delta(*picks)
        for axis, pick in zip(bare.args[0].shape, picks, strict=True):
            if pick and pick.by == moved.by and pick.by and (pick.start + pick.by.size - axis).names:
                raise _CannotShift
        return padded_part(bare.args[0], *picks)

    return transform([root], rule, lambda node: index not in node.free)[0]


def _delta(*picks: Pick | None) -> Node:
    first, second = (fn.counter(p.by) + build.size(p.start - p.by.first) for p in picks if p and p.by)
    return 1 - fn.absolute(fn.sign(first - second))


def without_ends(root: Node, left_out: Ends) -> Node:
    """A formula with masks for its ends, as it is between them."""
    algebra = Algebra()
    masks = {
        algebra(mask)
        for index, gaps in left_out.items()
        for count in range(1, max(gaps) + 1)
        for mask in within(index, min(count, gaps[0]), min(count, gaps[1]))
    }
    return algebra.map(algebra(root), lambda node: number(1) if node in masks else node)
