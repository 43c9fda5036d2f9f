"""The part of a long file's context that one problem can refer to, so that reading it ignores the rest.

A statement has cues, and stays if the problem has one of them, or another statement that stays has. This
errs towards keeping: `f12` stays if any name or script has a 12, and `loss` if any word contains that.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator

from matgrad.expr.names import GREEK
from matgrad.notation.context import Context
from matgrad.notation.lex.brackets import script_after
from matgrad.notation.lex.lexer import NAMES, Tokens
from matgrad.notation.statements import Declaration, Definition, Line
from matgrad.notation.tree import Written, first_word

Statement = Declaration | Definition
# Whether it is that of a definition, and its key.
_Name = tuple[bool, str]

# The cue that every problem has.
_ALWAYS = ""
_BEFORE_A_LABEL = ("_", "^", "{", "(", "[", ",")


class Reach:
    """An index of statements by their cues, which grows with a file."""

    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        # Dicts serve as ordered sets. A later statement may replace an earlier, so they hold only names.
        self._all: dict[str, dict[_Name, None]] = {}
        self._any: dict[str, dict[_Name, None]] = {}
        self._positions: dict[_Name, int] = {}
        self._count = itertools.count()
        self.add(statements)

    def add(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            name = isinstance(statement, Definition), statement.name.key
            if isinstance(statement, Definition) or name not in self._positions:
                self._positions[name] = next(self._count)
            for index, cues in zip((self._all, self._any), _cues_for(statement), strict=True):
                for cue in cues:
                    index.setdefault(cue, {})[name] = None

    def narrowed(
        self, context: Context, texts: Iterable[Tokens], lines: Iterable[Line], names: Iterable[Written]
    ) -> Context:
        """The context with only what these texts, lines and names may refer to."""
        pending = [_ALWAYS, *(cue for tokens in texts for cue in _cues_in(tokens))]
        pending += [cue for name in names for cue in _cues_of_name(name.key)]
        for line in lines:
            for uses in (*map(_uses, line.declarations), *map(_uses, line.definitions)):
                pending += uses
        kept: dict[_Name, Statement] = {}
        followed: set[str] = set()
        for cue in pending:
            for name, statement in () if cue in followed else self._cued(context, cue):
                if name not in kept:
                    kept[name] = statement
                    pending += _uses(statement)
            followed.add(cue)
        found = [kept[name] for name in sorted(kept, key=self._positions.__getitem__)]
        return context._replace(
            declarations={s.name.key: s for s in found if isinstance(s, Declaration)},
            definitions={s.name.key: s for s in found if isinstance(s, Definition)},
        )

    def _cued(self, context: Context, cue: str) -> Iterator[tuple[_Name, Statement]]:
        yield from _current(context, self._all.get(cue, ()))
        for shared in filter(self._any.__contains__, (cue, f"{cue}:")):
            found = (pair for pair in _current(context, self._any[shared]) if shared in _cues_for(pair[1])[1])
            yield from itertools.islice(found, 1)


def _current(context: Context, names: Iterable[_Name]) -> Iterator[tuple[_Name, Statement]]:
    for is_defined, key in names:
        if statement := context.definitions.get(key) if is_defined else context.declarations.get(key):
            yield (is_defined, key), statement


def _cues_for(statement: Statement) -> tuple[set[str], set[str]]:
    """The cues that keep a statement, and those that keep only the first statement to have them.

    One is enough to show that `W` is a stem, or that `n` is a size.
    """
    word, numbers = statement.name.letter.lower(), _numbers_in(statement.name.key)
    is_letter = len(word) == 1 or word in GREEK
    own = {*numbers, f"{word}_"} if numbers else {_ALWAYS if is_letter else word}
    # A size has a colon, so that a stem does not stand in for a size of the same letter.
    sizes = {f"{cue}:" for size in _sizes_of(statement) for cue in _numbers_in(size) or [_word_of(size)]}
    return own, {word, *sizes}


def _uses(statement: Statement) -> Iterator[str]:
    """The cues that a statement has for others."""
    for name in (statement.name.key, *_sizes_of(statement)):
        yield from _cues_of_name(name)
    if isinstance(statement, Definition):
        for part in (statement, *statement.steps, *statement.repeats):
            yield from _cues_in(part.body)


def _sizes_of(statement: Statement) -> list[str]:
    shape = statement.shape if isinstance(statement, Declaration) else None
    return [name for size in shape or () for name in size.names]


def _cues_of_name(key: str) -> list[str]:
    word, numbers = _word_of(key), _numbers_in(key)
    return [word, *numbers, *[f"{word}_"] * ("_" in key and not numbers)]


def _word_of(name: str) -> str:
    return first_word(name).lower().rstrip("0123456789")


def _cues_in(tokens: Tokens) -> Iterator[str]:
    for at, token in enumerate(tokens):
        if token.kind in NAMES:
            word = token.text.lower()
            pieces = (word[start:end] for start, end in itertools.combinations(range(len(word) + 1), 2))
            yield from (*filter(lambda piece: not piece.isdigit(), pieces), *_numbers_in(word))
            # With a letter for its number, as in `W_l`, it may be any of its family.
            if _has_a_lettered_script(tokens, at + 1):
                yield from (f"{word[start:]}_" for start in range(len(word)))
        elif token.kind == "number" and at and tokens[at - 1].kind in _BEFORE_A_LABEL:
            yield from _numbers_in(token.text)


def _has_a_lettered_script(tokens: Tokens, at: int) -> bool:
    while at + 1 < len(tokens) and tokens[at].kind in ("_", "^", "["):
        is_bracket = tokens[at].kind == "["
        script = script_after(tokens, at - is_bracket)
        if any(token.kind in NAMES and token.text != "T" for token in script):
            return True
        at += 1 + (tokens[at].partner if is_bracket else 1 + tokens[at + 1].partner)
    return False


def _numbers_in(text: str) -> list[str]:
    return re.findall("[0-9]+", text)
