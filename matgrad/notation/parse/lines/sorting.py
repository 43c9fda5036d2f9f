"""Sorts the statements of a line into declarations, definitions and the problem."""

from __future__ import annotations

from itertools import pairwise

from matgrad.notation.context import Context
from matgrad.notation.customs import words
from matgrad.notation.lex.brackets import script_after, split, tokenize, top_level
from matgrad.notation.lex.lexer import NAMES, OPERAND_ENDS, OPERAND_STARTS, Token, Tokens
from matgrad.notation.limits import LONGEST_PROBLEM
from matgrad.notation.parse.lines import programs
from matgrad.notation.parse.lines.declarations import declarations_in, is_declaration
from matgrad.notation.parse.lines.heads import head_of
from matgrad.notation.parse.names import whole_name
from matgrad.notation.source import Place, Source, error
from matgrad.notation.statements import PROPERTIES, Declaration, Definition, Goal, Line
from matgrad.notation.survey.languages import has_stars, is_python, juxtaposes
from matgrad.notation.tree import Tree

_WHERE = words("where with Where")
_OPTIMISE = words("min max argmin argmax minimize minimise maximize maximise")
_CONTINUES_ROW = words("= == + - * · .*")
_PREPOSITIONS = words("at of by to is on as")


def read_line(source: Source, context: Context) -> Line:
    if len(source.text) > LONGEST_PROBLEM:
        message = f"a problem may have {LONGEST_PROBLEM} characters at most, not {len(source.text)}"
        raise error(message, Place(Source(source.text[:60], source.line), 0, 60))
    tokens = tokenize(source)
    if tokens and (function := programs.function_in(tokens, source)):
        return function
    statements = [part for part in split(_with_colons(_without_alignment(tokens)), ";") if part]
    sorter = _Sorter(source, context)
    for statement in statements:
        sorter.add_statement(statement, is_last=statement is statements[-1])
    return sorter.line()


class _Sorter:
    def __init__(self, source: Source, context: Context) -> None:
        self.source, self.context = source, context
        self.declarations: list[Declaration] = []
        self.definitions: list[Definition] = []
        self.goal: Goal | None = None
        self.imports: dict[str, str] = {}
        self.versions = dict(context.versions)

    def line(self) -> Line:
        statements = tuple(self.declarations), tuple(self.definitions), self.goal
        return Line(self.source, *statements, self.imports, self.versions)

    def add_statement(self, tokens: Tokens, is_last: bool) -> None:
        if (imported := programs.imports_in(tokens)) is not None:
            self.imports |= imported
        elif function := programs.anonymous_function_in(programs.renamed(tokens, self.versions), self.source):
            self.definitions += function.definitions
            self._set_goal(function.goal)
        elif not self._add_assignments(tokens):
            tokens = programs.renamed(tokens, self.versions)
            is_returned = tokens[0].text == "return" and len(tokens) > 1 and tokens[1].spaced
            main, *clauses = _split_at_words(tokens[is_returned:], _WHERE)
            for piece in _pieces(main, after_where=False):
                self._add(piece, after_where=False, is_last=is_last)
            for piece in (piece for clause in clauses for piece in _pieces(clause, after_where=True)):
                self._add(piece, after_where=True, is_last=False)

    def _set_goal(self, goal: Goal | None) -> None:
        if goal and self.goal:
            message = "a line holds one problem; put this one on a line of its own"
            raise error(message, goal.place, self.goal.place)
        self.goal = goal or self.goal

    def _add_assignments(self, tokens: Tokens) -> bool:
        """Takes in what only code does: it unpacks, and it gives a name that is in use another value."""
        pairs = programs.assignments(tokens)
        if not pairs or juxtaposes(split(tokens, "=")[1]):
            return False
        pairs = [(target, programs.renamed(value, self.versions)) for target, value in pairs]
        is_plain = len(pairs) == 1 and pairs[0][1][-1].kind != "item" and tokens[len(pairs[0][0])].kind == "="
        if is_plain and not self._is_reassigned(*pairs[0]):
            return False
        for target, value in pairs:
            if self._is_reassigned(target, value):
                name = programs.text_of(target)
                self.versions[name] = self.versions.get(name, 0) + 1
            if head := whole_name(programs.renamed(target, self.versions)):
                self.definitions.append(Definition(head, None, value))
        return True

    def _is_reassigned(self, target: Tokens, value: Tokens) -> bool:
        name = programs.text_of(programs.renamed(target, self.versions))
        head = whole_name(programs.renamed(target, self.versions))
        is_in_value = name in programs.names_in(value)
        if not head or not (is_in_value or head.data.key in self.context.definitions or self._defines(head)):
            return False
        bodies = [definition.body for definition in (*self.context.definitions.values(), *self.definitions)]
        if not any(is_python(body) or has_stars(body) for body in (value, *bodies)):
            return False
        return is_in_value or self._defines(head) or any(name in programs.names_in(body) for body in bodies)

    def _defines(self, head: Tree) -> bool:
        return any(definition.name.key == head.data.key for definition in self.definitions[-200:])

    def _add(self, tokens: Tokens, after_where: bool, is_last: bool) -> None:
        if tokens[0].text in ("let", "Let") and len(tokens) > 1:
            tokens = tokens[1:]
        if is_declaration(tokens):
            self.declarations += declarations_in(tokens)
            return
        _refuse_prose(tokens)
        place = tokens[0].to(tokens[-1])
        optimised, tokens = self._after_optimisers(tokens)
        signs = [tokens[at] for at in top_level(tokens) if tokens[at].kind in ("=", "==")]
        sides = split(tokens, "=", "==")
        for at, side in enumerate(sides):
            if not side:
                sign = signs[max(at - 1, 0)]
                raise error(f"expected an expression {'after' if at else 'before'} {sign.quote}", sign)
        parameters: tuple[Tree, ...] = ()
        is_equation = bool(signs) and signs[0].kind == "="
        context = self.context.after(self.line()) if is_equation and is_last else None
        if is_equation and (head := head_of(sides, context)):
            more, body = self._after_optimisers(sides[1])
            sides = [body, *sides[2:]]
            self.definitions.append(Definition(*head, body, optimised + more))
            if len(sides) == 1 and not optimised:
                return
            parameters = head[1] or ()
        if after_where:
            raise error("expected a definition, such as h = sigmoid(W x), or a declaration", place)
        self._set_goal(
            Goal(tuple(sides), place, parameters, optimised, is_equation=is_equation and len(signs) == 1)
        )

    def _after_optimisers(self, tokens: Tokens) -> tuple[tuple[Tree, ...], Tokens]:
        """The variables of each leading `min_{W, b}`, and what follows."""
        variables: list[Tree] = []
        while found := _optimiser(tokens):
            script, tokens = found
            for piece in _pieces(script, after_where=True):
                if is_declaration(piece):
                    declared = declarations_in(piece)
                    self.declarations += declared
                    variables += [declaration.head for declaration in declared]
                elif name := whole_name(piece):
                    variables.append(name)
                else:
                    raise error("expected the name of a variable", piece[0].to(piece[-1]))
        return tuple(variables), tokens


