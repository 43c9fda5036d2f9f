"""Sums of exponentials under a logarithm or in a quotient, with their largest exponent taken out first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from matgrad.calculus.computable import internal
from matgrad.calculus.computable.scene import Scene, is_reciprocal
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, add, matmul, mul, number, ones, spread
from matgrad.expr.sizes import ONE
from matgrad.expr.walk import postorder, substitute, with_args
from matgrad.simplify.normal.guards import guard, unguarded
from matgrad.simplify.normal.parts import chain_of, factors_of
from matgrad.simplify.normal.products import one_plus_exp

DEEPEST_SEARCH = 8
_ARITHMETIC = (ops.mul, ops.add, ops.power, ops.transpose, ops.part, ops.matmul, ops.isum, fn.total)


class Scaled(NamedTuple):
    """`exp(exponent) * rest`, both of the node's shape."""

    exponent: Node
    rest: Node
    # It holds a sum that array steps have no stable form for.
    is_shifted: bool = False


def rewritten(scene: Scene, roots: Sequence[Node]) -> list[Node]:
    if not any(node.op in (fn.exp, fn.softmax, fn.sigmoid) for node in scene.nodes):
        return list(roots)
    scaler = _Scaler(scene)

    def taken_apart(node: Node) -> Scaled | None:
        found = _probability(scene, node) or scaler(node)
        return found if found and found.is_shifted else None

    # The formula may have lost its quotients, as that of a cross-entropy does.
    at_risk = [node for node in scene.formula_parts if node.op is fn.log or is_reciprocal(node)]
    if not any(taken_apart(node.args[0]) for node in at_risk):
        return list(roots)

    def logarithm(written: Node) -> Node | None:
        node = scene.normal(written)
        found = taken_apart(node.args[0]) if node.op is fn.log else None
        return found and found.exponent + fn.log(found.rest)

    def quotient(written: Node) -> Node | None:
        node = scene.normal(written)
        is_quotient = written.op is ops.mul and any(map(is_reciprocal, factors_of(node)))
        found = taken_apart(node) if is_quotient else None
        return found and fn.exp(found.exponent) * found.rest

    # The logarithm of a quotient is taken apart whole, since the quotient alone may underflow.
    return scene.rewritten(scene.rewritten(roots, logarithm), quotient)


def _probability(scene: Scene, node: Node) -> Scaled | None:
    """`1 - sigmoid(z)` is 0 in floats from z = 37 on."""
    if node.op is not ops.add or not scene.order:
        return None
    rest = scene.algebra.meaning(scene.algebra(1 - node))
    chance, *others = [factor for factor in chain_of(rest) if factor.op is not ops.ones] or [rest]
    is_repeated = scene.algebra(substitute(rest, {chance: ones(chance.shape)})) is ones(node.shape)
    if others or chance.op is not fn.sigmoid or not is_repeated:
        return None
    return Scaled(substitute(rest, {chance: -fn.softplus(*chance.args)}), ones(node.shape), True)


