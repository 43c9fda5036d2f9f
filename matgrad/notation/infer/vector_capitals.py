"""Capitals that are vectors, as in statistics and mechanics. They show once they have failed as matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from matgrad.notation.customs import words
from matgrad.notation.infer.kinds import Kinds, is_arithmetic, is_capital
from matgrad.notation.resolve.entities import COLUMN, END, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.tree import Tree, postorder

_OF_MATRICES = words("@ \\ transpose .T along index")


def vectors_in_disguise(kinds: Kinds) -> Iterator[Entity]:
    """The capitals that leave nonsense when they are matrices, as `Y` does in `Y - X beta`."""
    if not any(entity.is_capital for entity in kinds.names):
        return
    acting = set(_acting_as_matrices(kinds))
    is_lost = not kinds.is_python and any(
        kinds[root] == MATRIX != kind for root, kind in kinds.question.goals.items()
    )
    for tree in kinds.order:
        terms = [_unscaled(arg) for arg in tree.args] if tree.op == "add" else []
        matrices = [term for term in terms if kinds[term] == MATRIX]
        forms = [term for term in terms if kinds[term] in (MATRIX, ROW)]
        if matrices and any(kinds[term] == COLUMN and _is_product_with_matrix(kinds, term) for term in terms):
            ends = [term.args[-1] if term.op in ("run", "@") else term for term in matrices]
            yield from _open_capitals(
                kinds, [end for end in ends if end.op == "symbol" or not kinds.is_python]
            )
        elif forms and all(map(_is_form, forms)) and _suggests_a_scalar(kinds, terms):
            yield from _open_capitals(kinds, [end for term in forms for end in _ends(term)])
        elif (
            tree.op == "norm" and len(tree.args) == 2 and kinds[tree.args[0]] == kinds[tree.args[1]] == MATRIX
        ):
            yield from _open_capitals(kinds, tree.args[:1])
        elif tree.op == "sum" and kinds[tree] != SCALAR and is_nonlinear(tree.args[0]):
            members = [
                part for part in postorder(tree.args) if part.op == "symbol" and part.data.entity.arity
            ]
            yield from _open_capitals(kinds, members)
        elif tree.op == "defined" and tree.data.name.islower() and kinds[tree] == MATRIX and is_lost:
            body = tree.args[0]
            yield from _open_capitals(kinds, body.args[-1:] if body.op in ("run", "\\") else ())
        elif (
            tree.op == "function" and tree.data.functions[0].name.startswith("diag") and kinds[tree] == SCALAR
        ):
            yield from _open_capitals(kinds, [part for part in postorder(tree.args) if part.op == "symbol"])
        elif (
            tree.op == "norm"
            and kinds[tree.args[0]] == MATRIX
            and all(order.op != "keyword" for order in tree.args[1:])
        ):
            # `||X_i - X_j||` is a distance between points.
            leaves = [
                part
                for leaf in _entrywise_leaves(tree.args[0])
                for part in (leaf.args if leaf.op == "run" else [leaf])
            ]
            capitals = [*_open_capitals(kinds, leaves)]
            yield from (
                capitals if all(entity.arity == 1 and entity not in acting for entity in capitals) else ()
            )
        elif tree.op == "index" and _counts_entries(tree):
            yield from _open_capitals(kinds, tree.args)
        if kinds[tree] == COLUMN:
            # In `R X + t`, two capitals have not both become scalars.
            pairs = (term.args for term in terms if term.op == "run" and list(term.data) == ["", ""])
            yield from _open_capitals(
                kinds, [b for a, b in pairs if is_capital(a) and kinds[a] == kinds[b] == SCALAR]
            )
        if _is_entrywise(tree) and any(_is_evident_vector(kinds, arg, tree) for arg in tree.args):
            yield from (
                entity for entity in _open_capitals(kinds, [*_entrywise_leaves(tree)]) if entity not in acting
            )


def idle_capitals(kinds: Kinds) -> set[Entity]:
    """In code, those that nothing treats as a matrix, where the whole is not the scalar that it should be."""
    if not kinds.question.dialect.is_starred or kinds.meets_goals:
        return set()
    capitals = _open_capitals(kinds, [tree for tree in kinds.order if tree.op == "symbol"])
    acting = {arg for tree in kinds.order if tree.op in _OF_MATRICES for arg in tree.args}
    for run in kinds.prefixes:
        factors = [factor for factor in run.args if factor.op != "number"]
        acting.update(
            factor
            for at, factor in enumerate(factors)
            if factors[at + 1 :] or any(kinds[other] != SCALAR for other in factors[:at])
        )
    return {e for e in capitals if not e.is_variable} - {
        tree.data.entity for tree in acting if is_capital(tree)
    }


def _counts_entries(index: Tree) -> bool:
    """`Z(2:end)` has one position, which is neither MATLAB's `:` nor the `12` of an entry."""
    (position, *others), is_python = index.data
    return not (others or is_python) and position.length not in (None, END)


