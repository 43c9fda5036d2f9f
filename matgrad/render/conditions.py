"""Masks as the comparisons that they stand for."""

from __future__ import annotations

from typing import NamedTuple

from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, add, mul, number, ones
from matgrad.simplify.normal.parts import is_zero, terms_of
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
    if mask.op is ops.mul and len(mask.args) == 2 and mask.args[1].op is ops.ones:
        return _comparison(mask.args[0])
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
    return (
        found.turned() if is_zero(left) or left.op is ops.number or left.weight < right.weight - 2 else found
    )


def _negated(term: Node) -> Node:
    if term.op is ops.number:
        return -term
    first = _negated(term.args[0])
    return mul(*[first] * (first is not number(1)), *term.args[1:])