class _Scaler:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.algebra = scene, scene.algebra
        self._known: dict[Node, Scaled | None] = {}

    def __call__(self, node: Node, depth: int = DEEPEST_SEARCH) -> Scaled | None:
        """Of a normal form. None if it has no exponential to take out."""
        if node not in self._known and depth:
            self._known[node] = self._scaled(self.algebra.meaning(node), depth - 1)
        return self._known.get(node)

    def _scaled(self, node: Node, depth: int) -> Scaled | None:
        if node.op is fn.exp:
            is_done = any(
                part.op is internal.fixed for part in postorder(node.args, lambda n: not n.op.entrywise)
            )
            return None if is_done else Scaled(node.args[0], ones(node.shape))
        if node.op is fn.softmax:
            return Scaled(fn.logsoftmax(node.args[0]), ones(node.shape))
        if node.op is fn.where:
            conditions, held = unguarded(node)
            inner = self(held, depth)
            return inner and inner._replace(
                exponent=guard(conditions, inner.exponent), rest=guard(conditions, inner.rest)
            )
        if node.op not in _ARITHMETIC:
            return None
        found = [self(arg, depth) for arg in node.args]
        if not any(found):
            return None
        parts = [own or Scaled(number(0), arg) for own, arg in zip(found, node.args, strict=True)]
        first, is_shifted = parts[0], any(part.is_shifted for part in parts)
        match node.op:
            case ops.mul:
                exponent = spread(add(*(own.exponent for own in found if own)), node.shape)
                return Scaled(exponent, mul(*(part.rest for part in parts)), is_shifted)
            case ops.power if not found[1]:
                return Scaled(node.args[1] * first.exponent, first.rest ** node.args[1], is_shifted)
            case ops.transpose | ops.part:
                return Scaled(with_args(node, [first.exponent]), with_args(node, [first.rest]), is_shifted)
            case ops.add if not one_plus_exp(node) and (all(found) or self._may_overflow(node)):
                top = internal.fixed(reduce(fn.maximum, [self._masked(p.exponent, p.rest) for p in parts]))
                return Scaled(top, add(*(self._shifted(part, top) for part in parts)), True)
            case fn.total:
                return self._summed(first, fn.total, fn.largest)
            case ops.isum:
                total = partial(build.isum, node.index)
                return self._summed(first, total, lambda exponent: fn.log(total(fn.exp(exponent))))
            case ops.matmul:
                return self._product(node, found)
        return None

    def _may_overflow(self, node: Node) -> bool:
        """A softmax cannot, and where it underflows, the other terms of a sum take over."""
        parts = postorder([node], lambda n: n.op not in (*_ARITHMETIC, ops.named), self.scene.inside)
        return any(part.op is fn.exp for part in parts)

    def _product(self, node: Node, found: Sequence[Scaled | None]) -> Scaled | None:
        """With the exponentials at one end, each entry of a matrix product is a weighted sum along a row."""
        if last := found[-1]:
            weights = matmul(*node.args[:-1]).T
            turned = self._weighted(Scaled(last.exponent.T, last.rest.T, last.is_shifted), weights)
            return turned and Scaled(turned.exponent.T, turned.rest.T, turned.is_shifted)
        return self._weighted(found[0], matmul(*node.args[1:])) if found[0] else None

    def _weighted(self, left: Scaled, weights: Node) -> Scaled | None:
        (height, inner), width = left.rest.shape, weights.shape[1]
        if inner is ONE:
            across = ones((ONE, width))
            return Scaled(left.exponent @ across, left.rest @ weights, left.is_shifted)
        if height is not ONE and width is not ONE:
            top = internal.fixed(fn.rowmax(left.exponent))
            shifted = self._shifted(left, top @ ones((ONE, inner)))
            return Scaled(top @ ones((ONE, width)), shifted @ weights, True)
        if height is width:
            entries = Scaled(left.exponent.T, left.rest.T * weights, left.is_shifted)
            return self._summed(entries, fn.total, fn.largest)
        down = ones((width if height is ONE else height, ONE))
        if height is ONE:
            entries = Scaled(down @ left.exponent, (down @ left.rest) * weights.T, left.is_shifted)
        else:
            entries = Scaled(left.exponent, left.rest * (down @ weights.T), left.is_shifted)
        rows = self._summed(entries, fn.rowsum, fn.rowmax)
        return Scaled(rows.exponent.T, rows.rest.T, rows.is_shifted) if height is ONE else rows

    def _summed(
        self, terms: Scaled, total: Callable[[Node], Node], largest: Callable[[Node], Node]
    ) -> Scaled:
        top = internal.fixed(largest(self._masked(terms.exponent, terms.rest)))
        across = (
            top if top.is_scalar or top.shape == terms.rest.shape else top @ ones((ONE, terms.rest.shape[1]))
        )
        is_plain = self.algebra(terms.rest) is ones(terms.rest.shape) and self.scene.order < 2
        return Scaled(top, total(self._shifted(terms, across)), terms.is_shifted or not is_plain)

    def _shifted(self, term: Scaled, top: Node) -> Node:
        return term.rest * fn.exp(self._masked(term.exponent - top, term.rest))

    def _masked(self, exponent: Node, weights: Node) -> Node:
        """An exponent whose weight is 0 counts for nothing, unless there is a derivative by that weight."""
        scene, doubtful = self.scene, []
        for factor in factors_of(self.algebra(weights)):
            is_sure = factor.op in (ops.number, ops.ones) or factor.op.positive or is_reciprocal(factor)
            if not (is_sure or (scene.order and scene.moves(factor))):
                doubtful.append(factor)
        return internal.masked(exponent, mul(*doubtful)) if doubtful else exponent
