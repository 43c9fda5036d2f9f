"""Sorts the statements of a line into declarations, definitions and the problem."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from matgrad.errors import MatgradError
from matgrad.notation.lex.brackets import split, tokenize, top_level
from matgrad.notation.lex.lexer import NAMES, OPERAND_STARTS, Token
from matgrad.notation.lex.spellings import words
from matgrad.notation.limits import LONGEST_PROBLEM
from matgrad.notation.parse.cursor import Cursor
from matgrad.notation.parse.declarations import PROPERTIES, Declaration, declarations_in, is_declaration
from matgrad.notation.parse.survey import is_code
from matgrad.notation.source import Place, Source, error
from matgrad.notation.tree import Tree
from matgrad.notation.vocabulary import Vocabulary, Written, is_function

_WHERE = words("where with Where")
_OPTIMISE = words("min max argmin argmax minimize minimise maximize maximise")
_CONTINUES_ROW = words("= == + - * · .*")


@dataclass(eq=False)
class Definition:
    """`name = body`, or with `parameters` a function. `variables` are those of a leading `min`."""

    head: Tree
    parameters: list[Tree] | None
    body: list[Token]
    variables: list[Tree]
    # Definitions of the same name later in the line. They must say the same.
    repeats: list[Definition] = field(default_factory=list)

    @property
    def name(self) -> Written:
        name: Written = self.head.data
        return name

    @cached_property
    def alias(self) -> str:
        """The function that `sigma = sigmoid` names."""
        if any(token.kind not in ("word", "name", ".", "_") for token in self.body):
            return ""
        word = "".join(token.text + " " * token.spaced * bool(at) for at, token in enumerate(self.body))
        word = word.split(".")[-1]
        is_alias = self.parameters is None and (is_function(word) or is_function(word.lower()))
        return word if is_alias and word != "eye" and not word.isupper() else ""


@dataclass(eq=False)
class Goal:
    """An expression, or the sides of a claim. `place` is all of it, with any head."""

    sides: list[list[Token]]
    variables: list[Tree]
    place: Place


@dataclass(eq=False)
class Line:
    source: Source
    declarations: list[Declaration] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    goal: Goal | None = None


def read_line(source: Source) -> Line:
    if len(source.text) > LONGEST_PROBLEM:
        message = f"a problem may have {LONGEST_PROBLEM} characters at most, not {len(source.text)}"
        raise error(message, Place(Source(source.text[:60], source.line), 0, 60))
    line = Line(source)
    statements = [
        tokens for tokens in split(_with_colons(_without_alignment(tokenize(source))), ";") if tokens
    ]
    for statement in statements:
        if _add_function_of_code(line, statement):
            continue
        main, *clauses = _split_at_words(statement, _WHERE)
        for piece in _pieces(main, after_where=False):
            _add(line, piece, after_where=False, is_last=statement is statements[-1])
        for clause in clauses:
            for piece in _pieces(clause, after_where=True):
                _add(line, piece, after_where=True)
    first: dict[str, Definition] = {}
    for definition in line.definitions:
        if (earlier := first.setdefault(definition.name.key, definition)) is not definition:
            earlier.repeats.append(definition)
    line.definitions = list(first.values())
    return line


def _add_function_of_code(line: Line, tokens: list[Token]) -> bool:
    """Takes in Python's `def`, `lambda`, `return` and `import`, and MATLAB's `f = @(x) ...`."""
    if len(tokens) < 2:
        return False
    first, second = tokens[0].text, tokens[1]
    if first in ("import", "from") and second.kind == "word":
        return True
    if first == "return" and second.spaced:
        _add(line, tokens[1:], after_where=False)
        return True
    at = 2 if second.kind == "=" and len(tokens) > 4 else 0
    marks = [mark for mark in top_level(tokens) if tokens[mark].kind == ":"]
    if first == "def" and marks and len(tokens) > 3 and tokens[marks[0] - 1].kind == ")":
        opener = next(mark for mark, token in enumerate(tokens) if token.kind == "(")
        parameters, body = tokens[opener + 1 : opener + tokens[opener].partner], tokens[marks[0] + 1 :]
        body = body[1:] if body and body[0].text == "return" else body
    elif tokens[at].text == "lambda" and tokens[at + 1].kind == "word" and marks and marks[0] > at:
        parameters, body = tokens[at + 1 : marks[0]], tokens[marks[0] + 1 :]
    elif tokens[at].kind == "@" and tokens[at + 1].kind == "(":
        end = at + 1 + tokens[at + 1].partner
        parameters, body = tokens[at + 2 : end], tokens[end + 1 :]
    else:
        return False
    names = [name for part in split(parameters, ",") if (name := whole_name(part))]
    head = whole_name(tokens[1:opener] if first == "def" else tokens[: at // 2])
    if body and head:
        head.start = tokens[0].start
        line.definitions.append(Definition(head, names, body, []))
    elif body:
        line.goal = Goal([body], names, tokens[0].to(tokens[-1]))
    return True


def _without_alignment(tokens: list[Token]) -> list[Token]:
    """Outside a matrix, `&` is spacing, and `\\\\` ends a statement unless the next row continues it."""
    if not any(token.kind in ("&", "row") for token in tokens):
        return tokens
    kept: list[Token] = []
    for at in top_level(tokens):
        token = tokens[at]
        if token.kind == "row":
            following = next((t for t in tokens[at + 1 : at + 4] if t.kind not in ("&", "row")), token)
            continues = following.kind in _CONTINUES_ROW or following.text in _WHERE
            if not continues and not (kept and kept[-1].kind in _CONTINUES_ROW):
                kept.append(Token(";", ";", token.source, token.start, token.end))
        elif token.kind != "&":
            kept += tokens[at : at + token.partner + 1]
    return kept


def _with_colons(tokens: list[Token]) -> list[Token]:
    """`A is symmetric` and `x in R^n` are declarations."""
    for token, following in pairwise(tokens):
        if (
            token.text in ("is", "are", "in")
            and token.spaced
            and following.spaced
            and following.kind in NAMES
        ):
            if token.text == "in" and following.text == "R":
                token.kind = "in"
            elif following.text in PROPERTIES:
                token.kind = ":"
    return tokens


def _split_at_words(tokens: list[Token], separators: frozenset[str]) -> list[list[Token]]:
    cuts = [at for at in top_level(tokens) if tokens[at].text in separators and tokens[at - 1].kind != "_"]
    if cuts and cuts[-1] == len(tokens) - 1:
        raise error(f"expected a definition after {tokens[-1].quote}", tokens[-1])
    return [tokens[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def _pieces(tokens: list[Token], after_where: bool) -> list[list[Token]]:
    """Commas separate statements, but for those between the names or the properties of a declaration."""
    while tokens and tokens[-1].kind in (".", ","):
        tokens = tokens[:-1]
    parts = [part for part in split(tokens, ",") if part]
    parts = [piece for part in parts for piece in _split_at_words(part, words("and")) if piece]
    pieces: list[list[Token]] = []
    names: list[Token] = []
    for part in parts:
        kinds = {part[at].kind for at in top_level(part)}
        comma = Token(",", ",", part[-1].source, part[-1].end, part[-1].end + 1)
        if kinds & {"=", "==", ":", "in"}:
            if names and not is_declaration(part):
                _leftover(pieces, names)
                names = []
            starts_problem = not pieces and names and not after_where and not _are_names(names)
            pieces += [names[:-1], part] if starts_problem else [names + part]
            names = []
        elif pieces and not names and is_declaration(pieces[-1]) and _is_property(part):
            pieces[-1] = [*pieces[-1], *part]
        else:
            names += [*part, comma]
    if names:
        _leftover(pieces, names)
    return pieces


def _leftover(pieces: list[list[Token]], tokens: list[Token]) -> None:
    pieces.extend(part for part in split(tokens, ",") if part)


def _is_property(tokens: list[Token]) -> bool:
    return (
        all(token.kind in NAMES for token in tokens) and len(tokens[0].text) > 2 and tokens[0].kind == "word"
    )


def _are_names(tokens: list[Token]) -> bool:
    return all(whole_name(part) for part in split(tokens, ",") if part)


def _add(line: Line, tokens: list[Token], after_where: bool, is_last: bool = True) -> None:
    if tokens[0].text in ("let", "Let") and len(tokens) > 1:
        tokens = tokens[1:]
    if is_declaration(tokens):
        line.declarations += declarations_in(tokens)
        return
    place = tokens[0].to(tokens[-1])
    variables, tokens = _after_optimiser(line, tokens)
    signs = [tokens[at] for at in top_level(tokens) if tokens[at].kind in ("=", "==")]
    sides = split(tokens, "=", "==")
    for at, side in enumerate(sides):
        if not side:
            sign = signs[max(at - 1, 0)]
            raise error(f"expected an expression {'after' if at else 'before'} {sign.quote}", sign)
    head = _head(sides, may_shadow=after_where or not is_last) if signs and signs[0].kind == "=" else None
    if head:
        more, body = _after_optimiser(line, sides[1])
        sides = [body, *sides[2:]]
        line.definitions.append(Definition(*head, body, variables + more))
        if len(sides) == 1 and not variables:
            return
        variables = variables or head[1] or []
    if after_where:
        raise error("expected a definition, such as h = sigmoid(W x), or a declaration", place)
    if line.goal:
        raise error("a line holds one problem; put this one on a line of its own", place, line.goal.place)
    line.goal = Goal(sides, variables, place)


def whole_name(tokens: list[Token]) -> Tree | None:
    head = _name_and_rest(tokens)
    return head[0] if head and head[1].token.kind == "stop" else None


def _name_and_rest(tokens: list[Token]) -> tuple[Tree, Cursor] | None:
    if not tokens or tokens[0].kind not in NAMES or len(tokens) > 400:
        return None
    cursor = Cursor(tokens, Vocabulary(layers=True, indices={"i"}), whole_words=True)
    try:
        return cursor.name(), cursor
    except MatgradError:
        return None


def _head(sides: list[list[Token]], may_shadow: bool) -> tuple[Tree, list[Tree] | None] | None:
    """The name and parameters left of a single `=`, unless that makes a claim.

    `relu(x) = ...` is a claim, but where the line has another problem it `may_shadow` the function.
    """
    found = _name_and_rest(sides[0])
    if not found or _is_differential(sides):
        return None
    name, cursor = found
    if cursor.token.kind == "stop":
        return name, None
    is_call = cursor.token.kind == "(" and cursor.peek(cursor.token.partner + 1).kind == "stop"
    word = name.data.text
    if not is_call or word in ("d", "sum") or (is_function(word) and not may_shadow):
        return None
    parameters = [whole_name(part) for part in split(cursor.inside(), ",", ";")]
    names = [parameter for parameter in parameters if parameter]
    return (name, names) if len(names) == len(parameters) else None


def _is_differential(sides: list[list[Token]]) -> bool:
    """`df = 2 x^T dx` has differentials on both sides."""

    def has_d(tokens: list[Token]) -> bool:
        return any(
            token.kind == "word"
            and token.text[0] == "d"
            and len(token.text.rstrip("0123456789")) <= 2
            and (len(token.text) > 1 or (at + 1 < len(tokens) and tokens[at + 1].kind in OPERAND_STARTS))
            for at, token in enumerate(tokens)
        )

    return has_d(sides[0][:2]) and sides[0][0].text[0] == "d" and has_d(sides[1]) and not is_code(sides[1])


def _after_optimiser(line: Line, tokens: list[Token]) -> tuple[list[Tree], list[Token]]:
    """The variables of a leading `min_{W, b}`, and what follows it."""
    at = int(tokens[0].text == "arg")
    if tokens[at : at + 1] and tokens[at].kind == "underset" and len(tokens) > at + 2:
        script, after = at + 1, at + 2 + tokens[at + 1].partner
        end = after + tokens[after].partner + 1 if after < len(tokens) else after
        if not any(token.text in _OPTIMISE for token in tokens[after:end]):
            return [], tokens
    elif len(tokens) > at + 2 and tokens[at].text in _OPTIMISE and tokens[at + 1].kind == "_":
        script = at + 2
        end = script + tokens[script].partner + 1
    elif tokens[0].text in _OPTIMISE and len(tokens[0].text) == 8 and len(tokens) > 1:
        return [], tokens[1:]
    else:
        return [], tokens
    if end >= len(tokens):
        raise error("expected an expression after this", tokens[0].to(tokens[-1]))
    inside = (
        tokens[script + 1 : script + tokens[script].partner] if tokens[script].partner else [tokens[script]]
    )
    variables = []
    for piece in _pieces(inside, after_where=True):
        if is_declaration(piece):
            declared = declarations_in(piece)
            line.declarations += declared
            variables += [declaration.head for declaration in declared]
        elif name := whole_name(piece):
            variables.append(name)
        else:
            raise error("expected the name of a variable", piece[0].to(piece[-1]))
    return variables, tokens[end:]
