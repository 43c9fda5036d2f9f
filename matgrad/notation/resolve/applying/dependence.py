"""Writes out the calls that a text only implies.

Beside `K(theta)`, a bare `K` is that call. In a claim, an undefined name that is differentiated is a function
of those of its variables from which no other is computed: with `Y = X W`, the L of dL/dW and dL/dY is L(Y).
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from matgrad.notation.context import Context
from matgrad.notation.parse.problem import Parsed
from matgrad.notation.resolve.indices import Indices, find_indices, is_derivative
from matgrad.notation.resolve.table import written
from matgrad.notation.source import error
from matgrad.notation.tree import Call, Order, Tree, Written, like, outline, postorder, with_primes

_DOTTED = re.compile(r"(.+?)_(dot|ddot)(_.+)?")
# What stands under a derivative as the name itself would.
_AROUND_A_NAME = ("transpose", "index")


def with_calls(parsed: Parsed, context: Context, variables: Sequence[Tree]) -> Parsed:
    known = parsed.vocabulary
    if not known.applied and not (known.claim and any(map(is_derivative, _trees(parsed)))):
        return parsed
    parsed = _rewritten(parsed, _Dots(parsed).rule)
    functions = _Functions(parsed, context, variables)
    return _rewritten(parsed, functions.rule) if functions.calls else parsed


def _trees(parsed: Parsed) -> list[Tree]:
    return postorder([*parsed.sides, *parsed.bodies.values()])


Rule = Callable[[Tree, Callable[[Tree], Tree]], Tree | None]


def _rewritten(parsed: Parsed, rule: Rule) -> Parsed:
    """`rule` may rewrite the parts of what it gives. A function's parameters keep their meaning."""

    def rewrite(root: Tree, parameters: Iterable[Tree] = ()) -> Tree:
        local = {parameter.data.key for parameter in parameters}

        def again(tree: Tree) -> Tree:
            if tree.op == "name" and tree.data.key in local:
                return tree
            if found := rule(tree, again):
                return found
            # The name of a call is no use of it.
            args = [*tree.args[: tree.op == "applied"], *map(again, tree.args[tree.op == "applied" :])]
            return tree if args == list(tree.args) else like(tree, tree.op, args, tree.data).noting(tree.note)

        return again(root)

    bodies = {own: rewrite(body, own.parameters or ()) for own, body in parsed.bodies.items()}
    return parsed._replace(sides=tuple(map(rewrite, parsed.sides)), bodies=bodies)


def _name_under(tree: Tree) -> Tree | None:
    while tree.op in _AROUND_A_NAME or (
        tree.op == "call" and tree.data.name == "vec" and len(tree.args) == 1
    ):
        tree = tree.args[0]
    return tree if tree.op == "name" else None


def _variables_of(trees: Iterable[Tree]) -> Iterator[Tree]:
    return filter(None, (_name_under(arg) for tree in trees if is_derivative(tree) for arg in tree.args[1:]))


class _Dots:
    """A dot is the derivative of a function, or in a claim about d/dt of any name. Else it is a label."""

    def __init__(self, parsed: Parsed) -> None:
        trees, self.known = _trees(parsed), parsed.vocabulary
        variables = list(_variables_of(trees))
        self.variables = {name.data.key for name in variables}
        arguments = [arg for tree in trees if tree.op == "applied" for arg in tree.args[1:]]
        times = {tree for tree in trees if tree.op == "name" and tree.data.key == "t"}
        # In `x + t x_dot`, neither depends on t.
        is_about_time = self.known.claim and "t" in self.variables and times <= {*variables, *arguments}
        self.time = next(name for name in variables if name in times) if is_about_time else None
        self.calls = {t.args[0].data.key: t for t in trees if t.op == "applied" and len(t.args) == 2}

    def rule(self, tree: Tree, again: Callable[[Tree], Tree]) -> Tree | None:
        name = tree.args[0] if tree.op == "applied" else tree
        found = _DOTTED.fullmatch(name.data.text) if name.op == "name" else None
        if not found or name.data.key in self.known.names or name.data.key in self.variables:
            return None
        base, order = like(name, "name", (), written(found[1] + (found[3] or ""))), len(found[2]) - 2
        call = tree if tree.op == "applied" else self.calls.get(base.data.key)
        if call and len(call.args) == 2 and base.data.key not in self.known.defined:
            return with_primes(like(tree, "applied", (base, again(call.args[1])), Call(base.data.key)), order)
        return like(tree, "derivative", (base, self.time), Order(order)) if self.time and not call else None


