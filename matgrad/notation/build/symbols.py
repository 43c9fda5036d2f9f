"""Shapes of symbols, families, entries and definitions, and of sums and derivatives over them."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.errors import MatgradError
from matgrad.expr import build, nodes
from matgrad.expr.functions import FUNCTIONS, call
from matgrad.expr.nodes import Name, Node, ShapeError, Symbol
from matgrad.expr.sizes import ONE, ZERO, Size, describe
from matgrad.expr.sizes import SCALAR as SCALAR_SHAPE
from matgrad.expr.walk import postorder, rename_indices
from matgrad.notation.parse.declarations import SHAPE_WORDS, SQUARE, checked_size
from matgrad.notation.resolve.entities import (
    COLUMN,
    MATRIX,
    ROW,
    SCALAR,
    Binder,
    Defined,
    Entity,
    Position,
    Use,
    rank_of,
)
from matgrad.notation.limits import HIGHEST_ORDER
from matgrad.notation.build.arrays import WHOLE, part, size_term, start_of, unpacked
from matgrad.notation.source import Place, did_you_mean, error
from matgrad.notation.build.terms import Shaper, Term, with_value
from matgrad.notation.tree import Tree
from matgrad.notation.vocabulary import Written


def symbol(shaper: Shaper, tree: Tree) -> Term:
    use: Use = tree.data
    entity = use.entity
    if entity.size:
        return size_term(shaper, entity.size, tree)
    if (
        entity.kind == SCALAR
        and entity.name.key == "pi"
        and not (entity.is_declared or entity.is_variable or entity.properties)
    ):
        return shaper.term(SCALAR_SHAPE, FUNCTIONS["pi"], (), tree)
    if entity.kind == SCALAR and use.positions and (entry := _entry(shaper, tree)):
        return entry
    if entity.arity == 1 and entity.kind == COLUMN and (row := _shifted_member(shaper, tree)):
        return row
    member = _member(shaper, entity, () if use.tentative else use.positions, tree)
    return (
        _member_beside_matrix(shaper, tree, member)
        if entity.arity == 1 and not entity.is_declared
        else member
    )


def _shifted_member(shaper: Shaper, tree: Tree) -> Term | None:
    """Vectors such as `x_t` and `x_{t+1}` are the rows of one matrix, since only a part can be shifted."""
    entity: Entity = tree.data.entity
    if entity.shape or tree.args or all(start_of(position) is ZERO for position in entity.positions):
        return None
    entity.positions = [Position(ONE)]
    owner = _whole(shaper, entity, tree)
    if owner.kind not in (0, MATRIX):
        return None
    owner.kind, owner.used, owner.used_whole = MATRIX, True, True
    rows = _member(shaper, owner, (), tree)
    if entity.declared_shape:
        complaint = shaper.clash("the rows of {} do not have the declared size", rows)
        shaper.sizes.unify(rows.shape[1], entity.declared_shape[0], complaint)
    return shaper.transposed(part(shaper, rows, (*tree.data.positions, WHOLE), tree))


def _member_beside_matrix(shaper: Shaper, tree: Tree, member: Term) -> Term:
    """Next to a matrix `X`, `X_i` is another matrix only if it has the same shape, as in `X - X_i`."""
    entity: Entity = tree.data.entity
    whole = shaper.resolver.entities.get((entity.name.stem, 0))
    declaration = shaper.resolver.scope.declarations.get(entity.name.stem)

    def make(node: Node) -> Node:
        shape = shaper.of[tree.args[0]].shape if tree.args else whole.shape if whole else None
        shape = shape or (declaration.shape if declaration else None)
        if shape and ONE not in shape and shaper.final_shape(shape) != node.shape:
            raise _row_or_column(entity, tree)
        return node

    return shaper.term(member.shape, make, (member,), tree)


def _row_or_column(entity: Entity, place: Place) -> MatgradError:
    text, index = entity.text, entity.name.subscripts[0]
    return error(f"write {text}[{index}, :] for a row or {text}[:, {index}] for a column of {text}", place)


def _member(shaper: Shaper, entity: Entity, positions: Sequence[Position], place: Place) -> Term:
    if entity.shape is None:
        _give_shape(shaper, entity)
    assert entity.shape
    binders = []
    for position, axis in zip(positions, entity.axes, strict=True):
        if position.binder is None or start_of(position) is not ZERO:
            message = (
                "this family takes a plain index that starts at 1; "
                "only scalars and vectors with one index can be shifted or numbered"
            )
            raise error(message, place)
        binders.append(position.binder)
        _run_along(shaper, position.binder, axis, entity.text, place)

    def make() -> Node:
        if entity.size:
            return build.size(shaper.final(entity.size))
        return build.symbol(_symbol_of(shaper, entity), *[shaper.index(binder) for binder in binders])

    return shaper.term(entity.shape, make, (), place)


def _run_along(shaper: Shaper, binder: Binder, axis: Size, name: str, place: Place) -> None:
    def complaint() -> MatgradError:
        shaper.names_sizes()
        here, elsewhere = shaper.final(shaper.size_of(binder)), shaper.final(axis)
        return error(
            f"the index of {name} has {here} values here, and {elsewhere} elsewhere", place, kind=ShapeError
        )

    shaper.sizes.unify(axis, shaper.size_of(binder), complaint)


def _give_shape(shaper: Shaper, entity: Entity) -> None:
    fresh = shaper.sizes.fresh
    entity.axes = tuple([fresh() for _ in range(entity.arity)])
    rows = fresh() if entity.kind & (COLUMN | MATRIX) else ONE
    columns = rows if entity.properties & SQUARE else fresh() if entity.kind & (ROW | MATRIX) else ONE
    entity.shape = entity.declared_shape or (rows, columns)
    shaper.new[entity] = None
    if not (entity.used_whole or entity.declared_shape or entity.name.key in shaper.resolver.ranks):
        shaper.numbered |= dict.fromkeys(entity.shape, entity)


def _symbol_of(shaper: Shaper, entity: Entity) -> Symbol:
    if entity.symbol is None:
        assert entity.shape
        entities = shaper.resolver.entities
        lower = [entities.get((entity.name.stem, arity)) for arity in range(entity.arity)]
        is_taken = entity.name.stem in shaper.resolver.scope.definitions or any(
            other and other.shape for other in lower
        )
        name = f"{entity.text}_{'ijklrs'[: entity.arity]}" if entity.arity and is_taken else entity.text
        axes = tuple([shaper.final(axis) for axis in entity.axes])
        indexed = entity.kind != SCALAR and not (
            entity.used or entity.is_variable or entity.is_declared or entity.arity
        )
        properties = frozenset(entity.properties - SHAPE_WORDS)
        entity.symbol = Symbol(name, shaper.final_shape(entity.shape), properties, axes, indexed)
    return entity.symbol


def _entry(shaper: Shaper, tree: Tree) -> Term | None:
    """A scalar with subscripts as the entry of a vector or matrix, if there is one that it can belong to."""
    entity, positions, tentative = tree.data
    if tree.args:
        whole = shaper.of[tree.args[0]]
        positions = unpacked(positions[0]) if whole.kind == MATRIX and len(positions) == 1 else positions
        return part(shaper, whole, positions, tree) if rank_of(whole.kind) == len(positions) else None
    owner = _tentative_owner(shaper, tree) if tentative else _owner(shaper, entity, tree)
    if owner is None:
        return None
    if owner.kind == MATRIX and len(positions) == 1:
        positions = unpacked(positions[0])
    if rank_of(owner.kind) != len(positions) - owner.arity:
        return None
    if owner.shape is None:
        owner.properties |= entity.properties - {"scalar"}
    whole = _member(shaper, owner, positions[: owner.arity], tree)
    return part(shaper, whole, positions[owner.arity :], tree)


def _whole(shaper: Shaper, entity: Entity, place: Place) -> Entity:
    return shaper.resolver.entity(entity.name.without_subscripts(), 0, place)


def _tentative_owner(shaper: Shaper, tree: Tree) -> Entity | None:
    """`x_1` is an entry if `x` is declared, used or the variable."""
    entity, positions, _ = tree.data
    resolver, stem = shaper.resolver, entity.name.stem
    family = resolver.entities.get((stem, len(positions)))
    is_known = (stem, 0) in resolver.entities or stem in resolver.scope.declarations or stem in resolver.ranks
    if not (is_known or family) or entity.name.key in resolver.ranks:
        return None
    owner = _whole(shaper, entity, tree)
    if not owner.kind:
        if not (owner.used or owner.is_variable or (family and family.kind == SCALAR)):
            return None
        is_pair = len(positions) == 2 or (entity.letter[0].isupper() and len(unpacked(positions[0])) == 2)
        owner.kind = MATRIX if is_pair else COLUMN
    zeroth = resolver.entities.get((f"{stem}_0", 0))
    if zeroth and zeroth.kind == SCALAR and owner.is_variable and not owner.used and not owner.is_declared:
        message = f"counting starts at 1, so {zeroth.text} is no entry of {owner.text}; list the variables"
        raise error(message, zeroth.place)
    return None if entity.is_declared and owner.is_declared else owner


def _owner(shaper: Shaper, entity: Entity, place: Place) -> Entity | None:
    """The array whose entries a family of scalars is. It is made if the text has none."""
    resolver = shaper.resolver
    for arity in range(max(entity.arity - 2, 1), entity.arity):
        family = resolver.entities.get((entity.name.stem, arity))
        if family and family.kind and rank_of(family.kind) == entity.arity - arity:
            return family
    if entity.arity > 2:
        return None
    owner = _whole(shaper, entity, place)
    if owner.size or (owner.kind and rank_of(owner.kind) != entity.arity):
        if owner.kind == MATRIX and not entity.is_declared:
            raise _row_or_column(entity, place)
        text = f"{entity.text}_{'ij'[: entity.arity]}"
        owner = resolver.entity(Written(f"{entity.name.stem}#{entity.arity}", (), text, text), 0, place)
        resolver.entities.setdefault((f"{entity.name.stem}_{'ij'[: entity.arity]}", 0), owner)
    owner.kind = owner.kind or (MATRIX if entity.arity == 2 else COLUMN)
    return owner


def variable(shaper: Shaper, tree: Tree) -> Term:
    """A whole name that a derivative is taken by. For a family of arrays, it is the member."""
    entity: Entity = tree.data
    resolver = shaper.resolver
    if entity.size:
        raise error(f"{entity.text} is a size, so nothing can be differentiated by it", tree)
    families = [resolver.entities.get((entity.name.key, arity)) for arity in (1, 2, 3)]
    family = next((family for family in families if family and family.shape), None)
    if family and not entity.shape:
        letters = resolver.letters_of(family)
        return _member(shaper, family, [Position(ZERO, resolver.binder(letter)) for letter in letters], tree)
    if not entity.kind and not entity.used:
        raise not_in_expression(shaper, tree)
    entity.kind = entity.kind or (MATRIX if entity.letter[0].isupper() else COLUMN)
    return _member(shaper, entity, (), tree)


def not_in_expression(shaper: Shaper, tree: Place) -> MatgradError:
    names = [
        entity.name.text for entity in shaper.resolver.entities.values() if entity.used and not entity.size
    ]
    names += [definition.name.text for definition in shaper.resolver.defined]
    others = [name for name in names if name != tree.quote]
    listed = f"; it has {', '.join(others[:12])}{', ...' * (len(others) > 12)}" if others else ""
    return error(f"{tree.quote} is not in the expression{did_you_mean(tree.quote, others) or listed}", tree)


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

    found = shaper.term(body.shape, make, (body,), tree)
    found.upright = body.upright
    return with_value(found, body.value)


def use(shaper: Shaper, tree: Tree) -> Term:
    definition = shaper.of[tree.args[0]]
    name = tree.args[0].data.name
    pairs = [(own, position) for own, position in tree.data if own.size is not None]
    for own, position in pairs:
        if position.binder is None or start_of(position) is not ZERO:
            raise error(f"the defined {name} takes a plain index that starts at 1", tree)
        _run_along(shaper, position.binder, own.size, name, tree)

    def make(node: Node) -> Node:
        renaming = {shaper.index(own): shaper.index(position.binder) for own, position in pairs}
        renaming = {old: new for old, new in renaming.items() if old != new}
        return rename_indices(node, renaming) if renaming else node

    found = shaper.term(definition.shape, make, (definition,), tree)
    found.upright, found.value = definition.upright, definition.value
    return found


def indexed_sum(shaper: Shaper, tree: Tree) -> Term:
    body = shaper.of[tree.args[0]]
    if tree.data.size is None and tree.data.count is None:
        letter = tree.data.letter
        raise error(
            f"nothing in this sum has the index {letter}; write x_{letter}, or sum(x) for the entries of x",
            tree,
        )
    return shaper.term(body.shape, lambda node: build.isum(shaper.index(tree.data), node), (body,), tree)


def derivative(shaper: Shaper, tree: Tree) -> Term:
    found, variables = shaper.of[tree.args[0]], tree.args[1:]
    order, inner = len(variables), tree.args[0]
    while inner.op == "derivative":
        order, inner = order + len(inner.args) - 1, inner.args[0]
    if order > HIGHEST_ORDER:
        raise error(f"a derivative may have order {HIGHEST_ORDER} at most", tree)
    for at, by in enumerate(reversed(variables)):
        layout = "numerator" if tree.data else shaper.layout
        # The first step of a Hessian has the variable's shape in every layout.
        layout = "denominator" if found.is_scalar and at + 1 < len(variables) else layout
        if by.op != "vec":
            found = _derivative_by(shaper, found, shaper.of[by], layout, tree)
        elif not found.is_scalar:
            found = _derivative_by(shaper, found, shaper.of[by.args[0]], layout, tree)
        else:
            gradient = _derivative_by(shaper, found, shaper.of[by.args[0]], "denominator", tree)
            found = shaper.term(shaper.of[by].shape, build.vec, (gradient,), tree)
            found = shaper.transposed(found) if layout == "numerator" else found
    return found


def _derivative_by(shaper: Shaper, expression: Term, by: Term, layout: build.Layout, place: Place) -> Term:
    shape = build.derivative(nodes.zeros(expression.shape), nodes.zeros(by.shape), layout).shape
    for size in shape:
        checked_size(size, place)

    def make(node: Node, variable: Node) -> Node:
        return build.derivative(node, as_variable(variable, by.place), layout)

    return shaper.term(shape, make, (expression, by), place)


def as_variable(node: Node, place: Place) -> Node:
    if node.op not in ("symbol", "named") and not (node.op == "part" and node.args[0].op == "symbol"):
        raise error("a derivative is taken by a symbol, a part of one, or a defined name", place)
    return node


def _direction(node: Node) -> Node:
    of, indices = node.data
    shapes = {"diagonal"} & of.properties or (
        {"symmetric"} if {"symmetric", "spd"} & of.properties else set()
    )
    moved = of._replace(name=f"d{of.name}", properties=frozenset(shapes), direction_of=of.name)
    return build.symbol(moved, *indices)


def differential(shaper: Shaper, tree: Tree) -> Term:
    inside = shaper.of[tree.args[0]]

    def varies(node: Node) -> bool:
        of = node.data[0]
        return "constant" not in of.properties and not of.direction_of and shaper.varying(node)

    def make(node: Node) -> Node:
        if node.op == "symbol":
            return _direction(node) if varies(node) else nodes.zeros(node.shape)
        moving = [leaf for leaf in postorder([node]) if leaf.op == "symbol" and varies(leaf)]
        return build.differential(node, [(leaf, _direction(leaf)) for leaf in moving])

    return shaper.term(inside.shape, make, (inside,), tree)


def point(shaper: Shaper, tree: Tree) -> Term:
    """The argument of `f'`, under a name that the derivative can be taken by."""
    inside = shaper.of[tree.args[0]]
    name = f"u{len(shaper.made)}"
    return shaper.term(inside.shape, lambda node: build.named(Name(name, (), True), node), (inside,), tree)


def slope(shaper: Shaper, tree: Tree) -> Term:
    value, at = (shaper.of[arg] for arg in tree.args)
    shaper.unify_shapes(
        value.shape,
        at.shape,
        shaper.clash("a prime needs an entrywise function, not one from {1} to {0}", value, at),
    )

    def make(node: Node, variable: Node) -> Node:
        function = FUNCTIONS.get(node.op)
        if function and function.slope and node.args[0] is variable and tree.data == 1:
            return function.slope(variable.args[0], function(variable.args[0]))
        if not node.is_scalar and any(
            not _is_entrywise(inner, variable) for inner in postorder([node], variable.__eq__)
        ):
            raise error("a prime needs an entrywise function; use grad(f, x)", tree)
        for _ in range(tree.data):
            node = build.derivative(node if node.is_scalar else call("sum", node), variable)
        return node

    return shaper.term(value.shape, make, (value, at), tree)


def _is_entrywise(node: Node, variable: Node) -> bool:
    function = FUNCTIONS.get(node.op)
    is_leaf = node is variable or not node.args
    return is_leaf or node.op in ("add", "mul", "power", "generic") or bool(function and function.entrywise)
