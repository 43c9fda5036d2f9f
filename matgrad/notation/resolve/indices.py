"""Which subscripts are indices, what binds them, and the positions that they point to."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from matgrad.errors import MatgradError
from matgrad.expr.sizes import ZERO, Size
from matgrad.notation.lex.brackets import tokenize
from matgrad.notation.lex.spellings import INDEX_LETTERS
from matgrad.notation.parse.blocks import not_an_index
from matgrad.notation.parse.statements import Definition
from matgrad.notation.resolve.entities import (
    END,
    Binder,
    Entity,
    Position,
)
from matgrad.notation.resolve.name_table import NameTable
from matgrad.notation.resolve.scope import Scope
from matgrad.notation.source import Source, error
from matgrad.notation.tree import Slice, Tree, postorder
from matgrad.notation.vocabulary import Written

_SHIFTED = re.compile(r"([A-Za-z]+)([-+][0-9]{1,9})?")


class Indexing(NameTable):
    def __init__(self, scope: Scope, ranks: Mapping[str, int]) -> None:
        super().__init__(scope, ranks)
        # The free indices of the problem or of the definition in hand, and those of that one's head.
        self.free: dict[str, Binder] = {}
        self.head_letters: tuple[str, ...] = ()
        self.indexed_stems: set[str] = set()
        self.families: dict[tuple[str, int], Definition] = {}
        # The user's functions that are being expanded.
        self.calling: tuple[Definition, ...] = ()
        # The sums that an earlier term of the sum in hand ends in, by their indices.
        self.ended: dict[str, Tree] = {}
        self._seen = 0

    def prepare(self) -> None:
        """Notes which stems carry indices. Call it when all the texts have been parsed."""
        vocabulary = self.scope.vocabulary
        names = [*vocabulary.seen[self._seen :], *(d.name for d in self.scope.surveyed)]
        self._seen = len(vocabulary.seen)
        if vocabulary.indices:
            self.indexed_stems |= {name.stem for name in names if self._has_bound_letter(name)}
            # A head is indexed if its body is. Definitions may stand before or after their uses.
            for definition in [*self.scope.bodies, *reversed(self.scope.bodies)]:
                if self._shares_an_index(definition):
                    self.indexed_stems.add(definition.name.stem)
        self.families = {self._family_key(d.name): d for d in self.scope.definitions.values()}
        self.declared_families = {self._family_key(d.name): d for d in self.scope.declarations.values()}

    def _shares_an_index(self, definition: Definition) -> bool:
        head = {pair for pair in self.letters(definition.name) or () if pair[0]}
        return bool(head) and any(
            tree.op == "name"
            and tree.data.stem in self.indexed_stems
            and head & {*(self.letters(tree.data) or ())}
            for tree in postorder([self.scope.bodies[definition]])
        )

    def _has_bound_letter(self, name: Written) -> bool:
        letters = self.letters(name)
        return any(letter in self.scope.vocabulary.indices for letter, _ in letters or ())

    def _family_key(self, name: Written) -> tuple[str, int]:
        letters = self.letters(name)
        is_family = letters and all(letter for letter, _ in letters)
        return (name.stem, len(letters)) if letters and is_family else ("", 0)

    def letters(self, name: Written) -> list[tuple[str, int]] | None:
        """The subscripts as letters with shifts, if they can be indices. A number has no letter."""
        items = [self._letters_in(item) for item in name.subscripts]
        return None if None in items else [pair for item in items for pair in item or ()]

    def _letters_in(self, item: str) -> list[tuple[str, int]] | None:
        known = self.scope.vocabulary.indices
        shifted = _SHIFTED.fullmatch(item)
        if item.isdigit() and len(item) < 10:
            return [("", int(item))]
        if shifted and (shifted[1] in known or shifted[1] in INDEX_LETTERS or shifted[1] in self.free):
            return [(shifted[1], int(shifted[2] or 0))]
        if len(item) <= 4 and all(letter in known or letter in INDEX_LETTERS for letter in item):
            return [(letter, 0) for letter in item]
        if len(item) == 2 and item[0] in known and item[1].isdigit():
            return [(item[0], 0), ("", int(item[1]))]
        return None

    def are_indices(self, name: Written, letters: list[tuple[str, int]]) -> bool:
        known = self.scope.vocabulary.indices
        named = [letter for letter, _ in letters if letter]
        is_bound = any(
            letter in known or letter in self.bound or letter in self.head_letters for letter in named
        )
        return bool(named) and (is_bound or name.stem in self.indexed_stems)

    def letters_of(self, family: Entity) -> list[str]:
        """The indices that a family was first written with, made distinct."""
        letters = [letter for letter, _ in self.letters(family.name) or ()]
        return letters if len(set(letters) - {""}) == family.arity else list("ijk"[: family.arity])

    def binder(self, letter: str) -> Binder:
        if letter in self.ended and letter not in self.bound:
            message = (
                f"this sum ends at the next + or -, and {letter} is used after it; "
                f"write sum_{letter} (a + b) to include later terms, or (sum_{letter} a) + b"
            )
            raise error(message, self.ended[letter])
        return self.bound.get(letter) or self.free.setdefault(letter, Binder(letter))

    def position(self, letter: str, offset: Size, first: int = 1) -> Position:
        if not letter:
            return Position(offset - first)
        binder = self.binder(letter)
        binder.from_zero |= binder.shift is Size.of(-1) and offset is ZERO
        return Position(offset, binder)

    def positions(self, letters: list[tuple[str, int]]) -> tuple[Position, ...]:
        return tuple([self.position(letter, Size.of(shift)) for letter, shift in letters])

    def only_selects(self, item: str) -> bool:
        """Whether a subscript cannot be part of a name: a slice, or arithmetic on a bound index."""
        has_index = not self.bound.keys().isdisjoint(re.findall("[A-Za-z]+", item))
        return ":" in item or "*" in item or (has_index and self._letters_in(item) is None)

    def counts_in_sizes(self, item: str) -> bool:
        """`n` or `n-1`, for a size n."""
        found = _SHIFTED.fullmatch(item)
        entity = self.entities.get((found[1], 0)) if found else None
        return bool(entity and entity.size)

    def subscript_positions(self, item: str, at: Tree) -> Sequence[Position]:
        letters = self._letters_in(item)
        if letters and all(letter or number for letter, number in letters):
            return self.positions(letters)
        if item.isalpha() and not self._is_position(item):
            raise not_an_index(item, at)
        try:
            tree = self.scope.parse(tokenize(Source(f"x[{item}]")), code=False)
            if tree.op == "index":
                return [self.place(tree.data[0][0], code=False)]
        except MatgradError:
            pass
        raise error("a subscript that selects is a position from 1, an index plus a size, or a slice", at)

    def implicit_indices(self, body: Tree) -> list[str]:
        """The indices of a sum that names none: those in its body that nothing else binds."""
        implicit = self.scope.vocabulary.implicit - self.bound.keys()
        letters: dict[str, None] = {}
        for tree in postorder([body]) if implicit else ():
            for letter, _ in (self.letters(tree.data) or ()) if tree.op == "name" else ():
                letters[letter] = None
        return [letter for letter in letters if letter in implicit]

    def bind(self, letter: str, first: Tree | None, last: Tree | None) -> Binder:
        name = letter
        if self.calling and (letter in self.bound or letter in self.free):
            # An argument may hold the outer index, which this sum must not capture.
            taken = {binder.letter for binder in self.bound.values()} | self.scope.vocabulary.indices
            name = next((other for other in "jklrstuv" if other not in taken), f"i{len(self.calling)}")
        # In `sum_{n=1}^N`, and even in `sum_{n=1}^n`, the bounds do not see the index.
        shift = self.plain_size(first) - 1 if first else ZERO
        count = self.plain_size(last) - shift if last else None
        if last and count is not None and count.constant is not None and count.constant < 1:
            raise error("this sum has no terms", last)
        return Binder(name, count, shift)

    def place(self, place: Tree | Slice, code: bool) -> Position:
        """NumPy counts from 0, from the end if negative, and leaves out the end of a slice."""
        if isinstance(place, Slice):
            start = self._bound_of_slice(place.first, code) - (not code) if place.first else ZERO
            stop = self._bound_of_slice(place.last, code) if place.last else END
            return Position(start, None, stop - start)
        letters = {tree.data.key for tree in postorder([place]) if tree.op == "name"}
        sizes = (
            {key for (key, _), entity in self.entities.items() if entity.size}
            if letters - self.bound.keys()
            else ()
        )
        known = self.scope.vocabulary.indices | INDEX_LETTERS
        free = {
            letter: self.binder(letter)
            for letter in sorted(letters & known)
            if letter not in sizes or letter in self.bound
        }
        if place.op == "name" and not free and not self._is_position(place.data.key):
            raise not_an_index(place.data.text, place)
        with self.within(bound=self.bound | free):
            size = self.size(place)
        indices = [name for name in size.names if name[0] == "#"]
        if not indices:
            is_negative = code and (size.constant or 0) < 0
            return self.position("", size + END if is_negative else size, first=int(not code))
        offset = size - Size.of(indices[0])
        if any(name[0] == "#" for name in offset.names):
            raise error("a position is one index plus or minus a size", place)
        return self.position(indices[0][1:], offset)

    def _is_position(self, key: str) -> bool:
        entity = self.entities.get((key, 0))
        is_given = key == "end" or key in self.bound or key in self.arguments or key in self.scope.definitions
        return is_given or bool(entity and entity.size)

    def _bound_of_slice(self, tree: Tree, code: bool) -> Size:
        size = self.size(tree)
        if any(name[0] == "#" for name in size.names):
            raise error("a slice cannot depend on an index", tree)
        return size + END if code and (size.constant or 0) < 0 else size
