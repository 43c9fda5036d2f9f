"""Where an objective has a value and a gradient, and its variables are as declared."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from matgrad.calculus.deriver import Deriver
from matgrad.calculus.reverse import is_instance
from matgrad.calculus.solving.requirements import Need, Requirement, as_declared, to_have_value
from matgrad.calculus.solving.signs import ALLOWED, Signs
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.functions import Function
from matgrad.expr.nodes import Node
from matgrad.expr.walk import (
    free_indices,
    has_pending,
    is_named,
    postorder,
    rename_indices,
    transform,
    with_args,
)
from matgrad.simplify.normal.algebra import Algebra


class Domain:
    def __init__(self, objective: Node, variables: Sequence[Node]) -> None:
        if has_pending(objective):
            deriver = Deriver([objective])
            objective = deriver.work(deriver.roots[0])
        self.algebra = Algebra(variables)
        plain = Signs(self.algebra)
        needs = to_have_value(objective, self.algebra, self._is_variable)
        written = [need for need in needs if not plain.decide(self._normal(need))]
        normal = postorder([self.algebra(objective)], arguments=self._arguments)
        moving = self._moving([*postorder(node for node, _ in written), *normal])
        # What the objective asks of the other symbols may be taken for granted.
        self.given = [self._normal(need) for need in written if need.node not in moving]
        self.declared = [need for variable in variables for need in as_declared(variable)]
        self.defined = [need for need in written if need.node in moving]
        # What is known throughout the domain.
        facts = [*self.given, *map(self._normal, self.defined)]
        self.signs = Signs(self.algebra, [part for fact in facts for part in (fact, *plain.reduced(fact))])
        kinks = dict.fromkeys(self._kinks([node for node in normal if node in moving]))
        self.smooth = [need for need in kinks if not self.signs.decide(need)]
        # Across a jump or a pole, the gradient says nothing of which value is lower.
        self.may_jump = any(node.op.flat for node in normal if node in moving) or any(
            need.need is Need.nonzero for need in self.defined
        )

    def _normal(self, requirement: Requirement) -> Requirement:
        return requirement._replace(node=self.algebra(requirement.node))

    def _is_variable(self, node: Node) -> bool:
        return is_instance(node, self.algebra.moving)

    def has_variable(self, node: Node) -> bool:
        return any(map(self._is_variable, postorder([node])))

    def _arguments(self, node: Node) -> tuple[Node, ...]:
        if isinstance(node.op, Function) and node.op.flat and node.op.expansion:
            return (node.op.expansion(*node.args),)
        return () if self._is_variable(node) else (self.algebra.body(node),) if is_named(node) else node.args

    def _moving(self, order: Sequence[Node]) -> set[Node]:
        moving: set[Node] = set()
        for node in order:
            if self._is_variable(node) or not moving.isdisjoint((*node.args, *self._arguments(node))):
                moving.add(node)
        return moving

    def _kinks(self, order: Sequence[Node]) -> Iterator[Requirement]:
        """What keeps a point off each kink. A length has none when it is raised to a power above 1."""
        bare = {self.algebra.meaning(node) for node in order[-1:]}
        for node in order:
            exponent = node.args[1] if node.op is ops.power else None
            if exponent and exponent.op is ops.number and 0 < exponent.value < 1:
                yield Requirement(node.args[0], Need.nonzero)
            is_raised = exponent and exponent.op is ops.number and exponent.value > 1
            if not is_named(node):
                operands = map(self.algebra.meaning, node.args)
                bare.update(operand for operand in operands if operand.op.flat or not is_raised)
        for node in order:
            function = node.op
            if isinstance(function, Function) and (node in bare or function is fn.sign):
                if function.entrywise and function.kink:
                    yield Requirement(self.algebra(function.kink(*node.args)), Need.nonzero)
                elif function.is_length:
                    yield Requirement(node, Need.nonzero)

    def at(self, requirement: Requirement, point: Mapping[Node, Node]) -> Requirement | None:
        """The requirement with values in place of the variables, or None if it has none of them."""
        node = requirement.node
        for variable in point:
            node = _where_it_stands(node, variable, requirement.need in ALLOWED)
        changed = set(point.values())

        def rebuild(inner: Node, args: list[Node]) -> Node:
            if inner in point or changed.isdisjoint(args):
                return point.get(inner, inner)
            # A name would no longer mean what it does elsewhere.
            changed.add(rebuilt := args[0] if is_named(inner) else with_args(inner, args))
            return rebuilt

        if any(variable.op is ops.part for variable in point):
            node = self.algebra(node)
        if point.keys().isdisjoint(postorder([node])):
            return None
        return requirement._replace(node=transform([node], rebuild, point.__contains__)[0])


def _where_it_stands(node: Node, variable: Node, is_by_entry: bool) -> Node:
    """Of a requirement on every member of a family, or on every entry, the one that is on this variable."""
    if variable.op is ops.part and is_by_entry and node.shape == variable.args[0].shape:
        node = build.part(node, *variable.picks)
    for other in postorder([node]):
        is_sibling = other.op is variable.op and other.args == variable.args and other.free <= node.free
        if is_sibling and other.free and is_instance(other.args[0] if other.args else other, [variable.name]):
            renaming = dict(zip(free_indices(other), free_indices(variable), strict=False))
            if rename_indices(other, renaming) is variable:
                return rename_indices(node, renaming)
    return node
