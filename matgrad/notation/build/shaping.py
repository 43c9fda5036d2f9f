"""From resolved trees to nodes: kinds, then shapes, then the names of sizes, then building."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from matgrad.expr.nodes import Node, ShapeError
from matgrad.expr.sizes import ONE, Shape
from matgrad.notation.infer import preferences
from matgrad.notation.build import arithmetic
from matgrad.notation.build import arrays
from matgrad.notation.build import functions
from matgrad.notation.build import symbols as names
from matgrad.notation.build import products
from matgrad.notation.resolve.entities import COLUMN, SCALAR, Entity, kind_of
from matgrad.notation.infer.kinds import Kinds, is_elastic
from matgrad.notation.parse.scripts import second_point
from matgrad.notation.source import error
from matgrad.notation.build.terms import Shaper, Term
from matgrad.notation.tree import Tree, postorder

_RULES: dict[str, Callable[[Shaper, Tree], Term]] = {
    "number": arrays.number,
    "keyword": arrays.number,
    "symbol": names.symbol,
    "variable": names.variable,
    "defined": names.defined,
    "use": names.use,
    "sum": names.indexed_sum,
    "derivative": names.derivative,
    "differential": names.differential,
    "point": names.point,
    "slope": names.slope,
    "add": arithmetic.add,
    "neg": arithmetic.negative,
    **dict.fromkeys([".*", "./", "*", "/"], arithmetic.entrywise),
    **dict.fromkeys(["^", ".^", "**"], arithmetic.power),
    **dict.fromkeys(["transpose", ".T", "^t"], arithmetic.transpose),
    "run": products.run,
    "glued": products.glued,
    "@": products.numpy_product,
    "\\": products.left_division,
    "⊗": products.kron,
    "outer": products.outer,
    "function": functions.function,
    "generic": functions.generic,
    "bars": functions.bars,
    "pinv": functions.pseudo_inverse,
    "norm": functions.norm,
    "along": functions.along,
    "eye": arrays.eye,
    "commutation": arrays.commutation,
    "filled": arrays.filled,
    "like": arrays.like,
    "count": arrays.count,
    "vec": arrays.vec,
    "reshape": arrays.reshape,
    "block": arrays.block,
    "stack": arrays.stack,
    "index": arrays.index,
}


def _open_kinds(shaper: Shaper, order: Sequence[Tree]) -> Kinds | None:
    """None if every name has its kind already."""
    if all(tree.op != "symbol" or tree.data.entity.kind for tree in order):
        return None
    resolver = shaper.resolver
    wholes = {key for (key, arity), entity in resolver.entities.items() if not arity}
    wholes |= resolver.scope.declarations.keys() | resolver.scope.definitions.keys() | resolver.ranks.keys()
    return Kinds(order, lambda tree: shaper.of[tree].kind, wholes)


def needed_as_arrays(shaper: Shaper, roots: Sequence[Tree]) -> list[Entity]:
    kinds = _open_kinds(shaper, postorder(roots, shaper.of))
    return preferences.needed_as_arrays(kinds) if kinds else []


def shape(
    shaper: Shaper,
    root: Tree,
    like: Shape | None = None,
    needed: Sequence[Entity] = (),
    is_whole: bool = False,
) -> Term:
    """The term of a tree. It should have the shape `like`, or if it `is_whole`, best be a scalar."""
    order = postorder([root], shaper.of)
    shaper.new = {}
    if kinds := _open_kinds(shaper, order):
        goals: Mapping[Tree, int] = {}
        if like:
            goals = {root: kind_of(like)}
        elif is_whole and not any(tree.op == "derivative" for tree in order):
            goals = {root: SCALAR}
        preferences.decide(kinds, needed, goals)
    for tree in filter(arithmetic.is_primed_name, order if is_whole else ()):
        if tree.args[0].data.entity.kind == SCALAR:
            raise error(second_point(tree), tree)
    for tree in order:
        shaper.of[tree] = _RULES[tree.op](shaper, tree)
    if is_whole:
        _refuse_length_in_single_bars(shaper, root, order)
    term = _like(shaper, root, like) if like else shaper.of[root]
    arrays.settle_positions(shaper)
    shaper.sizes.solve(shaper.loose_sizes)
    return term


def _refuse_length_in_single_bars(shaper: Shaper, root: Tree, order: Sequence[Tree]) -> None:
    """Single bars round a vector are `abs`. Where nothing adds up its powers, `|x|^2` was a length."""
    if shaper.of[root.args[0] if root.op == "derivative" else root].is_scalar:
        return
    for tree in order:
        if tree.op == "^" and tree.args[0].op == "bars" and not shaper.of[tree.args[0]].is_scalar:
            text = tree.args[0].args[0].quote
            raise error(f"write ||{text}|| for the length, or abs({text}) for each entry", tree.args[0])


def _like(shaper: Shaper, root: Tree, like: Shape) -> Term:
    """Settles what is open in a side by the shape of the others: a bare 0, 1 or I, or a new symbol."""
    term = shaper.of[root]
    if is_elastic(root) or (root.op == "number" and root.data in (0, 1)):
        return arrays.filling(shaper, root.data[0] if root.op == "filled" else int(root.data), like, root)
    if root.op == "number" and root.data == -1:
        ones = arrays.filling(shaper, 1, like, root)
        return shaper.term(like, Node.__neg__, (ones,), root)
    if term.kind == kind_of(like):
        for size, wanted in zip(term.shape, like, strict=True):
            shaper.sizes.attempt(size, wanted)
    elif ONE in like and ONE in term.shape:
        shaper.sizes.attempt(term.shape[0] * term.shape[1], like[0] * like[1])
    return term


def name_sizes(shaper: Shaper) -> None:
    """Names the unknown sizes as a textbook would: a variable is n or n x p, and its data is m x n."""
    entities = [entity for entity in shaper.resolver.entities.values() if entity.shape and not entity.symbol]
    stems = {entity.name.stem for entity in shaper.resolver.entities.values() if entity.is_variable}
    first = [
        entity for entity in entities if entity.is_variable or (entity.arity and entity.name.stem in stems)
    ]
    first = [entity for entity in first if entity.kind != SCALAR]
    first += [entity for entity in entities if entity.kind == COLUMN and entity.used]
    for entity in [*first[:1], *entities]:
        assert entity.shape
        is_entries = not entity.used and not entity.is_variable
        for axis in entity.axes:
            shaper.sizes.give_name(axis, shaper.taken, "mnpqrs")
        shaper.sizes.give_name(entity.shape[0], shaper.taken, "mnpqrs" if is_entries else "nmpqrs")
        shaper.sizes.give_name(entity.shape[1], shaper.taken, "npmqrs")


def node_of(term: Term) -> Node:
    """Builds a term and what it needs."""
    pending = [term]
    while pending:
        top = pending[-1]
        missing = [arg for arg in top.args if arg.node is None]
        if missing:
            pending += reversed(missing)
            continue
        pending.pop()
        if top.node is None:
            try:
                top.node = top.make(*[arg.node for arg in top.args])
            except ShapeError as failure:
                raise (
                    failure if failure.spans else error(failure.message, top.place, kind=ShapeError)
                ) from None
    assert term.node
    return term.node
