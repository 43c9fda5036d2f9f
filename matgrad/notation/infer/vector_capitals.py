"""Capitals that are vectors, as in statistics and mechanics. They show once they have failed as matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from matgrad.notation.infer.kinds import Kinds, is_capital
from matgrad.notation.resolve.entities import COLUMN, MATRIX, SCALAR, Entity
from matgrad.notation.tree import Tree, postorder


def vectors_in_disguise(kinds: Kinds) -> Iterator[Entity]:
    """The capitals that leave nonsense when they are matrices, as `Y` does in `Y - X beta`."""
    for tree in kinds.order:
        terms = [_unscaled(arg) for arg in tree.args] if tree.op == "add" else []
        matrices = [term for term in terms if kinds[term] == MATRIX]
        if matrices and any(kinds[term] == COLUMN and _is_product_with_matrix(kinds, term) for term in terms):
            ends = [term.args[-1] if term.op in ("run", "@") else term for term in matrices]
            yield from _open_capitals(
                kinds, [end for end in ends if end.op == "symbol" or not kinds.is_python]
            )
        elif matrices and all(map(_is_form, matrices)) and _suggests_a_scalar(kinds, terms):
            yield from _open_capitals(kinds, [end for term in matrices for end in _ends(term)])
        elif (
            tree.op == "norm" and len(tree.args) == 2 and kinds[tree.args[0]] == kinds[tree.args[1]] == MATRIX
        ):
            yield from _open_capitals(kinds, tree.args[:1])
        elif tree.op == "sum" and kinds[tree] != SCALAR and _is_nonlinear(tree.args[0]):
            members = [
                part for part in postorder(tree.args) if part.op == "symbol" and part.data.entity.arity
            ]
            yield from _open_capitals(kinds, members)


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


def _is_nonlinear(tree: Tree) -> bool:
    """Whether the terms of a sum are squares, logarithms or exponentials."""
    if tree.op in ("run", "neg", "add", "doubted", "sum"):
        return any(map(_is_nonlinear, tree.args))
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
