"""The normal form of expressions, and the search for the shortest way to write one."""

from __future__ import annotations

from matgrad.expr.nodes import Node
from matgrad.simplify.algebra import Algebra
from matgrad.simplify.expand import Expander
from matgrad.simplify.present import Presenter
from matgrad.simplify.terms import terms_of


def expanded_terms(node: Node) -> list[Node]:
    """The terms of the multiplied-out expression, each arranged for printing."""
    algebra = Algebra()
    present = Presenter(algebra, ())
    return [present(term) for term in terms_of(Expander(algebra)(algebra(node)))]
