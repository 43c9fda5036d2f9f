"""Sorts the statements of a line into declarations, definitions and the problem."""

from __future__ import annotations

from collections.abc import Collection
from itertools import count, pairwise

from matgrad.notation.context import Context
from matgrad.notation.customs import words
from matgrad.notation.lex.brackets import split, tokenize, top_level
from matgrad.notation.lex.lexer import NAMES, OPERAND_ENDS, OPERAND_STARTS, Token, Tokens
from matgrad.notation.limits import LONGEST_PROBLEM
from matgrad.notation.parse.lines import optimisers, programs
from matgrad.notation.parse.lines.declarations import declarations_in, is_declaration
from matgrad.notation.parse.lines.heads import head_of
from matgrad.notation.parse.lines.points import with_points
from matgrad.notation.parse.names import whole_name
from matgrad.notation.source import Place, Source, error
from matgrad.notation.statements import PROPERTIES, Declaration, Definition, Equation, Goal, Line
from matgrad.notation.survey.languages import has_stars, is_python, juxtaposes
from matgrad.notation.tree import Tree

_WHERE = words("where with Where")
_CONTINUES_ROW = words("= == + - * · .*")
_PREPOSITIONS = words("at of by to is on as")


def read_line(source: Source, context: Context) -> Line:
    if len(source.text) > LONGEST_PROBLEM:
        message = f"a problem may have {LONGEST_PROBLEM} characters at most, not {len(source.text)}"
        raise error(message, Place(Source(source.text[:60], source.line), 0, 60))
    tokens = tokenize(source)
    if tokens and (function := programs.function_in(tokens, source)):
        return function
    statements = _statements(_with_colons(_without_alignment(tokens)))
    sorter = _Sorter(source, context)
    for statement in statements:
        sorter.add_statement(statement, is_last=statement is statements[-1])
    return sorter.line()


