"""Gives each name in a tree its meaning, binds indices, and expands the user's functions."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from matgrad.expr.functions import FUNCTIONS
from matgrad.expr.sizes import ONE, ZERO, Size
from matgrad.notation import calls
from matgrad.notation.brackets import tokenize
from matgrad.notation.declarations import ARRAY, MATRIX, Declaration, checked_size
from matgrad.notation.entities import (
    COLUMN,
    END,
    SCALAR,
    Applied,
    Binder,
    Defined,
    Entity,
    Position,
    Use,
    kind_of,
)
from matgrad.notation.entities import MATRIX as MATRIX_KIND
from matgrad.notation.limits import LARGEST_EXPANSION
from matgrad.notation.scope import Scope
from matgrad.notation.source import Place, Source, error
from matgrad.notation.spellings import INDEX_LETTERS
from matgrad.notation.statements import Definition
from matgrad.notation.tree import Range, Slice, Tree, postorder
from matgrad.notation.vocabulary import Written

_SHIFTED = re.compile(r"([A-Za-z]+)([-+][0-9]{1,9})?")
# Single bars directly under these still stand inside a reduction.
_ENTRYWISE = frozenset({"add", "neg", "^", ".^", ".*", "./", "*", "/", "**"})
_RANK_KINDS = (SCALAR, COLUMN, MATRIX_KIND)


class Resolver:
    def __init__(self, scope: Scope, ranks: Mapping[str, int]) -> None:
        self.scope = scope
        self.ranks = ranks
        self.entities: dict[tuple[str, int], Entity] = {}
        self.defined: dict[Definition, Tree | None] = {}
        self.default_variables: Sequence[Tree] = ()
        # The indices that sums bind here, and the free ones of the problem or definition.
        self.bound: dict[str, Binder] = {}
        self.free: dict[str, Binder] = {}
        self.head_letters: tuple[str, ...] = ()
        # Inside a function: each parameter's argument, resolved and as written.
        self.arguments: dict[str, tuple[Tree, Tree]] = {}
        self.calling: tuple[Definition | str, ...] = ()
        self.site: Place | None = None
        self.in_trace = self.in_reduction = False
        self.expanded = 0
        self.generic_names: dict[str, str] = {}
        self.indexed_stems: set[str] = set()
        self._families: dict[tuple[str, int], Definition] = {}
        self._declared_families: dict[tuple[str, int], Declaration] = {}
        self._seen = 0
        for declaration in scope.declarations.values():
            for size in declaration.shape or ():
                for name in sorted(size.names):
                    self.declare_size(name, declaration.head)

    def fork(self, scope: Scope) -> Resolver:
        other = copy.copy(self)
        other.scope, other.entities, other.defined = scope, dict(self.entities), dict(self.defined)
        other.indexed_stems, other.free = set(self.indexed_stems), {}
        return other

    @contextmanager
    def within(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)

    def prepare(self) -> None:
        """Notes which stems carry indices. Call it when all the texts have been parsed."""
        vocabulary = self.scope.vocabulary
        names = [*vocabulary.seen[self._seen :], *(d.name for d in self.scope.surveyed)]
        self._seen = len(vocabulary.seen)
        if vocabulary.indices:
            self.indexed_stems |= {name.stem for name in names if self._has_bound_letter(name)}
        self._families = {self._family_key(d.name): d for d in self.scope.definitions.values()}
        self._declared_families = {self._family_key(d.name): d for d in self.scope.declarations.values()}

    def _has_bound_letter(self, name: Written) -> bool:
        letters = self._letters(name)
        return any(letter in self.scope.vocabulary.indices for letter, _ in letters or ())

    def _family_key(self, name: Written) -> tuple[str, int]:
        letters = self._letters(name)
        is_family = letters and all(letter for letter, _ in letters)
        return (name.stem, len(letters)) if letters and is_family else ("", 0)

    def _letters(self, name: Written) -> list[tuple[str, int]] | None:
        """The subscripts as letters with shifts, if they can be indices. A number has no letter."""
        known = self.scope.vocabulary.indices
        found: list[tuple[str, int]] = []
        for item in name.subscripts:
            shifted = _SHIFTED.fullmatch(item)
            if item.isdigit() and len(item) < 10:
                found.append(("", int(item)))
            elif shifted and (shifted[1] in known or shifted[1] in INDEX_LETTERS or shifted[1] in self.free):
                found.append((shifted[1], int(shifted[2] or 0)))
            elif len(item) <= 4 and all(letter in known or letter in INDEX_LETTERS for letter in item):
                found += [(letter, 0) for letter in item]
            elif len(item) == 2 and item[0] in known and item[1].isdigit():
                found += [(item[0], 0), ("", int(item[1]))]
            else:
                return None
        return found

    def _are_indices(self, name: Written, letters: list[tuple[str, int]]) -> bool:
        known = self.scope.vocabulary.indices
        named = [letter for letter, _ in letters if letter]
        is_bound = any(letter in known or letter in self.head_letters for letter in named)
        return bool(named) and (is_bound or name.stem in self.indexed_stems)

    def letters_of(self, family: Entity) -> list[str]:
        """The indices that a family was first written with, made distinct."""
        letters = [letter for letter, _ in self._letters(family.name) or ()]
        return letters if len(set(letters) - {""}) == family.arity else list("ijk"[: family.arity])

    def binder(self, letter: str) -> Binder:
        return self.bound.get(letter) or self.free.setdefault(letter, Binder(letter))

    def _position(self, letter: str, offset: Size, first: int = 1) -> Position:
        if not letter:
            return Position(offset - first)
        binder = self.binder(letter)
        binder.from_zero |= binder.shift is Size.of(-1) and offset is ZERO
        return Position(offset, binder)

    def _positions(self, letters: list[tuple[str, int]]) -> tuple[Position, ...]:
        return tuple([self._position(letter, Size.of(shift)) for letter, shift in letters])

    def tree(self, op: str, args: Sequence[Tree], data: Any, at: Place) -> Tree:

        tree = Tree(op, args, data, self.site or at)
        tree.bracketed = isinstance(at, Tree) and at.bracketed
        return tree

    def resolve(self, tree: Tree) -> Tree:
        op = tree.op
        if self.calling:
            self.expanded += 1
            if self.expanded > LARGEST_EXPANSION:
                raise error(
                    f"functions expand to more than {LARGEST_EXPANSION} operations here", self.site or tree
                )
        if op == "name":
            return self._name(tree)
        if op == "number":
            return self.tree(op, (), tree.data, tree) if self.site else tree
        if op == "bars" and self.in_reduction:
            return self.function("abs", self.all(tree.args), tree)
        if op in ("^", "**", ".^") and self._is_euler(tree.args[0]):
            return self.function("exp", self.all(tree.args[1:]), tree, "power" if op == "^" else "")
        if op == "^" and self.in_reduction and tree.data == "^" and not self.scope.vocabulary.printed:
            tree = Tree(op, tree.args, "summed", tree)
        was_in_reduction = self.in_reduction
        self.in_reduction = was_in_reduction and op in _ENTRYWISE
        rule = _RULES.get(op)
        found = rule(self, tree) if rule else self.tree(op, self.all(tree.args), tree.data, tree)
        self.in_reduction = was_in_reduction
        return found

    def all(self, trees: Sequence[Tree]) -> list[Tree]:
        return [self.resolve(tree) for tree in trees]

    def function(self, name: str, args: Sequence[Tree], at: Place, doubt: str = "") -> Tree:
        return self.tree("function", args, Applied((FUNCTIONS[name],), doubt), at)

    def _is_euler(self, tree: Tree) -> bool:
        vocabulary = self.scope.vocabulary
        is_e = tree.op == "name" and tree.data.key == "e" and not tree.data.bold
        return is_e and "e" not in vocabulary.values and "e" not in vocabulary.names

    def entity(self, name: Written, arity: int, at: Place) -> Entity:
        key = (name.stem, arity) if arity else (name.key, 0)
        if key not in self.entities:
            entity = self.entities[key] = Entity(name, arity, at)
            declaration = self._declared_families.get(key) if arity else self.scope.declarations.get(name.key)
            if declaration:
                _apply(declaration, entity)
            whole = self.scope.declarations.get(name.stem)
            if arity and whole and not whole.shape:
                entity.properties |= whole.properties & {"constant", "positive"}
            rank = self.ranks.get(key[0], -1) - arity
            if not entity.kind and 0 <= rank <= 2:
                entity.kind, entity.is_declared = _RANK_KINDS[rank], rank == 0
        return self.entities[key]

    def declare_size(self, text: str, at: Place) -> None:
        word, *rest = text.replace("{", "").replace("}", "").split("_")
        name = Written.of(word)
        for subscript in rest:
            name = name.subscripted(tuple(subscript.split(",")))
        self.size_named(name, at, declared=True)

    def size_named(self, name: Written, at: Place, declared: bool = False) -> Size:
        """Makes this name a size. One that no declaration has starts as an unknown."""
        entity = self.entity(name, 0, at)
        if entity.size is None:
            is_array = entity.kind not in (0, SCALAR)
            if name.key in self.scope.definitions or is_array or entity.shape:
                raise error(f"{name.text} cannot be both a size and a symbol; rename one of them", at)
            entity.size, entity.kind = Size.of(name.text if declared else f"?{name.text}"), SCALAR
        return entity.size

    def size(self, tree: Tree) -> Size:
        """A size or position as written. An index `i` in it is the name `#i`."""
        if tree.op == "number" and tree.data.denominator == 1:
            return checked_size(Size.of(int(tree.data)), tree)
        if tree.op == "name":
            return self._size_name(tree)
        if tree.op == "neg":
            return self.size(tree.args[0]) * -1
        if tree.op == "add":
            total = ZERO
            for term, subtracted in zip(tree.args, tree.data[0], strict=True):
                total = checked_size(total + self.size(term) * (-1 if subtracted else 1), tree)
            return total
        factors = tree.args if tree.op == "*" or (tree.op == "run" and "/" not in tree.data) else ()
        if tree.op in ("^", "**") and tree.args[1].op == "number" and tree.args[1].data in (2, 3, 4):
            factors = [tree.args[0]] * int(tree.args[1].data)
        if not factors:
            raise error("expected a size: a whole number, a name, or a sum or product of those", tree)
        total = ONE
        for factor in factors:
            total = checked_size(total * self.size(factor), tree)
        return total

    def _size_name(self, tree: Tree) -> Size:
        name: Written = tree.data
        if name.key in self.arguments:
            written = self.arguments[name.key][1]
            with self.within(arguments={}):
                return self.size(written)
        if name.key == "end":
            return END
        if name.key in self.bound:
            return Size.of(f"#{name.key}")
        definition = self.scope.definitions.get(name.key)
        if definition and definition.parameters is None and self.scope.body(definition).op == "number":
            return self.size(self.scope.body(definition))
        return self.size_named(name, tree)

    def plain_size(self, tree: Tree) -> Size:
        size = self.size(tree)
        if any(name[0] in "#$" for name in size.names):
            raise error("a size or bound cannot depend on an index", tree)
        return size

    def _name(self, tree: Tree) -> Tree:
        name: Written = tree.data
        if name.key in self.arguments:
            return self.arguments[name.key][0]
        letters = self._letters(name) if name.subscripts else None
        if letters and name.stem in self.arguments:
            argument, written = self.arguments[name.stem]
            if written.op != "name" or written.data.subscripts or argument.op != "symbol":
                return self.tree("index", (argument,), (self._positions(letters), False), tree)
            name = argument.data.entity.name.subscripted(name.subscripts)
        if letters and self._is_kronecker(name, letters):
            return self.tree(
                "index", (self.tree("eye", (), None, tree),), (self._positions(letters), False), tree
            )
        if letters and self._are_indices(name, letters):
            return self._member(name, self._positions(letters), tree)
        if definition := self.scope.definitions.get(name.key):
            return self.use(definition, (), tree)
        if not name.subscripts:
            self._check_whole(name, tree)
        if name.key not in self.scope.vocabulary.names and (constant := self._constant(name, tree)):
            return constant
        return self._symbol(name, letters, tree)

    def _is_kronecker(self, name: Written, letters: list[tuple[str, int]]) -> bool:
        is_pair = len(letters) == 2 and all(letter for letter, _ in letters)
        return is_pair and name.stem in ("delta", "I") and name.stem not in self.scope.vocabulary.stems

    def _check_whole(self, name: Written, tree: Tree) -> None:
        if name.key in self.bound:
            raise error(f"the index {name.text} can only select; for its values, use a vector of them", tree)
        if name.key in self.scope.vocabulary.functions:
            raise error(f"{name.text} is a function and needs an argument in brackets", tree)
        if definition := self._families.get((name.key, 1)) or self._families.get((name.key, 2)):
            if name.key in self.indexed_stems and name.key not in self.scope.declarations:
                raise error(f"only {definition.name.text} is defined; use it in a sum", tree, definition.head)

    def _symbol(self, name: Written, letters: list[tuple[str, int]] | None, tree: Tree) -> Tree:
        entity = self.entity(name, 0, tree)
        entity.used, entity.bold = True, entity.bold or name.bold
        positions: tuple[Position, ...] = ()
        if letters and all(letter or number for letter, number in letters):
            positions = self._positions(letters)
        elif len(name.subscripts) == 1 and (size := self.entities.get((name.subscripts[0], 0))) and size.size:
            positions = (Position(size.size - 1),)
        family = self._families.get((name.stem, len(positions))) if positions else None
        if family and name.stem in self.indexed_stems:
            raise error(f"{family.name.text} is defined for an index, so it takes no number", tree)
        whole = self._whole_definition(name, tree) if positions else ()
        return self.tree("symbol", whole, Use(entity, positions, bool(positions)), tree)

    def _whole_definition(self, name: Written, tree: Tree) -> tuple[Tree, ...]:
        """The defined `h` that `h_1` may be an entry of."""
        definition = self.scope.definitions.get(name.stem)
        if not definition or definition.parameters is not None or self.defined.get(definition, tree) is None:
            return ()
        return (self.use(definition, (), tree),)

    def _member(self, name: Written, positions: tuple[Position, ...], tree: Tree) -> Tree:
        arity = len(positions)
        for count in range(arity, 0, -1):
            if definition := self._families.get((name.stem, count)):
                member = self.use(definition, positions[:count], tree)
                return (
                    member
                    if count == arity
                    else self.tree("index", (member,), (positions[count:], False), tree)
                )
        if name.stem in self.scope.vocabulary.functions:
            raise error(f"{name.stem_text} is a function, so it takes no index", tree)
        if (short := (name.stem.rpartition("_")[0], arity)) in self.entities and self._is_renamed(name):
            name = self.entities[short].name
        entity = self.entity(name, arity, tree)
        entity.used, entity.bold = True, entity.bold or name.bold
        entity.positions.append(positions[0])
        return self.tree("symbol", self._whole_definition(name, tree), Use(entity, positions), tree)

    def _is_renamed(self, name: Written) -> bool:
        """A family that shares its name with another symbol is called `x_i`."""
        return name.stem.rpartition("_")[2] in ("i", "ij")

    def _constant(self, name: Written, tree: Tree) -> Tree | None:
        if name.stem == "I":
            sizes = set(self._script_sizes(name.subscripts, tree))
            if len(sizes) > 1:
                raise error("an identity matrix is square", tree)
            return self.tree("eye", (), sizes.pop() if sizes else None, tree)
        if name.stem == "K" and name.subscripts:
            texts = name.subscripts if len(name.subscripts) > 1 else name.subscripts[0]
            declared = self.scope.vocabulary.sizes
            if len(texts) == 2 and all(text in declared for text in texts):
                return self.tree("commutation", (), self._script_sizes(tuple(texts), tree), tree)
        return None

    def _script_sizes(self, subscripts: tuple[str, ...], tree: Tree) -> tuple[Size, ...]:
        texts = [text for item in subscripts for text in item.split("*")]
        if len(texts) > 2 or not all(re.fullmatch(r"\w+([-+]\w+)*", text) for text in texts):
            raise error("expected a size as the subscript", tree)
        return tuple([self.plain_size(self.scope.parse(tokenize(Source(text)))) for text in texts])

    def use(self, definition: Definition, positions: tuple[Position, ...], at: Tree) -> Tree:
        if definition.alias:
            raise error(f"{definition.name.text} is a function and needs an argument in brackets", at)
        body = self.definition(definition, at, indexed=bool(positions))
        defined: Defined = body.data
        if len(positions) != len(defined.head):
            raise error(f"{definition.name.text} is defined with other indices", at, definition.head)
        pairs = list(zip(defined.head, positions, strict=True))
        pairs += [
            (binder, Position(ZERO, self.binder(letter)))
            for letter, binder in defined.free.items()
            if binder not in defined.head
        ]
        return self.tree("use", (body,), pairs, at)

    def definition(
        self, definition: Definition, at: Place | None = None, indexed: bool | None = None
    ) -> Tree:
        name = definition.name
        if definition in self.defined:
            if found := self.defined[definition]:
                return found
            advice = "; to claim an equation, write ==" if at and at.source is definition.head.source else ""
            message = f"{name.text} is defined in terms of itself{advice}"
            raise error(message, at or definition.head, (definition.head, "defined here"))
        letters = self._letters(name) or []
        if indexed is None:
            indexed = self._are_indices(name, letters)
        head = tuple([letter for letter, _ in letters]) if indexed else ()
        if indexed and (any(shift for _, shift in letters) or len(set(head)) < len(head)):
            raise error("the head of a definition takes plain indices, as in r_i or K_ij", definition.head)
        free = {letter: Binder(letter) for letter in head}
        self.defined[definition] = None
        fresh: dict[str, Any] = {"bound": {}, "arguments": {}, "calling": (), "site": None}
        try:
            with self.within(free=free, head_letters=head, in_trace=False, in_reduction=False, **fresh):
                body = self.resolve(self.scope.body(definition))
        finally:
            del self.defined[definition]
        declaration = self.scope.declarations.get(name.key)
        defined = Defined(
            name.stem_text if head else name.text, tuple([free[letter] for letter in head]), free
        )
        defined.declared_shape = declaration.shape if declaration else None
        defined.generated = self.scope.vocabulary.printed
        self.defined[definition] = found = Tree("defined", (body,), defined, definition.head)
        return found

    def variable(self, tree: Tree) -> Tree:
        """What a derivative is taken by."""
        if tree.op == "call" and tree.data.name == "vec" and len(tree.args) == 1:
            return self.tree("vec", (self.variable(tree.args[0]),), None, tree)
        if tree.op not in ("name", "index", "subscript"):
            raise error("a derivative is taken by a name, such as x, W1, alpha_i or x[1]", tree)
        entity = self.entities.get((tree.data.key, 0)) if tree.op == "name" else None
        was_used = entity is not None and entity.used
        found = self.resolve(tree)
        if found.op == "symbol":
            entity = found.data.entity
            entity.is_variable = True
            if not found.data.positions:
                entity.used = was_used
                return self.tree("variable", (), entity, tree)
        elif found.op not in ("use", "index"):
            raise error(f"{tree.quote} is not a symbol", tree)
        return found

    def _derivative(self, tree: Tree) -> Tree:
        top, *variables = tree.args
        if not variables:
            variables = list(self.default_variables or self._parameters(top))
            if len(variables) != 1:
                raise error("say what the derivative is taken by, as in ∇_x f or grad(f, x)", tree)
        return self.derivative(
            top, variables * (tree.data.times // len(variables)), tree.data.transposed, tree
        )

    def _parameters(self, top: Tree) -> Sequence[Tree]:
        if top.op == "user":
            return top.args
        definition = self.scope.definitions.get(top.data.key) if top.op == "name" else None
        if definition and definition.parameters:
            return definition.parameters
        names = {tree.data.key: tree for tree in postorder([top]) if tree.op == "name"}
        return list(names.values())

    def derivative(self, top: Tree, variables: Sequence[Tree], transposed: bool, at: Place) -> Tree:
        with self.within(in_trace=False):
            args = [self.resolve(top), *[self.variable(variable) for variable in variables]]
        return self.tree("derivative", args, transposed, at)

    def _sum(self, tree: Tree) -> Tree:
        if tree.data.letter:
            return self.sum_over([tree.data], tree.args[0], tree)
        letters = self.implicit_indices(tree.args[0])
        if letters:
            return self.sum_over(
                [tree.data._replace(letter=letter) for letter in letters], tree.args[0], tree
            )
        with self.within(in_reduction=True):
            return self.function("sum", self.all(tree.args), tree)

    def implicit_indices(self, body: Tree) -> list[str]:
        """The indices of a sum that names none: those in its body that nothing else binds."""
        implicit = self.scope.vocabulary.implicit - self.bound.keys()
        letters: dict[str, None] = {}
        for tree in postorder([body]) if implicit else ():
            for letter, _ in (self._letters(tree.data) or ()) if tree.op == "name" else ():
                letters[letter] = None
        return [letter for letter in letters if letter in implicit]

    def sum_over(self, ranges: Sequence[Range], body: Tree, at: Place) -> Tree:
        binders = {letter: self._bind(letter, first, last) for letter, first, last in ranges}
        with self.within(bound=self.bound | binders):
            found = self.resolve(body)
        for binder in reversed(binders.values()):
            found = self.tree("sum", (found,), binder, at)
        return found

    def _bind(self, letter: str, first: Tree | None, last: Tree | None) -> Binder:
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

    def _subscript(self, tree: Tree) -> Tree:
        items: tuple[str, ...] = tree.data
        positions: list[Position] = []
        for item in items:
            letters = self._letters(Written("", (item,), "", ""))
            if item in (":", "*"):
                positions.append(Position(ZERO, None, END))
            elif letters and all(letter or number for letter, number in letters):
                positions += self._positions(letters)
            else:
                raise error("expected an index or a position, counted from 1, as this subscript", tree)
        return self.tree("index", self.all(tree.args), (tuple(positions), False), tree)

    def _index(self, tree: Tree) -> Tree:
        places, code = tree.data
        owner = tree.args[0]
        if owner.op == "call" and owner.data.name == "slogdet":
            return calls.log_of_determinant(self, owner, places, tree)
        positions = tuple([place and self._place(place, code) for place in places])
        is_name = owner.op == "name" and not owner.data.subscripts and owner.data.key not in self.arguments
        if is_name and all(position and position.binder for position in positions):
            letters = tuple([position.binder.letter for position in positions])
            if owner.data.key not in self.scope.definitions and not (code and owner.data.key[0].isupper()):
                if not self.entity(owner.data, 0, owner).kind:
                    return self._member(owner.data.subscripted(letters), positions, tree)
        return self.tree("index", self.all(tree.args), (positions, code), tree)

    def _place(self, place: Tree | Slice, code: bool) -> Position:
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
        with self.within(bound=self.bound | free):
            size = self.size(place)
        indices = [name for name in size.names if name[0] == "#"]
        if not indices:
            is_negative = code and (size.constant or 0) < 0
            return self._position("", size + END if is_negative else size, first=int(not code))
        offset = size - Size.of(indices[0])
        if any(name[0] == "#" for name in offset.names):
            raise error("a position is one index plus or minus a size", place)
        return self._position(indices[0][1:], offset)

    def _bound_of_slice(self, tree: Tree, code: bool) -> Size:
        size = self.size(tree)
        if any(name[0] == "#" for name in size.names):
            raise error("a slice cannot depend on an index", tree)
        return size + END if code and (size.constant or 0) < 0 else size

    def _filled(self, tree: Tree) -> Tree:
        value, subscripts = tree.data
        return self.tree("filled", (), (value, self._script_sizes(subscripts, tree) or (None,)), tree)

    def _transpose_or_power(self, tree: Tree) -> Tree:
        vocabulary = self.scope.vocabulary
        is_value = "t" in vocabulary.values or "t" in vocabulary.names or "t" in self.arguments
        if is_value or "t" in self.bound:
            return self.tree("^t", self.all(tree.args[: 1 if "t" in self.bound else 2]), None, tree)
        return self.tree("transpose", self.all(tree.args[:1]), "t", tree)

    def _list(self, tree: Tree) -> Tree:
        return self.tree("block", self.all(tree.args), [1] * len(tree.args), tree)


def _apply(declaration: Declaration, entity: Entity) -> None:
    entity.declared_shape, entity.properties = declaration.shape, set(declaration.properties)
    if declaration.shape:
        entity.kind, entity.is_declared = kind_of(declaration.shape), True
    elif declaration.properties & MATRIX:
        entity.kind = MATRIX_KIND
    elif "vector" in declaration.properties:
        entity.kind = COLUMN
    entity.bold = bool(declaration.properties & ARRAY)


_RULES = {
    "call": calls.built_in,
    "user": calls.user,
    "derivative": Resolver._derivative,
    "sum": Resolver._sum,
    "subscript": Resolver._subscript,
    "index": Resolver._index,
    "filled": Resolver._filled,
    "^t": Resolver._transpose_or_power,
    "list": Resolver._list,
}
