"""Shapes of entries, rows and slices, and the sizes that their positions reach."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr.nodes import Node, Pick, ShapeError
from matgrad.expr.padding import padded_part
from matgrad.expr.sizes import ONE, ZERO, Size
from matgrad.notation.build.arrays import entries
from matgrad.notation.build.terms import Shaper, Term
from matgrad.notation.build.unknowns import lone_unknown, unknowns_in
from matgrad.notation.resolve.entities import COLUMN, END, MATRIX, ROW, SCALAR, Binder, Position
from matgrad.notation.resolve.positions import WHOLE
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Tree

DIMENSIONS = ("n", "N", "d", "D")


def index(shaper: Shaper, tree: Tree) -> Term:
    inside = shaper.of[tree.args[0]]
    positions, code = tree.data
    if None in positions:
        if (
            inside.kind != COLUMN
            or (inside.rank == 2 and code)
            or list(positions) not in ([WHOLE, None], [None, WHOLE], [None])
        ):
            raise error("matgrad reads a new axis in x[:, None] and x[None, :] only", tree)
        return shaper.ranked(inside, 2, tree) if positions[0] else shaper.transposed(inside, tree)
    if code and len(positions) == 1 and inside.kind != MATRIX and inside.rank == 2:
        positions = (positions[0], WHOLE)
    if inside.kind == MATRIX and len(positions) == 1:
        if positions[0] == WHOLE and not code:
            return shaper.term((entries(shaper, inside.shape, tree), ONE), build.vec, (inside,), tree)
        is_packed = re.search(r"[0-9}]$|_[0-9]+\)+$", tree.quote) and not code
        positions = (positions[0], WHOLE) if code else unpacked(positions[0]) if is_packed else positions
    found = part(shaper, inside, positions, tree)
    if code and found.kind == ROW and positions[0].length is None:
        found = shaper.transposed(found, tree)
    return found.with_rank(sum(position.length is not None for position in positions) if code else 1)


def differences(shaper: Shaper, tree: Tree) -> Term:
    inside = shaper.of[tree.args[0]]
    if inside.kind == SCALAR:
        raise shaper.clash("differences need an array, not {}", inside)()
    is_across = inside.kind == ROW if tree.data == "first" else inside.rank == 2 and tree.data != 0
    cut = Position(ONE, None, END - 1)
    later = part(shaper, inside, [WHOLE, cut] if is_across else [cut, WHOLE], tree)

    def make(node: Node) -> Node:
        return fn.differences(node.T).T if is_across else fn.differences(node)

    return shaper.term(later.shape, make, (inside,), tree).with_rank(inside.rank)


def unpacked(position: Position) -> tuple[Position, ...]:
    """The row and column of `A_12`."""
    row, column = divmod((position.start.constant or 0) + 1, 10)
    if position.binder or not (1 <= row <= 9 and column):
        return (position,)
    return Position(Size.of(row - 1)), Position(Size.of(column - 1))


def part(shaper: Shaper, whole: Term, positions: Sequence[Position], place: Place) -> Term:
    if len(positions) == 1 and whole.kind != MATRIX:
        positions = (WHOLE, positions[0]) if whole.kind == ROW else (positions[0], WHOLE)
    if len(positions) != 2:
        advice = "; write A[i, j], A[i, :] or A[:, j]" if whole.kind == MATRIX else ""
        raise shaper.clash(
            f"{len(positions)} indices do not fit {{}}".replace("1 indices do", "one index does"),
            whole,
            advice=advice,
        )()
    placed = [_on_axis(position, axis) for position, axis in zip(positions, whole.shape, strict=True)]
    lengths = [position.length or ONE for position in placed]
    if any(length.constant is not None and length.constant < 1 for length in lengths):
        raise error("this slice is empty", place)

    overhangs = [_may_overhang(shaper, *pair) for pair in zip(placed, whole.shape, strict=True)]

    def make(node: Node) -> Node:
        picks = [
            Pick(
                shaper.final(p.start),
                shaper.final(p.length or ONE),
                shaper.index(p.binder) if p.binder else None,
            )
            for p in placed
        ]
        return (padded_part if any(overhangs) else build.part)(node, picks[0], picks[1])

    found = shaper.term((lengths[0], lengths[1]), make, (whole,), place)
    for given, position, axis, is_loose in zip(positions, placed, whole.shape, overhangs, strict=True):
        if position.binder:
            shaper.size_of(position.binder)
        if given != WHOLE and not is_loose:
            shaper.reaches.append((axis, position, found))
    return found


def _may_overhang(shaper: Shaper, position: Position, axis: Size) -> bool:
    """Whether it runs past an end, as `x_{k-1}` does beside the derivative by `x_k`."""
    binder = position.binder
    if not binder or not (binder.may_overhang or (shaper.resolved.is_printed and binder.count)):
        return False
    beyond = shaper.sizes.value(position.start + shaper.size_of(binder) - axis)
    if unknowns_in(shaper.sizes.value(shaper.size_of(binder))) or beyond.names:
        return binder.is_compared and not position.is_plain
    return (position.start.constant or 0) < 0 or (beyond.constant or 0) > 0


def _on_axis(position: Position, axis: Size) -> Position:
    ends = {"$end": axis}
    length = position.length and position.length.substitute(ends)
    return Position(position.start.substitute(ends), position.binder, length)


def settle_positions(shaper: Shaper) -> None:
    """Gives an axis the size that its positions reach, and an index the range that fits its axes."""
    sizes, reaches = shaper.sizes, shaper.reaches
    shaper.reaches = []
    reaches = [reach for reach in reaches if not _takes_the_largest(shaper, *reach[:2])]
    by_binder: dict[Binder, list[tuple[Size, Position, Term]]] = {}
    for reach in reaches:
        binder = reach[1].binder
        # A definition's index has the range of the sum that uses it, which may start late.
        if binder and _is_open(binder) and not (binder.shift.terms and binder in shaper.used):
            by_binder.setdefault(binder, []).append(reach)
    _stretch_axes(
        shaper,
        [r for r in reaches if r[1].binder not in by_binder and (r[1].binder or _end(shaper, r[1]).names)],
    )
    for binder, uses in by_binder.items():
        last = max(position.start.constant or 0 for _, position, _ in uses)
        for axis, position, term in uses:
            count = axis - (last if position.start.constant is not None else position.start)
            sizes.unify(shaper.size_of(binder), count, partial(_outside, shaper, axis, position, term))
    numbered = {sizes.value(size): slot.entity for size, slot in shaper.numbered.items()}
    reached = [(numbered.get(sizes.value(reach[0])), reach) for reach in reaches]
    # `x[1]` alone does not shrink x to a scalar.
    _stretch_axes(shaper, [r for entity, r in reached if entity and not (entity.used and r[1].start is ZERO)])
    for axis, position, term in reaches:
        end = _end(shaper, position)
        room = sizes.value(axis) - end
        is_beyond = any(factor < 0 for names, factor in room.terms if names or not room.names)
        start = sizes.value(position.start).terms
        if is_beyond or (start and all(factor < 0 for _, factor in start)):
            raise _outside(shaper, axis, position, term)


def _takes_the_largest(shaper: Shaper, axis: Size, position: Position) -> bool:
    """`sum_{i=1}^k lambda_i(X)` says nothing of the size of `X`, unless its bound is named as sizes are."""
    if not any(shaper.same(axis, own) for own in shaper.spectra) or (
        position.binder and not position.binder.count
    ):
        return False
    end = _end(shaper, position)
    if not end.names:
        return shaper.sizes.value(axis).constant is None
    return {name.lstrip("?") for name in end.names}.isdisjoint(DIMENSIONS)


def _is_open(binder: Binder) -> bool:
    """Whether only the axes that it runs along say how many values it takes."""
    return binder.count is None and (binder.like is None or _is_open(binder.like[0]))


def _end(shaper: Shaper, position: Position) -> Size:
    return shaper.sizes.value(
        position.start + (shaper.size_of(position.binder) if position.binder else position.length or ONE)
    )


def _stretch_axes(shaper: Shaper, reaches: Sequence[tuple[Size, Position, Term]]) -> None:
    longest: dict[str, Size] = {}
    for axis, position, _ in reaches:
        name, end = lone_unknown(shaper.sizes.value(axis)), _end(shaper, position)
        if name and name not in end.names:
            more = end - longest.setdefault(name, end)
            if (
                more.terms
                and more.terms[0][1] > 0
                and all(factor > 0 for names, factor in more.terms if names)
            ):
                longest[name] = end
        elif lone_unknown(end) and not position.start.terms:
            # A bound that only this side names, such as the n of `sum_{i=1}^n`, is the axis.
            shaper.sizes.attempt(end, axis)
    for name, end in longest.items():
        if end is ONE:
            shaper.sizes.values[name] = ONE
        else:
            shaper.sizes.attempt(Size.of(name), end)


def _outside(shaper: Shaper, axis: Size, position: Position, term: Term) -> MatgradError:
    start, end, size = shaper.shown(position.start + 1, _end(shaper, position), axis)
    span = f"positions {start} to {end}" if start is not end else f"position {start}"
    advice = "; counting starts at 1, except in code with a prefix such as np." if start is ZERO else ""
    return error(f"this takes {span} of an axis of size {size}{advice}", term.place, kind=ShapeError)