def _statements(tokens: Tokens) -> list[Tokens]:
    """What starts with `s.t.` belongs to the statement before it."""
    statements: list[Tokens] = []
    for part in filter(None, split(tokens, ";")):
        if part[0].kind != "s.t.":
            statements.append(part)
        elif statements:
            statements[-1] = statements[-1] + part
        else:
            raise error("a constraint goes on the line of its objective", part[0])
    return statements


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
        elif self.goal and self.goal.constraints and not is_declaration(tokens):
            advice = "put commas between constraints, and definitions first or after `where`"
            raise error(f"this may be another constraint; {advice}", tokens[0].to(tokens[-1]))
        elif _is_optimisation(tokens) or not self._add_assignments(tokens):
            tokens = optimisers.with_arguments_named(programs.renamed(tokens, self.versions), self._named)
            is_returned = tokens[0].text == "return" and len(tokens) > 1 and tokens[1].spaced
            main, *clauses = _split_at_words(tokens[is_returned:], _WHERE)
            self._add_clauses(main, clauses, is_last)

    def _add_clauses(self, main: Tokens, clauses: list[Tokens], is_last: bool) -> None:
        """Constraints are those of the optimum before them, or else of what stands before any `where`."""
        pieces: list[tuple[Tokens, bool, list[Equation]]] = []
        for clause in (main, *clauses):
            before, *after = split(clause, "s.t.")
            pieces += [
                (piece, clause is not main, []) for piece in _pieces(with_points(before), clause is not main)
            ]
            if after:
                owners = [own for piece, later, own in pieces if not later or _is_optimisation(piece)]
                if not owners or not all(after) or is_declaration(pieces[len(owners) - 1][0]):
                    raise error(
                        "expected an objective before this, and constraints after", clause[len(before)]
                    )
                owners[-1] += self._constraints([piece for part in after for piece in _pieces(part, True)])
        for piece, after_where, constraints in pieces:
            self._add(piece, after_where, is_last and not after_where, tuple(constraints))

    def _constraints(self, pieces: list[Tokens]) -> list[Equation]:
        for piece in pieces:
            if is_declaration(piece):
                self.declarations += declarations_in(piece)
            else:
                _refuse_prose(piece)
        return list(optimisers.equations_in([piece for piece in pieces if not is_declaration(piece)]))

    def _named(self, optimum: Tokens) -> Token:
        """Defines a name by an `arg min` that stands inside an expression."""
        found = optimisers.leading_optimiser(optimum)
        assert found
        stem = next((token.text for token in found.script if token.kind in NAMES), "x").partition("_")[0]
        stem = stem if found.sense.startswith("arg") else "f"
        defined = [*self.context.definitions, *(definition.name.text for definition in self.definitions)]
        token, _ = optimum_name(stem, optimum[0].to(optimum[-1]), defined)
        self._add_clauses([token, token.beside("="), *optimum], [], is_last=False)
        return token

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

    def _add(
        self, tokens: Tokens, after_where: bool, is_last: bool, constraints: tuple[Equation, ...]
    ) -> None:
        if tokens[0].text in ("let", "Let") and len(tokens) > 1:
            tokens = tokens[1:]
        if is_declaration(tokens):
            self.declarations += declarations_in(tokens)
            return
        _refuse_prose(tokens)
        place = tokens[0].to(tokens[-1])
        optimised, sense, tokens = self._after_optimisers(tokens, bool(constraints))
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
            more, own, body = self._after_optimisers(sides[1], bool(constraints))
            sides, sense = [body, *sides[2:]], own or sense
            self.definitions.append(
                Definition(*head, body, optimised + more, sense=sense, constraints=constraints)
            )
            if len(sides) == 1 and not optimised and (more or not constraints):
                return
            parameters = head[1] or ()
        if after_where:
            raise error("expected a definition, such as h = sigmoid(W x), or a declaration", place)
        goal = Goal(tuple(sides), place, parameters, optimised, is_equation=is_equation and len(signs) == 1)
        self._set_goal(goal._replace(sense=sense, constraints=constraints))

    def _after_optimisers(self, tokens: Tokens, is_constrained: bool) -> tuple[tuple[Tree, ...], str, Tokens]:
        """The variables of each leading `min_{W, b}`, their sense if they share one, and what follows."""
        variables: list[Tree] = []
        senses = set()
        while found := optimisers.leading_optimiser(tokens, is_constrained):
            sense, script, tokens = found
            senses.add(sense)
            for piece in _pieces(script, after_where=True):
                if is_declaration(piece):
                    declared = declarations_in(piece)
                    self.declarations += declared
                    variables += [declaration.head for declaration in declared]
                elif name := whole_name(piece):
                    variables.append(name)
                else:
                    raise error("expected the name of a variable", piece[0].to(piece[-1]))
        return tuple(variables), senses.pop() if len(senses) == 1 else "", tokens


def _is_optimisation(tokens: Tokens) -> bool:
    return optimisers.has_constraints(tokens) or any(
        optimisers.starts_argument(tokens, at) for at in range(len(tokens))
    )


def optimum_name(stem: str, place: Place, defined: Collection[str]) -> tuple[Token, Tree]:
    """A name for an optimum that has none, as a token and as the head of a definition."""
    names = (f"{stem}_opt{number or ''}" for number in count())
    free = (name for name in names if not any(name in text for text in (place.source.text, *defined)))
    token = Token("name", next(free), place.source, place.start, place.end)
    head = whole_name([token])
    assert head
    return token, head


def _refuse_prose(tokens: Tokens) -> None:
    """Between two operands and two spaces, `at` is a word and not a product."""
    for at in top_level(tokens)[1:-1]:
        token, following = tokens[at], tokens[at + 1]
        is_between = tokens[at - 1].kind in OPERAND_ENDS and following.kind in OPERAND_STARTS
        if token.text in _PREPOSITIONS and is_between and token.spaced and following.spaced:
            advice = "for a point, write `at x = 0`" if token.text == "at" else "see `matgrad diff --help`"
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
                # Each row after `s.t.` is another constraint.
                kind = "," if any(earlier.kind == "s.t." for earlier in kept) else ";"
                kept.append(Token(kind, kind, token.source, token.start, token.end))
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
    # `where(c, a, b)` is the function.
    cuts = [
        at for at in cuts if tokens[at + 1].kind != "(" or len(split(_bracketed(tokens, at + 1), ",")) != 3
    ]
    return [tokens[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def _bracketed(tokens: Tokens, at: int) -> Tokens:
    return tokens[at + 1 : at + tokens[at].partner]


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
