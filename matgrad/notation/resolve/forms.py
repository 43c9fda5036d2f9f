"""The forms that the formulas of the dialects' tables are built from. Arrays have NumPy's axes in them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from matgrad.errors import MatgradError
from matgrad.expr.sizes import Size
from matgrad.notation.customs import is_capital, words
from matgrad.notation.dialects.mathematics import spelled
from matgrad.notation.lex.spellings import INSTEAD
from matgrad.notation.resolve import calls, names, positions, sums
from matgrad.notation.resolve.einsum import einsum
from matgrad.notation.resolve.entities import Along, Applied, Position, Scope
from matgrad.notation.resolve.positions import WHOLE
from matgrad.notation.source import error
from matgrad.notation.tree import Call, Range, Slice, Tree, like, literal

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver

Form = Callable[["Resolver", Tree, Scope], Tree]

_REDUCTIONS = words("sum mean prod max min")
_MATRIX_FUNCTION_TOO = words("exp log sqrt sin cos tan sinh cosh")
_OF_A_SPECTRUM = {
    "eigenvalues": {"max": "eigmax", "min": "eigmin", "sum": "tr", "prod": "det"},
    "singular_values": {"max": "specnorm", "sum": "nucnorm"},
}
_NORM_ORDERS = {"fro": "F", "nuc": "*", "inf": "inf", "Inf": "inf"}


def form(name: str, at: Tree, *args: Tree) -> Tree:
    return Tree("call", args, Call(name, language="form"), at)


def wrong_count(tree: Tree, counts: Sequence[int], joined: str = " or ") -> MatgradError:
    call: Call = tree.data
    wanted = joined.join(map(str, sorted(set(counts))))
    message = f"{call.name} takes {wanted} argument{'s' * (wanted != '1')}, not {len(tree.args)}"
    return error(message + ", counting what stands before the dot" * (call.prefix == "."), tree)


def check_count(tree: Tree, *counts: int) -> None:
    if len(tree.args) not in counts:
        raise wrong_count(tree, counts)
    for name, value in tree.data.options:
        if name != "entrywise":
            raise error(f"matgrad does not read the option {name} of {tree.data.name}", value)


def _value(tree: Tree, *allowed: Any) -> Any:
    """An option's value, which must be one of these."""
    found = (
        {"None": None, "True": 1, "False": 0}.get(tree.data, tree.data)
        if tree.op in ("number", "keyword")
        else ""
    )
    if found not in allowed:
        raise error(f"expected {' or '.join(str(value) for value in allowed if value != 'first')}", tree)
    return allowed[allowed.index(found)]


def _axis(tree: Tree) -> int | str | None:
    if tree.op == "list":
        axes = {_value(axis, 0, 1, -1, -2) for axis in tree.args}
        return axes.pop() if len(axes) == 1 else None
    axis: int | str | None = _value(tree, 0, 1, -1, -2, "first", None)
    return 0 if axis == -2 else axis


def _revealed(resolver: Resolver, tree: Tree, scope: Scope) -> tuple[Tree, Scope]:
    """The form that a call or a name stands for, as far as that can be told without resolving it."""
    for _ in range(100):
        definition = resolver.context.definitions.get(tree.data.key) if tree.op == "name" else None
        if (
            argument := tree.data
            if tree.op == "shared"
            else tree.op == "name" and scope.arguments.get(tree.data.key)
        ):
            tree, scope = argument.tree, argument.scope or scope
        elif definition in resolver.parsed.bodies and definition and definition.parameters is None:
            tree = resolver.body(definition)
        elif (
            tree.op == "call"
            and tree.data.language != "form"
            and not _picks_a_result(tree)
            and (meaning := calls.expanded(resolver, tree))
        ):
            tree = meaning
        else:
            break
    return tree, scope


def _picks_a_result(tree: Tree) -> bool:
    return bool(tree.data.order) or (tree.data.is_attribute and tree.data.name != "shape")


def _form_name(tree: Tree) -> str:
    return str(tree.data.name) if tree.op == "call" and tree.data.language == "form" else ""


