"""What a problem can see: declarations, definitions, and the vocabulary that its text gives."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence

from matgrad.notation.parse.declarations import Declaration
from matgrad.notation.parse.operators import parse
from matgrad.notation.parse.statements import Definition, Line
from matgrad.notation.parse.survey import (
    Tokens,
    first_word,
    has_differential,
    is_code,
    is_maths,
    note_implicit_sums,
    note_words,
)
from matgrad.notation.source import error
from matgrad.notation.tree import Tree, postorder
from matgrad.notation.vocabulary import Vocabulary


class Context:
    """Declarations and definitions by name. Later lines replace what earlier ones said."""

    def __init__(self) -> None:
        self.declarations: dict[str, Declaration] = {}
        self.definitions: dict[str, Definition] = {}

    def add(self, line: Line, strict: bool = False) -> None:
        """With `strict`, a declaration must agree with any before it."""
        for declaration in line.declarations:
            key = declaration.name.key
            if earlier := self.declarations.get(key):
                is_same_line = earlier.head.source is line.source
                declaration = declaration.after(earlier, strict or is_same_line)
            self.declarations[key] = declaration
        for definition in line.definitions:
            self.definitions.pop(definition.name.key, None)
            self.definitions[definition.name.key] = definition

    def copy(self) -> Context:
        other = Context()
        other.declarations, other.definitions = dict(self.declarations), dict(self.definitions)
        return other


class Scope:
    """Parses a problem's sides and the definitions that they use, with one vocabulary and one dialect."""

    def __init__(self, context: Context, variables: Sequence[Tree]) -> None:
        self.declarations, self.definitions = context.declarations, context.definitions
        self.vocabulary = vocabulary = Vocabulary()
        self.bodies: dict[Definition, Tree] = {}
        self.surveyed: dict[Definition, None] = {}
        self.code = False
        self._by_word: dict[str, list[Definition]] = {}
        for declaration in self.declarations.values():
            vocabulary.learn(declaration.name)
            if "elementwise" in declaration.properties:
                vocabulary.functions.add(declaration.name.key)
            for size in declaration.shape or ():
                vocabulary.sizes |= {first_word(name) for name in size.names}
        self.define(self.definitions.values())
        for variable in variables:
            vocabulary.learn(variable.data if variable.op == "name" else variable.args[0].data)

    def define(self, definitions: Iterable[Definition]) -> None:
        for definition in definitions:
            name = definition.name
            self.vocabulary.learn(name)
            self.vocabulary.defined |= {name.text, first_word(name.text)}
            if definition.parameters is not None or definition.alias:
                self.vocabulary.functions.add(name.key)
            for parameter in definition.parameters or ():
                self.vocabulary.stems.add(first_word(parameter.data.text))
            word = first_word(name.stem)
            self._by_word[word] = [*self._by_word.get(word, ()), definition][-2000:]

    def fork(self) -> Scope:
        other = copy.copy(self)
        other.definitions, other.bodies = dict(self.definitions), dict(self.bodies)
        other.surveyed, other._by_word = dict(self.surveyed), dict(self._by_word)
        fields = {name: copy.copy(value) for name, value in vars(self.vocabulary).items()}
        other.vocabulary = Vocabulary(**fields)
        return other

    def survey(self, texts: Sequence[Tokens], definitions: Iterable[Definition] = ()) -> None:
        """Learns from these texts, these definitions, and every definition that they may use."""
        vocabulary = self.vocabulary
        pending = [*texts]
        for definition in definitions:
            self._include(definition, pending)
        reached: set[str] = set()
        for tokens in pending:
            self.code = self.code or is_code(tokens)
            for word in note_words(tokens, vocabulary):
                if word not in reached:
                    reached.add(word)
                    for definition in self._by_word.get(word, ()):
                        self._include(definition, pending)
        note_implicit_sums(pending, vocabulary)
        if vocabulary.claim:
            is_value = "d" in vocabulary.names or "d" in vocabulary.values
            vocabulary.differentials = not is_value or any(map(has_differential, pending))

    def _include(self, definition: Definition, pending: list[Tokens]) -> None:
        if definition not in self.surveyed:
            self.surveyed[definition] = None
            if not definition.alias:
                pending.append(definition.body)

    def parse(self, tokens: Tokens, code: bool = True) -> Tree:
        """In a NumPy problem, a side that cannot be Python keeps its mathematical meaning."""
        in_code = (
            code and self.code and not self.vocabulary.printed and (is_code(tokens) or not is_maths(tokens))
        )
        return parse(tokens, self.vocabulary, in_code)

    def body(self, definition: Definition) -> Tree:
        if definition not in self.bodies:
            body = self.parse(definition.body)
            for repeat in definition.repeats:
                if _outline(self.parse(repeat.body)) != _outline(body):
                    message = f"{definition.name.text} is defined twice; give each value its own name"
                    raise error(message, repeat.head, (definition.head, "first here"))
            self.bodies[definition] = body
        return self.bodies[definition]


def _outline(tree: Tree) -> list[object]:
    """What two spellings of one expression have in common."""
    outline: list[object] = []
    for part in postorder([tree]):
        detail = part.data
        if part.op in ("name", "user"):
            detail = detail.key if part.op == "name" else detail[1]
        elif part.op == "run":
            detail = list(detail)
        elif part.op == "sum":
            detail = [detail.letter, *(bound and bound.quote for bound in detail[1:])]
        elif part.op == "index":
            detail = part.quote
        elif part.op in ("^", ".^"):
            detail = None
        outline.append((part.op, len(part.args), detail))
    return outline
