"""What a look at the tokens tells before parsing: the dialect, the indices, and which words are values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from matgrad.notation.lex.lexer import NAMES, OPERAND_ENDS, OPERAND_STARTS, Token
from matgrad.notation.lex.spellings import INDEX_LETTERS, LIBRARIES, MODULES
from matgrad.notation.vocabulary import CODE_FORMS, Vocabulary, is_function

Tokens = list[Token]


def first_word(text: str) -> str:
    return re.split("[_^]", text)[0]


def is_code(tokens: Tokens) -> bool:
    for at, token in enumerate(tokens[:-1]):
        following = tokens[at + 1]
        if token.kind == "@" or (following.kind == "=" and token.text in ("axis", "dim", "keepdims")):
            return True
        if token.kind == "." and at and following.kind == "word" and not following.spaced:
            is_call = at + 2 < len(tokens) and tokens[at + 2].kind in ("(", "_")
            is_method = is_function(following.text) or following.text in CODE_FORMS
            owner = tokens[at - 1].text
            if (
                owner in LIBRARIES
                or following.text == "shape"
                or (is_call and (is_method or owner in MODULES))
            ):
                return True
    may_be_python = any(token.kind == "**" for token in tokens) and not is_maths(tokens)
    return may_be_python and any(_counts_as_python(tokens, at) for at in range(1, len(tokens)))


def _counts_as_python(tokens: Tokens, at: int) -> bool:
    """Whether positions that only Python has start here, as in `x[0]` and `x[:-1]`."""
    opener, owner = tokens[at], tokens[at - 1]
    if opener.kind != "[" or opener.spaced or opener.partner > 12 or owner.kind not in NAMES:
        return False
    inside = " ".join(token.text for token in tokens[at + 1 : at + opener.partner])
    is_position = re.fullmatch("(- )?[0-9]+|.*[:,].*", inside) and re.fullmatch("[-0-9:, ]+", inside)
    return bool(is_position and re.search("(^|[:,] )(-|0)", inside)) and not is_function(owner.text)


def is_maths(tokens: Tokens) -> bool:
    for before, token in pairwise(tokens):
        is_product = before.kind in OPERAND_ENDS and token.kind in NAMES and before.text != "np"
        if is_product or token.kind in ("'", "top", "||(", "⊗") or (before.kind == "^" and token.text == "T"):
            return True
        if token.kind in (".*", "./", ".^") and before.kind != "number":
            return True
    return False


def has_differential(tokens: Tokens) -> bool:
    pairs = pairwise(tokens)
    return any(token.text == "d" and after.kind == "(" and not after.spaced for token, after in pairs)


def note_words(tokens: Tokens, vocabulary: Vocabulary) -> Iterator[str]:
    """Notes which words are values and which letters are indices. Yields the words that may be defined."""
    count = len(tokens)
    for at, token in enumerate(tokens):
        kind = token.kind
        if kind == "_" and at + 1 < count:
            script = _script(tokens, at)
            if at and _binds(tokens, at, script):
                vocabulary.indices |= _bound_letters(script)
            else:
                vocabulary.subscripts |= {item.text for item in script if item.kind == "word"}
        elif kind == "^" and [item.text for item in tokens[at + 1 : at + 4]] == ["(", "1", ")"]:
            vocabulary.layers = True
        elif kind in NAMES:
            names = _pieces(token, vocabulary)
            is_script = at > 0 and (
                tokens[at - 1].kind == "_" or (len(names[0]) == 1 and _is_mark(tokens, at))
            )
            vocabulary.values.update(names[is_script or names[0] == "d" : -1])
            if (len(names) > 1 or not is_script) and _is_value(names[-1], tokens, at):
                vocabulary.values.add(names[-1])
            for name in (token.text, token.text[1:], *names):
                yield first_word(name).rstrip("0123456789")
            if is_script and len(token.text) > 1:
                yield from (name.rstrip("0123456789") for name in _pieces(token.after(1), vocabulary))


def _script(tokens: Tokens, at: int) -> Tokens:
    first = tokens[at + 1]
    return tokens[at + 2 : at + 1 + first.partner] if 1 < first.partner < 40 else [first]


def _is_mark(tokens: Tokens, at: int) -> bool:
    """Whether this may be the `t` of a transpose or the `l` of a layer."""
    before = tokens[at - 1 - (at > 1 and tokens[at - 1].kind in ("{", "(", "["))]
    return before.kind in ("^", "{") and tokens[at].text[0] in "tlL"


def _pieces(token: Token, vocabulary: Vocabulary) -> list[str]:
    word, names = token.text, []
    while word and token.kind == "word" and len(word) > 1:
        names.append(vocabulary.first_name(word))
        word = word[len(names[-1]) :].lstrip("0123456789")
    return [*names, word] if word else names


def _is_value(word: str, tokens: Tokens, at: int) -> bool:
    """Whether a word is used as a symbol: not as a function, as the base of `e^x`, or as the `d` of `dX`."""
    following = tokens[at + 1].kind if at + 1 < len(tokens) else ""
    script = _script(tokens, at + 1) if following in ("^", "**", ".^") and at + 2 < len(tokens) else []
    if word == "e":
        is_power = bool(script) and script[0].kind != "top" and not script[0].text.startswith("T")
        return not is_power and following != "_" and tokens[at - 1].kind != "."
    if word == "d":
        is_order = bool(script) and script[0].kind == "number"
        return not (following in OPERAND_STARTS or following in ("/", "}", "_") or is_order)
    return not _is_called(tokens, at + 1)


def _is_called(tokens: Tokens, at: int) -> bool:
    """Whether `(` stands here, perhaps after a subscript, primes or a dot."""
    if at + 1 < len(tokens) and tokens[at].kind == "_":
        at += tokens[at + 1].partner + 2
    if at + 1 < len(tokens) and tokens[at].kind == "^" and _script(tokens, at)[0].kind == "'":
        at += tokens[at + 1].partner + 2
    while at < len(tokens) and tokens[at].kind in ("'", "."):
        at += 1
    return at < len(tokens) and tokens[at].kind == "("


def _binds(tokens: Tokens, at: int, script: Tokens) -> bool:
    """Whether the subscript at this position is that of a sum. `Σ_i` is one if `i` is used after it."""
    owner = tokens[at - 1]
    if owner.kind == "}" or (at > 2 and tokens[at - 2].kind == "^"):
        before = [token for token in tokens[max(at - 12, 0) : at] if token.kind in ("sum", "^")]
        return len(before) > 1 and before[-2].kind == "sum" and any(token.kind == "=" for token in script)
    if owner.text != "Sigma":
        return owner.kind == "sum" or owner.text in ("sum", "Sum")
    end = at + tokens[at + 1].partner + 2
    letters = _bound_letters(script)
    is_operator = end < len(tokens) and (tokens[end].kind in OPERAND_STARTS or tokens[end].kind == "=")
    is_factor = at > 1 and (tokens[at - 2].kind in ("'", "top") or tokens[at - 2].text == "T")
    is_factor = is_factor or (at > 2 and tokens[at - 2].kind == "}" and tokens[at - 3].text in ("T", "\\top"))
    is_index = (
        bool(letters)
        and letters <= INDEX_LETTERS | {"n", "t"}
        and any(token.kind in ("_", "^") for token in tokens[end : end + 40])
    )
    if any(token.kind == "=" for token in script) or (is_operator and is_index and not is_factor):
        owner.side = "sum"
    return owner.side == "sum"


def _bound_letters(script: Tokens) -> set[str]:
    if len(script) == 1 and script[0].kind == "word" and script[0].text not in ("ij", "ijk", "jk"):
        return {script[0].text[0]}
    letters: set[str] = set()
    for at, token in enumerate(script):
        if token.kind in NAMES and (not at or script[at - 1].kind == ","):
            letters |= set(token.text) if token.kind == "word" else {token.text}
    return letters


def note_implicit_sums(texts: list[Tokens], vocabulary: Vocabulary) -> None:
    """A sum that names no index runs over the usual letters, where no other sum binds them."""
    used = {word[0] for word in vocabulary.subscripts if len(word) <= 2} | {
        word[1] for word in vocabulary.subscripts if word in ("ij", "ji", "jk", "ik")
    }
    used |= {"i"} if any(_has_superscript_i(tokens) for tokens in texts) else set()
    letters = used & {"i", "j", "k"} - vocabulary.indices
    if not letters or vocabulary.printed:
        return
    for tokens in texts:
        for token, following in pairwise(tokens):
            is_sigma = token.source.text[token.start] == "Σ" and "Sigma" not in vocabulary.stems
            is_sigma = is_sigma and following.kind in OPERAND_STARTS and not vocabulary.indices
            is_word = token.text == "sum" and following.kind == "(" and not vocabulary.indices
            if (token.kind == "sum" and following.kind != "_") or is_sigma or (is_word and "i" in letters):
                vocabulary.implicit |= letters
                vocabulary.sigma_sums |= is_sigma
    vocabulary.indices |= vocabulary.implicit


def _has_superscript_i(tokens: Tokens) -> bool:
    return any(
        token.text == "i" and tokens[at - 1].kind == "(" and tokens[at - 2].kind in ("^", "{")
        for at, token in enumerate(tokens)
        if at > 1
    )
