"""Declarations: `A, B: m x n symmetric` and `x ∈ R^n`."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from matgrad.expr.sizes import ONE, SCALAR, Shape, Size, describe
from matgrad.notation.lex.brackets import split, top_level
from matgrad.notation.lex.lexer import NAMES, Token
from matgrad.notation.lex.spellings import GREEK, words
from matgrad.notation.limits import LARGEST_SIZE, LONGEST_SIZE
from matgrad.notation.parse.cursor import Cursor
from matgrad.notation.source import Place, did_you_mean, error
from matgrad.notation.tree import Tree
from matgrad.notation.vocabulary import Vocabulary, Written

SQUARE = words("symmetric spd diagonal square")
MATRIX = SQUARE | words("orthogonal matrix")
ARRAY = words("simplex onehot vector")
# These say something of the shape alone, so a symbol does not keep them.
SHAPE_WORDS = words("scalar vector matrix square")
PROPERTIES = MATRIX | ARRAY | words("scalar positive constant elementwise")
_SYNONYMS = {
    "sym": "symmetric",
    "diag": "diagonal",
    "pd": "spd",
    "const": "constant",
    "orthonormal": "orthogonal",
    "entrywise": "elementwise",
}
_PHRASES = {("positive", "definite"): "spd", ("one", "hot"): "onehot"}


@dataclass(frozen=True, eq=False)
class Declaration:
    head: Tree
    shape: Shape | None
    properties: frozenset[str]

    @property
    def name(self) -> Written:
        name: Written = self.head.data
        return name

    def after(self, earlier: Declaration, strict: bool) -> Declaration:
        """This declaration on top of an earlier one. Unless `strict`, a new shape starts afresh."""
        if self.shape and earlier.shape and self.shape != earlier.shape:
            if strict:
                shapes = f"{describe(earlier.shape)} and as {describe(self.shape)}"
                raise error(f"{self.name.text} is declared as {shapes}", self.head, earlier.head)
            return self
        if self.shape and earlier.shape and not strict:
            return self
        merged = replace(
            self, shape=self.shape or earlier.shape, properties=self.properties | earlier.properties
        )
        return _checked(merged)


def is_declaration(tokens: list[Token]) -> bool:
    marks = (tokens[at].kind for at in top_level(tokens) if tokens[at].kind in (":", "in", "=", "=="))
    return next(marks, "") in (":", "in")


def declarations_in(tokens: list[Token]) -> list[Declaration]:
    at = next(at for at in top_level(tokens) if tokens[at].kind in (":", "in"))
    mark, names, rest = tokens[at], split(tokens[:at], ","), tokens[at + 1 :]
    if not rest or not all(names):
        raise error("a declaration has names, a colon, and a shape or properties, as in A, B: m x n", mark)
    reader = _ShapeReader(rest, Vocabulary(), whole_words=True)
    shape, properties = reader.description(is_set=mark.kind == "in")
    # `A:X` and `G : dX` are inner products in mechanics, and `Y: N` is a declaration.
    are_capitals = (
        shape and shape[1] is ONE and tokens[0].text.isupper() and re.search("[A-Z]", str(shape[0]))
    )
    if are_capitals and len(names) == 1 and mark.kind == ":" and mark.spaced == rest[0].spaced:
        a, x = names[0][0].to(names[0][-1]).quote, rest[0].to(rest[-1]).quote
        raise error(f"write inner({a}, {x}) for the inner product, or '{a}: {x}' to declare a vector", mark)
    return [_checked(Declaration(_declared_name(name), shape, properties)) for name in names]


def _declared_name(tokens: list[Token]) -> Tree:
    cursor = Cursor(tokens, Vocabulary(layers=True, indices={"i"}), whole_words=True)
    name = cursor.name()
    if cursor.token.kind != "stop":
        raise error("expected one name here; separate names with commas", tokens[0].to(tokens[-1]))
    return name


def _checked(declaration: Declaration) -> Declaration:
    shape, properties, name = declaration.shape, declaration.properties, declaration.name.text
    if "elementwise" in properties and (shape or len(properties) > 1):
        raise error(f"{name} is a function, so it has no shape or other property", declaration.head)
    for word in sorted(properties & (MATRIX | ARRAY)) if shape else ():
        assert shape
        if word in SQUARE and shape[0] is not shape[1]:
            raise error(f"{name} is {word}, so it must be square, not {describe(shape)}", declaration.head)
        if word == "orthogonal" and ((shape[0] - shape[1]).constant or 0) < 0:
            raise error(f"{name} is orthogonal, so it cannot be wider than tall", declaration.head)
    return declaration


def checked_size(size: Size, at: Place) -> Size:
    if sum(len(names) + 1 for names, _ in size.terms) > LONGEST_SIZE:
        raise error("this size has too many terms", at)
    if any(abs(count) > LARGEST_SIZE for _, count in size.terms):
        raise error(f"a size may be {LARGEST_SIZE:.0e} at most", at)
    return size


class _ShapeReader(Cursor):
    def description(self, is_set: bool) -> tuple[Shape | None, frozenset[str]]:
        shape, properties = None, set()
        while self.token.kind != "stop":
            if word := self._property():
                properties.add(word)
            elif shape is not None:
                raise self._unknown_word()
            elif self.token.text in ("R", "S") and (is_set or self.peek().kind in ("^", "_")):
                shape = self._set(properties)
            elif is_set:
                raise error("expected a set such as R, R^n or R^{m x n}", self.token)
            else:
                shape = self._shape()
        if "scalar" in properties:
            if shape or properties & (MATRIX | ARRAY):
                raise error("a scalar has no size, and no property of a vector or matrix", self.tokens[0])
            shape = SCALAR
        return shape, frozenset(properties)

    def _property(self) -> str:
        word, hyphen = self.token.text.lower(), self.peek().kind in ("-", "_")
        if phrase := _PHRASES.get((word, self.peek(1 + hyphen).text)):
            self.take(2 + hyphen)
            return phrase
        word = _SYNONYMS.get(word, word)
        if word not in PROPERTIES:
            return ""
        self.take()
        return word

    def _unknown_word(self) -> Exception:
        word = self.token.text
        if self.token.kind not in NAMES or len(word) < 3:
            return error("a shape is n or m x n; put brackets round a size such as (m n)", self.token)
        if word.lower() in ("psd", "semidefinite", "semi"):
            message = "there is no semidefinite property; write spd if the matrix is invertible, or symmetric"
            return error(message, self.token)
        advice = (
            did_you_mean(word, sorted(PROPERTIES)) or f"; the properties are {', '.join(sorted(PROPERTIES))}"
        )
        return error(f"unknown property {word}{advice}", self.token)

    def _set(self, properties: set[str]) -> Shape:
        symmetric = self.take().text == "S"
        shape, strictly_positive = SCALAR, False
        while self.token.kind in ("^", "_"):
            if self.token.kind == "_":
                text, count = self.script()
                if text not in ("+", "++", ">0"):
                    raise error("expected + or ++ here", self.peek())
                strictly_positive = not symmetric or text != "+"
                self.take(count)
            else:
                self.take()
                is_letter = self.token.kind in NAMES and self.peek().kind == "_"
                enclosed = self.token.kind in ("{", "(")
                shape = (Size.of(self.take().text), ONE) if is_letter else self._shape(enclosed)
        if symmetric:
            properties.add("spd" if strictly_positive else "symmetric")
            return shape[0], shape[0] if shape[1] is ONE else shape[1]
        if strictly_positive:
            properties.add("positive")
        return shape

    def _shape(self, enclosed: bool = False) -> Shape:
        first = self.token
        inner = [token.kind for token in self.inside()] if first.partner else []
        enclosed = enclosed or first.kind in ("{", "[") or "," in inner
        if enclosed:
            self.take()
        sizes = self._glued_sizes() or [self._sum(enclosed)]
        while self.token.text in ("x", "X", "by") or self.token.kind in ("*", ",") or self._starts_with_x():
            self.take_text(1) if self._starts_with_x() else self.take()
            if not (enclosed and self.token.kind == ")"):
                sizes.append(self._sum(enclosed))
        if enclosed and self.take().kind not in (")", "]", "}"):
            raise error("cannot read this shape", first.to(self.last))
        if len(sizes) > 2:
            raise error(
                "matgrad has scalars, vectors and matrices; for more axes, use a family X_i",
                first.to(self.last),
            )
        for size in sizes:
            if size.constant is not None and size.constant < 1:
                raise error("a size is at least 1", first.to(self.last))
        return sizes[0], sizes[1] if len(sizes) > 1 else ONE

    def _starts_with_x(self) -> bool:
        """The `x4` of `3x4`."""
        return bool(re.fullmatch(r"x([0-9]+|[A-Za-z])", self.token.text)) and not self.token.spaced

    def _glued_sizes(self) -> list[Size]:
        found = re.fullmatch(r"([A-Za-z])x([A-Za-z]|[0-9]{1,9})", self.token.text)
        if not found:
            return []
        self.take()
        return [Size.of(int(text) if text.isdigit() else text) for text in found.groups()]

    def _sum(self, enclosed: bool) -> Size:
        size = self._product(enclosed)
        while self.token.kind in ("+", "-"):
            sign = self.take()
            size = checked_size(size + self._product(enclosed) * (-1 if sign.kind == "-" else 1), sign)
        return size

    def _product(self, enclosed: bool) -> Size:
        """Without brackets, only a number multiplies: `2n`. So `m n` is not mistaken for `m x n`."""
        first = self.token
        size = self._size()
        while self.token.kind in NAMES or self.token.kind in ("(", "·"):
            is_scaled = first.kind == "number" and not self.token.spaced
            if not (enclosed or is_scaled) or self.token.text in ("x", "by") or self._starts_with_x():
                break
            self.accept("·")
            size = checked_size(size * self._size(), first)
        return size

    def _size(self) -> Size:
        token = self.token
        if token.kind == "number" and token.text.isdigit() and len(token.text) < 30:
            return checked_size(Size.of(int(self.take().text)), token)
        if self.accept("("):
            size = self._sum(enclosed=True)
            while self.accept("*"):
                size = checked_size(size * self._product(enclosed=True), token)
            self.expect(")")
            return size
        if token.kind not in NAMES:
            raise error("expected a size: a whole number or a name", token)
        word = token.text.rstrip("0123456789")
        is_misspelt = did_you_mean(word, sorted(PROPERTIES)) or word.lower() in _NOT_SIZES
        if (
            len(word) > 2
            and word not in GREEK
            and (is_misspelt or word.endswith(("ic", "ive", "ble", "al", "ar")))
        ):
            raise self._unknown_word()
        return Size.of(self.name().data.text)


# Properties that people may expect. They must not pass for the name of a size.
_NOT_SIZES = words(
    """psd semi semidefinite skew unit unitary lower upper binary sparse complex row column hermitian
    normalized int"""
)
