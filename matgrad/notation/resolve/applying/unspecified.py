"""Calls of unspecified functions of whole arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matgrad.notation.resolve import names
from matgrad.notation.resolve.entities import Entity, Scope
from matgrad.notation.source import error
from matgrad.notation.tree import Tree, like

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver


def applied(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """The value is a symbol, so that custom gives it a shape as it would any other."""
    name, *given = tree.args
    args, value = resolver.all(given, scope), names.name(resolver, name, scope)
    if resolver.context.settled:
        call = like(tree, "called", (value, *args))
    elif value.op != "symbol" or value.args:
        raise error(f"{name.quote} is no function; write {name.quote} * (...) for a product", tree)
    else:
        _note_call(resolver, value.data.entity, args, tree)
        call = like(tree, "symbol", args, value.data._replace(arguments=tuple(args)))
    by = tree.data.by
    return like(tree, "primed", (call, *(args[k] for k in by)), by) if by else call


def _note_call(resolver: Resolver, entity: Entity, args: list[Tree], tree: Tree) -> None:
    if not entity.arguments:
        entity.arguments = tuple(args)
        if "function" not in entity.properties:
            of = " and ".join(arg.quote for arg in tree.args[1:])
            resolver.note(f"{entity.text} is an unspecified function of {of}")
    elif len(args) != len(entity.arguments):
        counts = f"{len(args)} here, and {len(entity.arguments)} elsewhere"
        raise error(f"the number of arguments of {entity.text} is {counts}", tree)


def intermediate(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """A call that a derivative is taken by, as the y of dz/dy dy/dx. It gets one name for all its uses."""
    name, order = tree.args[0].args[0].data.text, tree.args[0].data.order
    key = name + ("", "_dot", "_ddot")[order]
    if key not in resolver.intermediates:
        resolver.intermediates[key] = like(tree, "point", resolver.all(tree.args, scope), key)
    return resolver.intermediates[key]
