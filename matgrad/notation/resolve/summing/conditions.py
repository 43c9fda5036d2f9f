"""Indices as numbers, sets, and the conditions that are made of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matgrad.expr.sizes import ZERO
from matgrad.notation.customs import is_capital
from matgrad.notation.parse.summing.sums import with_indices
from matgrad.notation.resolve import names, positions
from matgrad.notation.resolve.entities import SCALAR, Binder, Position, Scope
from matgrad.notation.resolve.indices import letter_of
from matgrad.notation.source import error
from matgrad.notation.tree import Range, Tree, like, literal, postorder

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver


def is_index(resolver: Resolver, key: str, scope: Scope) -> bool:
    """Whether a letter that stands by itself here is an index."""
    if key in scope.bound or key in scope.numbers:
        return True
    is_free = key in scope.meant_free or key in resolver.compared
    is_free |= resolver.vocabulary.printed and key in scope.free
    return is_free and key in resolver.indices.letters and key not in resolver.vocabulary.declared


def counter(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """The value of an index."""
    key = tree.data.key
    if key in scope.numbers:
        return literal(scope.numbers[key], tree)
    resolver.is_numbered = True
    found = like(tree, "counter", (), resolver.binder(key, scope))
    if resolver.vocabulary.dialect.language != "python":
        return found
    # Python's range has been moved up by 1.
    return like(tree, "add", (found, literal(1, tree)), ([False, True], True))


def compare(resolver: Resolver, tree: Tree, scope: Scope) -> Tree | None:
    """A mask of 0 and 1, unless it compares two numbers."""
    sign = tree.data
    if sign in ("and", "or"):
        first, second = resolver.all(tree.args, scope)
        branches = (second, literal(0, tree)) if sign == "and" else (literal(1, tree), second)
        return resolver.function("where", (first, *branches), tree)
    if sign in ("in", "notin"):
        return _unless(sign == "notin", _member(resolver, tree.args[0], scope))
    if sign in ("==", "!=") and (matches := _matches_label(resolver, tree, scope)):
        return _unless(sign == "!=", matches)
    if sign in ("==", "!=") and tree.args[0].op == "name" and tree.args[1].data in (-1, 0, 1, 2):
        entry = resolver.resolve(tree.args[0], scope)
        is_fixed = tree.args[0].data.stem not in resolver.moving_stems and not resolver.context.settled
        if entry.op == "symbol" and entry.data.positions and is_fixed and not entry.data.entity.properties:
            entry.data.entity.properties |= {"discrete"}
    return None


def _unless(is_negated: bool, mask: Tree) -> Tree:
    return like(mask, "add", (literal(1, mask), mask), ([False, True], False)) if is_negated else mask


def _member(resolver: Resolver, entry: Tree, scope: Scope) -> Tree:
    found = resolver.resolve(entry, scope)
    if resolver.context.settled:
        return found
    if found.op != "symbol" or found.args:
        raise error(
            f"a set is an array of 0 and 1 that is given, and {entry.data.stem_text} is defined", entry
        )
    entity = found.data.entity
    entity.properties |= {"set"}
    entity.kind, entity.is_declared = SCALAR, True
    resolver.note(f"the set {entity.text} is an array of 0 and 1")
    return found


def size_of_set(resolver: Resolver, bars: Tree, scope: Scope) -> Tree | None:
    """`|S|` and `|N(i)|` count members."""
    inside = bars.args[0]
    if (
        inside.op == "run"
        and [arg.op for arg in inside.args] == ["name", "name"]
        and inside.args[1].bracketed
    ):
        inside = with_indices(inside.args[0], [inside.args[1].data.key], resolver.indices.letters)
    elif inside.op == "index" and inside.args[0].op == "name" and all(map(letter_of, inside.data[0])):
        inside = with_indices(inside.args[0], [*map(letter_of, inside.data[0])], resolver.indices.letters)
    if inside.op != "name":
        return None
    member = resolver.indices.member(inside.data)
    key, given = member.family if member else (inside.data.key, 0)
    if resolver.sets.get(key, 0) <= given:
        return None
    letters: list[str] = []
    for _ in range(resolver.sets[key] - given):
        letters.append(resolver.fresh_letter(scope, letters))
    binders = [Binder(letter) for letter in letters]
    whole, places = member or (inside.data, ())
    at = [
        *(positions.position(resolver, place, scope) for place in places),
        *(Position(ZERO, b) for b in binders),
    ]
    found = names.member_at(resolver, whole, tuple(at), inside, scope)
    for binder in binders:
        found = like(bars, "sum", (found,), binder)
    return found


def _matches_label(resolver: Resolver, tree: Tree, scope: Scope) -> Tree | None:
    """`j = y_i` is an entry of the label's unit vector."""
    for index, other in (tree.args, tree.args[::-1]):
        letter = letter_of(index)
        if letter and is_index(resolver, letter, scope) and other.op == "name":
            if is_index(resolver, other.data.key, scope):
                return None
            if unit := resolver.label(other, scope):
                return like(tree, "index", (unit,), ((positions.position(resolver, index, scope),), False))
    return None


def refuse_misread_index(resolver: Resolver, over: Range, body: Tree) -> None:
    """Where nothing has it as a subscript, the index may be an element of a set, or a superscript."""
    if over.letter in resolver.occurrences.letters(body) or resolver.vocabulary.printed:
        return
    inside, letter = postorder([body]), over.letter
    uses = [tree for tree in inside if letter_of(tree) == letter]
    if uses and not over.last:
        message = (
            f"this sum has no range for {letter}; give it bounds, or number its terms, as in sum_i {letter}_i"
        )
        raise error(message, uses[0])
    powers = [tree.args[0] for tree in inside if tree.op in ("^", "^t") and tree.args[1] in uses]
    bases = {base.data.key: base for base in powers if base.op == "name" and not is_capital(base.data)}
    bases = {key: base for key, base in bases.items() if key != "e" and not base.bracketed}
    if len(bases) > 1:
        name = list(bases.values())[-1].quote
        raise error(f"write {name}_{letter} for a member, or ({name})^{letter} for a power", body)
