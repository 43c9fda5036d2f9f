"""Square brackets and matrix environments: blocks, plain brackets, and indexing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matgrad.errors import MatgradError
from matgrad.notation.lex.brackets import split, top_level
from matgrad.notation.lex.lexer import NAMES, OPERAND_ENDS, OPERAND_STARTS, Token
from matgrad.notation.lex.spellings import INDEX_LETTERS, MODULES
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Slice, Tree
from matgrad.notation.vocabulary import is_function

if TYPE_CHECKING:
    from matgrad.notation.parse.operators import Parser

_ROW_ENDS = (";", "row")
_CELL_ENDS = (",", "&")
_POSITION_KINDS = frozenset({"number", ",", "+", "-", "*", "(", ")"})


def block(parser: Parser) -> Tree:
    opener = parser.token
    closer = parser.peek(opener.partner)
    numeric = opener.kind == "[" and _splits_at_spaces(parser)
    parser.take()
    rows: list[list[Tree]] = [[]]
    separated = opener.kind == "begin"
    while parser.token is not closer or not rows[0]:
        rows[-1].append(_numeric_cell(parser) if numeric else parser.enclosed())
        gap = parser.token.source.text[parser.last.end : parser.token.start]
        if parser.token.kind in _ROW_ENDS or (numeric and "\n" in gap):
            rows.append([])
        if parser.token.kind in _ROW_ENDS + _CELL_ENDS:
            parser.take()
            separated = True
        elif parser.token is not closer and not numeric:
            raise parser.unexpected()
    if not (separated or numeric or (parser.code and rows[0][0].op == "list")):
        return parser.bracket(rows[0][0], opener)
    parser.take()
    return _block(parser, [row for row in rows if row], opener)


def _block(parser: Parser, rows: list[list[Tree]], opener: Token) -> Tree:
    cells = [cell for row in rows for cell in row]
    if len(rows) == 1 and opener.kind == "[":
        if all(cell.op == "list" or (cell.op == "block" and cell.bracketed) for cell in cells):
            # Nested lists, as in NumPy: each inner one is a row.
            lengths = [len(cell.args) for cell in cells]
            return Tree("block", [item for cell in cells for item in cell.args], lengths, opener, parser.last)
        if parser.code:
            return Tree("list", cells, None, opener, parser.last)
    tree = Tree("block", cells, [len(row) for row in rows], opener, parser.last)
    tree.bracketed = len(rows) == 1 and opener.kind == "["
    return tree


def tuple_row(parser: Parser, opener: Token, first: Tree) -> Tree:
    """`(a, b)^T` is a column, and in code a tuple holds sizes or arrays."""
    cells = [first]
    while parser.accept(",") and parser.token.kind != ")":
        cells.append(parser.expression())
    parser.expect(")")
    if parser.code:
        return Tree("list", cells, None, opener, parser.last)
    if parser.token.kind not in ("^", "'"):
        message = "a comma needs a known function before its brackets; a vector is written [a; b]"
        letters = ["".join(cell.data.subscripts) if cell.op == "name" else "" for cell in cells]
        if len(cells) == 2 and parser.vocabulary.indices.issuperset(letters):
            message = f"for a kernel's values, write K_{''.join(letters)}, or define K(a, b) = ..."
        raise error(message, opener.to(parser.last))
    return Tree("block", cells, [len(cells)], opener, parser.last)


def _numeric_cell(parser: Parser) -> Tree:
    cell = parser.with_signs()
    return parser.quotient(cell, parser.number()) if parser.accept("/") else cell


def _splits_at_spaces(parser: Parser) -> bool:
    """Whether this is MATLAB's `[1 2; 3 4]`. With names, the spaces could be products."""
    inside = parser.inside()
    if any(inside[at].kind in _CELL_ENDS for at in top_level(inside)):
        return False
    rows = [row for row in split(inside, *_ROW_ENDS) if row]
    counts = {_cell_count(row) for row in rows}
    if all(token.kind in ("number", "+", "-", "/", ";") for token in inside):
        return max(counts, default=1) > 1
    if len(rows) > 1 and len(counts) == 1 and counts != {1} and not parser.vocabulary.printed:
        message = (
            "these spaces could split entries or multiply them; put commas between entries, or * in products"
        )
        raise error(message, parser.token.to(parser.peek(parser.token.partner)))
    return False


def _cell_count(row: list[Token]) -> int:
    count = 1
    for at in top_level(row)[1:]:
        token, before = row[at], row[at - 1]
        is_sign = token.kind in ("+", "-") and at + 1 < len(row) and not row[at + 1].spaced
        if token.spaced and before.kind in OPERAND_ENDS and not is_function(before.text):
            count += token.kind in OPERAND_STARTS or is_sign
    return count


def is_indexing(parser: Parser, tree: Tree) -> bool:
    """Whether the bracket that touches this operand holds positions, as in `x[1]` or MATLAB's `A(:, j)`."""
    opener, vocabulary = parser.token, parser.vocabulary
    if tree.op == "number" or (opener.kind == "(" and (tree.op != "name" or tree.bracketed)):
        return False
    if opener.kind == "[" and parser.code:
        return True
    inside = parser.inside()
    kinds = {inside[at].kind for at in top_level(inside)}
    if ":" in kinds:
        return True
    names = [token.text for token in inside if token.kind in NAMES]
    allowed = vocabulary.indices
    if opener.kind == "[":
        allowed = allowed | INDEX_LETTERS | vocabulary.sizes | {"end", "None"}
    elif not names and kinds - {"number", ","}:
        return False
    if inside and all(t.text in allowed if t.kind in NAMES else t.kind in _POSITION_KINDS for t in inside):
        return all(token.text.isdigit() for token in inside if token.kind == "number")
    if opener.kind == "[" and tree.op == "name" and tree.data.key == "E":
        raise error("write an expectation as a sum, or a product as E (...)", tree.to(opener))
    if opener.kind == "[" and len(inside) == 1 and names:
        raise not_an_index(names[0], inside[0])
    return False


def not_an_index(name: str, place: Place) -> MatgradError:
    advice = f"bind it with sum_{name}, or declare '{name}: onehot' and select with {name}^T (...)"
    return error(f"{name} is not an index; {advice}", place)


def indexed(parser: Parser, tree: Tree) -> Tree:
    closer = parser.peek(parser.token.partner)
    parser.take()
    places = [_position(parser)]
    while parser.accept(","):
        places.append(_position(parser))
    if parser.token is not closer:
        raise parser.unexpected()
    parser.take()
    return Tree("index", (tree,), (places, parser.code), tree, closer)


def _position(parser: Parser) -> Tree | Slice | None:
    """None is NumPy's new axis."""
    ahead = 2 if parser.token.text in MODULES and parser.peek().kind == "." else 0
    if parser.peek(ahead).text in ("None", "newaxis"):
        parser.take(ahead + 1)
        return None
    first = None if parser.token.kind == ":" else parser.expression()
    if not parser.accept(":"):
        return first
    return Slice(first, None if parser.token.kind in (",", "]", ")") else parser.expression())
