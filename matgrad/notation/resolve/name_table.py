"""The symbols and sizes of a problem, by name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from matgrad.expr.sizes import ONE, ZERO, Shape, Size
from matgrad.notation.lex.brackets import tokenize
from matgrad.notation.parse.declarations import ARRAY, MATRIX, Declaration, checked_size
from matgrad.notation.resolve.entities import (
    COLUMN,
    END,
    SCALAR,
    Binder,
    Entity,
    kind_of,
)
from matgrad.notation.resolve.entities import MATRIX as MATRIX_KIND
from matgrad.notation.resolve.scope import Scope
from matgrad.notation.source import Place, Source, error
from matgrad.notation.tree import Tree
from matgrad.notation.vocabulary import Written

_RANK_KINDS = (SCALAR, COLUMN, MATRIX_KIND)


class NameTable:
    def __init__(self, scope: Scope, ranks: Mapping[str, int]) -> None:
        self.scope = scope
        self.ranks = ranks
        # By stem and number of indices for a family, and otherwise by key and 0.
        self.entities: dict[tuple[str, int], Entity] = {}
        self.declared_families: dict[tuple[str, int], Declaration] = {}
        # The indices that sums bind here.
        self.bound: dict[str, Binder] = {}
        # Inside a function: each parameter's argument, resolved and as written.
        self.arguments: dict[str, tuple[Tree, Tree]] = {}
        # Sizes that are defined as numbers: `n = 3; x: n`.
        self._numbers: dict[str, Size] = {}
        for declaration in scope.declarations.values():
            for size in declaration.shape or ():
                for name in sorted(size.names):
                    self.declare_size(name, declaration.head)

    @contextmanager
    def within(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)

    def entity(self, name: Written, arity: int, at: Place) -> Entity:
        key = (name.stem, arity) if arity else (name.key, 0)
        if key not in self.entities:
            entity = self.entities[key] = Entity(name, arity, at)
            declaration = self.declared_families.get(key) if arity else self.scope.declarations.get(name.key)
            if declaration:
                _apply(declaration, self.declared_shape(declaration), entity)
            whole = self.scope.declarations.get(name.stem)
            if arity and whole and not whole.shape:
                entity.properties |= whole.properties & {"constant", "positive"}
            rank = self.ranks.get(key[0], -1) - arity
            if not entity.kind and 0 <= rank <= 2:
                entity.kind, entity.is_declared = _RANK_KINDS[rank], rank == 0
        return self.entities[key]

    def declared_shape(self, declaration: Declaration | None) -> Shape | None:
        shape = declaration.shape if declaration else None
        if shape and self._numbers:
            return shape[0].substitute(self._numbers), shape[1].substitute(self._numbers)
        return shape

    def declare_size(self, text: str, at: Place) -> None:
        word, *rest = text.replace("{", "").replace("}", "").split("_")
        name = Written.of(word)
        for subscript in rest:
            name = name.subscripted(tuple(subscript.split(",")))
        definition = self.scope.definitions.get(name.key)
        if definition and len(definition.body) == 1 and definition.body[0].text.isdigit():
            self._numbers[text] = self.size(self.scope.body(definition))
        else:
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
        if definition and definition.parameters is None and len(definition.body) == 1:
            body = self.scope.body(definition)
            return self.size(body) if body.op == "number" else self.size_named(name, tree)
        return self.size_named(name, tree)

    def plain_size(self, tree: Tree) -> Size:
        size = self.size(tree)
        if any(name[0] in "#$" for name in size.names):
            raise error("a size or bound cannot depend on an index", tree)
        return size

    def script_sizes(self, subscripts: tuple[str, ...], tree: Tree) -> tuple[Size, ...]:
        texts = [text for item in subscripts for text in item.split("*")]
        if len(texts) > 2 or not all(re.fullmatch(r"\w+([-+]\w+)*", text) for text in texts):
            raise error("expected a size as the subscript", tree)
        sizes = tuple([self.plain_size(self.scope.parse(tokenize(Source(text)))) for text in texts])
        if any(size.constant is not None and size.constant < 1 for size in sizes):
            raise error("a size is at least 1", tree)
        return sizes


def _apply(declaration: Declaration, shape: Shape | None, entity: Entity) -> None:
    entity.declared_shape, entity.properties = shape, set(declaration.properties)
    if shape:
        entity.kind, entity.is_declared = kind_of(shape), True
    elif declaration.properties & MATRIX:
        entity.kind = MATRIX_KIND
    elif "vector" in declaration.properties:
        entity.kind = COLUMN
    entity.bold = bool(declaration.properties & ARRAY)
