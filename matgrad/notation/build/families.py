"""Shapes of what carries indices: members at any position, definitions, sums and labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, count, repeat

from matgrad.errors import MatgradError
from matgrad.expr import build, nodes
from matgrad.expr import functions as fn
from matgrad.expr.nodes import Name, Node, Pick, ShapeError
from matgrad.expr.sizes import ONE, SCALAR, ZERO, Shape, Size, describe
from matgrad.expr.walk import rename_indices
from matgrad.notation.build.parts import part
from matgrad.notation.build.terms import Shaper, Term, with_value
from matgrad.notation.resolve.entities import Binder, Defined, Position
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Tree


def member(
    shaper: Shaper,
    name: str,
    at: Sequence[tuple[Size, Position]],
    term_at: Callable[[list[Binder]], Term],
    place: Place,
    is_shifted: bool = False,
    origins: Sequence[int] = (),
) -> Term:
    """What `term_at` gives at these positions on these axes. An entry of the identity makes a shift."""
    letters = (x for x in chain("jlrsuv", (f"i{n}" for n in count(1))) if x not in shaper.taken)
    plain = [position.binder if position.is_plain else None for _, position in at]
    # Where one use of a family is shifted, the others do not reach its last member.
    plain[:is_shifted] = [None] * is_shifted
    shifts = chain((Size.of(origin - 1) for origin in origins), repeat(ZERO))
    binders = [
        binder or Binder(next(letters), None, shift) for binder, shift in zip(plain, shifts, strict=False)
    ]
    for binder, (axis, _) in zip(binders, at, strict=True):
        _run_along(shaper, binder, axis, name, place)
    found = term_at(binders)
    for binder, (axis, position) in zip(binders, at, strict=True):
        if binder not in plain:
            eye = shaper.term((axis, axis), lambda axis=axis: build.eye(shaper.final(axis)), (), place)
            found = _weighted_sum(
                shaper, binder, part(shaper, eye, (Position(ZERO, binder), position), place), found, place
            )
    return found


def _weighted_sum(shaper: Shaper, binder: Binder, weight: Term, body: Term, place: Place) -> Term:
    def make(*factors: Node) -> Node:
        return build.isum(shaper.index(binder), nodes.mul(*factors))

    return shaper.term(body.shape, make, (weight, body), place).with_rank(body.rank)


def _run_along(shaper: Shaper, binder: Binder, axis: Size, name: str, place: Place) -> None:
    def complaint() -> MatgradError:
        here, elsewhere = shaper.shown(shaper.size_of(binder), axis)
        return error(
            f"the index of {name} has {here} values here, and {elsewhere} elsewhere", place, kind=ShapeError
        )

    shaper.sizes.unify(axis, shaper.size_of(binder), complaint)


def defined(shaper: Shaper, tree: Tree) -> Term:
    body = shaper.of[tree.args[0]]
    data: Defined = tree.data
    if data.declared_shape:
        advice = f", and {data.name} is declared as {describe(data.declared_shape)}"
        shaper.unify_shapes(body.shape, data.declared_shape, shaper.clash("this is {}", body, advice=advice))
    for binder in data.head:
        shaper.size_of(binder)

    def make(node: Node) -> Node:
        return build.named(
            Name(data.name, tuple([shaper.index(binder) for binder in data.head]), data.generated), node
        )

    return with_value(shaper.term(body.shape, make, (body,), tree).with_rank(body.rank), body.value)


def use(shaper: Shaper, tree: Tree) -> Term:
    definition = shaper.of[tree.args[0]]
    pairs = [(own, position) for own, position in tree.data if own in shaper.counts]

    def term_at(binders: list[Binder]) -> Term:
        def make(node: Node) -> Node:
            return _renamed(shaper, node, [shaper.index(own) for own, _ in pairs], binders)

        found = shaper.term(definition.shape, make, (definition,), tree)
        return with_value(found.with_rank(definition.rank), definition.value)

    shaper.used.update(own for own, _ in pairs)
    at = [(shaper.counts[own], position) for own, position in pairs]
    origins = [(own.shift.constant or 0) + 1 for own, _ in pairs]
    return member(shaper, tree.args[0].data.name, at, term_at, tree, origins=origins)


def built(shaper: Shaper, tree: Tree) -> Term:
    """A node of a problem that has been read."""
    node, pairs = tree.data

    def term_at(binders: list[Binder]) -> Term:
        return shaper.term(
            node.shape, lambda: _renamed(shaper, node, [own for own, _ in pairs], binders), (), tree
        )

    at = [(own.size, position) for own, position in pairs]
    return member(shaper, tree.quote, at, term_at, tree, origins=[own.first for own, _ in pairs])


def _renamed(shaper: Shaper, node: Node, own: Sequence[nodes.Index], binders: Sequence[Binder]) -> Node:
    renaming = {old: new for old, new in zip(own, map(shaper.index, binders), strict=True) if old != new}
    return rename_indices(node, renaming) if renaming else node


def indexed_sum(shaper: Shaper, tree: Tree) -> Term:
    body = shaper.of[tree.args[0]]
    if tree.data not in shaper.counts and not (tree.data.count or tree.data.like):
        letter = tree.data.letter
        raise error(
            f"nothing in this sum has the index {letter}; write x_{letter}, or sum(x) for the entries of x",
            tree,
        )
    if tree.data.is_product and not body.is_scalar:
        advice = "matgrad has no recurrences, so write the factors out, or a power such as A^k"
        raise error(f"a product of any number of matrices or vectors is a recurrence; {advice}", tree)
    over = fn.product_over if tree.data.is_product else build.isum
    found = shaper.term(body.shape, lambda node: over(shaper.index(tree.data), node), (body,), tree)
    return found.with_rank(body.rank)


def expectation(shaper: Shaper, tree: Tree) -> Term:
    body = shaper.of[tree.args[0]]

    def make(node: Node) -> Node:
        draws = [index for index in node.free if index.name == tree.data]
        return build.isum(draws[0], node) if draws else node

    return shaper.term(body.shape, make, (body,), tree).with_rank(body.rank)


def counter(shaper: Shaper, tree: Tree) -> Term:
    """An index as a number."""
    binder: Binder = tree.data
    shaper.size_of(binder)

    def make() -> Node:
        index = shaper.index(binder)
        offset = shaper.final(binder.shift) + 1 - index.first
        if offset is ZERO:
            return fn.counter(index)
        return fn.counter(index) + (build.size(offset) if offset.constant is None else offset.constant)

    return shaper.term(SCALAR, make, (), tree)


def labelled(shaper: Shaper, tree: Tree) -> Term:
    inner, unit = (shaper.of[arg] for arg in tree.args)
    return _weighted_sum(
        shaper, tree.data, part(shaper, unit, (Position(ZERO, tree.data),), tree), inner, tree
    )


def assembled(shaper: Shaper, tree: Tree) -> Term:
    """The vector or matrix with these entries, or the matrix with these rows."""
    body, binders = shaper.of[tree.args[0]], tree.data
    sizes = [*map(shaper.size_of, binders), *(size for size in body.shape if size is not ONE)]
    if len(sizes) > 2:
        raise shaper.clash("members of {} make no matrix", body)()
    shape: Shape = (sizes[0], sizes[1] if len(sizes) > 1 else ONE)

    def make(node: Node) -> Node:
        indices = [shaper.index(binder) for binder in binders]
        first, *second = (build.selector(index.size, Pick.at(index)) for index in indices)
        if node.is_scalar:
            node = nodes.mul(node, nodes.matmul(first, *(unit.T for unit in second)))
        else:
            node = nodes.matmul(first, node if node.is_row else node.T)
        for index in reversed(indices):
            node = build.isum(index, node)
        return node

    return shaper.term(shape, make, (body,), tree)
