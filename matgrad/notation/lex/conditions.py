"""The words and signs that mean something only in cases, under a sum, or under an expectation."""

from __future__ import annotations

from matgrad.notation.customs import words
from matgrad.notation.lex.lexer import NAMES, Tokens

_FILLERS = words("if If for when whenever")
_OTHERWISE = words("otherwise Otherwise else elsewhere")


def with_cases(tokens: Tokens) -> Tokens:
    """Makes cases of an array after a lone brace, and gives the words of conditions their meaning."""
    kept: Tokens = []
    environments: list[str] = []
    depth = 0
    for at, token in enumerate(tokens):
        if token.kind == "begin":
            if kept and kept[-1].text in ("\\{", "\\lbrace") and not _has_closing_brace(tokens, at):
                token.start, token.text = kept.pop().start, "cases"
            token.text = "cases" if token.text.endswith("cases") else token.text
            environments.append(token.text)
        elif token.kind == "end":
            del environments[-1:]
        elif token.kind in NAMES and "cases" in environments:
            if token.text in _FILLERS or [t.text for t in tokens[at : at + 2]] == ["else", "if"]:
                continue
            token.kind = "otherwise" if token.text in _OTHERWISE else token.kind
        depth += (token.kind in ("(", "[", "begin")) - (token.kind in (")", "]", "end"))
        if depth and token.kind in NAMES and token.text in ("and", "or") and kept[-1].kind not in ("_", "."):
            token.kind = token.text
        kept.append(token)
    return kept


def _has_closing_brace(tokens: Tokens, begin: int) -> bool:
    depth = 0
    for at in range(begin, len(tokens) - 1):
        depth += (tokens[at].kind == "begin") - (tokens[at].kind == "end")
        if not depth:
            return tokens[at + 1].text in ("\\}", "\\rbrace")
    return False
