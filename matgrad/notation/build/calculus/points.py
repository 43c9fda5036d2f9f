"""Values under names that derivatives can be taken by."""

from __future__ import annotations

from matgrad.expr import build, nodes
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Name, Node
from matgrad.expr.walk import postorder, transform, with_args
from matgrad.notation.build.terms import Shaper, Term
from matgrad.notation.source import error
from matgrad.notation.tree import Tree


def point(shaper: Shaper, tree: Tree) -> Term:
    """An argument of a function, under a name that the derivative can be taken by."""
    inside = shaper.of[tree.args[0]]
    name = tree.data or f"u{len(shaper.made)}"
    return shaper.term(
        inside.shape, lambda node: build.named(Name(name, (), True, is_point=True), node), (inside,), tree
    )


def at_a_point(shaper: Shaper, tree: Tree) -> Term:
    """Each variable becomes a name for its value, which derivatives can still be taken by."""
    inside, *others = (shaper.of[arg] for arg in tree.args)
    for variable, value in zip(others[::2], others[1::2], strict=True):
        if not value.is_scalar:
            shaper.unify_shapes(
                variable.shape, value.shape, shaper.clash("this is {}, and its value is {}", variable, value)
            )
    shaper.point_count += 1
    number, sides = shaper.point_count, shaper.resolved.sides

    def make(node: Node, *pairs: Node) -> Node:
        shaper.points = points = {}
        # The names are free for the point only if nothing else in the problem has their other values.
        is_alone = (
            len(sides) == 1 and tree is sides[0][-1] and {*pairs[::2]}.isdisjoint(postorder(pairs[1::2]))
        )
        suffix = "" if is_alone else f"_at{number if number > 1 else ''}"
        for variable, value in zip(pairs[::2], pairs[1::2], strict=True):
            if variable.op not in (ops.symbol, ops.named) or variable.free or value.free:
                raise error("a value is given to a whole name, as in `at x = 0`", tree)
            name = Name(variable.name + suffix, generated=bool(suffix), is_point=True)
            points[variable] = build.named(name, nodes.spread(value, variable.shape))

        def rule(part: Node, args: list[Node]) -> Node:
            if part.op is ops.named and part not in points and args[0] is not part.args[0]:
                # It no longer has the value that the name has elsewhere.
                return build.named(
                    part.defined._replace(name=part.name + suffix, generated=bool(suffix)), args[0]
                )
            return points.get(part) or with_args(part, args)

        return transform([node], rule, points.__contains__)[0]

    return shaper.term(inside.shape, make, (inside, *others), tree)
