"""How far a sum reaches, where its index starts, and the sums that are written out term by term."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from matgrad.expr.sizes import Size
from matgrad.notation.limits import LONGEST_UNROLLED_SUM
from matgrad.notation.parse.problem import Parsed
from matgrad.notation.resolve.entities import Binder, Scope
from matgrad.notation.resolve.indices import Indices, letter_of, letters_in, shifted
from matgrad.notation.resolve.positions import plain_size
from matgrad.notation.source import Place, error
from matgrad.notation.statements import Definition
from matgrad.notation.tree import Range, Tree, like, postorder

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver


class Occurrence(NamedTuple):
    """An index on a stem, which is `""` where something other than a name is indexed."""

    stem: str
    letter: str
    shift: int


class Occurrences:
    """The indices that trees leave free, also through the definitions that they use."""

    def __init__(self, parsed: Parsed, indices: Indices) -> None:
        self.parsed, self.indices = parsed, indices
        self._found: dict[Tree, frozenset[Occurrence]] = {}
        self._definitions = {self._key(definition): definition for definition in parsed.bodies}

    def _key(self, definition: Definition) -> tuple[str, int]:
        member = self.indices.member(definition.name)
        return member.family if member else (definition.name.key, 0)

    def __call__(self, tree: Tree) -> frozenset[Occurrence]:
        if self.indices.letters and tree not in self._found:
            # A definition in terms of itself ends here.
            self._found[tree] = frozenset()
            self._found[tree] = frozenset(self._own(tree))
        return self._found.get(tree, frozenset())

    def letters(self, tree: Tree) -> set[str]:
        return {occurrence.letter for occurrence in self(tree)}

    def _own(self, tree: Tree) -> set[Occurrence]:
        if tree.op == "name":
            return self._of_name(tree)
        found = {occurrence for arg in tree.args for occurrence in self(arg)}
        if tree.op == "index":
            owner = tree.args[0]
            stem = owner.data.key if owner.op == "name" and not tree.data[1] else ""
            found |= {o for place in tree.data[0] if isinstance(place, Tree) for o in self._at(stem, place)}
        if tree.op in ("sum", "each"):
            bound = {tree.data.letter} if tree.data.letter else self.parsed.vocabulary.implicit
            return {occurrence for occurrence in found if occurrence.letter not in bound}
        return found

    def _at(self, stem: str, place: Tree) -> list[Occurrence]:
        letter, shift = shifted(place)
        letters = self.indices.letters.intersection(letters_in(place))
        return (
            [Occurrence(stem, letter, shift)]
            if letter in letters
            else [Occurrence("", x, 0) for x in letters]
        )

    def _of_name(self, tree: Tree) -> set[Occurrence]:
        member = self.indices.member(tree.data)
        places = [place for place in member.places if isinstance(place, Tree)] if member else []
        found = {o for place in places for o in self._at(member.whole.key if member else "", place)}
        definition = self._definitions.get((tree.data.key, 0)) or (
            member and self._definitions.get(member.family)
        )
        if not definition or definition.parameters is not None:
            return found
        head = self.indices.member(definition.name)
        given = dict(zip(map(letter_of, head.places), map(shifted, places), strict=False)) if head else {}
        if head and not given:
            return found
        for stem, letter, shift in self(self.parsed.bodies[definition]):
            outer, more = given.get(letter, (letter, 0))
            found |= {Occurrence(stem, outer, shift + more)} if outer else set()
        return found


def with_ranges(indices: Indices, parsed: Parsed) -> Indices:
    """A family starts where its sums start if that is below 1, and `x_T` is the last of `x_1` to `x_T`."""
    occurrences = Occurrences(parsed, indices)
    defined = {member.whole.key for d in parsed.bodies if (member := indices.member(d.name))}
    starts: dict[str, list[int]] = {}
    last = set()
    for tree in postorder([*parsed.sides, *parsed.bodies.values()]) if indices.letters else ():
        if tree.op != "sum":
            continue
        letter, first, bound = tree.data
        start = int(first.data) if first and first.op == "number" else _natural_start(occurrences, tree)
        end, beyond = shifted(bound)
        for stem, _, shift in (o for o in occurrences(tree.args[0]) if o.letter == letter and o.stem):
            starts.setdefault(stem, []).append(start + shift)
            last |= {(stem, end)} if end and beyond + shift == 0 else set()
    origins = {stem: min(found) if stem in defined else min(1, *found) for stem, found in starts.items()}
    origins = {
        stem: origin for stem, origin in origins.items() if origin != 1 and (origin == 0 or stem in defined)
    }
    return indices._replace(origins=origins, last=frozenset(last))


def _natural_start(occurrences: Occurrences, total: Tree) -> int:
    """With no bounds, `sum_t (x_t - x_{t-1})` starts at 2."""
    shifts = [o.shift for o in occurrences(total.args[0]) if o.letter == total.data.letter]
    return 1 if total.data.first else 1 - min([0, *shifts])


def extended(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """A sum of terms in which each `sum_i` takes in the later terms up to the last that has `i`."""
    terms, (subtracted, code) = tree.args, tree.data
    last_with = {letter: at for at, term in enumerate(terms) for letter in resolver.occurrences.letters(term)}
    for at, term in enumerate(terms[:-1]):
        path = _path_to_closing_sums(term)
        for depth, total in enumerate(path):
            if total.op != "sum":
                continue
            letters = (
                {total.data.letter}
                if total.data.letter
                else {*implicit_indices(resolver, total.args[0], scope)}
            )
            letters -= {*scope.bound, *scope.numbers, *scope.meant_free}
            if (end := max((last_with.get(letter, 0) for letter in letters), default=0)) > at:
                signs = [False, *subtracted[at + 1 : end + 1]]
                inner = Tree(
                    "add", [total.args[0], *terms[at + 1 : end + 1]], (signs, code), total.args[0], terms[end]
                )
                for outer in reversed(path[: depth + 1]):
                    inner = Tree(outer.op, [*outer.args[:-1], inner], outer.data, outer, inner)
                resolver.note(f"the sum over {', '.join(sorted(letters))} reaches to {terms[end].quote}")
                rest = ([*subtracted[: at + 1], *subtracted[end + 1 :]], code)
                shorter = like(tree, "add", [*terms[:at], inner, *terms[end + 1 :]], rest)
                return extended(resolver, shorter, scope) if len(shorter.args) > 1 else inner
    return tree


def _path_to_closing_sums(term: Tree) -> list[Tree]:
    path = []
    while term.op in ("sum", "run", "neg", ".*", "*", "doubted") and not term.bracketed:
        path.append(term)
        term = term.args[-1]
    return path


def implicit_indices(resolver: Resolver, body: Tree, scope: Scope) -> list[str]:
    """The indices of a sum that names none: those in its body that nothing else binds."""
    implicit = resolver.vocabulary.implicit - scope.bound.keys()
    inside = postorder([body]) if implicit else ()
    letters = (
        x for tree in inside if tree.op == "name" for place in tree.data.places for x in letters_in(place)
    )
    return [letter for letter in dict.fromkeys(letters) if letter in implicit]


def indexed_sum(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    letters = [tree.data.letter] if tree.data.letter else implicit_indices(resolver, tree.args[0], scope)
    if not letters:
        return resolver.function(
            "sum", [resolver.resolve(tree.args[0], scope._replace(in_reduction=True))], tree
        )
    return sum_over(
        resolver, [tree.data._replace(letter=letter) for letter in letters], tree.args[0], tree, scope
    )


def sum_over(resolver: Resolver, ranges: Sequence[Range], body: Tree, at: Place, scope: Scope) -> Tree:
    if len(ranges) > 1:
        body = Tree("sum", (body,), ranges[-1], at)
        return sum_over(resolver, ranges[:-1], body, at, scope)
    letter, first, last = ranges[0]
    # In `sum_{n=1}^N`, and even in `sum_{n=1}^n`, the bounds do not see the index.
    start = plain_size(resolver, first, scope) if first else None
    start = start or Size.of(_natural_start(resolver.occurrences, Tree("sum", (body,), ranges[0], at)))
    if numbers := _numbers(resolver, ranges[0], body, start):
        terms = [
            resolver.resolve(
                body, scope._replace(numbers={**scope.numbers, letter: number}, bound=_without(scope, letter))
            )
            for number in numbers
        ]
        return like(at, "add", terms, ([False] * len(terms), False))
    count = plain_size(resolver, last, scope) - start + 1 if last else None
    if last and count is not None and count.constant is not None and count.constant < 1:
        raise error("this sum has no terms", last)
    # An argument may hold the outer index, which this sum must not capture.
    is_taken = scope.calling and (letter in scope.bound or letter in scope.free)
    binder = Binder(resolver.fresh_letter(scope) if is_taken else letter, count, start - 1)
    numbers_outside = {other: number for other, number in scope.numbers.items() if other != letter}
    inside = resolver.resolve(
        body, scope._replace(bound={**scope.bound, letter: binder}, numbers=numbers_outside)
    )
    return like(at, "sum", (inside,), binder)


def _without(scope: Scope, letter: str) -> dict[str, Binder]:
    return {other: binder for other, binder in scope.bound.items() if other != letter}


def _numbers(resolver: Resolver, over: Range, body: Tree, start: Size) -> range:
    """The values of an index that runs over `h_1`, `h_2` and `h_3`. Any other index has none."""
    numbered = resolver.indices.numbered
    ends = [
        numbered[o.stem] - o.shift
        for o in resolver.occurrences(body)
        if o.letter == over.letter and o.stem in numbered
    ]
    if not ends or start.constant is None:
        return range(0)
    end = min(ends)
    if over.last and over.last.op == "number":
        end = int(over.last.data)
    else:
        resolver.note(f"the sum over {over.letter} ends at {end}, the last member that the text has")
    if end - start.constant >= LONGEST_UNROLLED_SUM:
        raise error(f"a sum over numbered names may have {LONGEST_UNROLLED_SUM} terms at most", body)
    return range(start.constant, end + 1)
