"""Normal forms of entries, slices and sums over an index."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Index, Node, Pick, mul, number, ones, zeros
from matgrad.expr.sizes import ONE, ZERO, Size
from matgrad.expr.walk import rename_indices, with_args
from matgrad.simplify.normal.parts import factors_of, is_selector, is_zero, peel, primitive

if TYPE_CHECKING:
    from matgrad.simplify.normal.algebra import Algebra


def delta(first: Index, second: Index) -> Node:
    """1 where the indices are equal, else 0."""
    return build.part(build.eye(first.size), Pick.at(first), Pick.at(second))


def part(algebra: Algebra, whole: Node, rows: Pick | None, columns: Pick | None) -> Node:
    node = build.part(whole, rows, columns)
    if node is whole:
        return whole
    result = _part(algebra, node, whole, *node.picks)
    return algebra(result) if result else node


def _part(algebra: Algebra, node: Node, whole: Node, rows: Pick | None, columns: Pick | None) -> Node | None:
    if whole.op.entrywise:
        return with_args(whole, [a if a.is_scalar else build.part(a, rows, columns) for a in whole.args])
    match whole.op:
        case fn.positions if rows and rows.length is ONE:
            if rows.by is None:
                return build.size(rows.start) if rows.start.names else number(rows.start.at({}))
            usual = fn.counter(rows.by)
            return None if node is usual else usual + build.size(rows.start - rows.by.first)
        case ops.ones | ops.zeros:
            return (ones if whole.op is ops.ones else zeros)(node.shape)
        case ops.transpose:
            return build.part(whole.args[0], columns, rows).T
        case ops.matmul:
            first, *middle, last = whole.args
            ends = part(algebra, first, rows, None), part(algebra, last, None, columns)
            return algebra.matmul(ends[0], *middle, ends[1])
        case ops.part:
            picks = [_compose(outer, inner) for outer, inner in zip(whole.picks, node.picks, strict=True)]
            return build.part(whole.args[0], *picks)
        case ops.isum:
            index = _letter(algebra, whole.index, node.free)
            body = rename_indices(whole.args[0], {whole.index: index})
            return build.isum(index, build.part(body, rows, columns))
        case fn.diag if any(pick and pick.length is ONE for pick in node.picks):
            single = rows if rows and rows.length is ONE else columns
            return build.part(whole.args[0], single) * build.part(build.eye(whole.shape[0]), rows, columns)
        case fn.diagonal if rows and rows.length is ONE:
            return build.part(whole.args[0], rows, rows)
        case ops.block:
            return _part_of_block(whole, rows, columns)
        case ops.eye if rows and columns:
            overlap = _overlap(node, rows, columns)
            if overlap:
                return overlap
    if node.is_scalar and rows and columns and _order(columns) < _order(rows) and algebra.is_symmetric(whole):
        return build.part(whole, columns, rows)
    return None


def _order(pick: Pick) -> tuple[str, int, str]:
    return pick.by.name if pick.by else "", pick.start.constant or 0, str(pick.start)


def _compose(outer: Pick | None, inner: Pick | None) -> Pick | None:
    if outer is None or inner is None:
        return outer or inner
    return Pick(outer.start + inner.start, inner.length, inner.by)


def _at_least_zero(size: Size) -> bool:
    """Whether this holds for all sizes, each of which is at least 1."""
    return all(count > 0 for names, count in size.terms if names) and sum(c for _, c in size.terms) >= 0


def _apart(first: Pick, second: Pick) -> bool:
    gaps = second.start - first.start - first.length, first.start - second.start - second.length
    return first.by == second.by and any(map(_at_least_zero, gaps))


def _overlap(node: Node, rows: Pick, columns: Pick) -> Node | None:
    if rows == columns:
        return build.eye(rows.length)
    return zeros(node.shape) if _apart(rows, columns) else None


def _part_of_block(whole: Node, rows: Pick | None, columns: Pick | None) -> Node | None:
    """The blocks that a part covers, if the sizes show where it falls."""
    picks = [pick or Pick(ZERO, axis) for pick, axis in zip((rows, columns), whole.shape, strict=True)]
    if any(pick.by for pick in picks):
        return None
    kept: dict[Size, list[Node]] = {}
    for item, places in zip(whole.args, build.block_places(whole), strict=True):
        if any(map(_apart, picks, places)):
            continue
        inside = list(map(_within_place, picks, places))
        if None in inside:
            return None
        kept.setdefault(places[0].start, []).append(build.part(item, *inside))
    return build.block(list(kept.values()))


def _within_place(pick: Pick, place: Pick) -> Pick | None:
    """Where a pick falls in a block, if one of them plainly holds the other."""
    before, after = pick.start - place.start, place.start + place.length - pick.start - pick.length
    if _at_least_zero(before) and _at_least_zero(after):
        return Pick(before, pick.length)
    return Pick(ZERO, place.length) if _at_least_zero(before * -1) and _at_least_zero(after * -1) else None


def isum(algebra: Algebra, index: Index, body: Node) -> Node:
    if index not in body.free:
        return body if is_zero(body) or index.is_draw else algebra.mul(algebra.size(index.size), body)
    if body.op is ops.part and body.args[0].is_column and body.picks[0] == Pick.at(index):
        whole = body.args[0]
        if whole.shape[0] is index.size and index not in whole.free and algebra.rows_sum_to_one(whole):
            return number(1)
    if body.op is ops.add and any(_partner(index, term) for term in body.args):
        return algebra.add(*(isum(algebra, index, term) for term in body.args))
    partner = _partner(index, body)
    if partner:
        return algebra(rename_indices(body, {index: partner}))
    common, core = primitive(body)
    outside = [factor for factor in factors_of(core) if index not in factor.free]
    if common != 1 or outside:
        inside = algebra.mul(*(factor for factor in factors_of(core) if index in factor.free))
        return algebra.mul(number(common), *outside, isum(algebra, index, inside))
    return _outside_chain(algebra, index, core) or _lettered(algebra, index, core)


def _partner(index: Index, term: Node) -> Index | None:
    """The other index of a Kronecker delta that picks one term of the sum."""
    for factor in factors_of(term):
        if is_selector(factor) and all(pick and pick.by and pick.start is ZERO for pick in factor.picks):
            first, second = factor.indices
            if index in (first, second) and (first.size, first.first) == (second.size, second.first):
                return first if second == index else second
    return None


def _outside_chain(algebra: Algebra, index: Index, body: Node) -> Node | None:
    """Takes the ends of a product that do not depend on the index out of the sum."""
    scalars, core = peel(body)
    if core.op is not ops.matmul or core.is_scalar:
        return None
    varying = [position for position, factor in enumerate(core.args) if index in factor.free]
    start, end = varying[0], varying[-1] + 1
    if end - start == len(core.args):
        return None
    inside = isum(algebra, index, algebra(mul(*scalars, algebra.matmul(*core.args[start:end]))))
    return algebra.matmul(*core.args[:start], inside, *core.args[end:])


def _letter(algebra: Algebra, index: Index, avoid: Collection[Index]) -> Index:
    return index if index.is_draw else algebra.letter(index.size, avoid, index.first)


def _lettered(algebra: Algebra, index: Index, body: Node) -> Node:
    """Sums that differ only in the letter of their index get the same one."""
    letter = _letter(algebra, index, body.free - {index})
    if letter == index:
        return build.isum(index, body)
    common, core = primitive(algebra(rename_indices(body, {index: letter})))
    return algebra.mul(number(common), build.isum(letter, core))
