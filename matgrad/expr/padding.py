"""Parts whose index runs past an end of its axis, as that of `u_{k-1}` does. What is not there is 0."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Index, Node, Pick, make, number, zeros
from matgrad.expr.sizes import Size
from matgrad.expr.walk import postorder

# How many of the first and of the last values of each index are left out.
Ends = Mapping[Index, tuple[int, int]]


def overhang(axis: Size, pick: Pick | None) -> tuple[int, int]:
    """How many positions lie before the axis and after it, as far as that is a number."""
    if pick is None or pick.by is None:
        return 0, 0
    return max(0, -(pick.start.constant or 0)), max(0, (pick.start + pick.by.size - axis).constant or 0)


def padded_part(whole: Node, rows: Pick | None, columns: Pick | None) -> Node:
    picks = [rows, columns]
    for side, pick in enumerate(picks):
        before, after = overhang(whole.shape[side], pick)
        if pick and (before or after):
            shapes = [(Size.of(count), whole.shape[1]) for count in (before, after)]
            shapes = [(whole.shape[0], length) for length, _ in shapes] if side else shapes
            items = [*[zeros(shapes[0])] * bool(before), whole, *[zeros(shapes[1])] * bool(after)]
            whole = build.block([items] if side else [[item] for item in items])
            picks[side] = pick._replace(start=pick.start + before)
    return build.part(whole, *picks)


def unpadded(node: Node) -> Node:
    """A padded part as one of the array itself. That is no valid node, and serves only to be looked at."""
    if node.op is not ops.part:
        return node
    whole, picks = node.args[0], list(node.picks)
    while whole.op is ops.block:
        filled = [k for k, item in enumerate(whole.args) if item is not zeros(item.shape)]
        side = int(len(whole.row_lengths) == 1)
        pick = picks[side]
        if len(filled) != 1 or (not side and max(whole.row_lengths) > 1) or not (pick and pick.by):
            return node
        picks[side] = pick._replace(start=pick.start - build.block_places(whole)[filled[0]][side].start)
        whole = whole.args[filled[0]]
    return node if whole is node.args[0] else make(ops.part, (whole,), tuple(picks), node.shape, node.free)


def within(index: Index, before: int, after: int) -> list[Node]:
    """The masks that leave out this many of the first and the last values of an index."""
    low, high = index.first + before - 1, build.size(index.size + index.first - after)
    return [
        *[fn.step(fn.counter(index) - low)] * bool(before),
        *[fn.step(high - fn.counter(index))] * bool(after),
    ]


def ends(roots: Sequence[Node]) -> dict[Index, tuple[int, int]]:
    """How many of the first and last values of each free index lack a neighbour, or a term of a sum."""
    free = {index for root in roots for index in root.free}
    order = postorder(roots) if free else []
    found: list[tuple[Index, tuple[int, int]]] = []
    for bare in (bare for node in order if (bare := unpadded(node)) is not node):
        found += [
            (p.by, overhang(axis, p))
            for axis, p in zip(bare.args[0].shape, bare.picks, strict=True)
            if p and p.by
        ]
    for expression, variable in (node.args for node in order if node.op is ops.derivative):
        member = variable.args[0] if variable.op is ops.transpose else variable
        uses = [n for n in postorder([expression]) if n.op is member.op is ops.part and n.args == member.args]
        for side, own in enumerate(member.picks if uses else ()):
            picks = [
                pick
                for use in uses
                if (pick := use.picks[side]) and pick.by and pick.by not in expression.free
            ]
            if own and own.by and len({pick.start for pick in picks}) > 1:
                gaps = [
                    (p.start - own.start, own.start + own.by.size - p.start - p.by.size)
                    for p in picks
                    if p.by
                ]
                found += [(own.by, (before.constant or 0, after.constant or 0)) for before, after in gaps]
    most = {index: [max(gap[k] for own, gap in found if own == index) for k in (0, 1)] for index, _ in found}
    return {
        index: (max(a, 0), max(b, 0)) for index, (a, b) in most.items() if index in free and max(a, b) > 0
    }


def in_words(index: Index, before: int, after: int) -> str:
    """`1 < k < N`."""
    low, high = index.first + before - 1, index.size + index.first - after
    return f"{f'{low} < ' * bool(before)}{index.name}{f' < {high}' * bool(after)}"


def between_ends(sides: Sequence[Node], left_out: Ends) -> list[Node]:
    """The sides, as 0 at those values."""
    for mask in (mask for index, gaps in left_out.items() for mask in within(index, *gaps)):
        sides = [fn.where(mask, side, number(0)) for side in sides]
    return list(sides)
