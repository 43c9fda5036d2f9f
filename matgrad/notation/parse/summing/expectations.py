"""`E[...]`, and what its subscript says is random."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from matgrad.notation.customs import INDEX_LETTERS, words
from matgrad.notation.lex.brackets import split, top_level
from matgrad.notation.lex.lexer import NAMES, Tokens
from matgrad.notation.parse import names
from matgrad.notation.source import error
from matgrad.notation.tree import Tree, Written

if TYPE_CHECKING:
    from matgrad.notation.parse.operators import Parser

_FAMILIES = words(
    "N U Normal Uniform Unif Bernoulli Bern Ber Cat Categorical Poisson Gamma Beta Exp Gumbel Dir"
)


class Over(NamedTuple):
    """The names that may be random, and the words of their distribution."""

    names: tuple[Written, ...] = ()
    distribution: frozenset[str] = frozenset()
    # It is one such as N(0, I), of which more is known than matgrad uses.
    is_specific: bool = False


def is_ahead(parser: Parser) -> bool:
    """A plain `E` is one before square brackets that hold no positions."""
    token = parser.token
    if token.text != "E" or token.kind not in NAMES:
        return token.kind == "expect"
    known, name = parser.vocabulary, f"E_{parser.peek(2).text}" if parser.peek().kind == "_" else "E"
    if name in known.names and not known.printed:
        return False
    ahead = 3 + parser.peek(2).partner if parser.peek().kind == "_" else 1
    inside = parser.inside(ahead) if parser.peek(ahead).kind == "[" else []
    positions = INDEX_LETTERS | parser.vocabulary.indices | parser.vocabulary.sizes | {"end"}
    is_list = any(inside[at].kind in (",", ";", ":") for at in top_level(inside))
    return not is_list and any(item.kind in NAMES and item.text not in positions for item in inside)


def expectation(parser: Parser) -> Tree:
    first, over = parser.take(), Over()
    if parser.accept("_"):
        over = _over(parser.inside() if parser.token.partner else [parser.token])
        parser.take(parser.token.partner + 1)
    opener, start = parser.token, parser.at
    if opener.kind in ("[", "("):
        if any(token.kind == "given" for token in (parser.inside()[at] for at in top_level(parser.inside()))):
            raise error(
                "matgrad has no conditional expectations; name what is random, as in E_y[...]", opener
            )
        parser.take()
        body = parser.expression()
        parser.expect("]" if opener.kind == "[" else ")")
        is_unclear = opener.text == "(" and parser.token.kind == "^" and parser.script()[0].isdigit()
    elif opener.kind == "expect":
        body, is_unclear = expectation(parser), False
    else:
        body = parser.term()
        is_unclear = any(token.kind == "expect" for token in parser.tokens[start : parser.at])
    if is_unclear:
        raise error("put square brackets round all that the expectation applies to", first.to(parser.last))
    return Tree("expectation", (body,), over, first, parser.last)


def _over(tokens: Tokens) -> Over:
    """Of `x, y`, of `z ~ q(z | x)`, and of `q(z | x)`."""
    found: list[Written] = []
    mentioned: set[str] = set()
    is_specific = False
    for part in filter(None, split(tokens, ",", ";", "row")):
        random, *laws = split(part, "~", "given", "in")
        if not laws and random[-1].kind == ")" and random[0].kind != "(":
            laws, random = [random], split(random[top_level(random)[-1] + 1 : -1], "given", ";")[0]
        elif random and random[0].kind == "(":
            random = random[1:-1]
        listed = [names.whole_name(name) for name in split(random, ",")]
        found += [name.data for name in listed if name]
        laws += [random] * (not all(listed))
        mentioned |= {token.text for law in laws for token in law if token.kind in NAMES}
        is_specific |= any(law and law[0].text in _FAMILIES for law in laws)
    return Over(tuple(found), frozenset(mentioned), is_specific)
