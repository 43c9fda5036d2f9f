"""The values after the word `at`, which go into braces so that no `=` or comma of theirs parts the line."""

from __future__ import annotations

from matgrad.notation.lex.brackets import split, top_level
from matgrad.notation.lex.lexer import OPERAND_ENDS, Token, Tokens
from matgrad.notation.lex.points import WORD
from matgrad.notation.parse.names import leading_name, whole_name


def with_points(tokens: Tokens) -> Tokens:
    """Values that end a claim hold for each of its sides."""
    for at in top_level(tokens)[1:-1]:
        token, before = tokens[at], tokens[: at - (tokens[at - 1].text == "evaluated")]
        while before and before[-1].kind == ",":
            before = before[:-1]
        is_word = token.text == "at" and token.spaced and bool(before)
        if (
            is_word
            and before[-1].kind in OPERAND_ENDS | {"*", "star"}
            and (length := _length(tokens[at + 1 :]))
        ):
            values, rest = tokens[at + 1 : at + 1 + length], tokens[at + 1 + length :]
            clause = _clause(token, values)
            return [*(before if rest else _each_side(before, clause)), *clause, *with_points(rest)]
    return tokens


def _length(tokens: Tokens) -> int:
    """How many tokens `x = 0, y = a and z = 1` takes."""
    start = end = 0
    cuts = [at for at in top_level(tokens) if tokens[at].kind in ("=", "==", ",") or tokens[at].text == "and"]
    for sign, stop in zip(cuts[::2], [*cuts[1::2], len(tokens)], strict=False):
        if tokens[sign].kind != "=" or not whole_name(tokens[start:sign]):
            break
        start, end = stop + 1, stop
        if stop < len(tokens) and tokens[stop].kind in ("=", "=="):
            break
    return end


def _clause(word: Token, values: Tokens) -> Tokens:
    opener = word.beside("{")
    opener.partner = len(values) + 1
    listed = [token.beside(",") if token.text == "and" else token for token in values]
    return [word.beside(WORD), opener, *listed, values[-1].beside("}")]


def _each_side(tokens: Tokens, clause: Tokens) -> Tokens:
    first, *_ = split(tokens, "=", "==")
    head = leading_name(first)
    is_defined = (
        head is not None and len(top_level(first, head[1].at)) <= 1 and head[1].token.kind in ("(", "stop")
    )
    found: Tokens = []
    for at in top_level(tokens):
        is_sign = tokens[at].kind == "==" or (
            tokens[at].kind == "=" and not (is_defined and at == len(first))
        )
        found += [*clause * is_sign, *tokens[at : at + tokens[at].partner + 1]]
    return found
