"""Shapes of constant arrays, blocks, reshapes and parts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from matgrad.errors import MatgradError
from matgrad.expr import build, nodes
from matgrad.expr.nodes import Node, Pick, ShapeError
from matgrad.expr.sizes import ONE, ZERO, Shape, Size
from matgrad.expr.sizes import SCALAR as SCALAR_SHAPE
from matgrad.notation.parse.declarations import checked_size
from matgrad.notation.resolve.entities import COLUMN, END, MATRIX, ROW, SCALAR, Binder, Position
from matgrad.notation.infer.kinds import fills_a_block
from matgrad.notation.build.products import size_product
from matgrad.notation.source import Place, error
from matgrad.notation.build.terms import Shaper, Term
from matgrad.notation.tree import Tree
from matgrad.notation.build.unknowns import lone_unknown

WHOLE = Position(ZERO, None, END)


def _size(shaper: Shaper, given: Size | Tree | None) -> Size:
    if isinstance(given, Tree):
        return _measure(shaper, given)
    return shaper.sizes.fresh() if given is None else given


def _entries(shaper: Shaper, shape: Shape, place: Place) -> Size:
    """In `vec`, the columns vary slowest, like the left factor of a Kronecker product."""
    return size_product(shaper, shape[1], shape[0], place)


def _measure(shaper: Shaper, tree: Tree) -> Size:
    inside = shaper.of[tree.args[0]]
    if tree.data is None or (inside.kind == COLUMN and tree.data == -1):
        return _entries(shaper, inside.shape, tree)
    return inside.shape[int(tree.data)]


def size_term(shaper: Shaper, size: Size, place: Place) -> Term:
    def make() -> Node:
        final = shaper.final(size)
        return build.size(final) if final.constant is None else nodes.number(final.constant)

    return shaper.term(SCALAR_SHAPE, make, (), place)


def count(shaper: Shaper, tree: Tree) -> Term:
    return size_term(shaper, _measure(shaper, tree), tree)


def eye(shaper: Shaper, tree: Tree) -> Term:
    size = _size(shaper, tree.data)
    return shaper.term((size, size), lambda: build.eye(shaper.final(size)), (), tree)


def commutation(shaper: Shaper, tree: Tree) -> Term:
    m, n = (_size(shaper, size) for size in tree.data)
    size = checked_size(m * n, tree)
    return shaper.term((size, size), lambda: build.commutation(shaper.final(m), shaper.final(n)), (), tree)


def filling(shaper: Shaper, value: int, shape: Shape, place: Place) -> Term:
    make = nodes.ones if value else nodes.zeros
    return shaper.term(shape, lambda: make(shaper.final_shape(shape)), (), place)


def filled(shaper: Shaper, tree: Tree) -> Term:
    value, given = tree.data
    sizes = [_size(shaper, size) for size in given]
    found = filling(shaper, value, (sizes[0], sizes[1] if len(sizes) > 1 else ONE), tree)
    found.upright = len(sizes) > 1
    return found


def like(shaper: Shaper, tree: Tree) -> Term:
    model = shaper.of[tree.args[0]]
    found = filling(shaper, tree.data, model.shape, tree)
    found.upright = model.upright
    return found


def vec(shaper: Shaper, tree: Tree) -> Term:
    inside = shaper.of[tree.args[0]]
    if tree.data and inside.kind == MATRIX:
        inside = shaper.transposed(inside)
    return shaper.term((_entries(shaper, inside.shape, tree), ONE), build.vec, (inside,), tree)


def reshape(shaper: Shaper, tree: Tree) -> Term:
    inside = shaper.of[tree.args[0]]
    given, row_major = tree.data
    sizes = [_size(shaper, size) for size in given]
    shape = (sizes[0], sizes[1] if len(sizes) > 1 else ONE)
    complaint = shaper.clash("this shape does not have the entries of {}", inside)
    shaper.sizes.unify(_entries(shaper, inside.shape, tree), _entries(shaper, shape, tree), complaint)

    def make(node: Node) -> Node:
        rows, columns = shaper.final_shape(shape)
        node = node.T if row_major and node.is_matrix else node
        if row_major and ONE not in (rows, columns):
            return build.reshape(node, (columns, rows)).T
        return build.reshape(node, (rows, columns))

    found = shaper.term(shape, make, (inside,), tree)
    found.upright = len(sizes) > 1 and row_major
    return found


def block(shaper: Shaper, tree: Tree) -> Term:
    cells = iter(tree.args)
    grid = [[next(cells) for _ in range(length)] for length in tree.data]
    is_grid = len(set(tree.data)) == 1
    fixed = [[None if fills_a_block(cell) else shaper.of[cell] for cell in row] for row in grid]
    guides = (
        [next((row[at] for row in fixed if row[at]), None) for at in range(tree.data[0])] if is_grid else []
    )
    rows = []
    for trees, terms in zip(grid, fixed, strict=True):
        first = next((term for term in terms if term), None)
        row = []
        for at, (cell, term) in enumerate(zip(trees, terms, strict=True)):
            guide = guides[at] if guides else None
            if term and first:
                shaper.sizes.unify(
                    first.shape[0],
                    term.shape[0],
                    shaper.clash("blocks of {} and {} differ in height", first, term),
                )
                if guide:
                    shaper.sizes.attempt(guide.shape[1], term.shape[1])
            value = cell.data if cell.op == "number" else cell.data[0] if not term else 0
            shape = (first.shape[0] if first else ONE, guide.shape[1] if guide else ONE)
            row.append(term or filling(shaper, int(value), shape, cell))
        rows.append(row)
    widths = [_total(shaper, [term.shape[1] for term in row], tree) for row in rows]
    for row, width in zip(rows[1:], widths[1:], strict=True):
        places = (rows[0][0].place.to(rows[0][-1].place), row[0].place.to(row[-1].place))
        shaper.sizes.unify(
            widths[0], width, partial(error, "these rows differ in width", *places, kind=ShapeError)
        )
    shape = (_total(shaper, [row[0].shape[0] for row in rows], tree), widths[0])
    args = [term for row in rows for term in row]
    return shaper.term(shape, lambda *items: build.block(build.in_rows(items, tree.data)), args, tree)


def stack(shaper: Shaper, tree: Tree) -> Term:
    """NumPy's stacks differ in what they make of a vector."""
    cells = list(tree.args)
    is_flat = [shaper.of[cell].kind in (SCALAR, COLUMN) and not shaper.of[cell].upright for cell in cells]
    is_rows = tree.data == "vstack" or (
        tree.data == "list" and any(shaper.of[c].kind != SCALAR for c in cells)
    )
    if tree.data == "list" and not all(is_flat):
        raise error("a list of matrices has three axes, and matgrad has two at most", tree)
    if is_rows:
        for at in itertools.compress(range(len(cells)), is_flat):
            row = shaper.transposed(shaper.of[cells[at]])
            cells[at] = Tree("transpose", (cells[at],), None, cells[at])
            shaper.of[cells[at]] = row
    is_vector = not is_rows and tree.data != "column_stack" and all(is_flat)
    is_tall = is_rows or is_vector or tree.data == "concatenate"
    found = block(shaper, Tree("block", cells, [1] * len(cells) if is_tall else [len(cells)], tree))
    found.upright = not is_vector
    return found


