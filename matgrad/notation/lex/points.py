r"""`f at x = 0` and `\left. f \right|_{x = 0}`. Each becomes one sign, with its values in braces."""

from __future__ import annotations

from matgrad.notation.lex.lexer import Token, Tokens

# The kinds of the signs: the word applies to a whole side, and the bar to what stands just before it.
WORD, BAR = "at:", "|at"


def with_bars(tokens: Tokens) -> Tokens:
    """Before brackets are paired. A sum after `\\left.` gets brackets."""
    found: Tokens = []
    used: set[int] = set()
    for at, token in enumerate(tokens):
        if (
            token.kind == "|"
            and [t.kind for t in tokens[at + 1 : at + 3]] == ["_", "{"]
            and _gives_a_value(tokens, at + 3)
        ):
            if token.side == "close" and (start := _start_of_sum(found, token, used)) is not None:
                found[start:] = [found[start].beside("("), *found[start:], token.beside(")")]
            found.append(token.beside(BAR, token.text))
        elif not (token.kind == "_" and found and found[-1].kind == BAR):
            found.append(token)
    return found


def _gives_a_value(tokens: Tokens, start: int) -> bool:
    ahead = [token.kind for token in tokens[start : start + 8]]
    return "=" in ahead and ahead[: ahead.index("=")].count("}") <= ahead[: ahead.index("=")].count("{")


def _start_of_sum(before: Tokens, bar: Token, used: set[int]) -> int | None:
    text, opening = bar.source.text, bar.start
    while (opening := text.rfind("\\left.", 0, opening)) in used:
        pass
    if opening < 0:
        return None
    used.add(opening)
    start = next((at for at, token in enumerate(before) if token.end > opening), len(before))
    depth = 0
    for token in before[start:]:
        depth += (token.kind in ("(", "[", "{")) - (token.kind in (")", "]", "}"))
        if not depth and token.kind in ("+", "-"):
            return start
    return None