def table_function(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """An entry of the table of functions."""
    call: Call = tree.data
    known = resolver.vocabulary
    if call.name == "pi":
        return like(tree, "pi")
    if call.name in ("max", "min") and len(tree.args) > 2:
        found, *rest = resolver.all(tree.args, scope)
        for arg in rest:
            found = resolver.function(f"{call.name}imum", (found, arg), tree)
        return found
    check_count(tree, *(len(function.takes) for function in spelled()[call.name]))
    choices = tuple(function for function in spelled()[call.name] if len(function.takes) == len(tree.args))
    name, is_typed = choices[0].name, call.language == "maths" and not known.printed
    if name in _REDUCTIONS:
        doubt = "columns" if is_typed and known.dialect.may_be_matlab else ""
        return _reduction(resolver, name, tree, scope, doubt)
    if name == "chol" and is_typed and known.dialect.is_starred:
        advice = "write chol(A, 'lower') or chol(A, 'upper'), or add --dialect matlab or maths"
        raise error(f"MATLAB's chol is the upper factor, and matgrad's the lower; {advice}", tree)
    in_doubt = name in _MATRIX_FUNCTION_TOO and scope.in_trace and is_typed and not call.options
    args = resolver.all(tree.args, scope._replace(in_trace=scope.in_trace or name == "tr"))
    return like(tree, "function", args, Applied(choices, "trace" * in_doubt))


def _reduction(resolver: Resolver, name: str, tree: Tree, scope: Scope, doubt: str = "") -> Tree:
    """Of all entries. `doubt` says that it might take each column of a matrix instead."""
    inside = tree.args[-1]
    if name == "sum" and (letters := sums.implicit_indices(resolver, inside, scope)):
        return sums.sum_over(resolver, [Range(letter) for letter in letters], inside, tree, scope)
    if name == "sum" and inside.op == "each":
        return sums.sum_over(resolver, [inside.data], inside.args[0], tree, scope)
    if spectral := _of_a_spectrum(resolver, name, inside, tree, scope):
        return spectral
    mind_lone_reduction(resolver, inside, name)
    found = resolver.resolve(inside, scope._replace(in_reduction=True))
    if tree in resolver.columnwise:
        resolver.note(f"{tree.quote} takes each column, as in MATLAB")
        return like(
            tree, "along", (found,), Along(name, "first", resolver.vocabulary.dialect.language != "python")
        )
    return resolver.function(name, (found,), tree, "columns or all" if doubt and resolver.has_data else doubt)


def mind_lone_reduction(resolver: Resolver, tree: Tree, outer: str) -> None:
    """The inner sum of `sum(log(sum(X)))` takes each column, or the outer one would have nothing to add."""
    start = tree
    while tree.op in ("call", "neg", "^", ".^", "**", "run", "add", "*", "/", "./", ".*"):
        if tree.op == "call":
            function = spelled().get(tree.data.name, (None,))[0]
            if tree.data.name in _REDUCTIONS and len(tree.args) == 1 and not tree.data.prefix:
                is_repeated = tree is start and tree.data.name == outer and tree.data.language == "maths"
                resolver.columnwise |= set() if is_repeated or resolver.vocabulary.printed else {tree}
            if not function or not function.entrywise:
                return
        inner = [arg for arg in tree.args if arg.op != "number"]
        if len(inner) != 1:
            return
        tree = inner[0]


def _first_axis_or_all(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """Python's own `sum` adds the rows of a matrix, and the one that `from numpy import *` gives all entries."""
    doubt = "columns or all" if resolver.vocabulary.dialect.libraries else "columns"
    return _reduction(resolver, tree.args[0].data, tree, scope, doubt)


def _of_a_spectrum(resolver: Resolver, name: str, inside: Tree, at: Tree, scope: Scope) -> Tree | None:
    spectrum, scope = _revealed(resolver, inside, scope)
    function = _OF_A_SPECTRUM.get(_form_name(spectrum), {}).get(name)
    return resolver.function(function, resolver.all(spectrum.args[:1], scope), at) if function else None


def _along(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    word, inside, axis, keep = tree.args
    name, along = word.data, _axis(axis)
    if name in _REDUCTIONS and along is None:
        return _reduction(resolver, name, like(tree, "call", (inside,), tree.data), scope)
    if spectral := _of_a_spectrum(resolver, name, inside, tree, scope):
        return spectral
    return like(tree, "along", resolver.all([inside], scope), Along(name, along, bool(_value(keep, 0, 1))))


def _norm(style: str) -> Form:
    def norm(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
        inside, order, *options = tree.args
        mind_lone_reduction(resolver, inside, "norm")
        args = [resolver.resolve(inside, scope)]
        if order.op != "keyword":
            args.append(resolver.resolve(order, scope))
        elif order.data in _NORM_ORDERS:
            args.append(like(order, "keyword", (), _NORM_ORDERS[order.data]))
        elif order.data != "None":
            raise error("expected the order of a norm, such as 1, 'fro' or inf", order)
        if options and options[0].op == "list" and len(options[0].args) > 1:
            raise error("matgrad reads a norm along one axis, or of a whole matrix", options[0])
        if options and (axis := _axis(options[0])) is not None:
            return like(
                tree, "along", args, Along("norm", axis, len(options) > 1 and bool(_value(options[1], 0, 1)))
            )
        return like(tree, "norm", args, "entrywise" if style == "linalg" and len(args) == 1 else style)

    return norm


def chosen_result(resolver: Resolver, tree: Tree, scope: Scope) -> Tree | None:
    """One of the results of a call that has several, by its position or as an attribute."""
    if tree.op == "call":
        return _chosen(resolver, tree.args[0], tree.data.name, tree, scope)
    place = tree.data[0][0]
    if (
        len(tree.data[0]) > 1
        or not isinstance(place, Tree)
        or (place.op != "number" and place.quote != "end")
    ):
        return None
    return _chosen(
        resolver,
        tree.args[0],
        -1 if place.op == "name" else int(place.data) - (not tree.data[1]),
        tree,
        scope,
    )


def _chosen(resolver: Resolver, owner: Tree, key: int | str, at: Tree, scope: Scope) -> Tree | None:
    owner, scope = _revealed(resolver, owner, scope)
    name = _form_name(owner)
    if name == "shape_of" and key in (0, 1, -1, -2):
        return like(at, "count", resolver.all(owner.args, scope), 0 if key == -2 else key)
    if name in _OF_A_SPECTRUM and key in (0, -1):
        is_largest = (key == 0) == (name == "singular_values")
        is_sorted = name == "singular_values" or _value(owner.args[1], 0, 1)
        return (
            _of_a_spectrum(resolver, "max" if is_largest else "min", owner, at, scope) if is_sorted else None
        )
    if name != "results":
        return None
    results = dict(owner.data.options)
    by_position = {
        at: value for number, value in enumerate(results.values()) for at in (number, number - len(results))
    }
    found = results.get(key) if isinstance(key, str) else by_position.get(key)
    if found is None or found.op == "keyword":
        raise _several_results(owner, at)
    return resolver.resolve(found, scope)


def _several_results(results: Tree, at: Tree) -> MatgradError:
    usable = [
        (number, name) for number, (name, value) in enumerate(results.data.options) if value.op != "keyword"
    ]
    return error(f"this gives several results, and matgrad reads [{usable[-1][0]}], the {usable[-1][1]}", at)


def item(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """One of the values that `a, b = ...` unpacks."""
    number, count = tree.data
    if chosen := _chosen(resolver, tree.args[0], number, tree, scope):
        if chosen.op == "count" and count == 2:
            chosen.args = [like(tree, "ranked", chosen.args, 2)]
        return chosen
    whole = like(tree, "unpacked", resolver.all(tree.args, scope), count)
    return like(tree, "index", (whole,), ((Position(Size.of(number)),), True))


def picked_from_rows(resolver: Resolver, tree: Tree, scope: Scope) -> Tree | None:
    """Python's `P[np.arange(n), y]`: from each row, the entry that its label names."""
    rows, *rest = tree.data[0]
    is_range = isinstance(rows, Tree) and rows.op == "call" and rows.data.name in ("arange", "range")
    if not is_range or len(rows.args) != 1 or len(rest) != 1 or isinstance(rest[0], Slice):
        return None
    owner = like(tree, "ranked", resolver.all(tree.args, scope), 2)
    units = like(tree, "matching", (owner, names.label(resolver, rest[0], scope, kind=0)))
    return like(tree, "along", (like(tree, "*", (units, owner), "form"),), Along("sum", 1, False))


def _onehot(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """PyTorch also takes probabilities in place of labels, which a capital stands for."""
    label, *model = tree.args
    if model and label.op == "name" and is_capital(label.data):
        return resolver.resolve(label, scope)
    units = names.label(resolver, label, scope, kind=0)
    return like(tree, "matching", (*resolver.all(model, scope), units)) if model else units


def compare(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """A mask of 0 and 1."""
    sign, is_python = tree.data, resolver.vocabulary.dialect.language == "python"
    larger, smaller = tree.args[::-1] if sign in ("<", ">=") else tree.args
    is_zero = smaller.op == "number" and smaller.data == 0
    gap = larger if is_zero else Tree("add", [larger, smaller], ([False, True], is_python), tree)
    mask = form("abs", tree, form("sign", tree, gap)) if sign in ("==", "!=") else form("step", tree, gap)
    if sign in ("==", "<=", ">="):
        mask = Tree("add", [literal(1, tree), mask], ([False, True], is_python), tree)
    found = resolver.resolve(mask, scope)
    found.bracketed = tree.bracketed
    return found


def _mask(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    is_comparison = _revealed(resolver, tree.args[0], scope)[0].op == "compare"
    return resolver.resolve(tree.args[0] if is_comparison else form("step", tree, *tree.args), scope)


def _shape(resolver: Resolver, tree: Tree, scope: Scope) -> list[Size | None]:
    """The sizes that a call is given. One may be left open, as -1 or `[]`."""
    shape, inner = _revealed(resolver, tree, scope)
    if _form_name(shape) == "square_shape":
        sizes = _shape(resolver, shape.args[0], inner)
        return sizes * 2 if len(sizes) == 1 else sizes
    if _form_name(shape) == "shape_of":
        return [
            resolver.measure(form("count", tree, *shape.args, literal(axis, tree)), inner) for axis in (0, 1)
        ]
    trees = tree.args if tree.op in ("list", "block") else [tree]
    if len(trees) > 2:
        raise error("matgrad has scalars, vectors and matrices only", tree)
    return [None if size.data in (-1, "[]") else positions.length(resolver, size, scope) for size in trees]


def _measured_array(resolver: Resolver, tree: Tree, scope: Scope) -> tuple[Tree, Scope] | None:
    """The `x` of `x.shape` or `size(x)`."""
    shape, scope = _revealed(resolver, tree.args[0] if _form_name(tree) == "square_shape" else tree, scope)
    return (shape.args[0], scope) if _form_name(shape) == "shape_of" else None


def _eye(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    sizes = _shape(resolver, tree.args[0], scope)
    if len(set(sizes)) > 1 and not _measured_array(resolver, tree.args[0], scope):
        raise error("an identity matrix is square", tree)
    return like(tree, "eye", (), sizes[0] if sizes else None)


def _filled(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    shape, value = tree.args
    if model := _measured_array(resolver, shape, scope):
        return like(tree, "like", (resolver.resolve(*model),), int(value.data))
    sizes = _shape(resolver, shape, scope)
    if not sizes or None in sizes:
        raise error("expected one size or two", tree)
    return like(tree, "filled", (), (int(value.data), tuple(sizes)))


def _elastic(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """`vector(1)` and `matrix(2)` of matrixcalculus.org."""
    value, rank = tree.args
    is_plain = value.op == "number" and value.data in (0, 1)
    filled = like(tree, "filled", (), (int(value.data) if is_plain else 1, (None,) * int(rank.data)))
    return filled if is_plain else like(tree, "run", (resolver.resolve(value, scope), filled), ("", ""))


def _commutation(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    sizes = _shape(resolver, tree.args[0], scope)
    if len(sizes) != 2 or None in sizes:
        raise error("commutation takes two sizes", tree)
    return like(tree, "commutation", (), tuple(sizes))


def _reshape(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    inside, shape, order = tree.args
    args, sizes = resolver.all([inside], scope), _shape(resolver, shape, scope)
    if not sizes:
        raise error("expected one size or two", tree)
    return like(tree, "reshape", args, (sizes, _value(order, "C", "F") == "C"))


def _running_sum(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    vector = like(tree, "ranked", resolver.all(tree.args, scope), 1)
    ones = like(
        tree, "outer", (column := like(tree, "like", (vector,), 1), like(tree, "transpose", (column,)))
    )
    return like(tree, "@", (resolver.function("tril", (ones,), tree), vector))


def _outer(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    left, right = (like(arg, "vec", (arg,), True) for arg in resolver.all(tree.args, scope))
    return like(tree, "outer", (left, like(right, "transpose", (right,))))


def _clip(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    found = resolver.resolve(tree.args[0], scope)
    for name, limit in zip(("maximum", "minimum"), tree.args[1:], strict=True):
        if limit.data != "None":
            found = resolver.function(name, [found, resolver.resolve(limit, scope)], tree)
    return found


def _joined(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    arrays, how, axis = tree.args[0], tree.args[1].data, _value(tree.args[2], 0, 1, -1, None)
    if arrays.op not in ("list", "block") or (arrays.op == "block" and len(arrays.data) > 1):
        raise error("expected a list of arrays", arrays)
    cells = resolver.all(arrays.args, scope)
    if axis is None:
        cells = [like(cell, "vec", (cell,), True) for cell in cells]
    if how == "stack" and axis:
        how, cells = "column_stack", [like(cell, "ranked", (cell,), 1) for cell in cells]
    return like(
        tree, "stack", cells, "list" if how == "stack" else "hstack" if axis and how == "concatenate" else how
    )


def _swapped(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    if len({_value(axis, 0, 1, -1, -2) % 2 for axis in tree.args[1:]}) < 2:
        raise error("a transpose swaps two different axes", tree)
    return like(tree, ".T", (like(tree, "ranked", resolver.all(tree.args[:1], scope), 2),))


def _triangle(name: str) -> Form:
    """The half that a triangular solve reads. A Cholesky factor is that already."""

    def triangle(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
        factor, _ = _revealed(resolver, tree.args[0], scope)
        is_transposed = factor.op == ".T"
        factor = _revealed(resolver, factor.args[0], scope)[0] if is_transposed else factor
        is_triangle = _form_name(factor) == "chol" and is_transposed == (name == "triu")
        return resolver.resolve(tree.args[0] if is_triangle else form(name, tree, *tree.args), scope)

    return triangle


def _from_cholesky(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """The matrix that SciPy's pair of a factor and a flag stands for."""
    pair, scope = _revealed(resolver, tree.args[0], scope)
    if _form_name(pair) == "results":
        factor = pair.data.options[0][1]
        return resolver.resolve((factor.args[0] if factor.op == ".T" else factor).args[0], scope)
    if pair.op != "list" or len(pair.args) != 2:
        raise error("expected cho_factor(A), or a pair such as (L, True)", tree)
    is_lower = _value(pair.args[1], 0, 1)
    factor = resolver.resolve(form("lower" if is_lower else "upper", tree, pair.args[0]), scope)
    factors = [factor, like(tree, ".T", (factor,))]
    return like(tree, "@", factors if is_lower else factors[::-1])


def _reduced(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    how = _value(tree.args[1], "mean", "sum", "none")
    return resolver.resolve(tree.args[0] if how == "none" else form(how, tree, tree.args[0]), scope)


def _derivative(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    top, *variables = (arg.data.tree if arg.op == "shared" else arg for arg in tree.args)
    return resolver.derivative(top, variables, tree.data.name != "derivative", tree, scope)


def _operation(op: str, count: int = 1, data: Callable[..., Any] = lambda *_: None) -> Form:
    """A tree of this op over the first arguments. The others give its data."""
    return lambda resolver, tree, scope: like(
        tree, op, resolver.all(tree.args[:count], scope), data(*tree.args[count:])
    )


def _new_axis(axis: Tree) -> tuple[object, bool]:
    return ((None, WHOLE) if _value(axis, 0, 1, -1, -2) in (0, -2) else (WHOLE, None)), True


def _only_in_part(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    name = tree.data.name
    if name == "results":
        raise _several_results(tree, tree)
    advice = {"shape_of": "take one size, as in X.shape[0] or size(X, 1)", "eigenvalues": INSTEAD["eig"]}
    raise error(f"matgrad reads this only in part; {advice.get(name, INSTEAD['svd'])}", tree)


FORMS: dict[str, Form] = {
    "along": _along,
    "first_axis_or_all": _first_axis_or_all,
    "reduced": _reduced,
    "plain_norm": _norm("call"),
    **{f"{style}_norm": _norm(style) for style in ("linalg", "entrywise", "matlab")},
    "derivative": _derivative,
    "transposed_derivative": _derivative,
    "eye": _eye,
    "filled": _filled,
    "filled_like": _operation("like", data=lambda value: int(value.data)),
    "elastic": _elastic,
    "commutation": _commutation,
    "onehot": _onehot,
    "mask": _mask,
    "matching": _operation("matching", 2),
    "clip": _clip,
    "count": _operation("count", data=lambda axis: "longest" if axis.data == "longest" else _axis(axis)),
    "with_rank": _operation("ranked", data=lambda rank: int(rank.data)),
    "vector_or_matrix": _operation("ranked"),
    "ravel": _operation("vec", data=lambda order: _value(order, "C", "F") == "C"),
    "reshape": _reshape,
    "squeeze": _operation("squeeze", data=lambda *axis: _axis(*axis) if axis else None),
    "unsqueeze": _operation("index", data=_new_axis),
    "swapped": _swapped,
    "joined": _joined,
    "differences": _operation("differences", data=_axis),
    "dot": _operation("@", 2, lambda: "dot"),
    "plain_dot": _operation("@", 2, lambda: "plain"),
    "solve": _operation("\\", 2),
    "kron": _operation("⊗", 2),
    "outer": _outer,
    "running_sum": _running_sum,
    "einsum": einsum,
    "matrix_power": _operation("^", 2, lambda: "matrix"),
    "lower": _triangle("tril"),
    "upper": _triangle("triu"),
    "from_cholesky": _from_cholesky,
    **dict.fromkeys(("results", "shape_of", *_OF_A_SPECTRUM), _only_in_part),
}
