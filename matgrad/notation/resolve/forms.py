"""What a call means: an entry of the table, a piece of notation, or the user's own function."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

from matgrad.expr.sizes import Size
from matgrad.notation.lex.brackets import tokenize
from matgrad.notation.lex.spellings import words
from matgrad.notation.limits import DEEPEST_NESTING
from matgrad.notation.parse.operators import parse
from matgrad.notation.resolve.entities import Along, Applied
from matgrad.notation.source import Source, error
from matgrad.notation.tree import Call, Range, Slice, Tree
from matgrad.notation.vocabulary import MACROS, OPERATORS, Vocabulary, Written, spelled

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver

_REDUCTIONS = words("sum mean prod max min")
_ALONG_AN_AXIS = words("sum mean max min softmax logsumexp logsoftmax")
_MATRIX_FUNCTION_TOO = words("exp log sqrt")
# NumPy gives these a meaning on other shapes too.
_OTHERWISE_IN_NUMPY = words("inner tril triu diagm")
_AXIS, _KEEP = ("axis", "dim"), ("keepdims", "keepdim")


def built_in(resolver: Resolver, tree: Tree) -> Tree:
    call: Call = tree.data
    if call.order:
        plain = Tree("call", tree.args, call._replace(order=0), tree)
        return _slope(resolver, plain, call.order)
    if form := _FORMS.get(call.name):
        return form(resolver, tree)
    if call.name in spelled():
        return _table(resolver, tree)
    _check(tree, len(MACROS[call.name][0].split()) if call.name in MACROS else 2)
    if call.name == "gelu" and call.prefix.startswith(("jax.", "nn.")) and "functional" not in call.prefix:
        raise error("JAX's gelu is an approximation; write it out with tanh, or write gelu(x) for erf", tree)
    if call.name in MACROS:
        return _expanded(resolver, MACROS[call.name][1], tree.args, tree)
    op, args = OPERATORS[call.name], resolver.all(tree.args)
    if op in "+-":
        return resolver.tree("add", args, ([False, op == "-"], call.code), tree)
    return resolver.tree(op, args, None, tree)


def _expanded(resolver: Resolver, formula: str, args: Sequence[Tree], at: Tree) -> Tree:
    """A formula in `a` and `b`, with the arguments in their places."""
    arguments = _arguments(resolver, "ab"[: len(args)], args)
    with resolver.within(arguments=arguments, site=resolver.site or at, in_trace=False):
        return resolver.resolve(_parsed(formula))


@cache
def _parsed(formula: str) -> Tree:
    return parse(tokenize(Source(formula)), Vocabulary())


def _check(tree: Tree, *counts: int, options: Sequence[str] = ()) -> dict[str, Tree]:
    """Checks the number of arguments, and returns the options."""
    call: Call = tree.data
    if len(tree.args) not in counts:
        wanted = " or ".join(map(str, sorted(set(counts))))
        message = f"{call.name} takes {wanted} argument{'s' * (wanted != '1')}, not {len(tree.args)}"
        raise error(message + ", counting what stands before the dot" * (call.prefix == "."), tree)
    for name, value in call.options:
        if name not in options and name != "entrywise":
            raise error(f"matgrad does not read the option {name} of {call.name}", value)
    return dict(call.options)


def _option(options: dict[str, Tree], names: Sequence[str]) -> Tree | None:
    found = next((options[name] for name in names if name in options), None)
    return None if found and found.data == "None" else found


def _whole_number(tree: Tree, allowed: Sequence[int]) -> int:
    if tree.op != "number" or tree.data not in allowed:
        raise error(f"expected {' or '.join(map(str, allowed))}", tree)
    return int(tree.data)


def _along(name: str, axis: Tree, options: dict[str, Tree]) -> Along:
    keep = _option(options, _KEEP)
    number = _whole_number(axis, (0, 1, -1, -2))
    return Along(name, 0 if number == -2 else number, keep is not None and keep.data == "True")


def _table(resolver: Resolver, tree: Tree) -> Tree:
    call: Call = tree.data
    choices = spelled()[call.name]
    name = min(choices, key=lambda function: len(function.takes)).name
    if name in _ALONG_AN_AXIS and (along := _axis_call(resolver, tree, name)):
        return along
    if name == "sum" and len(tree.args) == 1 and (letters := resolver.implicit_indices(tree.args[0])):
        return resolver.sum_over([Range(letter) for letter in letters], tree.args[0], tree)
    if name in ("max", "min") and len(tree.args) > 2:
        found, *rest = resolver.all(tree.args)
        for arg in rest:
            found = resolver.function(f"{name}imum", (found, arg), tree)
        return found
    options = _check(
        tree,
        *[len(function.takes) for function in choices],
        options=(*_AXIS, *_KEEP) * (name in _ALONG_AN_AXIS),
    )
    choices = tuple([function for function in choices if len(function.takes) == len(tree.args)])
    name = choices[0].name
    in_doubt = (
        name in _MATRIX_FUNCTION_TOO and resolver.in_trace and not (call.code or "entrywise" in options)
    )
    doubt = "trace" if in_doubt and not resolver.scope.vocabulary.printed else ""
    if call.code and choices[0].rowwise and (name == "logsumexp" or "special" in call.prefix):
        doubt = "axis"
    if call.code and name in _OTHERWISE_IN_NUMPY:
        doubt = "numpy"
    was = resolver.in_trace
    resolver.in_trace, resolver.in_reduction = was or name == "tr", name in _REDUCTIONS
    args = resolver.all(tree.args)
    resolver.in_trace = was
    return resolver.tree("function", args, Applied(choices, doubt), tree)


def _axis_call(resolver: Resolver, tree: Tree, name: str) -> Tree | None:
    """A reduction with NumPy's `axis`, or with MATLAB's dimension as in `sum(A, 2)`."""
    call: Call = tree.data
    options = dict(call.options)
    axis = _option(options, _AXIS)
    if axis is None and len(tree.args) == 2:
        second = tree.args[1]
        is_pairwise = name in ("max", "min") and (not call.code or not call.prefix or second.op != "number")
        if is_pairwise:
            return None
        if second.data == "all":
            return resolver.function(name, resolver.all(tree.args[:1]), tree)
        if not call.code:
            along = Along(name, _whole_number(second, (1, 2)) - 1, True)
            return resolver.tree("along", resolver.all(tree.args[:1]), along, tree)
        axis = second
    if axis is None:
        return None
    _check(tree, 1 + (axis in tree.args), options=(*_AXIS, *_KEEP))
    return resolver.tree("along", resolver.all(tree.args[:1]), _along(name, axis, options), tree)


def _norm(resolver: Resolver, tree: Tree) -> Tree:
    options = _check(tree, 1, 2, options=("ord", "p", *_AXIS, *_KEEP))
    order = tree.args[1] if len(tree.args) > 1 else _option(options, ("ord", "p"))
    args = resolver.all(tree.args[:1])
    if order and order.op == "keyword":
        word = {"fro": "F", "nuc": "*"}.get(order.data, order.data.lower())
        if word not in ("F", "*", "inf", "none"):
            raise error("expected the order of a norm, such as 1, 'fro' or inf", order)
        args += [resolver.tree("keyword", (), word, order)] * (word != "none")
    elif order:
        args.append(resolver.resolve(order))
    if axis := _option(options, _AXIS):
        return resolver.tree("along", args, _along("norm", axis, options), tree)
    return resolver.tree("norm", args, _norm_style(tree.data, has_order=len(args) > 1), tree)


def _norm_style(call: Call, has_order: bool) -> str:
    """`linalg.norm` has the operator norms, and the `norm` of PyTorch and TensorFlow is entrywise."""
    prefix = call.prefix.lower()
    if prefix == "cp." or (not prefix and (has_order or not call.code)):
        return "call"
    is_linalg = ("linalg" in prefix or "la." in prefix) and not prefix.startswith("tf.")
    return "linalg" if is_linalg and has_order else "torch"


def _derivative(resolver: Resolver, tree: Tree) -> Tree:
    name = tree.data.name
    _check(tree, 2, *[3] * name.startswith("hess"))
    variables = list(tree.args[1:])
    if name.startswith("hess") and len(variables) == 1:
        variables *= 2
    return resolver.derivative(tree.args[0], variables, name == "jacobian", tree)


def _sizes(resolver: Resolver, trees: Sequence[Tree]) -> tuple[Size | Tree, ...]:
    """Each size, or for `len(x)` and `X.shape[0]` the tree that measures it."""
    if len(trees) == 1 and trees[0].op in ("list", "block"):
        trees = trees[0].args
    found: list[Size | Tree] = []
    for tree in trees:
        if tree.op == "call" and tree.data.name in ("len", "numel", "size"):
            found.append(resolver.resolve(tree))
            continue
        size = resolver.plain_size(tree)
        if size.constant is not None and size.constant < 1:
            raise error("a size is at least 1", tree)
        found.append(size)
    return tuple(found)


def _measured(sizes: Sequence[Size | Tree]) -> list[Tree]:
    return [size for size in sizes if isinstance(size, Tree)]


def _eye(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 0, 1, 2)
    sizes = _sizes(resolver, tree.args)
    if len(set(sizes)) > 1:
        raise error("an identity matrix is square", tree)
    return resolver.tree("eye", _measured(sizes), sizes[0] if sizes else None, tree)


def _filled(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 1, 2)
    sizes = _sizes(resolver, tree.args)
    if len(sizes) > 2:
        raise error("matgrad has scalars, vectors and matrices only", tree)
    return resolver.tree("filled", _measured(sizes), (int(tree.data.name == "ones"), sizes), tree)


def _filled_like(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 1)
    return resolver.tree("like", resolver.all(tree.args), int(tree.data.name == "ones_like"), tree)


def _constant_array(resolver: Resolver, tree: Tree) -> Tree:
    """`vector(1)` and `matrix(2)` of matrixcalculus.org."""
    _check(tree, 1)
    value = tree.args[0]
    is_plain = value.op == "number" and value.data in (0, 1)
    sizes = (None,) * (1 + (tree.data.name == "matrix"))
    filled = resolver.tree("filled", (), (int(value.data) if is_plain else 1, sizes), tree)
    return filled if is_plain else resolver.tree("run", (resolver.resolve(value), filled), ("", ""), tree)


def _commutation(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 2)
    sizes = _sizes(resolver, tree.args)
    return resolver.tree("commutation", _measured(sizes), sizes, tree)


def _reshape(resolver: Resolver, tree: Tree) -> Tree:
    options = _check(tree, 2, 3, options=("order",))
    wanted = tree.args[1].args if tree.args[1].op in ("list", "block") else tree.args[1:]
    if len(wanted) > 2:
        raise error("matgrad has scalars, vectors and matrices only", tree)
    sizes = [
        None if size.op == "number" and size.data == -1 else _sizes(resolver, [size])[0] for size in wanted
    ]
    args = [resolver.resolve(tree.args[0]), *_measured([size for size in sizes if size])]
    return resolver.tree("reshape", args, (sizes, _is_row_major(tree, options)), tree)


def _is_row_major(tree: Tree, options: dict[str, Tree]) -> bool:
    if tree.data.prefix == "cp." and "order" not in options:
        raise error("CVXPY and CuPy differ in the order of entries; add order='F' or order='C'", tree)
    return bool(tree.data.code) and not ("order" in options and options["order"].data == "F")


def _flatten(resolver: Resolver, tree: Tree) -> Tree:
    options = _check(tree, 1, options=("order",))
    is_row_major = tree.data.name != "vec" and _is_row_major(tree, options)
    return resolver.tree("vec", resolver.all(tree.args), is_row_major, tree)


def _operator(op: str, count: int) -> Callable[[Resolver, Tree], Tree]:
    def form(resolver: Resolver, tree: Tree) -> Tree:
        _check(tree, count)
        return resolver.tree(op, resolver.all(tree.args), tree.data, tree)

    return form


def _transpose(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 1, *[3] * tree.data.code)
    axes = [_whole_number(axis, (0, 1, -1, -2)) % 2 for axis in tree.args[1:]]
    if len(set(axes)) < len(axes):
        raise error("a transpose swaps two different axes", tree)
    return resolver.tree(".T" if tree.data.code else "transpose", resolver.all(tree.args[:1]), None, tree)


def _spread(resolver: Resolver, tree: Tree) -> Tree:
    """NumPy's `var` and `std` divide by n, and PyTorch's by n - 1. A method does not say whose it is."""
    options = _check(tree, 1, options=("ddof", "correction", "unbiased"))
    libraries = tree.source.text if tree.data.prefix == "." else tree.data.prefix
    usual = {int(word == "torch") for word in re.findall(r"\b(j?np|numpy|torch)\.", libraries)}
    if unbiased := _option(options, ("unbiased",)):
        usual = {int(unbiased.data not in ("False", 0))}
    lost = _option(options, ("ddof", "correction"))
    if not lost and len(usual) != 1:
        message = "NumPy divides by n and PyTorch by n - 1; add ddof=0 or ddof=1, or write np. or torch."
        raise error(message, tree)
    formula = "sum((a - mean(a)).^2) / (numel(a) - b)"
    lost = lost or Tree("number", (), Fraction(usual.pop()), tree)
    formula = formula.replace(" - b", "") if lost.data == 0 else formula
    formula = f"sqrt({formula})" if tree.data.name == "std" else formula
    return _expanded(resolver, formula, (tree.args[0], lost), tree)


def _differences(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 1)
    return _expanded(resolver, "a[2:end] - a[1:end - 1]", tree.args, tree)


def _normalize(resolver: Resolver, tree: Tree) -> Tree:
    options = _check(tree, 1, options=("p", *_AXIS))
    args = resolver.all([tree.args[0], *filter(None, [_option(options, ("p",))])])
    axis = _option(options, _AXIS)
    along = _along("norm", axis, {})._replace(keepdims=True) if axis else Along("norm", 1, True)
    return resolver.tree("/", (args[0], resolver.tree("along", args, along, tree)), None, tree)


def _leaky_relu(resolver: Resolver, tree: Tree) -> Tree:
    names = ("negative_slope", "alpha")
    options = _check(tree, 1, 2, options=names)
    slope = tree.args[1] if len(tree.args) > 1 else _option(options, names)
    if not slope and not tree.data.prefix:
        raise error("libraries differ in the slope; give it, as in leaky_relu(x, 0.01)", tree)
    usual = Tree("number", (), Fraction(1, 5 if tree.data.prefix.startswith("tf.") else 100), tree)
    return _expanded(resolver, "relu(a) - b relu(-a)", (tree.args[0], slope or usual), tree)


def _outer(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 2)
    left, right = (resolver.tree("vec", (arg,), True, arg) for arg in resolver.all(tree.args))
    return resolver.tree("outer", (left, resolver.tree("transpose", (right,), None, right)), None, tree)


def _unchanged(resolver: Resolver, tree: Tree) -> Tree:
    _check(tree, 1)
    return resolver.resolve(tree.args[0])


def _count(resolver: Resolver, tree: Tree) -> Tree:
    name = tree.data.name
    _check(tree, 1, *[2] * (name == "size"))
    axis = _whole_number(tree.args[1], (0, 1, -1)) if len(tree.args) > 1 else 0 if name == "len" else None
    return resolver.tree("count", resolver.all(tree.args[:1]), axis, tree)


def _clip(resolver: Resolver, tree: Tree) -> Tree:
    options = _check(tree, 1, 2, 3, options=("min", "max", "a_min", "a_max"))
    options = dict(zip(("min", "max"), tree.args[1:], strict=False)) | options
    found = resolver.resolve(tree.args[0])
    for name, keys in (("maximum", ("min", "a_min")), ("minimum", ("max", "a_max"))):
        if limit := _option(options, keys):
            found = resolver.function(name, [found, resolver.resolve(limit)], tree)
    return found


def _concatenate(resolver: Resolver, tree: Tree) -> Tree:
    axis = _option(_check(tree, 1, options=_AXIS), _AXIS)
    if tree.args[0].op != "list":
        raise error("expected a list of arrays", tree.args[0])
    cells = resolver.all(tree.args[0].args)
    name = tree.data.name
    if not name.endswith("stack"):
        name = "hstack" if axis is not None and _whole_number(axis, (0, 1, -1)) else "concatenate"
    return resolver.tree("stack", cells, name, tree)


def _slogdet(resolver: Resolver, tree: Tree) -> Tree:
    raise error("slogdet gives a pair; write slogdet(A)[1] or logdet(A)", tree)


def log_of_determinant(
    resolver: Resolver, call: Tree, places: Sequence[Tree | Slice | None], at: Tree
) -> Tree:
    _check(call, 1)
    place = places[0]
    if len(places) > 1 or not isinstance(place, Tree) or place.data not in (1, -1):
        return _slogdet(resolver, at)
    found = resolver.all(call.args)
    for name in ("det", "abs", "log"):
        found = [resolver.function(name, found, at)]
    return found[0]


_FORMS: dict[str, Callable[[Resolver, Tree], Tree]] = {
    "norm": _norm,
    **dict.fromkeys(words("grad gradient hess hessian jacobian"), _derivative),
    **dict.fromkeys(words("eye identity"), _eye),
    **dict.fromkeys(words("ones zeros"), _filled),
    **dict.fromkeys(words("ones_like zeros_like"), _filled_like),
    **dict.fromkeys(words("vector matrix"), _constant_array),
    **dict.fromkeys(words("vec flatten ravel"), _flatten),
    **dict.fromkeys(words("item array asarray tensor"), _unchanged),
    **dict.fromkeys(words("len numel size"), _count),
    **dict.fromkeys(words("clip clamp"), _clip),
    **dict.fromkeys(words("concatenate cat hstack vstack column_stack"), _concatenate),
    "commutation": _commutation,
    "reshape": _reshape,
    "slogdet": _slogdet,
    "dot": _operator("@", 2),
    "solve": _operator("\\", 2),
    "kron": _operator("⊗", 2),
    "outer": _outer,
    **dict.fromkeys(words("var std"), _spread),
    "diff": _differences,
    "normalize": _normalize,
    "leaky_relu": _leaky_relu,
    "t": _transpose,
    "transpose": _transpose,
}


def _arguments(resolver: Resolver, keys: Sequence[str], args: Sequence[Tree]) -> dict[str, tuple[Tree, Tree]]:
    return {key: (resolver.resolve(arg), arg) for key, arg in zip(keys, args, strict=True)}


def user(resolver: Resolver, tree: Tree) -> Tree:
    name: Written = tree.data[0]
    call: Call = tree.data[1]
    definition = resolver.scope.definitions.get(name.key)
    as_call = Tree("call", tree.args, call._replace(name=name.text), tree)
    if definition is None:
        _check(as_call, 1)
        if any(item in resolver.bound for item in name.subscripts):
            raise error("a function takes no index", tree)
        resolver.scope.vocabulary.functions.add(name.key)
        text = resolver.generic_names.setdefault(name.key, name.text)
        return resolver.tree("generic", resolver.all(tree.args), (text, call.order), tree)
    if definition.alias:
        word = definition.alias if definition.alias in spelled() else definition.alias.lower()
        return built_in(resolver, Tree("call", tree.args, call._replace(name=word), tree))
    if call.order:
        return _slope(resolver, Tree("user", tree.args, (name, call._replace(order=0)), tree), call.order)
    parameters = [parameter.data.key for parameter in definition.parameters or ()]
    _check(as_call, len(parameters))
    arguments = _arguments(resolver, parameters, tree.args)
    if definition in resolver.calling:
        raise error(f"{name.text} is defined in terms of itself", tree, (definition.head, "defined here"))
    if len(resolver.calling) > DEEPEST_NESTING // 10:
        raise error(f"functions may call each other {DEEPEST_NESTING // 10} deep at most", tree)
    with resolver.within(arguments=arguments, calling=(*resolver.calling, definition), in_trace=False):
        return resolver.resolve(resolver.scope.body(definition))


def _slope(resolver: Resolver, call: Tree, order: int) -> Tree:
    """`f'(z)` of an entrywise function that is known."""
    if len(call.args) != 1:
        raise error("a prime needs a function of one argument; use grad(f, x)", call)
    argument = resolver.resolve(call.args[0])
    point = resolver.tree("point", (argument,), None, call)
    stand_in = Tree("name", (), Written.of("#"), call)
    with resolver.within(arguments={"#": (point, stand_in)}):
        value = resolver.resolve(Tree(call.op, (stand_in,), call.data, call))
    return resolver.tree("slope", (value, point), order, call)