def _total(shaper: Shaper, sizes: Sequence[Size], place: Place) -> Size:
    total = checked_size(Size(term for size in sizes for term in size.terms), place)
    if len(sizes) > 1:
        shaper.sizes.parts[total] = ("+", tuple(sizes))
    return total


def index(shaper: Shaper, tree: Tree) -> Term:
    inside = shaper.of[tree.args[0]]
    positions, code = tree.data
    if None in positions:
        if inside.kind != COLUMN or list(positions) not in ([WHOLE, None], [None, WHOLE], [None]):
            raise error("matgrad reads a new axis in x[:, None] and x[None, :] only", tree)
        found = shaper.term(inside.shape, lambda node: node, (inside,), tree)
        found.upright = True
        return found if positions[0] else shaper.transposed(inside, tree)
    if code and len(positions) == 1 and (inside.kind == ROW or inside.upright):
        positions = (positions[0], WHOLE)
    if inside.kind == MATRIX and len(positions) == 1:
        if positions[0] == WHOLE and not code:
            return shaper.term((_entries(shaper, inside.shape, tree), ONE), build.vec, (inside,), tree)
        is_packed = tree.quote[-1:] in "0123456789}" and not code
        positions = (positions[0], WHOLE) if code else unpacked(positions[0]) if is_packed else positions
    found = part(shaper, inside, positions, tree)
    if code and found.kind == ROW and positions[0].length is None:
        found = shaper.transposed(found, tree)
    found.upright = code and len(positions) == 2 and all(position.length for position in positions)
    return found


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

    def make(node: Node) -> Node:
        picks = [
            Pick(
                shaper.final(p.start),
                shaper.final(p.length or ONE),
                shaper.index(p.binder) if p.binder else None,
            )
            for p in placed
        ]
        return build.part(node, picks[0], picks[1])

    found = shaper.term((lengths[0], lengths[1]), make, (whole,), place)
    for given, position, axis in zip(positions, placed, whole.shape, strict=True):
        if position.binder:
            shaper.size_of(position.binder)
        if given != WHOLE:
            shaper.reaches.append((axis, position, found))
    return found


def start_of(position: Position) -> Size:
    """Where a position is when its index has its first value."""
    binder = position.binder
    return (
        position.start
        if not binder or binder.shift is None or binder.from_zero
        else position.start + binder.shift
    )


def _on_axis(position: Position, axis: Size) -> Position:
    ends = {"$end": axis}
    length = position.length and position.length.substitute(ends)
    return Position(start_of(position).substitute(ends), position.binder, length)


def settle_positions(shaper: Shaper) -> None:
    """Gives an axis the size that its positions reach, and an index the range that fits its axes."""
    sizes, reaches = shaper.sizes, shaper.reaches
    shaper.reaches = []
    by_binder: dict[Binder, list[tuple[Size, Position, Term]]] = {}
    for reach in reaches:
        binder = reach[1].binder
        if binder and binder.count is None:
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
    numbered = {sizes.value(size): entity for size, entity in shaper.numbered.items()}
    reached = [(numbered.get(sizes.value(reach[0])), reach) for reach in reaches]
    # `x[1]` alone does not shrink x to a scalar.
    _stretch_axes(shaper, [r for entity, r in reached if entity and not (entity.used and r[1].start is ZERO)])
    for axis, position, term in reaches:
        end = _end(shaper, position)
        room = sizes.value(axis) - end
        is_beyond = any(factor < 0 for names, factor in room.terms if names or not room.names)
        if is_beyond or (sizes.value(position.start).constant or 0) < 0:
            raise _outside(shaper, axis, position, term)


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
    shaper.names_sizes()
    start, end, size = (
        shaper.final(position.start) + 1,
        shaper.final(_end(shaper, position)),
        shaper.final(axis),
    )
    span = f"positions {start} to {end}" if start is not end else f"position {start}"
    advice = "; counting starts at 1, except in code with a prefix such as np." if start is ZERO else ""
    return error(f"this takes {span} of an axis of size {size}{advice}", term.place, kind=ShapeError)


def number(shaper: Shaper, tree: Tree) -> Term:
    return shaper.constant(tree.data if tree.op == "number" else Fraction(0), tree)
