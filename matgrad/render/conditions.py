"""Masks as the comparisons that they stand for."""

from __future__ import annotations

from typing import NamedTuple

from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Index, Node, add, mul, number, ones, spread
from matgrad.expr.walk import postorder
from matgrad.simplify.normal.guards import is_on_indices
from matgrad.simplify.normal.parts import factors_of, is_zero, terms_of
from matgrad.simplify.present.length import is_negative

_OPPOSITE = {">": "<=", "<=": ">", "<": ">=", ">=": "<", "!=": "==", "==": "!="}
_TURNED = {">": "<", "<": ">", "<=": ">=", ">=": "<=", "!=": "!=", "==": "=="}


class Comparison(NamedTuple):
    left: Node
    sign: str
    right: Node

    def opposite(self) -> Comparison:
        return self._replace(sign=_OPPOSITE[self.sign])

    def turned(self) -> Comparison:
        return Comparison(self.right, _TURNED[self.sign], self.left)


class Joined(NamedTuple):
    word: str
    parts: tuple[Condition, ...]

    def opposite(self) -> Joined:
        return Joined("or" if self.word == "and" else "and", tuple(part.opposite() for part in self.parts))


Condition = Comparison | Joined


def condition_of(mask: Node) -> Condition | None:
    if mask.op is ops.mul and len(mask.args) == 2 and mask.args[1].op is ops.ones:
        return condition_of(mask.args[0])
    if mask.op is not fn.where:
        return _comparison(mask)
    first, a, b = condition_of(mask.args[0]), *map(_value_or_condition, mask.args[1:])
    if first is None or a is None or b is None:
        return None
    if not isinstance(b, bool):
        first, a, b = first.opposite(), b, a
    if not isinstance(b, bool) or a is b:
        return None
    if isinstance(a, bool):
        return first if a else first.opposite()
    return Joined("or", (first.opposite(), a)) if b else Joined("and", (first, a))


def _value_or_condition(mask: Node) -> Condition | bool | None:
    if is_zero(mask) or mask is ones(mask.shape):
        return not is_zero(mask)
    return condition_of(mask)


def _comparison(mask: Node) -> Comparison | None:
    if mask.op is ops.add and len(mask.args) == 2:
        one, rest = mask.args
        found = (
            _comparison(_negated(rest))
            if (one is number(1) or one.op is ops.ones) and is_negative(rest)
            else None
        )
        return found and found.opposite()
    if mask.op is fn.step:
        return _with_zero(mask.args[0], ">")
    if mask.op is fn.absolute and mask.args[0].op is fn.sign:
        return _with_zero(mask.args[0].args[0], "!=")
    return None


def _with_zero(gap: Node, sign: str) -> Comparison:
    terms = terms_of(gap)
    sides = [t for t in terms if not is_negative(t)], [_negated(t) for t in terms if is_negative(t)]
    left, right = (add(*side) if side else number(0) for side in sides)
    found = Comparison(left, sign, right)
    return found.turned() if _rank(left) < _rank(right) else found


def _rank(side: Node) -> int:
    """What varies stands on the left, and so does the longer of two sides that both do."""
    varies = bool(side.free) or any(node.op is ops.symbol for node in postorder([side]))
    return varies * (1 + (side.weight > 3 and not side.free))


def _negated(term: Node) -> Node:
    if term.op is ops.number:
        return -term
    first = _negated(term.args[0])
    return mul(*[first] * (first is not number(1)), *term.args[1:])


def under_the_sign(body: Node, index: Index, neutral: Node) -> tuple[Condition | None, Node]:
    """The condition on indices that picks the terms of a sum or product, and the term."""
    factors = list(factors_of(body))
    for position, factor in enumerate(factors if is_zero(neutral) or len(factors) == 1 else ()):
        if factor.op is not fn.where or index not in factor.args[0].free or not is_on_indices(factor.args[0]):
            continue
        found, (a, b) = condition_of(factor.args[0]), factor.args[1:]
        if found and (a is spread(neutral, a.shape)):
            found, a, b = found.opposite(), b, a
        if (
            found
            and b is spread(neutral, b.shape)
            and all(f.op is not ops.number or f.value > 0 for f in factors)
        ):
            kept = factors_of(a) if a is not number(1) else ()
            others, term = under_the_sign(
                mul(*factors[:position], *kept, *factors[position + 1 :]), index, neutral
            )
            found = _from(found, index)
            return Joined("and", (found, others)) if others else found, term
    return None, body


def _from(condition: Condition, index: Index) -> Condition:
    """With the index of the sum on the left."""
    is_turned = isinstance(condition, Comparison) and index not in condition.left.free
    return condition.turned() if is_turned and isinstance(condition, Comparison) else condition


def names_its_index(found: Comparison, index: Index) -> bool:
    """Whether it alone shows what the sum runs over, as `j != i` does. `i != j` may run over both."""
    others = [other.name for other in found.right.free]
    is_plain = found.left is fn.counter(index) and found.sign != "==" and bool(fn.counted(found.right))
    return is_plain and all(name < index.name for name in others)


def one_sided(choice: Node) -> tuple[Condition, Node] | None:
    """The condition and the value of a choice that is 0 otherwise."""
    found, a, b = condition_of(choice.args[0]), *choice.args[1:]
    if not found or not (is_zero(a) or is_zero(b)):
        return None
    return (found, a) if is_zero(b) else (found.opposite(), b)
