"""The trees of a problem's sides, and of the definitions that they use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matgrad.notation.lex.lexer import Tokens
from matgrad.notation.parse.operators import parse
from matgrad.notation.source import error
from matgrad.notation.statements import Definition
from matgrad.notation.survey.languages import language_of
from matgrad.notation.survey.problem import Survey
from matgrad.notation.survey.vocabulary import Vocabulary
from matgrad.notation.tree import Tree, outline


class Parsed(NamedTuple):
    vocabulary: Vocabulary
    sides: tuple[Tree, ...]
    bodies: Mapping[Definition, Tree]


def parse_problem(sides: Sequence[Tokens], found: Survey) -> Parsed:
    vocabulary = found.vocabulary

    def tree_of(tokens: Tokens) -> Tree:
        return parse(tokens, vocabulary, language_of(tokens, vocabulary.dialect))

    trees = tuple(map(tree_of, sides))
    bodies = {
        definition: tree_of(definition.body) for definition in found.definitions if not definition.alias
    }
    for definition, body in bodies.items():
        for repeat in definition.repeats:
            if outline(tree_of(repeat.body)) != outline(body):
                message = f"{definition.name.text} is defined twice; give each value its own name"
                raise error(message, repeat.head, (definition.head, "first here"))
    return Parsed(vocabulary, trees, bodies)