def _is_entrywise(tree: Tree) -> bool:
    return tree.op in ("add", ".*", "./", "*", "/")


def _is_evident_vector(kinds: Kinds, tree: Tree, operation: Tree) -> bool:
    """One that no matrix is combined with. In code, a plain vector stands for a row."""
    if kinds[tree] != COLUMN:
        return False
    if not kinds.is_python:
        # `r - R_A` is between points, but `X + b` may have a bias.
        are_points = all(
            arg.op == "symbol" and (arg is tree or arg.data.entity.name.subscripts) for arg in operation.args
        )
        return (operation.op != "add" or are_points) and kinds[operation] == MATRIX
    return any(map(_has_one_entry_per_row, _entrywise_leaves(tree)))


def _has_one_entry_per_row(tree: Tree) -> bool:
    if tree.op == "along":
        return tree.data.axis in (1, -1) and not tree.data.keepdims
    return tree.op == "@" and is_capital(tree.args[0])


def _entrywise_leaves(tree: Tree) -> Iterator[Tree]:
    pending, seen = [tree], set()
    while pending:
        tree = pending.pop()
        if tree not in seen:
            seen.add(tree)
            is_inner = is_arithmetic(tree) and tree.op != "run"
            pending += tree.args if is_inner else ()
            yield from () if is_inner else (tree,)


def _acting_as_matrices(kinds: Kinds) -> Iterator[Entity]:
    """The capitals that are multiplied, transposed or reduced along an axis."""
    for tree in kinds.order:
        is_product = tree.op == "run" and sum(not kinds[arg] & SCALAR for arg in tree.args) > 1
        if is_product or tree.op in _OF_MATRICES:
            # In code, a sum that is multiplied may hold a vector for each row.
            leaves = (
                tree.args
                if kinds.is_python
                else (leaf for arg in tree.args for leaf in _entrywise_leaves(arg))
            )
            yield from (leaf.data.entity for leaf in leaves if is_capital(leaf))


def _unscaled(tree: Tree) -> Tree:
    while tree.op in ("neg", "use", "defined"):
        tree = tree.args[0]
    return tree


def _is_product_with_matrix(kinds: Kinds, tree: Tree) -> bool:
    return tree.op in ("run", "@") and any(kinds[factor] == MATRIX for factor in tree.args[:-1])


def _is_form(tree: Tree) -> bool:
    """`U^T K U` or `1/2 F^T U`."""
    factors = [factor for factor in tree.args if factor.op != "number"] if tree.op == "run" else []
    return len(factors) > 1 and factors[0].op == "transpose" and factors[-1].op != "transpose"


def _suggests_a_scalar(kinds: Kinds, terms: list[Tree]) -> bool:
    """A term is a product of vectors, or a halved form stands beside another."""
    has_scalar = any(kinds[term] == SCALAR and _is_form(term) for term in terms)
    is_halved = any(
        term.op == "run" and term.args[0].op == "number" and abs(term.args[0].data) == 0.5 for term in terms
    )
    return has_scalar or (
        is_halved and len({len(term.args) for term in terms}) > 1 and all(map(_is_form, terms))
    )


def _ends(form: Tree) -> tuple[Tree, Tree]:
    return next(factor for factor in form.args if factor.op != "number").args[0], form.args[-1]


def is_nonlinear(tree: Tree) -> bool:
    """Whether the terms of a sum are squares, logarithms or exponentials."""
    if tree.op == "add" and tree.args[0].op == "number" and is_capital(tree.args[-1]):
        # The `1 - T_i` of an indicator.
        return True
    if tree.op in ("run", "neg", "add", "doubted", "sum"):
        return any(map(is_nonlinear, tree.args))
    is_square = tree.op == "^" and tree.args[0].op == "add" and tree.args[1].data == 2
    return is_square or (tree.op == "function" and tree.data.functions[0].name in ("log", "exp", "abs"))


def _open_capitals(kinds: Kinds, trees: Sequence[Tree]) -> Iterator[Entity]:
    """Those that these trees are, or that end their terms."""
    for tree in map(_unscaled, trees):
        if tree.op == "add":
            yield from _open_capitals(
                kinds, [t.args[-1] if t.op == "run" else t for t in map(_unscaled, tree.args)]
            )
        elif (
            is_capital(tree)
            and not kinds.question.kind_of_name(tree.data.entity)
            and tree.data.entity not in kinds.matrices
        ):
            yield tree.data.entity
