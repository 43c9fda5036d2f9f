"""The point at which an expression or a derivative is evaluated."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from matgrad.notation.dialects.mathematics import DERIVATIVES
from matgrad.notation.lex.brackets import split, top_level
from matgrad.notation.lex.points import BAR
from matgrad.notation.parse.names import whole_name
from matgrad.notation.source import error
from matgrad.notation.tree import Tree

if TYPE_CHECKING:
    from matgrad.notation.parse.operators import Parser


def values(parser: Parser) -> list[Tree]:
    """Each name and then its value, from the braces after the sign. `s = t = 0` gives two."""
    sign, found = parser.take(), []
    for statement in split(parser.inside(), ","):
        *heads, value = split(statement, "=")
        names = [name for head in heads if (name := whole_name(head))]
        if not value or not names or len(names) < len(heads):
            raise error(
                "expected a name and its value, as in x = 0", sign.to(parser.peek(parser.token.partner))
            )
        found += [tree for name in names for tree in (name, parser.apart(value))]
    parser.take(parser.token.partner + 1)
    return found


def at(parser: Parser, tree: Tree, pairs: list[Tree] | None = None) -> Tree:
    return Tree("at", (tree, *(pairs or values(parser))), None, tree, parser.last)


def may_take_the_bar(tree: Tree) -> bool:
    """A derivative takes the bar alone, so that `x^T hess(f, x)|_{x=0} x` keeps its other x."""
    is_primed = tree.op in ("applied", "user") and (tree.data[1] if tree.op == "user" else tree.data).order
    return tree.op == "derivative" or bool(is_primed) or (tree.op == "call" and tree.data.name in DERIVATIVES)


@contextmanager
def holding_the_bar(parser: Parser) -> Iterator[None]:
    """In `d/dt f(x + t v)|_{t=0}`, the bar belongs to the derivative and not to what it applies to."""
    outside = parser.held_bar
    for position in top_level(parser.tokens, parser.at) if parser.has_bar else ():
        if parser.tokens[position].kind in (BAR, ")", "}", "]"):
            parser.held_bar = position
            break
    yield
    parser.held_bar = outside
