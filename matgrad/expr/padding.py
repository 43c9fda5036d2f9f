"""Parts whose index runs past an end of its axis, as that of `u_{k-1}` does. What is not there is 0."""

from __future__ import annotations

from collections.abc import Iterable

from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Index, Node, Pick, make, number, zeros
from matgrad.expr.sizes import Size
from matgrad.expr.walk import postorder

Picks = tuple[Pick | None, Pick | None]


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


def where_all_exist(sides: Iterable[Node]) -> list[Node]:
    """A claim about `x_{k-1}` is one for the `k` that have it, unless it tells values of `k` apart itself."""
    sides = list(sides)
    order = postorder(sides)
    free = {index for side in sides for index in side.free}
    compared = postorder(node for node in order if node.op in (fn.step, fn.sign))
    free -= {index for node in compared if fn.counted(node) for index in node.indices}
    for node in order:
        bare = unpadded(node)
        for axis, pick in zip(bare.args[0].shape, bare.picks, strict=True) if bare is not node else ():
            for mask in within(pick.by, *overhang(axis, pick)) if pick and pick.by in free else ():
                sides = [fn.where(mask, side, number(0)) for side in sides]
    return sides
