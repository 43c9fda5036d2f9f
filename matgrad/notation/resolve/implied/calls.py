"""Gives each use of an unspecified function its arguments: beside `K(theta)`, a bare `K` is that call."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.notation.context import Context
from matgrad.notation.parse.problem import Parsed
from matgrad.notation.resolve.implied.dependence import Dependence
from matgrad.notation.resolve.implied.marks import with_marks_read
from matgrad.notation.resolve.implied.trees import Rewrite, rewritten, variables_of
from matgrad.notation.resolve.indices import Member, is_derivative
from matgrad.notation.resolve.table import written
from matgrad.notation.source import error
from matgrad.notation.tree import Call, Order, Tree, Written, like, outline, with_primes


def with_calls(parsed: Parsed, context: Context, variables: Sequence[Tree]) -> Parsed:
    if not (parsed.vocabulary.applied or parsed.vocabulary.claim):
        return parsed
    dependence = Dependence(with_marks_read(parsed, variables), context, variables)
    return rewritten(dependence.parsed, _Writer(dependence).rule) if dependence.calls else dependence.parsed


def _call(at: Tree, name: Tree, args: Sequence[Tree]) -> Tree:
    """With the primes of `at`, if that is a call."""
    call = at.data if at.op == "applied" else Call("")
    return like(at, "applied", (name, *args), call._replace(name=name.data.key))


class _Writer:
    def __init__(self, dependence: Dependence) -> None:
        self.dependence, self.calls = dependence, dependence.calls
        self.variables = {dependence.whole(name).data.key for name in variables_of(dependence.trees)}
        # As the x_dot of dL/dx_dot is.
        by = [arg for tree in dependence.trees if is_derivative(tree) for arg in tree.args[1:]]
        self.rates = {(arg.data.name, arg.data.by) for arg in by if arg.op == "applied"}
        # The functions whose arguments are being written.
        self._open: list[str] = []

    def rule(self, tree: Tree, again: Rewrite) -> Tree | None:
        if primed := self._by_an_argument(tree) or self._subscripted_partial(tree) or self._jacobian(tree):
            return again(primed)
        if tree.op not in ("name", "applied"):
            return None
        name = tree.args[0] if tree.args else tree
        if (member := self.dependence.member(name)) and member.whole.key in self.calls:
            return self._entry(tree, member, again)
        key = name.data.key
        if key not in self.calls:
            return None
        if key in self._open and not tree.args:
            raise error(f"{name.quote} would be a function of itself; define it", tree)
        self._open.append(key)
        call = _call(tree, name, [again(arg) for arg in tree.args[1:] or self._usual_arguments(name)])
        self._open.pop()
        if (key, call.data.by) not in self.rates and (key not in self.variables or call.data.by):
            return call
        # A derivative is taken by it, so all its calls must be one.
        self._usual_arguments(name)
        return like(tree, "intermediate", (call,))

    def _entry(self, tree: Tree, member: Member, again: Rewrite) -> Tree:
        if tree.args and tree.data.by:
            raise error(f"write the derivative of an entry as grad({tree.args[0].quote}(x), x)", tree)
        whole = like(tree, "name", (), member.whole)
        inner = _call(tree, whole, tree.args[1:]) if tree.args else whole
        return like(tree, "index", (again(inner),), (list(member.places), False))

    def _usual_arguments(self, name: Tree) -> Sequence[Tree]:
        first, *others = self.calls[name.data.key]
        if any(list(map(outline, other)) != list(map(outline, first)) for other in others):
            raise error(f"{name.quote} is called with different arguments, so it needs them here too", name)
        return first

    def _by_an_argument(self, tree: Tree) -> Tree | None:
        """`∇f`, the `∇_w L(w_t)` of an iteration, and the ∂f/∂t that stands beside a df/dt."""
        if tree.op != "derivative":
            return None
        top, *variables = tree.args
        if top.op == "name" and top.data.key in self.calls:
            top = _call(top, top, self._usual_arguments(top))
        if top.op != "applied" or any(variable.op != "name" for variable in variables):
            return None
        digits = ""
        for key in (variable.data.key for variable in variables):
            is_held = tree.data.is_partial and (top.data.name, key) in self.dependence.both_ways
            places = [
                str(position)
                for position, arg in enumerate(top.args[1:], 1)
                if arg.op == "name" and key == (arg.data.key if is_held else arg.data.letter)
            ]
            if len(places) != 1 or (not is_held and key in self.dependence.sources([top])):
                return None
            digits += places[0] * (tree.data.times // len(variables))
        return with_primes(like(tree, "applied", top.args, top.data), tree.data.times, digits)

    def _subscripted_partial(self, tree: Tree) -> Tree | None:
        """Beside `f(x, y)`, `f_x` and `f_x(a, b)` are its derivative."""
        head = tree.args[0] if tree.op == "applied" else tree
        name: Written = head.data
        if head.op != "name" or not name.subscripts or name.stem not in self.calls:
            return None
        if name.key in self.dependence.parsed.vocabulary.names:
            return None
        parameters = [arg.data.key if arg.op == "name" else "" for arg in self.calls[name.stem][0]]
        text = "".join(subscript.text for subscript in name.subscripts)
        by = [text] if text in parameters else list(text)
        if not set(by) <= set(parameters):
            return None
        whole = like(head, "name", (), name.without_subscripts())
        call = _call(tree, whole, tree.args[1:] or self._usual_arguments(whole))
        return with_primes(call, len(by), "".join(str(parameters.index(key) + 1) for key in by))

    def _jacobian(self, tree: Tree) -> Tree | None:
        """Beside `r(x)`, `J_r(x)` has a row for each entry of r, whatever the layout."""
        name: Written | None = tree.args[0].data if tree.op == "applied" and not tree.data.by else None
        if not name or name.stem != "J" or len(tree.args) != 2 or tree.args[1].op != "name":
            return None
        function = like(tree, "name", (), written(name.key.removeprefix("J_")))
        if not name.subscripts or function.data.key not in self.calls:
            return None
        return like(tree, "derivative", (_call(tree, function, tree.args[1:]), tree.args[1]), Order(1, True))
