"""The use of a defined name. Its body is resolved once, with indices of its own."""

from __future__ import annotations

from itertools import chain, repeat
from typing import TYPE_CHECKING

from matgrad.expr.sizes import ZERO, Size
from matgrad.notation.customs import is_capital
from matgrad.notation.resolve.entities import Binder, Defined, Position, Scope
from matgrad.notation.resolve.indices import (
    letter_of,
)
from matgrad.notation.resolve.positions import Positions
from matgrad.notation.source import Place, error
from matgrad.notation.statements import Definition, open_optimum
from matgrad.notation.tree import Tree, like

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver


def use(resolver: Resolver, definition: Definition, at: Positions, tree: Tree, scope: Scope) -> Tree:
    if definition.alias or definition.parameters is not None:
        raise error(f"{definition.name.text} is a function and needs an argument in brackets", tree)
    if definition.optimised:
        raise open_optimum(definition, tree)
    if scope.numbers and (inlined := _with_numbers(resolver, definition, at, tree, scope)):
        return inlined
    body = _definition(resolver, definition, tree)
    defined: Defined = body.data
    pairs = list(zip(defined.head, at, strict=True))
    free = [(letter, own) for letter, own in defined.free.items() if own not in defined.head]
    return like(
        tree, "use", (body,), pairs + [(own, Position(ZERO, resolver.binder(x, scope))) for x, own in free]
    )


def _with_numbers(
    resolver: Resolver, definition: Definition, at: Positions, tree: Tree, scope: Scope
) -> Tree | None:
    """In a sum that is written out, `r_t` is its body with the number in place of `t`."""
    member = resolver.indices.member(definition.name) if at else None
    origin = resolver.indices.origins.get(definition.name.stem, 1)
    pairs = zip(map(letter_of, member.places), at, strict=True) if member else ()
    numbers = {x: (p.start.constant or 0) + origin for x, p in pairs if not p.binder}
    letters = resolver.occurrences.letters(resolver.body(definition))
    if (
        len(numbers) < len(at)
        or letters.isdisjoint({**scope.numbers, **numbers})
        or definition in resolver.assembled.values()
    ):
        return None
    if definition in scope.calling:
        raise error(
            f"{definition.name.text} is defined in terms of itself",
            tree,
            (definition.head, "defined here"),
        )
    inner = scope._replace(
        numbers={**scope.numbers, **numbers}, arguments={}, calling=(*scope.calling, definition)
    )
    return resolver.resolve(resolver.body(definition), inner)


def _definition(resolver: Resolver, definition: Definition, at: Place) -> Tree:
    name = definition.name
    if found := resolver.defined.get(definition):
        return found
    member = resolver.indices.member(name) if definition in resolver.families.values() else None
    if definition in resolver.defined:
        is_direct = [other for other, tree in resolver.defined.items() if tree is None][-1] is definition
        advice = (
            "; matgrad has no recurrences, so write the steps out"
            if member
            else "; to claim an equation, write ==" + ", and to solve it, see dlyap" * is_capital(name)
        )
        raise error(
            f"{name.text} is defined in terms of itself{advice * is_direct}",
            at,
            (definition.head, "defined here"),
        )
    head = [letter_of(place) for place in member.places] if member else []
    if not all(head) or len(set(head)) < len(head):
        raise error("the head of a definition takes plain indices, as in r_i or K_ij", definition.head)
    key, settled = member.whole.key if member else "", resolver.context.settled
    counts = chain(settled.counts.get(key, ()) if settled else (), repeat(None))
    own = zip(head, counts, resolver.origins(key), strict=False)
    scope = Scope({x: Binder(x, n, Size.of(first - 1)) for x, n, first in own}, meant_free=frozenset(head))
    resolver.defined[definition] = None
    try:
        body = resolver.resolve(resolver.body(definition), scope)
    finally:
        del resolver.defined[definition]
    text, binders = member.whole.text if member else name.text, tuple(scope.free[x] for x in head)
    if whole := next((key for key, own in resolver.assembled.items() if own is definition), ""):
        text = whole if member and whole != member.whole.key else text
        body, binders = like(body, "assembled", (body,), tuple(map(scope.free.pop, head))), ()
    shape = resolver.table.declared_shape(resolver.context.declarations.get(whole or name.key))
    defined = Defined(text, binders, scope.free, shape, generated=resolver.vocabulary.printed)
    resolver.defined[definition] = found = Tree("defined", (body,), defined, definition.head)
    return found
