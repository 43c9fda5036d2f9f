"""Shapes of unspecified functions of whole arguments, and of their derivatives."""

from __future__ import annotations

from collections.abc import Sequence

from matgrad.expr import build, unspecified
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr import properties as props
from matgrad.expr.nodes import Node, Symbol, Unspecified
from matgrad.expr.sizes import Shape
from matgrad.expr.walk import transform, with_args
from matgrad.notation.build import arrays
from matgrad.notation.build.terms import Shaper, Term
from matgrad.notation.customs import ACTIVATIONS
from matgrad.notation.resolve.entities import COLUMN, MATRIX, Use
from matgrad.notation.source import error
from matgrad.notation.statements import FUNCTION_WORDS
from matgrad.notation.tree import Tree, postorder


def applied(shaper: Shaper, value: Term, tree: Tree) -> Term:
    """Every call of one function takes the shapes of the first."""
    use: Use = tree.data
    if other := shaper.slot(use.entity).properties - FUNCTION_WORDS:
        raise error(f"{use.entity.text} is a function here, so it cannot be {min(other)}; define it", tree)
    args = []
    for given, model in zip(use.arguments, use.entity.arguments, strict=True):
        term, first = shaper.of[given], shaper.of[model]
        if given.op == "number" and not given.data:
            term = arrays.filling(shaper, 0, first.shape, given)
        complaint = shaper.clash(use.entity.text + " takes {} here, and {} elsewhere", term, first)
        shaper.unify_shapes(term.shape, first.shape, complaint)
        args.append(term)
    return _called(shaper, value, args, tree)


def refuse_lone_layer(shaper: Shaper, root: Tree) -> None:
    """On its own, `f(W x + b)` is a network's layer as often as it is an objective."""
    while root.op in ("use", "defined"):
        root = root.args[0]
    if root.op != "symbol" or len(root.data.arguments) != 1 or len(shaper.resolved.sides) > 1:
        return
    entity, (argument,) = root.data.entity, root.data.arguments
    is_open = entity.name.letter in ACTIVATIONS and not entity.is_declared and not entity.kind
    if (
        is_open
        and shaper.of[argument].kind == COLUMN
        and any(shaper.of[part].kind == MATRIX for part in postorder([argument]))
    ):
        advice = f"declare '{entity.text}: elementwise' or '{entity.text}: scalar function'"
        raise error(f"{entity.text} may act on each entry, or give one number; {advice}", root)


def refuse_lost_call(shaper: Shaper, root: Tree) -> None:
    """In `u^T R u + V(A x + B u)`, a product would add a scalar to an array."""
    terms = root.args if root.op == "add" and not shaper.of[root].is_scalar else ()
    if not any(
        shaper.of[term].is_scalar and any(not shaper.of[arg].is_scalar for arg in postorder([term]))
        for term in terms
    ):
        return
    for term in terms:
        name, bracket = term.args if term.op == "run" and len(term.args) == 2 else (term, term)
        is_open = name.op == "symbol" and not name.data.entity.kind and not name.data.arguments
        if is_open and bracket.bracketed and bracket.start == name.end and not shaper.of[term].is_scalar:
            advice = f"declare '{name.quote}: function', or write {name.quote} * (...)"
            raise error(f"{name.quote} could be a function or a factor; {advice}", name)


def called(shaper: Shaper, tree: Tree) -> Term:
    """A function of a problem that has been read."""
    value, *args = (shaper.of[arg] for arg in tree.args)
    return _called(shaper, value, args, tree)


def _called(shaper: Shaper, value: Term, args: Sequence[Term], tree: Tree) -> Term:
    """The value is shaped as a symbol is, and the call takes that symbol's place."""

    def make(member: Node, *given: Node) -> Node:
        def rule(node: Node, inner: list[Node]) -> Node:
            if node.op is not ops.symbol:
                return with_args(node, inner)
            return unspecified.applied(
                Unspecified(node.symbol, shaper.layout_of_primes), node.indices, *given
            )

        return transform([member], rule)[0]

    return shaper.term(value.shape, make, (value, *args), tree)


def primed(shaper: Shaper, tree: Tree) -> Term:
    """Its trees are the call, and the argument of each derivative."""
    call, *by = (shaper.of[arg] for arg in tree.args)

    def make(node: Node) -> Node:
        if node.op is not ops.unspecified:
            raise error("a prime needs a plain index, as in f_i'(x)", tree)
        slope = unspecified.primed(node, *tree.data)
        # As any gradient by a symmetric matrix is. What matgrad prints says so itself.
        is_symmetric = node.is_scalar and len(tree.data) == 1 and node.args[tree.data[0]].has(props.symmetric)
        return fn.sym(slope) if is_symmetric and tree.args[0].op != "called" else slope

    return shaper.term(_arrangement(shaper, call, by)[0], make, (call,), tree)


def derived(shaper: Shaper, tree: Tree) -> Term:
    """The prime of a function that is defined, arranged as that of an unspecified one."""
    value, *by = (shaper.of[arg] for arg in tree.args)
    shape, is_turned = _arrangement(shaper, value, by)

    def make(node: Node, point: Node) -> Node:
        for _ in by:
            slope = build.derivative(node, point)
            node = build.reshape(slope, node.shape) if point.is_scalar else slope
        return node.T if is_turned else node

    return shaper.term(shape, make, (value, by[0]), tree)


def _arrangement(shaper: Shaper, value: Term, by: Sequence[Term]) -> tuple[Shape, bool]:
    function = Unspecified(Symbol("", value.shape), shaper.layout_of_primes, tuple(range(len(by))))
    shape, is_turned = unspecified.arrangement(function, [term.shape for term in by])
    return shape[::-1] if is_turned else shape, is_turned
