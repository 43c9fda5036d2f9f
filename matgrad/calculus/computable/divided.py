"""Quotients of several symbols that are 0/0 where one has some value, as `(a - b) / (log(a) - log(b))`.

Both parts become divided differences, `(f(x) - f(x0)) / (x - x0)`. Their chain rule has no subtraction.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from matgrad.calculus.computable import internal
from matgrad.calculus.computable.scene import Scene, is_symbolic_power
from matgrad.calculus.computable.series import U, regular_part
from matgrad.errors import MatgradError
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, add, mul, number, ones, spread, zeros
from matgrad.expr.operations import Operation
from matgrad.expr.walk import postorder, with_args
from matgrad.simplify.normal.parts import is_integer, is_zero

MOST_SYMBOLS = 3
HEAVIEST_QUOTIENT = 120
HIGHEST_POWER = 4


def rewritten(scene: Scene, roots: Sequence[Node]) -> list[Node]:
    if not any(map(_is_divisor, postorder(roots))):
        return list(roots)
    return scene.mended(roots, lambda node: _mended(scene, node))


def _is_divisor(factor: Node) -> bool:
    return factor.op is ops.power and factor.args[1] is number(-1)


def _factors(node: Node) -> list[Node]:
    return [factor for arg in node.args for factor in _factors(arg)] if node.op is ops.mul else [node]


def _mended(scene: Scene, node: Node) -> Node | None:
    """The terms of a sum that share a divisor are one quotient."""
    if is_symbolic_power(node) and any(map(_is_divisor, _factors(node.args[1]))):
        exponent = _mended(scene, node.args[1] * fn.log(node.args[0]))
        return exponent and fn.exp(exponent)
    if node.op not in (ops.add, ops.mul) or node.weight > HEAVIEST_QUOTIENT:
        return None
    terms = [_factors(term) for term in (node.args if node.op is ops.add else [node])]
    for divisor in dict.fromkeys(factor for term in terms for factor in term if _is_divisor(factor)):
        sharing = [term for term in terms if term.count(divisor) == 1]
        above = add(*(mul(number(1), *(f for f in term if f is not divisor)) for term in sharing))
        for x, x0 in _zeros(divisor.args[0], above):
            try:
                differences = _Differences(scene, x, x0)
                below = differences.of(divisor.args[0])
                quotient = differences.of(above) / below
            except (_NoRule, MatgradError):
                continue
            return spread(add(quotient, *(mul(*term) for term in terms if term not in sharing)), node.shape)
    return None


def _zeros(below: Node, above: Node) -> Iterator[tuple[Node, Node]]:
    """The symbols that both have, each with the values that are worth a try."""
    symbols = [node for node in postorder([below], _is_plain) if _is_plain(node)]
    is_curved = any(node.op in _SLOPES or node.op is ops.power for node in postorder([above, below]))
    if is_curved and len(symbols) <= MOST_SYMBOLS:
        for x in filter(postorder([above]).__contains__, symbols):
            others = [other for other in symbols if other is not x and other.shape == x.shape]
            yield from ((x, x0) for x0 in (zeros(x.shape), ones(x.shape), *others))


def _is_plain(node: Node) -> bool:
    """A symbol, or a part of one."""
    return (node.args[0] if node.op is ops.part else node).op is ops.symbol


class _NoRule(Exception):
    pass


class _Differences:
    def __init__(self, scene: Scene, x: Node, x0: Node) -> None:
        self.scene, self.x, self.step = scene, x, x - x0
        # For each node that depends on x, its value at x0 and its divided difference.
        self.known = {x: (x0, ones(x.shape))}

    def of(self, root: Node) -> Node:
        """Of a graph that is 0 at x0."""
        self._learn(root)
        if root not in self.known or not self._is_zero(self.known[root][0]):
            raise _NoRule
        return self.known[root][1]

    def _learn(self, root: Node) -> None:
        for node in postorder([root], self.known.__contains__):
            if node not in self.known and any(arg in self.known for arg in node.args):
                self.known[node] = self._pair(node)

    def _is_zero(self, node: Node) -> bool:
        return is_zero(self.scene.normal(node))

    def _pair(self, node: Node) -> tuple[Node, Node]:
        starts = [self.known[arg][0] if arg in self.known else arg for arg in node.args]
        moving = [k for k, arg in enumerate(node.args) if arg in self.known]
        is_entrywise = node.op.entrywise or (self.x.is_scalar and not self.x.free)
        if not is_entrywise or (node.op in (ops.power, fn.log) and self._is_zero(starts[0])):
            raise _NoRule
        if node.op is ops.power:
            return with_args(node, starts), self._of_power(node)
        if node.op in _SLOPES:
            change = self.known[node.args[0]][1]
            return with_args(node, starts), _SLOPES[node.op](
                starts[0], node.args[0], self.step * change
            ) * change
        if node.op.additive:
            changes = [self.known[a][1] if a in self.known else zeros(a.shape) for a in node.args]
            return with_args(node, starts), spread(with_args(node, changes), node.shape)
        if not all(k in node.op.linear for k in moving):
            raise _NoRule
        terms = (
            with_args(node, [*starts[:k], self.known[node.args[k]][1], *node.args[k + 1 :]]) for k in moving
        )
        return with_args(node, starts), add(*terms)

    def _of_power(self, node: Node) -> Node:
        base, exponent = node.args
        if is_integer(exponent) and abs(count := int(exponent.value)) <= HIGHEST_POWER:
            start, change = self.known[base]
            powers = add(*(start**k * base ** (abs(count) - 1 - k) for k in range(abs(count))))
            return change * powers * (1 if count > 0 else -((start * base) ** count))
        if is_integer(exponent) or base not in self.known:
            # The logarithm would lose bases that are 0 or negative.
            raise _NoRule
        same = fn.exp(exponent * fn.log(base))
        self._learn(same)
        return self.known[same][1]


def _over(function: Node, h: Node) -> Node:
    """`function(h) / h`."""
    return regular_part(function, False)(h)


def _of_exp(a: Node, b: Node, h: Node) -> Node:
    # The larger exponential is the factor, so that the rest cannot overflow.
    rises, falls = internal.is_positive(h), internal.is_not_positive(h)
    return fn.exp(rises * b + falls * a) * _over(fn.exp(U) - 1, (falls - rises) * h)


def _of_log(a: Node, b: Node, h: Node) -> Node:
    if any(node.op is fn.exp for node in postorder([b])):
        # That is left to `exponentials`, which keeps it from overflowing.
        raise _NoRule
    rises, falls = internal.is_positive(h), internal.is_not_positive(h)
    smaller = internal.if_not_negative(rises * a + falls * b)
    return _over(fn.log(1 + U), (rises - falls) * h / smaller) / smaller


# `(f(b) - f(a)) / h`, where `h` is `b - a`.
_SLOPES: dict[Operation, Callable[[Node, Node, Node], Node]] = {
    fn.exp: _of_exp,
    fn.log: _of_log,
    fn.sin: lambda a, b, h: fn.cos(a + h / 2) * _over(fn.sin(U), h / 2),
    fn.cos: lambda a, b, h: -fn.sin(a + h / 2) * _over(fn.sin(U), h / 2),
}
