"""A position in a list of tokens, which may lie inside a word or a number."""

from __future__ import annotations

import re
from fractions import Fraction

from matgrad.errors import MatgradError
from matgrad.notation.lex.lexer import OPERAND_ENDS, OPERAND_STARTS, Token
from matgrad.notation.limits import MOST_DIGITS
from matgrad.notation.parse.subscripts import spelling
from matgrad.notation.source import Place, error
from matgrad.notation.survey.vocabulary import Vocabulary
from matgrad.notation.tree import Tree

_NUMBER = re.compile(r"[0-9]+/[0-9]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


class Cursor:
    """With `whole_words`, as in code and in the head of a definition, letters are never split."""

    language = "maths"

    def __init__(self, tokens: list[Token], vocabulary: Vocabulary, whole_words: bool = False) -> None:
        last = tokens[-1]
        self.tokens = [*tokens, Token("stop", "", last.source, last.end, last.end + 1)]
        self.at = 0
        self.token = self.tokens[0]
        # What was taken last: a token, or the start of one.
        self.last: Place = self.token
        self.vocabulary = vocabulary
        self.whole_words = whole_words
        self.is_latex = "\\" in last.source.text or "$" in last.source.text

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def take(self, count: int = 1) -> Token:
        token = self.token
        self.last = self.peek(count - 1) if count > 1 else token
        self.at = min(self.at + count, len(self.tokens) - 1)
        self.token = self.tokens[self.at]
        return token

    def take_text(self, length: int) -> str:
        """Takes the first characters of a word or number."""
        token = self.token
        if length >= len(token.text):
            return self.take().text
        self.token = token.after(length)
        self.last = Place(token.source, token.start, max(self.token.start, token.start + 1))
        return token.text[:length]

    def accept(self, kind: str) -> bool:
        if self.token.kind != kind:
            return False
        self.take()
        return True

    def expect(self, kind: str) -> None:
        if not self.accept(kind):
            raise self.unexpected()

    def unexpected(self) -> MatgradError:
        token = self.token
        previous = self.tokens[self.at - 1] if self.at else None
        if previous and previous.kind not in OPERAND_ENDS and token.kind not in OPERAND_STARTS:
            return error(f"expected an expression after {previous.quote}", previous)
        if token.kind == "stop":
            return error("the text ends too early", self.last)
        return error(f"did not expect {token.quote} here", token)

    def inside(self, ahead: int = 0) -> list[Token]:
        """The tokens within the bracket that opens this far ahead."""
        start = self.at + ahead
        return self.tokens[start + 1 : start + self.tokens[start].partner] if start < len(self.tokens) else []

    def script(self) -> tuple[str, int]:
        """The text of the short script after the current `^` or `_`, and how many tokens both take."""
        first = self.peek()
        if not first.partner:
            return ("*" if first.kind == "star" else spelling(first)), 2
        if first.partner > 12:
            return "...", 0
        text = "".join(spelling(token) for token in self.tokens[self.at + 1 : self.at + first.partner + 2])
        return text[1:-1] if first.kind == "{" else text, first.partner + 2

    def number(self, length: int | None = None) -> Tree:
        first = self.token
        found = _NUMBER.match(first.text)
        if not found:
            raise error("expected a digit", first)
        text = self.take_text(length or found.end())
        exponent = text.lower().partition("e")[2]
        if len(text) > MOST_DIGITS or abs(int(exponent or 0)) > MOST_DIGITS:
            raise error(f"a number may have {MOST_DIGITS} digits at most", first)
        return Tree("number", (), Fraction(text), first, self.last)

    def first_name(self) -> str:
        token = self.token
        if token.kind == "name" or self.whole_words:
            return token.text
        return self.vocabulary.first_name(token.text)
