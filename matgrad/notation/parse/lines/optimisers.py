"""What stands round an objective: `min_x` before it, and `s.t. A x = b` after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from matgrad.notation.customs import words
from matgrad.notation.lex.brackets import script_after, split, top_level
from matgrad.notation.lex.lexer import NAMES, Token, Tokens
from matgrad.notation.parse.names import leading_name
from matgrad.notation.source import error
from matgrad.notation.statements import Equation

_OPTIMISE = words("min max argmin argmax minimize minimise maximize maximise Minimize Maximize")
_INEQUALITIES = ("<", ">", "<=", ">=", "!=", "<(")


class Optimiser(NamedTuple):
    # `min`, `max`, `argmin` or `argmax`.
    sense: str
    script: Tokens
    rest: Tokens


def leading_optimiser(tokens: Tokens, is_constrained: bool = False) -> Optimiser | None:
    """A leading `min_x` or `arg max_x`. Before constraints, a bare `min` is one too."""
    at = int(tokens[0].text == "arg")
    if len(tokens) > at + 2 and tokens[at].kind == "underset":
        script, after = at + 1, at + 2 + tokens[at + 1].partner
        end = after + tokens[after].partner + 1 if after < len(tokens) else after
        if not any(token.text in _OPTIMISE for token in tokens[after:end]):
            return None
        word = "".join(token.text for token in (*tokens[:at], *tokens[after:end]))
    elif len(tokens) > at + 2 and tokens[at].text in _OPTIMISE and tokens[at + 1].kind == "_":
        script = at + 2
        end = script + tokens[script].partner + 1
        word = "arg" * at + tokens[at].text
    elif len(tokens) > 1 and tokens[0].text in _OPTIMISE:
        is_call = tokens[1].kind == "(" and (not tokens[1].spaced or tokens[1].partner == len(tokens) - 2)
        is_verb = len(tokens[0].text) == 8 or (is_constrained and not is_call)
        return Optimiser(_sense(tokens[0].text), [], tokens[1:]) if is_verb else None
    else:
        return None
    if end >= len(tokens):
        raise error("expected an expression after this", tokens[0].to(tokens[-1]))
    return Optimiser(_sense(word), script_after(tokens, script - 1), tokens[end:])


def _sense(word: str) -> str:
    return "arg" * ("arg" in word) + ("max" if "max" in word.lower() else "min")


def starts_argument(tokens: Tokens, at: int) -> bool:
    """Whether an `arg min_x` starts here."""
    if tokens[at].text not in ("arg", "argmin", "argmax") and tokens[at].kind != "underset":
        return False
    found = leading_optimiser(tokens[at:])
    return bool(found and found.script and found.sense.startswith("arg"))


def with_arguments_named(tokens: Tokens, name: Callable[[Tokens], Token]) -> Tokens:
    """Gives a name to each `arg min` that opens a bracket or a later side of a claim."""
    tokens = _as_claim(tokens)
    for at in reversed(range(1, len(tokens))):
        opener = tokens[at - 1]
        if not starts_argument(tokens, at) or opener.kind in ("=", "{") or opener.text == "arg":
            continue
        if not opener.partner and opener.kind != "==":
            raise error("put brackets round this arg min and all that it applies to", tokens[at])
        inside = tokens[at : at - 1 + opener.partner] if opener.partner else tokens[at:]
        found = split(inside, ",", "==")[0]
        _refuse_open_reach(found)
        for position, token in enumerate(tokens[:at]):
            token.partner -= (len(found) - 1) * (position + token.partner >= at)
        tokens = [*tokens[:at], name(found), *tokens[at + len(found) :]]
    sides = split(tokens, "==")
    is_claim = len(sides) > 1 and sides[0] and len(split(sides[0], "=", "s.t.")) == 1
    if is_claim and (first := leading_optimiser(sides[0])) and first.script:
        return [name(sides[0]), *tokens[len(sides[0]) :]]
    return tokens


def _as_claim(tokens: Tokens) -> Tokens:
    """`min_w f = g` is about the optimum, unless `f` is a head such as `L(w)`."""
    first, *others = split(tokens, "=")
    found = leading_optimiser(first) if first and others and not has_constraints(tokens) else None
    if not found or not found.script or len(split(first, "==", ",", ":")) > 1:
        return tokens
    head = leading_name(found.rest)
    if head and head[1].peek(head[1].token.partner + 1 if head[1].token.kind == "(" else 0).kind == "stop":
        return tokens
    signs = set(top_level(tokens))
    return [t.beside("==", t.text) if at in signs and t.kind == "=" else t for at, t in enumerate(tokens)]


def _refuse_open_reach(tokens: Tokens) -> None:
    """The `y` of `||argmin_w f - y||` may be outside."""
    optimiser = leading_optimiser(tokens)
    assert optimiser
    *others, last = split(split(optimiser.rest, "s.t.")[0], "+", "-")
    letter = next((token.text for token in optimiser.script if token.kind in NAMES), "")
    if any(others) and last and not any(letter in token.text for token in last if len(token.text) < 4):
        message = "this may be part of the objective or not; define the arg min first, as in w^* = ..."
        raise error(message, last[0].to(last[-1]))


def has_constraints(tokens: Tokens) -> bool:
    return any(tokens[at].kind == "s.t." for at in top_level(tokens))


def equations_in(pieces: list[Tokens]) -> Iterator[Equation]:
    """The equations of what follows `s.t.`, each with the indices of any `for all i` after it."""
    waiting: list[Equation] = []
    every: list[tuple[Token, Tokens]] = []
    for piece in pieces:
        body, *quantified = split(piece, "∀")
        if _is_range(body) and (waiting or every):
            body, quantified = [], [body, *quantified]
        if body:
            yield from (equation._replace(every=tuple(every)) for equation in waiting if every)
            waiting, every = [*([] if every else waiting), *_equations(body)], []
        for tokens in filter(None, quantified):
            if not _is_range(tokens):
                raise error("expected an index, as in: for all i", tokens[0].to(tokens[-1]))
            every.append((tokens[0], tokens[4:]))
    yield from (equation._replace(every=tuple(every)) for equation in waiting)


def _is_range(tokens: Tokens) -> bool:
    """`i`, or `i = 1, ..., m`."""
    is_counted = [token.text for token in tokens[1:4]] == ["=", "1", ":"] and len(tokens) == 5
    return (len(tokens) == 1 or is_counted) and tokens[0].kind in NAMES and len(tokens[0].text) == 1


def _equations(tokens: Tokens) -> Iterator[Equation]:
    place, sides = tokens[0].to(tokens[-1]), split(tokens, "=", "==")
    kinds = [tokens[at].kind for at in top_level(tokens)]
    if any(kind in _INEQUALITIES[: -1 if len(sides) > 1 else None] for kind in kinds):
        advice = "leave it out, or write it with = if it binds; for x > 0, declare 'x: positive'"
        raise error(
            f"this is an inequality, and matgrad takes only equations as constraints; {advice}", place
        )
    if len(sides) < 2 or not all(sides):
        raise error("a constraint is an equation, such as A x = b", place)
    return (Equation(left, right) for left, right in pairwise(sides))
