"""Gives each name in a tree its meaning, binds indices, and expands the user's functions."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from matgrad.expr.functions import FUNCTIONS
from matgrad.expr.sizes import ZERO
from matgrad.notation.limits import LARGEST_EXPANSION
from matgrad.notation.parse.statements import Definition
from matgrad.notation.resolve import forms
from matgrad.notation.resolve.entities import (
    Applied,
    Binder,
    Defined,
    Position,
    Use,
)
from matgrad.notation.resolve.indices import Indexing
from matgrad.notation.resolve.scope import Scope
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Range, Tree, postorder
from matgrad.notation.vocabulary import Written

# Single bars directly under these still stand inside a reduction.
_ENTRYWISE = frozenset({"add", "neg", "^", ".^", ".*", "./", "*", "/", "**"})


class Resolver(Indexing):
    def __init__(self, scope: Scope, ranks: Mapping[str, int], variables: Sequence[Tree]) -> None:
        super().__init__(scope, ranks)
        self.default_variables = variables
        # None while a definition is being resolved.
        self.defined: dict[Definition, Tree | None] = {}
        self.generic_names: dict[str, str] = {}
        # Inside a macro, the place of its call, which is what errors should point at.
        self.site: Place | None = None
        self.in_trace = self.in_reduction = False
        self.expanded = 0
        # An answer may have a free index under the letter of one of its sums.
        self.in_answer = scope.vocabulary.claim

    def fork(self, scope: Scope) -> Resolver:
        other = copy.copy(self)
        other.scope, other.entities, other.defined = scope, dict(self.entities), dict(self.defined)
        other.indexed_stems, other.free = set(self.indexed_stems), {}
        return other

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

    def _name(self, tree: Tree) -> Tree:
        name: Written = tree.data
        if name.key in self.arguments:
            return self.arguments[name.key][0]
        if any(map(self.only_selects, name.subscripts)) and name.key not in self.scope.vocabulary.names:
            whole = Tree("name", (), name.without_subscripts(), tree)
            return self._subscript(Tree("subscript", (whole,), name.subscripts, tree))
        letters = self.letters(name) if name.subscripts else None
        if letters and name.stem in self.arguments:
            argument, written = self.arguments[name.stem]
            if written.op != "name" or written.data.subscripts or argument.op != "symbol":
                return self.tree("index", (argument,), (self.positions(letters), False), tree)
            name = argument.data.entity.name.subscripted(name.subscripts)
        if letters and self._is_kronecker(name, letters):
            return self.tree(
                "index", (self.tree("eye", (), None, tree),), (self.positions(letters), False), tree
            )
        if letters and self.are_indices(name, letters):
            return self._member(name, self.positions(letters), tree)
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
        if name.key in ("i", "j") and name.key not in self.scope.vocabulary.names:
            message = (
                f"matgrad works over the reals; if {name.key} is not complex, declare '{name.key}: scalar'"
            )
            raise error(message, tree)
        if name.key in self.scope.vocabulary.functions:
            raise error(f"{name.text} is a function and needs an argument in brackets", tree)
        family = self.families.get((name.key, 1)) or self.families.get((name.key, 2))
        if family and name.key in self.indexed_stems and name.key not in self.scope.declarations:
            raise error(f"only {family.name.text} is defined; use it in a sum", tree, family.head)

    def _symbol(self, name: Written, letters: list[tuple[str, int]] | None, tree: Tree) -> Tree:
        entity = self.entity(name, 0, tree)
        entity.used, entity.used_whole, entity.bold = True, True, entity.bold or name.bold
        positions: tuple[Position, ...] = ()
        if letters and all(letter or number for letter, number in letters):
            positions = self.positions(letters)
        elif name.subscripts and all(map(self.counts_in_sizes, name.subscripts)):
            positions = tuple([self.subscript_positions(item, tree)[0] for item in name.subscripts])
        family = self.families.get((name.stem, len(positions))) if positions else None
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
            if definition := self.families.get((name.stem, count)):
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
        entity.used, entity.used_whole, entity.bold = True, True, entity.bold or name.bold
        entity.positions.append(positions[0])
        return self.tree("symbol", self._whole_definition(name, tree), Use(entity, positions), tree)

    def _is_renamed(self, name: Written) -> bool:
        """A family that shares its name with another symbol is called `x_i`."""
        return name.stem.rpartition("_")[2] in ("i", "ij")

    def _constant(self, name: Written, tree: Tree) -> Tree | None:
        if name.stem == "I":
            sizes = set(self.script_sizes(name.subscripts, tree))
            if len(sizes) > 1:
                raise error("an identity matrix is square", tree)
            return self.tree("eye", (), sizes.pop() if sizes else None, tree)
        if name.stem == "K" and name.subscripts:
            texts = name.subscripts if len(name.subscripts) > 1 else name.subscripts[0]
            declared = self.scope.vocabulary.sizes
            if len(texts) == 2 and all(text in declared for text in texts):
                return self.tree("commutation", (), self.script_sizes(tuple(texts), tree), tree)
        return None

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
            is_direct = [other for other, tree in self.defined.items() if tree is None][-1] is definition
            advice = "; to claim an equation, write ==" if is_direct else ""
            message = f"{name.text} is defined in terms of itself{advice}"
            raise error(message, at or definition.head, (definition.head, "defined here"))
        letters = self.letters(name) or []
        if indexed is None:
            indexed = self.are_indices(name, letters)
        head = tuple([letter for letter, _ in letters]) if indexed else ()
        if indexed and (any(shift for _, shift in letters) or len(set(head)) < len(head)):
            raise error("the head of a definition takes plain indices, as in r_i or K_ij", definition.head)
        free = {letter: Binder(letter) for letter in head}
        self.defined[definition] = None
        fresh: dict[str, Any] = {"bound": {}, "arguments": {}, "calling": (), "site": None}
        fresh |= {"ended": {}, "in_answer": False}
        try:
            with self.within(free=free, head_letters=head, in_trace=False, in_reduction=False, **fresh):
                body = self.resolve(self.scope.body(definition))
        finally:
            del self.defined[definition]
        defined = Defined(
            name.stem_text if head else name.text, tuple([free[letter] for letter in head]), free
        )
        defined.declared_shape = self.declared_shape(self.scope.declarations.get(name.key))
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
        was_used = (entity.used, entity.used_whole) if entity else (False, False)
        found = self.resolve(tree)
        if found.op == "symbol":
            entity = found.data.entity
            entity.is_variable = True
            if not found.data.positions:
                entity.used, entity.used_whole = was_used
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
        with self.within(in_trace=False, in_answer=False):
            args = [self.resolve(top), *[self.variable(variable) for variable in variables]]
        return self.tree("derivative", args, transposed, at)

    def _add(self, tree: Tree) -> Tree:
        terms = []
        with self.within(ended=self.ended):
            for term in tree.args:
                terms.append(self.resolve(term))
                if not (self.in_answer or self.scope.vocabulary.printed):
                    self._note_closing_sums(term)
        return self.tree("add", terms, tree.data, tree)

    def _note_closing_sums(self, term: Tree) -> None:
        """The sums that reach to the end of a term, whose author may have meant them to go on."""
        while term.op in ("sum", "run", "neg", ".*", "*") and not term.bracketed:
            if term.op == "sum":
                letters = [term.data.letter] if term.data.letter else self.implicit_indices(term)
                self.ended = self.ended | dict.fromkeys(letters, term)
            term = term.args[-1]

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

    def sum_over(self, ranges: Sequence[Range], body: Tree, at: Place) -> Tree:
        binders = {letter: self.bind(letter, first, last) for letter, first, last in ranges}
        with self.within(bound=self.bound | binders):
            found = self.resolve(body)
        for binder in reversed(binders.values()):
            found = self.tree("sum", (found,), binder, at)
        return found

    def _subscript(self, tree: Tree) -> Tree:
        items: list[str] = []
        for item in tree.data:
            # A star or a dot takes a whole axis, and needs no comma: `W_{i*}`.
            items += list(item.replace("*", ":")) if re.fullmatch("[:*][a-z]?|[a-z][:*]", item) else [item]
        positions = [position for item in items for position in self.subscript_positions(item, tree)]
        return self.tree("index", self.all(tree.args), (tuple(positions), False), tree)

    def _index(self, tree: Tree) -> Tree:
        places, code = tree.data
        owner = tree.args[0]
        if owner.op == "call" and owner.data.name == "slogdet":
            return forms.log_of_determinant(self, owner, places, tree)
        positions = tuple([place and self.place(place, code) for place in places])
        bound = tuple([position for position in positions if position and position.binder])
        if len(bound) == len(positions) and self._may_be_a_family(owner, code):
            letters = tuple([position.binder.letter for position in bound if position.binder])
            return self._member(owner.data.subscripted(letters), bound, tree)
        is_numbered = [isinstance(p, Tree) and p.op == "number" and p.data >= 0 for p in places] == [True]
        inside = self._numbered(owner) if is_numbered and owner.op == "name" else self.resolve(owner)
        return self.tree("index", (inside,), (positions, code), tree)

    def _numbered(self, owner: Tree) -> Tree:
        """The `x` of `x[2]`, which is only as long as its numbers ask unless it is also used whole."""
        entity = self.entities.get((owner.data.key, 0))
        was_used_whole = entity is not None and entity.used_whole
        found = self.resolve(owner)
        if found.op == "symbol" and found.data.entity.name.key == owner.data.key and owner.data.key.islower():
            found.data.entity.used_whole = was_used_whole
        return found

    def _may_be_a_family(self, owner: Tree, code: bool) -> bool:
        """With nothing else known of `x`, `x[i]` is `x_i`. In NumPy, `X[i]` is a row."""
        if owner.op != "name" or owner.data.subscripts:
            return False
        key = owner.data.key
        if (
            key in self.arguments
            or key in self.scope.definitions
            or key == "I"
            or (code and key[0].isupper())
        ):
            return False
        return not self.entity(owner.data, 0, owner).kind

    def _filled(self, tree: Tree) -> Tree:
        value, subscripts = tree.data
        return self.tree("filled", (), (value, self.script_sizes(subscripts, tree) or (None,)), tree)

    def _transpose_or_power(self, tree: Tree) -> Tree:
        vocabulary = self.scope.vocabulary
        is_value = "t" in vocabulary.values or "t" in vocabulary.names or "t" in self.arguments
        if is_value or "t" in self.bound:
            return self.tree("^t", self.all(tree.args[: 1 if "t" in self.bound else 2]), None, tree)
        return self.tree("transpose", self.all(tree.args[:1]), "t", tree)

    def _list(self, tree: Tree) -> Tree:
        return self.tree("stack", self.all(tree.args), "list", tree)


_RULES = {
    "add": Resolver._add,
    "call": forms.built_in,
    "user": forms.user,
    "derivative": Resolver._derivative,
    "sum": Resolver._sum,
    "subscript": Resolver._subscript,
    "index": Resolver._index,
    "filled": Resolver._filled,
    "^t": Resolver._transpose_or_power,
    "list": Resolver._list,
}
