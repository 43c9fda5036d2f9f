"""Reads one problem, and later the formulas that matgrad prints for it."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matgrad.errors import MatgradError, Span
from matgrad.expr import build
from matgrad.expr.build import Layout
from matgrad.expr.nodes import Index, Node, ShapeError
from matgrad.expr.problem import Misfit, Problem
from matgrad.expr.sizes import Size, axes_of
from matgrad.expr.walk import free_indices, postorder
from matgrad.notation import tree as trees
from matgrad.notation.build import shaping
from matgrad.notation.build.symbols import as_variable, not_in_expression
from matgrad.notation.build.terms import Shaper, Term
from matgrad.notation.lex.lexer import Token
from matgrad.notation.parse.statements import Definition, Goal, Line
from matgrad.notation.resolve.entities import SCALAR, Binder
from matgrad.notation.resolve.resolver import Resolver
from matgrad.notation.resolve.scope import Context, Scope
from matgrad.notation.source import error
from matgrad.notation.tree import Tree
from matgrad.notation.vocabulary import Written

# Unused definitions are built so that answers can use their names, unless a file has more than this.
_MOST_SPARE_DEFINITIONS = 50


@dataclass(frozen=True)
class Options:
    variables: Sequence[Tree] = ()
    shapes: Sequence[Line] = ()
    layout: Layout = "denominator"
    ranks: Mapping[str, int] = field(default_factory=dict)


class Reading:
    """The side with a derivative, or else the first, settles every size. The others must fit it."""

    def __init__(self, shared: Context, line: Line, goal: Goal, options: Options) -> None:
        self.shared, self.line, self.goal, self.options = shared, line, goal, options
        context = shared.copy()
        context.add(line)
        for extra in options.shapes:
            context.add(extra, strict=True)
        self.wanted = list(options.variables or goal.variables)
        self.scope = Scope(context, self.wanted)
        self.scope.vocabulary.claim = len(goal.sides) > 1
        for name in options.ranks:
            self.scope.vocabulary.learn(Written.of(name))
        self.resolver = Resolver(self.scope, options.ranks, self.wanted)
        self.shaper = Shaper(self.resolver, options.layout)
        self.shaper.names_sizes = lambda: shaping.name_sizes(self.shaper)

    def problem(self) -> Problem:
        scope = self.scope
        scope.survey(self.goal.sides, self.line.definitions)
        self.mentioned = list(scope.surveyed)
        written = [scope.parse(tokens) for tokens in self.goal.sides]
        for definition in scope.surveyed:
            if not definition.alias:
                scope.body(definition)
        self.resolver.prepare()
        terms, misfit, variables = self._shape_sides(written)
        variable_nodes = self._variable_nodes(variables)
        sides, misfit = self._side_nodes(terms, misfit)
        spans = self._spans()
        order = postorder(sides)
        return Problem(
            text=self.line.source.text,
            line=self.line.source.line,
            sides=tuple(sides),
            side_spans=tuple(Span(tokens[0].start, tokens[-1].end) for tokens in self.goal.sides),
            variables=self._variables_in(variable_nodes, order, misfit),
            symbols=tuple(dict.fromkeys(node.data[0] for node in order if node.op == "symbol")),
            definitions=self._definitions(),
            names=frozenset(self._names()),
            spans=spans,
            misfit=misfit,
            reading=self,
        )

    def _shape_sides(self, written: list[Tree]) -> tuple[list[Term], Misfit | None, list[tuple[Tree, Tree]]]:
        resolver, shaper = self.resolver, self.shaper
        deciding = _deciding_side(written)
        shaper.declared_sizes = {entity.text for entity in resolver.entities.values() if entity.size}
        main = resolver.resolve(written[deciding])
        own = set(resolver.entities.values())
        self._fix_sizes()
        roots = [main if at == deciding else resolver.resolve(tree) for at, tree in enumerate(written)]
        variables = [(tree, resolver.variable(tree)) for tree in self.wanted]
        others = [root for root in roots if root is not main]
        # A lone letter that only other sides have may be a size as matgrad names it: the m of `2/m X^T r`.
        later = [
            e for e in resolver.entities.values() if e not in own and len(e.text) == 1 and not e.is_declared
        ]
        shaper.taken = self._names() - {entity.text for entity in later if not entity.is_variable}
        shaper.taken |= shaper.declared_sizes
        needed = shaping.needed_as_arrays(shaper, others) if others else []
        first = self.deciding = shaping.shape(shaper, main, needed=needed, is_whole=True)
        shaping.name_sizes(shaper)
        like = shaper.final_shape(first.shape)
        for entity in later:
            if entity.text in shaper.sizes.given_names and not entity.size and entity not in needed:
                entity.size, entity.kind = Size.of(entity.text), SCALAR
        shaper.loose_sizes = {
            str(e.size): Size.of(e.text) for e in resolver.entities.values() if e.size and "?" in str(e.size)
        }
        terms: list[Term] = []
        for at, root in enumerate(roots):
            try:
                terms.append(first if root is main else shaping.shape(shaper, root, like))
            except ShapeError as failure:
                shaper.reaches, shaper.sizes.waiting = [], []
                return terms, Misfit(at, failure), variables
            shaping.name_sizes(shaper)
        return terms, None, variables

    def _side_nodes(self, terms: list[Term], misfit: Misfit | None) -> tuple[list[Node], Misfit | None]:
        due = shaping.node_of(self.deciding)
        sides: list[Node] = []
        for at, (term, tokens) in enumerate(zip(terms, self.goal.sides, strict=False)):
            try:
                node = shaping.node_of(term)
            except ShapeError as failure:
                return sides, Misfit(at, failure)
            if not _are_comparable(node, due):
                shape, other = self.shaper.describe(term), self.shaper.describe(self.deciding)
                marks = (tokens[0].to(tokens[-1]), shape), (self.deciding.place, other)
                message = f"this side is {shape}, and the other is {other}"
                return sides, Misfit(at, error(message, *marks, kind=ShapeError), node)
            sides.append(node)
        return sides, misfit

    def _fix_sizes(self) -> None:
        """The sizes that the deciding side names are as fixed as declared ones."""
        for entity in self.resolver.entities.values():
            if entity.size and "?" in str(entity.size):
                self.shaper.sizes.values[str(entity.size)] = Size.of(entity.text)
                self.shaper.declared_sizes.add(entity.text)

    def _variable_nodes(self, variables: list[tuple[Tree, Tree]]) -> list[tuple[Tree, Node]]:
        found = []
        for written, tree in variables:
            is_absent = tree.op == "variable" and not self._occurs(tree.data.name.key)
            if is_absent and not self.options.variables and len(variables) > 1:
                continue
            found.append((written, as_variable(shaping.node_of(shaping.shape(self.shaper, tree)), tree)))
        if self.options.variables:
            varying = {node.data[0] for node in postorder([node for _, node in found]) if node.op == "symbol"}
            self.shaper.varying = lambda node: node.data[0] in varying
        return found

    def _occurs(self, key: str) -> bool:
        return any(entity.shape for (name, _), entity in self.resolver.entities.items() if name == key)

    def _variables_in(
        self, variables: list[tuple[Tree, Node]], order: list[Node], misfit: Misfit | None
    ) -> tuple[Node, ...]:
        present = {_identity(node) for node in order}
        for written, node in variables:
            if (
                _identity(node) not in present
                and not misfit
                and (self.options.variables or len(variables) == 1)
            ):
                raise not_in_expression(self.shaper, written)
        if variables:
            return tuple(dict.fromkeys(node for _, node in variables if _identity(node) in present or misfit))
        symbols = {node.data[0] for node in order if node.op == "symbol"}
        if len(symbols) != 1:
            return ()
        only = symbols.pop()
        return (
            build.symbol(
                only, *[Index(letter, axis) for letter, axis in zip("ijklrs", only.axes, strict=False)]
            ),
        )

    def _spans(self) -> dict[Node, Span]:
        source = self.line.source
        spans: dict[Node, Span] = {}
        for term in self.shaper.made:
            if term.node is not None and term.place.source is source and term.node not in spans:
                spans[term.node] = Span(term.place.start, term.place.end)
        return spans

    def _definitions(self) -> tuple[Node, ...]:
        shaper, definitions = self.shaper, self.scope.definitions.values()
        spare = definitions if len(definitions) <= _MOST_SPARE_DEFINITIONS else self.line.definitions
        for definition in list(spare):
            if definition.parameters is None and not definition.alias:
                self._build_spare(definition)
        terms = [shaper.of.get(tree) for tree in self.resolver.defined.values() if tree]
        return tuple(term.node for term in terms if term and term.node)

    def _build_spare(self, definition: Definition) -> None:
        """A definition that the problem does not use is left out if it does not fit the problem."""
        try:
            if definition not in self.scope.surveyed:
                self.scope.survey([], [definition])
            tree = self.resolver.definition(definition)
            if tree not in self.shaper.of:
                self.shaper.taken |= self._names()
                shaping.shape(self.shaper, tree)
            shaping.node_of(self.shaper.of[tree])
        except MatgradError:
            self.shaper.reaches, self.shaper.sizes.waiting = [], []

    def _names(self) -> set[str]:
        vocabulary = self.scope.vocabulary
        entities = self.resolver.entities.values()
        names = {entity.text for entity in entities} | {entity.name.key for entity in entities}
        names |= vocabulary.names | vocabulary.functions | vocabulary.indices | vocabulary.stems
        return names | self.shaper.sizes.given_names | self.resolver.free.keys()

    def formulas(
        self, sides: Sequence[list[Token]], where: Sequence[Definition], likes: Sequence[Node]
    ) -> list[Node]:
        """Reads printed formulas with the problem's symbols and sizes, and leaves the problem as it was."""
        scope = self.scope.fork()
        scope.definitions |= {definition.name.key: definition for definition in where}
        scope.define(where)
        resolver = self.resolver.fork(scope)
        shaper = copy.copy(self.shaper)
        shaper.resolver, shaper.of, shaper.made = resolver, dict(shaper.of), []
        vocabulary = scope.vocabulary
        vocabulary.printed, vocabulary.layers, vocabulary.implicit = True, False, set()
        for entity in list(resolver.entities.values()):
            if entity.size or entity.symbol:
                vocabulary.learn(
                    entity.name if not entity.arity else entity.name._replace(subscripts=(), text=entity.text)
                )
            if entity.size:
                vocabulary.sizes.add(entity.text)
        for name in sorted(shaper.sizes.given_names - vocabulary.sizes):
            vocabulary.sizes.add(name)
            resolver.declare_size(name, self.goal.place)
        vocabulary.indices |= {index.name for like in likes for index in like.free}
        vocabulary.indices |= {
            letter for d in where for item in d.name.subscripts if not item.isdigit() for letter in item
        }
        scope.survey(sides, where)
        written = [scope.parse(tokens) for tokens in sides]
        for definition in where:
            scope.body(definition)
        resolver.prepare()
        found = []
        for tree, like in zip(written, likes, strict=True):
            resolver.free = {index.name: Binder(index.name, size=index.size) for index in free_indices(like)}
            found.append(shaping.node_of(shaping.shape(shaper, resolver.resolve(tree), like.shape)))
        return found


def _deciding_side(sides: Sequence[Tree]) -> int:
    if len(sides) == 1:
        return 0
    inside = [trees.postorder([side]) for side in sides]
    for at, parts in enumerate(inside):
        if any(_differentiates(tree) for tree in parts):
            return at
    is_symbolic = [any(tree.op == "name" and tree.data.stem != "I" for tree in parts) for parts in inside]
    return is_symbolic.index(True) if True in is_symbolic else 0


def _differentiates(tree: Tree) -> bool:
    is_call = tree.op == "call" and tree.data.name in ("grad", "gradient", "hess", "hessian", "jacobian")
    return is_call or tree.op in ("derivative", "differential")


def _identity(node: Node) -> object:
    """What a variable is, whatever its indices or entries."""
    node = node.args[0] if node.op == "part" else node
    return node.data[0] if node.op in ("symbol", "named") else None


def _are_comparable(first: Node, second: Node) -> bool:
    """A scalar with free indices stands for the vector or matrix of its values."""
    for entry, whole in ((first, second), (second, first)):
        own = [index.size for index in free_indices(entry) if index not in whole.free]
        if entry.is_scalar and own and tuple(own) == axes_of(whole.shape):
            return True
    return first.shape == second.shape
