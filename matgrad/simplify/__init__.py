"""The normal form of expressions, and the search for the shortest way to write one."""

from __future__ import annotations

from matgrad.expr.nodes import Node
from matgrad.simplify.normal.algebra import Algebra
from matgrad.simplify.normal.parts import terms_of
from matgrad.simplify.present.presenter import Presenter
from matgrad.simplify.search.expand import Expander


def expanded_terms(node: Node) -> list[Node]:
    """The terms of the multiplied-out expression, each arranged for printing."""
    algebra = Algebra()
    present = Presenter(algebra, ())
    return [present(term) for term in terms_of(Expander(algebra)(algebra(node)))]