class _Functions:
    """`calls` has the argument lists of each function, by its key."""

    def __init__(self, parsed: Parsed, context: Context, variables: Sequence[Tree]) -> None:
        self.parsed, self.context, self.trees = parsed, context, _trees(parsed)
        self.derivatives = [tree for tree in self.trees if is_derivative(tree)]
        self.calls: dict[str, list[Sequence[Tree]]] = {}
        for tree in self.trees:
            if tree.op == "applied":
                self.calls.setdefault(tree.args[0].data.key, []).append(tree.args[1:])
        # The variables that are written with both d and ∂ under one name.
        self.both_ways: set[tuple[str, str]] = set()
        self.by: dict[str, dict[str, Tree]] = {}
        if parsed.vocabulary.claim:
            self._find_dependents()
        for key in parsed.vocabulary.applied & context.declarations.keys() if variables else ():
            self.calls.setdefault(key, [list(filter(None, map(_name_under, variables)))])
        self.intermediates = (
            {self._whole(name).data.key for name in _variables_of(self.trees)} if self.calls else set()
        )
        self._open: list[str] = []

    @cached_property
    def indices(self) -> Indices:
        return find_indices(self.parsed, self.context, ())

    def _whole(self, name: Tree) -> Tree:
        member = self.indices.member(name.data) if name.data.subscripts else None
        return like(name, "name", (), member.whole) if member else name

    def _find_dependents(self) -> None:
        signs: dict[tuple[str, str], set[bool]] = {}
        for tree in self.derivatives:
            top = _name_under(tree.args[0].args[0] if tree.args[0].op == "applied" else tree.args[0])
            for variable in map(self._whole, _variables_of([tree])) if top and self._is_open(top) else ():
                assert top
                key, by = self._whole(top).data.key, variable.data.key
                signs.setdefault((key, by), set()).add(tree.op == "derivative" and tree.data.is_partial)
                if key not in self._sources(by) and not (
                    top.data.subscripts and top.data.stem == variable.data.stem
                ):
                    self.by.setdefault(key, {})[by] = variable
        self.both_ways = {pair for pair, found in signs.items() if len(found) > 1}
        uses = (
            Counter(key for tree in self.derivatives for key in self._sources_of(tree))
            if self.by
            else Counter()
        )
        # A name that stands in one derivative alone more likely lacks its definition.
        self.by = {key: own for key, own in self.by.items() if uses[key] > 1 and key not in self.calls}
        for key, own in self.by.items():
            earlier = {source for by in own for source in self._sources(by) - {by}}
            self.calls[key] = [[own[by] for by in own if by not in earlier or (key, by) in self.both_ways]]

    def _is_open(self, name: Tree) -> bool:
        whole = self._whole(name).data
        declaration = self.context.declarations.get(name.data.key) or self.context.declarations.get(whole.key)
        is_constant = whole.stem == "I" or (declaration and "constant" in declaration.properties)
        return not (
            is_constant
            or whole.key in self._bodies
            or whole.key in self.parsed.vocabulary.sizes | self.parsed.vocabulary.functions
        )

    @cached_property
    def _bodies(self) -> dict[str, Tree]:
        return {self._whole(own.head).data.key: body for own, body in self.parsed.bodies.items()}

    def _sources(self, key: str) -> set[str]:
        """The name and all that it is computed from."""
        found = [key]
        seen = {key}
        for key in found:
            parts = [*filter(None, [self._bodies.get(key)]), *self.by.get(key, {}).values()]
            parts += [arg for args in self.calls.get(key, ()) for arg in args]
            new = self._keys(parts) - seen
            seen |= new
            found += new
        return seen

    def _sources_of(self, tree: Tree) -> set[str]:
        return {source for key in self._keys([tree]) for source in self._sources(key)}

    def _keys(self, roots: Iterable[Tree]) -> set[str]:
        return {self._whole(tree).data.key for tree in postorder(roots) if tree.op == "name"}

    def rule(self, tree: Tree, again: Callable[[Tree], Tree]) -> Tree | None:
        if tree.op == "derivative" and (primed := self._by_an_argument(tree)):
            return again(primed)
        if tree.op not in ("name", "applied"):
            return None
        name = tree.args[0] if tree.op == "applied" else tree
        if tree.op == "applied" and (partial := self._subscripted_partial(tree)):
            return again(partial)
        member = self.indices.member(name.data) if name.data.subscripts else None
        if member and member.whole.key in self.calls:
            whole = like(name, "name", (), member.whole)
            if tree.op == "applied" and tree.data.by:
                raise error(f"write the derivative of an entry as grad({name.quote}(x), x)", tree)
            inner = (
                like(tree, "applied", (whole, *tree.args[1:]), Call(member.whole.key)) if tree.args else whole
            )
            return like(tree, "index", (again(inner),), (list(member.places), False))
        key = name.data.key
        if key not in self.calls:
            return None
        if key in self._open and tree.op == "name":
            raise error(f"{name.quote} would be a function of itself; define it", tree)
        self._open.append(key)
        args = [again(arg) for arg in tree.args[1:] or self._usual_arguments(name)]
        self._open.pop()
        call = like(tree, "applied", (name, *args), tree.data if tree.args else Call(key))
        if key not in self.intermediates or call.data.by:
            return call
        self._usual_arguments(name)
        return like(tree, "intermediate", (call,))

    def _usual_arguments(self, name: Tree) -> Sequence[Tree]:
        first, *others = self.calls[name.data.key]
        if any(list(map(outline, other)) != list(map(outline, first)) for other in others):
            raise error(f"{name.quote} is called with different arguments, so it needs them here too", name)
        return first

    def _by_an_argument(self, tree: Tree) -> Tree | None:
        """`∇f`, the `∇_w L(w_t)` of an iteration, and the ∂f/∂t that stands beside a df/dt."""
        top, *variables = tree.args
        if top.op == "name" and top.data.key in self.calls:
            top = like(top, "applied", (top, *self._usual_arguments(top)), Call(top.data.key))
        if top.op != "applied" or any(variable.op != "name" for variable in variables):
            return None
        digits = ""
        for variable in variables:
            key = variable.data.key
            is_held = tree.data.is_partial and (top.data.name, key) in self.both_ways
            places = [
                str(position)
                for position, arg in enumerate(top.args[1:], 1)
                if arg.op == "name" and (arg.data.key == key if is_held else arg.data.letter == key)
            ]
            if len(places) != 1 or not (is_held or key not in self._sources_of(top)):
                return None
            digits += places[0] * (tree.data.times // len(variables))
        return with_primes(like(tree, "applied", top.args, top.data), tree.data.times, digits)

    def _subscripted_partial(self, tree: Tree) -> Tree | None:
        """Beside `f(x, y)`, `f_x(x, y)` is its derivative."""
        name: Written = tree.args[0].data
        if not name.subscripts or name.stem not in self.calls:
            return None
        parameters = [arg.data.key if arg.op == "name" else "" for arg in self.calls[name.stem][0]]
        text = "".join(subscript.text for subscript in name.subscripts)
        by = [text] if text in parameters else list(text)
        if not set(by) <= set(parameters):
            return None
        whole = like(tree.args[0], "name", (), name.without_subscripts())
        call = like(tree, "applied", (whole, *tree.args[1:]), tree.data._replace(name=name.stem))
        return with_primes(call, len(by), "".join(str(parameters.index(key) + 1) for key in by))
