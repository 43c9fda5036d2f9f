"""Moving minus signs in an expression that is arranged for printing."""

from __future__ import annotations

from matgrad.expr.nodes import Node, add, mul
from matgrad.expr.walk import with_args
from matgrad.simplify.identities import linear_positions
from matgrad.simplify.length import is_negative


def negate(term: Node) -> Node:
    """The term with its leading minus added or taken away."""
    if term.op != "mul":
        return -term
    first, *rest = term.args
    if first.op == "number" and first.data == -1:
        return mul(*rest)
    if first.op == "number" or (first.op == "mul" and first.is_scalar):
        return mul(negate(first), *rest)
    return mul(*(-first).args, *rest)


def positive_first(terms: list[Node]) -> list[Node]:
    first = next((position for position, term in enumerate(terms) if not is_negative(term)), 0)
    return [terms[first], *terms[:first], *terms[first + 1 :]]


def reversed_difference(node: Node) -> Node | None:
    """The negative of `node`, got by turning round a difference in it: `(a - b) x` for `(b - a) x`."""
    if node.op == "add":
        if not any(map(is_negative, node.args)):
            return None
        return add(*positive_first([negate(term) for term in node.args]))
    if node.op in ("mul", "matmul", "transpose", "mean", "rowsum", "colsum", "inner", "sym"):
        # `1 - h` reads worse the other way round, so it is the last choice.
        positions = sorted(
            range(len(node.args)), key=lambda position: starts_with_number(node.args[position])
        )
    else:
        positions = list(linear_positions(node))
    for position in positions:
        turned = reversed_difference(node.args[position])
        if turned:
            return with_args(node, [*node.args[:position], turned, *node.args[position + 1 :]])
    return None


def starts_with_number(node: Node) -> bool:
    return node.op == "add" and node.args[0].op in ("number", "ones")


def without_minus(term: Node) -> Node:
    """The same term with no leading minus, if a difference in it can take the sign."""
    return (is_negative(term) and reversed_difference(negate(term))) or term
