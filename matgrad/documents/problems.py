"""Texts and streams of lines to problems."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from operator import length_hint

from matgrad.documents.lines import sources, whole_sources
from matgrad.errors import MatgradError
from matgrad.expr.build import Layout
from matgrad.expr.nodes import Node
from matgrad.expr.problem import Problem
from matgrad.notation.expecting import claim_text
from matgrad.notation.lex.brackets import split, tokenize
from matgrad.notation.lex.lexer import NAMES, scan
from matgrad.notation.limits import LONGEST_PROBLEM, room_to_recurse
from matgrad.notation.parse.operators import parse
from matgrad.notation.parse.statements import Definition, Goal, Line, read_line, whole_name
from matgrad.notation.reading import Options, Reading
from matgrad.notation.resolve.scope import Context, Scope
from matgrad.notation.source import Place, Source, error
from matgrad.notation.tree import Tree, postorder
from matgrad.notation.vocabulary import Vocabulary, Written


def read(
    text: str,
    *,
    wrt: Sequence[str] = (),
    shapes: Sequence[str] = (),
    expect: str | None = None,
    layout: Layout = "denominator",
    ranks: Mapping[str, int] | None = None,
) -> Problem:
    """The one problem of a text.

    `wrt` names the variables and `shapes` adds declarations. With `expect`, the problem is the claim that
    the derivative equals it. `ranks` says that a name is a scalar, vector or matrix (0, 1, 2).
    """
    found = []
    for problem in _problems(whole_sources(text), _options(wrt, shapes, layout, ranks), expect):
        if isinstance(problem, MatgradError):
            raise problem
        found.append(problem)
        if len(found) > 1:
            raise MatgradError(
                "expected one problem, and this is a second", text=problem.text, first_line=problem.line
            )
    if not found:
        raise MatgradError(
            "the text has no expression" if text.strip() else "the expression is empty", text=text
        )
    if failure := _declared_in_another_case(found[0]):
        raise failure
    return found[0]


def read_lines(
    lines: Iterable[str],
    *,
    wrt: Sequence[str] = (),
    shapes: Sequence[str] = (),
    expect: str | None = None,
    layout: Layout = "denominator",
    ranks: Mapping[str, int] | None = None,
    unused: Callable[[int, str], None] | None = None,
) -> Iterator[Problem | MatgradError]:
    """Each problem of a file as soon as its last line has arrived, or the error in its place.

    At the end, `unused` gets the line and name of each definition that no problem mentions.
    """
    options = _options(wrt, shapes, layout, ranks)
    results = _problems(sources(lines), options, expect, unused)
    return _minding_case(results, may_wait=length_hint(lines) > 0) if options.shapes else results


def reread(problem: Problem, shapes: Sequence[str]) -> Problem:
    """The same problem with further declarations or definitions, such as `A: symmetric`."""
    reading: Reading = problem.reading
    options = replace(reading.options, shapes=[*reading.options.shapes, *map(read_line, map(Source, shapes))])
    with room_to_recurse():
        return Reading(reading.shared, reading.line, reading.goal, options).problem()


def read_formulas(
    problem: Problem, texts: Sequence[str], where: Mapping[str, str], likes: Sequence[Node]
) -> list[Node]:
    """Reads what matgrad printed, with the problem's own symbols, sizes and definitions.

    `where` holds the definitions that matgrad added. A formula has the shape and indices of its `like`.
    """
    reading: Reading = problem.reading
    with room_to_recurse():
        definitions = [
            Definition(_name(head), None, tokenize(Source(body)), []) for head, body in where.items()
        ]
        return reading.formulas([tokenize(Source(text)) for text in texts], definitions, likes)


def names_in(text: str) -> list[str]:
    """The symbols and defined names of a text that may be incomplete, for completion in a shell."""
    text = text[:2000].rstrip("+-*/^=,.;: ")
    for closing in ("", ")", "))", "||", "||)", ")||", "}", "]", ")))", "|"):
        try:
            with room_to_recurse():
                return _names_of([read_line(source) for source in whole_sources(text + closing)])
        except MatgradError:
            continue
    try:
        words = [token.text for token in scan(Source(text)) if token.kind in NAMES]
    except MatgradError:
        words = re.findall(r"(?<![\\A-Za-z])[A-Za-z][A-Za-z0-9]*", text)
    return list(dict.fromkeys(word for word in words if len(word.rstrip("0123456789")) == 1 and word != "T"))


def _names_of(lines: Sequence[Line]) -> list[str]:
    context = Context()
    for line in lines:
        context.add(line)
    scope = Scope(context, ())
    sides = [side for line in lines if line.goal for side in line.goal.sides]
    definitions = [definition for definition in context.definitions.values() if not definition.alias]
    scope.survey(sides, definitions)
    trees = [scope.parse(side) for side in sides] + [scope.body(definition) for definition in definitions]
    names: list[Written] = [tree.data for tree in postorder(trees) if tree.op == "name"]
    names += [definition.name for definition in definitions if definition.parameters is None]
    texts = [
        name.stem_text if set("".join(name.subscripts)) & scope.vocabulary.indices else name.text
        for name in names
    ]
    return [text for text in dict.fromkeys(texts) if text != "I" and text not in scope.vocabulary.sizes]


def _options(
    wrt: Sequence[str], shapes: Sequence[str], layout: Layout, ranks: Mapping[str, int] | None
) -> Options:
    with room_to_recurse():
        variables = [variable for text in wrt for variable in _variables(text)]
        keys = {}
        for text, rank in (ranks or {}).items():
            # A data file may hold arrays under words that are no names.
            with suppress(MatgradError):
                keys[_name(text).data.key] = rank
        return Options(variables, [_shapes_line(text) for text in shapes], layout, keys)


def _name(text: str) -> Tree:
    source = Source(text)
    name = whole_name(tokenize(source))
    if name is None:
        raise error(f"{text!r} is not a name", Place(source, 0, len(text)))
    return name


def _variables(text: str) -> Iterator[Tree]:
    source = Source(text[:LONGEST_PROBLEM])
    for tokens in split(tokenize(source), ","):
        if name := whole_name(tokens):
            yield name
            continue
        tree = parse(tokens, Vocabulary()) if tokens else None
        if tree is None or tree.op != "index" or tree.args[0].op != "name":
            message = (
                f"{text!r} is not a variable; write names such as x, W1 or alpha_i, with commas between them"
            )
            raise error(message, Place(source, 0, len(text)))
        yield tree


def _shapes_line(text: str) -> Line:
    line = read_line(Source(text))
    place = Place(line.source, 0, len(text))
    if line.definitions:
        name, _, shape = place.quote.partition("=")
        declaration = f"{name.strip()}: {re.sub(r'(?<=[0-9a-z])x(?=[0-9a-z]+$)', ' x ', shape.strip())}"
        raise error(f"a declaration has a colon, as in '{declaration}'; a definition goes in the text", place)
    if line.goal or not line.declarations:
        raise error("expected a declaration, such as 'A: m x n' or 'S: symmetric'", place)
    return line


def _minding_case(
    results: Iterator[Problem | MatgradError], may_wait: bool
) -> Iterator[Problem | MatgradError]:
    """Among several problems, a declaration may be meant for another. Only the end of a stream tells."""
    first = list(islice(results, 1))
    if not may_wait:
        yield from first
    second = list(islice(results, 1))
    is_alone = first and not second
    if is_alone and isinstance(first[0], Problem) and (failure := _declared_in_another_case(first[0])):
        yield failure
    else:
        yield from chain(first * may_wait, second, results)


def _declared_in_another_case(problem: Problem) -> MatgradError | None:
    """The error for a declaration of `a` among the options, where the problem has only `A`."""
    reading: Reading = problem.reading
    stems = {entity.name.stem: entity for entity in reading.resolver.entities.values()}
    declared = {d.name.stem: d for line in reading.options.shapes for d in line.declarations}
    others = {stem.lower(): entity for stem, entity in stems.items() if entity.used and stem not in declared}
    for stem, declaration in declared.items():
        if stem not in stems and stem not in reading.scope.definitions and stem.lower() in others:
            name, other = declaration.name.text, others[stem.lower()].name.text
            failure = error(f"{name} is not in the expression; did you mean {other}?", declaration.head)
            failure.first_line = problem.line
            return failure
    return None


def _problems(
    found: Iterable[Source],
    options: Options,
    expect: str | None,
    unused: Callable[[int, str], None] | None = None,
) -> Iterator[Problem | MatgradError]:
    shared = Context()
    unmentioned: dict[Definition, int] = {}
    # While no line has been a problem, the definitions may turn out to be the problems.
    waiting: list[Line] | None = []
    for source in found:
        result: Problem | MatgradError
        try:
            with room_to_recurse():
                line = read_line(source)
                if line.goal is None:
                    shared = shared.copy() if waiting is None else shared
                    shared.add(line)
                    unmentioned |= dict.fromkeys(line.definitions, source.line)
                    if waiting is not None:
                        waiting.append(line)
                    continue
                waiting = None
                result = _problem(shared, line, line.goal, options, expect)
                for definition in result.reading.mentioned:
                    unmentioned.pop(definition, None)
        except MatgradError as failure:
            # A line that cannot be read may have mentioned any of them.
            unmentioned.clear()
            result = failure
            if "==" in source.text or not re.search("[=:]", source.text):
                waiting = None
        yield result
    if waiting:
        yield from _definitions_as_problems(waiting, shared, options, expect)
    elif unused:
        for definition, number in unmentioned.items():
            unused(number, definition.name.text)


def _definitions_as_problems(
    lines: Sequence[Line], shared: Context, options: Options, expect: str | None
) -> Iterator[Problem | MatgradError]:
    """With no problem line, each definition that nothing else uses is a problem."""
    definitions = [
        (line, definition) for line in lines for definition in line.definitions if not definition.alias
    ]
    try:
        with room_to_recurse():
            used = _used_names(shared, [definition for _, definition in definitions], options)
    except MatgradError as failure:
        yield failure
        return
    unused = [(line, d) for line, d in definitions if not {d.name.key, d.name.stem} & used]
    context, upcoming = Context(), iter(lines)
    for line, definition in unused or definitions[:1]:
        is_replaced = shared.definitions[definition.name.key] is not definition
        while is_replaced and definition is not context.definitions.get(definition.name.key):
            context.add(next(upcoming))
        variables = definition.variables or definition.parameters or []
        goal = Goal([definition.body], variables, definition.head.to(definition.body[-1]))
        try:
            with room_to_recurse():
                result = _problem((context if is_replaced else shared).copy(), line, goal, options, expect)
        except MatgradError as failure:
            yield failure
        else:
            yield result


def _used_names(context: Context, definitions: Sequence[Definition], options: Options) -> set[str]:
    scope = Scope(context, options.variables)
    scope.survey([], definitions)
    used: set[str] = set()
    for definition in definitions:
        start = len(scope.vocabulary.seen)
        scope.body(definition)
        for name in scope.vocabulary.seen[start:]:
            is_indexed = bool(set("".join(name.subscripts)) & scope.vocabulary.indices)
            used |= {name.key, name.stem} if is_indexed or name.stem in context.definitions else {name.key}
    return used


def _problem(shared: Context, line: Line, goal: Goal, options: Options, expect: str | None) -> Problem:
    try:
        return _problem_or_claim(shared, line, goal, options, expect)
    except MatgradError as failure:
        heads = [d.head for d in shared.declarations.values()] + [d.head for d in shared.definitions.values()]
        if all(head.source != Source(failure.text, failure.first_line) for head in heads):
            # The text of an option has no line of its own.
            failure.first_line = line.source.line
        raise


def _problem_or_claim(
    shared: Context, line: Line, goal: Goal, options: Options, expect: str | None
) -> Problem:
    problem = Reading(shared, line, goal, options).problem()
    if expect is None:
        return problem
    line = read_line(Source(claim_text(problem, goal, options.variables, expect), problem.line))
    if line.goal is None:
        raise problem.error("the expected formula is empty")
    return Reading(shared, line, line.goal, options).problem()