def _optimiser(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """What stands under a leading `min` or `arg max`, and what follows it."""
    at = int(tokens[0].text == "arg")
    if len(tokens) > at + 2 and tokens[at].kind == "underset":
        script, after = at + 1, at + 2 + tokens[at + 1].partner
        end = after + tokens[after].partner + 1 if after < len(tokens) else after
        if not any(token.text in _OPTIMISE for token in tokens[after:end]):
            return None
    elif len(tokens) > at + 2 and tokens[at].text in _OPTIMISE and tokens[at + 1].kind == "_":
        script = at + 2
        end = script + tokens[script].partner + 1
    else:
        is_verb = tokens[0].text in _OPTIMISE and len(tokens[0].text) == 8 and len(tokens) > 1
        return ([], tokens[1:]) if is_verb else None
    if end >= len(tokens):
        raise error("expected an expression after this", tokens[0].to(tokens[-1]))
    return script_after(tokens, script - 1), tokens[end:]


def _refuse_prose(tokens: Tokens) -> None:
    """Between two operands and two spaces, `at` is a word and not a product."""
    for at in top_level(tokens)[1:-1]:
        token, following = tokens[at], tokens[at + 1]
        is_between = tokens[at - 1].kind in OPERAND_ENDS and following.kind in OPERAND_STARTS
        if token.text in _PREPOSITIONS and is_between and token.spaced and following.spaced:
            advice = (
                "use `matgrad eval` with --let for a value at a point"
                if token.text == "at"
                else "see `matgrad diff --help`"
            )
            raise error(f"matgrad reads formulas, not words such as '{token.text}'; {advice}", token)


def _without_alignment(tokens: Tokens) -> Tokens:
    """Outside a matrix, `&` is spacing, and `\\\\` ends a statement unless the next row continues it."""
    if not any(token.kind in ("&", "row") for token in tokens):
        return tokens
    kept: Tokens = []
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


def _with_colons(tokens: Tokens) -> Tokens:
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


def _split_at_words(tokens: Tokens, separators: frozenset[str]) -> list[Tokens]:
    cuts = [
        at for at in top_level(tokens) if tokens[at].text in separators and tokens[at - 1].kind not in "_."
    ]
    if cuts and cuts[-1] == len(tokens) - 1:
        raise error(f"expected a definition after {tokens[-1].quote}", tokens[-1])
    return [tokens[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def _pieces(tokens: Tokens, after_where: bool) -> list[Tokens]:
    """Commas separate statements, but for those between the names or the properties of a declaration."""
    while tokens and tokens[-1].kind in (".", ","):
        tokens = tokens[:-1]
    parts = [part for part in split(tokens, ",") if part]
    parts = [piece for part in parts for piece in _split_at_words(part, words("and")) if piece]
    pieces: list[Tokens] = []
    names: Tokens = []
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


def _leftover(pieces: list[Tokens], tokens: Tokens) -> None:
    pieces.extend(part for part in split(tokens, ",") if part)


def _is_property(tokens: Tokens) -> bool:
    return (
        all(token.kind in NAMES for token in tokens) and len(tokens[0].text) > 2 and tokens[0].kind == "word"
    )


def _are_names(tokens: Tokens) -> bool:
    return all(whole_name(part) for part in split(tokens, ",") if part)
