"""The conditions on a stationary point, and the reasons against one, in words."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.calculus.solving.requirements import CONSTRAINTS, Need, Requirement
from matgrad.calculus.solving.stationary import Rejected
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, add, number
from matgrad.expr.walk import symbols_in
from matgrad.render.latex import to_latex
from matgrad.render.text import to_text
from matgrad.simplify.normal.parts import coefficient, scale, terms_of

_RELATIONS = {Need.positive: ">", Need.nonnegative: ">="}
_LATEX = {">": ">", "<": "<", ">=": r"\geq", "<=": r"\leq"}
_ADJECTIVES = {Need.definite: "positive definite", Need.simplex: "on the simplex", Need.nonzero: "not 0"}


def adjective(need: Need) -> str:
    return _ADJECTIVES.get(need, need.name)


def _inequality(requirement: Requirement) -> tuple[Node, str, Node]:
    """`x - 3 > 0` as `x > 3`, and `1 - p > 0` as `p < 1`."""
    terms, relation = terms_of(requirement.node), _RELATIONS[requirement.need]
    above = [term for term in terms if coefficient(term) > 0]
    below = [scale(-1, term) for term in terms if coefficient(term) < 0]
    left, right = (add(*side) if side else number(0) for side in (above, below))
    left, right = (number(1) if side.op is ops.ones else side for side in (left, right))
    if symbols_in([right]) and not symbols_in([left]):
        return right, relation.replace(">", "<"), left
    return left, relation, right


def in_words(requirement: Requirement) -> str:
    node, need = requirement
    if need in _RELATIONS:
        left, relation, right = _inequality(requirement)
        return f"{to_text(left)} {relation} {to_text(right)}"
    if need is Need.nonzero and not node.is_scalar:
        return f"{to_text(node)} has no zero entry"
    return f"{to_text(node)} is {adjective(need)}"


def _in_latex(requirement: Requirement) -> str:
    node, need = requirement
    if need in _RELATIONS:
        left, relation, right = _inequality(requirement)
        return f"{to_latex(left)} {_LATEX[relation]} {to_latex(right)}"
    if need is Need.nonzero and node.is_scalar:
        return rf"{to_latex(node)} \neq 0"
    return rf"{to_latex(node)} \text{{{in_words(requirement).removeprefix(to_text(node))}}}"


def commented(line: str, provided: Sequence[Requirement], *remarks: str) -> str:
    """What qualifies a line is a comment, so that an equation still reads back."""
    proviso = f"provided {' and '.join(map(in_words, provided))}" * bool(provided)
    comment = "; ".join(filter(None, (proviso, *remarks)))
    return line + f"  # {comment}" * bool(comment)


def latex_if(provided: Sequence[Requirement]) -> str:
    conditions = r",\ ".join(map(_in_latex, provided))
    return rf" \quad \text{{if }} {conditions}" * bool(provided)


def why_left_out(point: Rejected) -> str:
    if point.ground == "kink":
        return "it lies on a kink of the objective, where there may be an extremum"
    if (need := point.needs[0].need) in CONSTRAINTS:
        return f"it is not {adjective(need)}" + " in general" * bool(symbols_in([point.value]))
    claim = "it is outside" if point.ground == "proof" else "no values were found that put it in"
    return f"{claim} the domain, where {' and '.join(map(in_words, point.needs))}"
