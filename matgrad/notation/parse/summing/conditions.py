"""Comparisons, their chains and their conjunctions, and the cases that they choose between."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from matgrad.notation.source import error
from matgrad.notation.tree import Call, Tree, literal, outline

if TYPE_CHECKING:
    from matgrad.notation.parse.operators import Parser

COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
_MOST_BOUNDS = 8


def chain(parser: Parser, left: Tree, signs: frozenset[str] = COMPARISONS) -> Tree:
    """`a < x <= b`, from after its first operand."""
    found = []
    while parser.token.kind in signs:
        sign, right = parser.take().kind, parser.expression()
        found.append(Tree("compare", (left, right), "==" if sign == "=" else sign, left, right))
        left = right
    return joined("and", found)


def joined(word: str, conditions: Sequence[Tree]) -> Tree:
    """With `and` or `or`."""
    first, last = conditions[0], conditions[-1]
    return (
        Tree("compare", (first, joined(word, conditions[1:])), word, first, last) if conditions[1:] else first
    )


def continued(parser: Parser, first: Tree, operand: Callable[[], Tree]) -> Tree:
    """A condition with those that `and` and `or` add to it."""
    options = [[first]]
    while True:
        if parser.accept("or"):
            options.append([])
        elif not (parser.accept("and") or (parser.language != "maths" and parser.accept("&"))):
            return joined("or", [joined("and", option) for option in options])
        options[-1].append(operand())


def comparison(parser: Parser, signs: frozenset[str] = COMPARISONS) -> Tree:
    left = parser.expression()
    if parser.token.kind in signs:
        return chain(parser, left, signs)
    if left.op != "compare":
        raise error("a condition is a comparison, as in x > 0", left)
    return left


def _condition(parser: Parser) -> Tree:
    operand = partial(comparison, parser, COMPARISONS | {"="})
    parts = [continued(parser, operand(), operand)]
    while parser.peek().kind not in ("row", "end") and parser.accept(","):
        parts.append(continued(parser, operand(), operand))
    return joined("and", parts)


def _skip(parser: Parser, *kinds: str) -> None:
    while parser.token.kind in kinds:
        parser.take()


def cases(parser: Parser) -> Tree:
    """The first case that holds is taken."""
    closer = parser.peek(parser.token.partner)
    opener = parser.take()
    rows: list[tuple[Tree, Tree | None]] = []
    while parser.token is not closer or not rows:
        if rows and rows[-1][1] is None:
            raise error("no case can follow 'otherwise'", parser.token)
        value = parser.expression()
        _skip(parser, ",", "&", ":", ";")
        if parser.token.kind in ("row", "end", "="):
            raise error("each case has a value and a condition, as in x & x > 0", value)
        rows.append((value, None if parser.accept("otherwise") else _condition(parser)))
        _skip(parser, ",", ".", ";")
        if parser.token is not closer:
            parser.expect("row")
    parser.take()
    found, last = rows.pop()
    if last and not _are_exhaustive([*(condition for _, condition in rows if condition), last]):
        raise error("these cases may leave some values out; write 'otherwise' for the last condition", last)
    for value, condition in reversed(rows):
        assert condition
        found = Tree("call", (condition, value, found), Call("where"), opener, closer)
    found.bracketed = True
    return found


_SIDES = {"<": "<", ">": ">", "<=": "<=", ">=": ">=", "==": "=", "!=": "<>"}
_TURNED = str.maketrans("<>", "><")


def links(condition: Tree) -> list[Tree]:
    """The comparisons that must all hold."""
    return [link for arg in condition.args for link in links(arg)] if condition.data == "and" else [condition]


def _are_exhaustive(conditions: Sequence[Tree]) -> bool:
    """Whether they compare one thing with some bounds, and one holds wherever it lies among those.

    Ties need not be covered, since they have no derivative of their own.
    """
    rows = [
        [(_key(link.args[0]), link.data, _key(link.args[1]), link) for link in links(c)] for c in conditions
    ]
    first = rows[0][0]
    for subject in (first[0], first[2]):
        wanted = [[_against(subject, *link) for link in row] for row in rows]
        if all(pair for row in wanted for pair in row):
            return _cover([[pair for pair in row if pair] for row in wanted])
    return False


def _key(tree: Tree) -> str:
    return str(tree.data) if tree.op == "number" else repr(outline(tree))


def _against(subject: str, left: str, sign: str, right: str, link: Tree) -> list[tuple[Tree, str]]:
    """The bounds that a comparison has, each with the sides of it that the subject may be on."""
    if sign == "or":
        return []
    if subject in (left, right):
        is_left = subject == left
        return [(link.args[is_left], _SIDES[sign] if is_left else _SIDES[sign].translate(_TURNED))]
    bars = link.args[0]
    is_abs = bars.op == "bars" or (bars.op == "call" and bars.data.name == "abs")
    if is_abs and _key(bars.args[0]) == subject and sign in ("<", "<="):
        return [(link.args[1], "<"), (_negated(link.args[1]), ">")]
    return []


def _negated(tree: Tree) -> Tree:
    return literal(-tree.data, tree) if tree.op == "number" else Tree("neg", (tree,), None, tree)


def _cover(rows: Sequence[Sequence[Sequence[tuple[Tree, str]]]]) -> bool:
    """The bounds are numbers, or else may lie in any order."""
    flat = [[pair for link in row for pair in link] for row in rows]
    bounds = {_key(bound): bound for row in flat for bound, _ in row}
    if len(bounds) > _MOST_BOUNDS:
        return False
    numbers = {key: bound.data for key, bound in bounds.items() if bound.op == "number"}
    for choice in product("<>", repeat=len(bounds)):
        side = dict(zip(bounds, choice, strict=True))
        is_possible = not any(
            side[a] == "<" and side[b] == ">" and numbers[a] < numbers[b] for a in numbers for b in numbers
        )
        if is_possible and not any(all(side[_key(bound)] in sides for bound, sides in row) for row in flat):
            return False
    return True
