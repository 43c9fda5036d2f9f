"""A position in a list of tokens, and the reading of names, which may take part of a token."""

from __future__ import annotations

import re
from fractions import Fraction

from matgrad.errors import MatgradError
from matgrad.notation.lex.lexer import NAMES, OPERAND_ENDS, OPERAND_STARTS, Token
from matgrad.notation.lex.spellings import GREEK, INDEX_LETTERS
from matgrad.notation.limits import LONGEST_NAME, MOST_DIGITS
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Tree
from matgrad.notation.vocabulary import Vocabulary, Written

_SUBSCRIPT_KINDS = NAMES | {"number", "+", "-", ",", ":", "*", "·", "star", "inf", "|", "_"}
_NUMBER = re.compile(r"[0-9]+/[0-9]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_LAYER = re.compile(r"(l|L|ell)([-+][0-9]+)?")
_COUNTER = re.compile(r"[0-9]+|([A-Za-z])([-+][0-9]+)?")


class Cursor:
    """With `whole_words`, as in code and in the head of a definition, letters are never split."""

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
            return _spelling(first), 2
        if first.partner > 12:
            return "...", 0
        text = "".join(_spelling(token) for token in self.tokens[self.at + 1 : self.at + first.partner + 2])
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

    def name(self, length: int | None = None) -> Tree:
        """A name with the subscripts and superscripts that belong to it."""
        first = self.token
        if first.kind not in NAMES:
            raise error(f"expected a name, not {first.quote or 'the end'}", first)
        name = Written.of(self.take_text(length or len(self.first_name())), first.bold)
        member: tuple[str, ...] = ()
        while self.token.kind in ("_", "^"):
            if self.token.kind == "_":
                name = self._with_subscript(name, member)
                member = ()
            elif (marked := self._with_superscript(name)) is not None:
                name, member = marked
            elif not self._swap_scripts(name):
                break
            if len(name.text) > LONGEST_NAME:
                raise error(f"a name may have {LONGEST_NAME} characters at most", first.to(self.last))
        self.vocabulary.seen.append(name)
        return Tree("name", (), name, first, self.last)

    def _swap_scripts(self, name: Written) -> bool:
        """Lets `x^T_i` be read as `x_i^T`."""
        upper = self.peek().partner + 2
        is_one_script = self.peek().partner or len(self.peek().text) == 1 or self.peek().kind == "top"
        is_exponent = self.peek().kind in NAMES and self.peek().text not in ("T", "t") and name.key == "e"
        if not is_one_script or is_exponent or self.peek(upper).kind != "_":
            return False
        end = self.at + upper + self.peek(upper + 1).partner + 2
        if end >= len(self.tokens):
            return False
        middle = self.at + upper
        lower = self.tokens[middle:end]
        if len(lower) == 2 and lower[1].kind == "word":
            length = self._subscript_length(name, lower[1], self.tokens[end])
            if length < len(lower[1].text):
                return False
        self.tokens[self.at : end] = lower + self.tokens[self.at : middle]
        self.token = self.tokens[self.at]
        return True

    def _with_subscript(self, name: Written, member: tuple[str, ...]) -> Written:
        subscripts = self.subscripts(name)
        if subscripts in (("*",), ("star",)):
            return name.subscripted(("star",))
        if member:
            return name.without_subscripts().subscripted(member + subscripts)
        return name.subscripted(subscripts)

    def subscripts(self, name: Written | None = None) -> tuple[str, ...]:
        """What follows `_`, split at commas."""
        mark = self.take()
        token = self.token
        if token.kind == "number":
            return (self.take_text(len(re.split("[^0-9]", token.text)[0]) or len(token.text)),)
        if token.kind == "word":
            return (self.take_text(self._subscript_length(name, token, self.peek())),)
        inner = [t for t in self.inside() if t.kind not in "(){}"] if token.partner else [token]
        if not inner or any(item.kind not in _SUBSCRIPT_KINDS for item in inner):
            raise error("cannot read this subscript", mark.to(self.peek(token.partner)))
        self.take(token.partner + 1)
        text = "".join({"·": ":", "inf": "inf", "star": "*"}.get(t.kind, _spelling(t)) for t in inner)
        if not all(text.split(",")):
            raise error("cannot read this subscript", mark.to(self.last))
        return tuple(text.split(","))

    def _subscript_length(self, name: Written | None, token: Token, following: Token) -> int:
        """An unbraced subscript takes bound indices only, one character in LaTeX, or else the word."""
        word, vocabulary = token.text, self.vocabulary
        declared = name and {f"{name.text}_{word}", f"{name.text}_{word.rstrip('0123456789')}"}
        if len(word) == 1 or self.whole_words or word in GREEK or (declared and declared & vocabulary.names):
            return len(word)
        letters = vocabulary.indices | INDEX_LETTERS if vocabulary.indices else set()
        bound = next((at for at, letter in enumerate(word) if letter not in letters), len(word))
        length = bound or (1 if self.is_latex else len(word))
        is_word = re.match("[a-z]{3}", word) and not vocabulary.covers(word[length:])
        if is_word and not (following.kind in ("_", "^") and len(word) == length + 1):
            return len(word)
        return length

    def _with_superscript(self, name: Written) -> tuple[Written, tuple[str, ...]] | None:
        """The name with its layer, star or index, and that index. None if the superscript is a power."""
        text, count = self.script()
        opener = self.peek().kind
        if name.key == "e" and "e" not in self.vocabulary.names:
            return None
        if text in ("*", "star", "\\ast"):
            return self._starred(name, count), ()
        enclosed = text[:1] in ("(", "[") and text[-1:] in (")", "]")
        inner = (text[1:-1] if enclosed else text).replace("ell", "l")
        counter = _COUNTER.fullmatch(inner)
        letter = counter[1] if counter else None
        is_index = letter in self.vocabulary.indices
        if counter and is_index and (enclosed or letter == "l"):
            self.take(count)
            if name.subscripts and not name.subscripts[0].isdigit():
                return name.without_subscripts().subscripted((inner, *name.subscripts)), ()
            return name.subscripted((inner,)), (inner,)
        is_value = letter in self.vocabulary.names or letter in self.vocabulary.values
        if _LAYER.fullmatch(inner) and not (letter == "l" and is_value and opener != "{"):
            self.take(count)
            return name.marked(f"^{inner}" if len(inner) == 1 else f"^{{{inner}}}"), ()
        is_power = opener == "(" and not (self.vocabulary.layers if inner.isdigit() else inner == "i")
        if not counter or not enclosed or is_power or (letter and letter not in "ijktn"):
            return None
        self.take(count)
        if not name.subscripts:
            return name.subscripted((inner,)), (inner,) if letter else ()
        return name.marked(f"_{inner}" if inner.isalnum() else f"_{{{inner}}}"), ()

    def _starred(self, name: Written, count: int) -> Written:
        mark = self.take(count)
        before = self.tokens[max(self.at - count - 2, 0)] if self.at - count >= 2 else mark
        is_factor = self.token.kind in OPERAND_STARTS or (
            name.stem[0].isupper() and before.kind in OPERAND_ENDS
        )
        if is_factor:
            message = (
                f"{name.text}^* could be a conjugate transpose, and matgrad works over the reals; "
                f"write {name.text}^T, or {name.text}_star for another symbol"
            )
            raise error(message, mark.to(self.last))
        return name.marked("_star")


def _spelling(token: Token) -> str:
    return token.text if token.kind in NAMES or token.kind == "number" else token.kind
