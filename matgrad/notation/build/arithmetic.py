"""Shapes of sums, entrywise operations and powers, with their broadcasts made explicit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from matgrad.expr import build, nodes
from matgrad.expr.functions import call
from matgrad.expr.nodes import Node, ShapeError
from matgrad.expr.sizes import ONE, ZERO, Shape, Size
from matgrad.expr.sizes import SCALAR as SCALAR_SHAPE
from matgrad.notation.parse.declarations import checked_size
from matgrad.notation.resolve.entities import COLUMN, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.infer.kinds import is_elastic
from matgrad.notation.limits import MOST_DIGITS
from matgrad.notation.parse.scripts import second_point
from matgrad.notation.source import Place, error
from matgrad.notation.build.terms import Shaper, Term, too_large, with_value
from matgrad.notation.tree import Tree

# A chain of `.*` is one node up to this length, so that building it stays linear.
_LONGEST_FLAT = 50


def combine(
    shaper: Shaper,
    terms: Sequence[Term],
    make: Callable[..., Node],
    tree: Place,
    verb: str,
    code: bool = False,
) -> Term:
    """An entrywise operation. A scalar combines with every entry, and a row with every row."""
    arrays = [term for term in terms if term.kind != SCALAR]
    if not arrays:
        return shaper.term(SCALAR_SHAPE, make, terms, tree)
    if code:
        terms = _as_in_numpy(shaper, terms, arrays)
        arrays = [term for term in terms if term.kind != SCALAR]
    widest = next((term for term in arrays if term.kind == MATRIX), arrays[0])
    shape = widest.shape
    if code and widest.kind != MATRIX and len({term.kind for term in arrays}) > 1:
        shape = (
            next(t for t in arrays if t.kind == COLUMN).shape[0],
            next(t for t in arrays if t.kind == ROW).shape[1],
        )
    fitted = [
        term
        if term.kind == SCALAR or term.shape == shape
        else _fitted(shaper, term, widest, shape, verb, code)
        for term in terms
    ]
    found = shaper.term(shape, make, fitted, tree)
    found.upright = any(term.upright for term in arrays)
    return found


def _as_in_numpy(shaper: Shaper, terms: Sequence[Term], arrays: list[Term]) -> Sequence[Term]:
    """Next to an array with two axes, a vector with one is a row."""
    columns = [term for term in arrays if term.kind == COLUMN]
    if len(columns) == len(arrays):
        flat = next((term for term in columns if not term.upright), None)
        upright = next((term for term in columns if term.upright), None)
        if flat and upright:
            message = "NumPy makes a matrix of a column and a 1-D vector; write x[:, None] and y[None, :]"
            raise error(message, upright.place, flat.place)
        return terms
    return [as_numpy_row(shaper, term) for term in terms]


def as_numpy_row(shaper: Shaper, term: Term) -> Term:
    return shaper.transposed(term) if term.kind == COLUMN and not term.upright else term


def _fitted(shaper: Shaper, term: Term, widest: Term, shape: Shape, verb: str, code: bool) -> Term:
    pair = sorted([widest, term], key=lambda item: item.place.start)

    def advice() -> str:
        is_flipped = shaper.same(term.shape[0], widest.shape[1]) and shaper.same(
            term.shape[1], widest.shape[0]
        )
        return transposing(pair[1], pair[0]) if is_flipped else ""

    complaint = shaper.clash(f"cannot {verb} {{}} and {{}}", *pair, advice=advice)
    is_matrix = ONE not in shape
    if not is_matrix or term.kind == MATRIX:
        shaper.unify_shapes(term.shape, shape, complaint)
        return term
    if term.kind == ROW:
        shaper.sizes.unify(term.shape[1], shape[1], complaint)
    elif code:
        shaper.sizes.unify(term.shape[0], shape[0], complaint)
    else:
        return _along_its_axis(shaper, term, widest, complaint)
    return shaper.term(shape, lambda node: _repeated(node, shaper.final_shape(shape)), (term,), term.place)


def transposing(term: Term, other: Term) -> str:
    """The end of a message that offers a term's transpose, so that it fits the other."""
    place, advice = term.place, f"; did you mean {term.operand}^T?"
    if isinstance(place, Tree) and place.op == "transpose":
        advice = f"; did you mean {place.args[0].quote} without the transpose?"
    for row in (term, other):
        if row.kind == ROW and isinstance(row.place, Tree) and is_primed_name(row.place):
            return f"; {second_point(row.place)}, or else check the transposes"
    return advice


def is_primed_name(tree: Tree) -> bool:
    return tree.op == "transpose" and tree.data == "'" and tree.args[0].op == "symbol"


def _repeated(node: Node, shape: Shape) -> Node:
    if node.shape == shape:
        return node
    return nodes.ones((shape[0], ONE)) @ node if node.is_row else node @ nodes.ones((shape[1], ONE)).T


def _along_its_axis(shaper: Shaper, vector: Term, matrix: Term, complaint: Callable[[], Exception]) -> Term:
    """A vector of a declared size combines along the one axis that has that size."""
    size = shaper.sizes.value(vector.shape[0])
    name = vector.operand
    ambiguous = shaper.clash(
        "a vector of {} could combine with the rows or the columns of {}",
        vector,
        matrix,
        advice=f"; write {name}^T for every row, or {name} 1^T for every column",
    )
    place = matrix.place
    if isinstance(place, Tree) and place.op == "symbol" and not place.data.entity.is_declared:
        advice = f"; a capital is a matrix, so if {place.quote} is a vector, declare '{place.quote}: vector'"
        ambiguous = shaper.clash("cannot combine {} and {}", vector, matrix, advice=advice)
    if not size.names <= shaper.declared_sizes:
        raise ambiguous()

    def make(node: Node) -> Node:
        shape = shaper.final_shape(matrix.shape)
        if shape.count(size) != 1:
            raise (
                ambiguous()
                if size in shape or not (shape[0].names | shape[1].names) <= shaper.declared_sizes
                else complaint()
            )
        return _repeated(node if shape[0] is size else node.T, shape)

    return shaper.term(matrix.shape, make, (vector,), vector.place)


def operands(shaper: Shaper, tree: Tree) -> list[Term]:
    """The terms of a tree's arguments. Next to another array, a bold 0 or 1 is just the number."""
    terms = [shaper.of[arg] for arg in tree.args]
    if any(map(is_elastic, tree.args)) and any(
        t.kind != SCALAR and not is_elastic(a) for a, t in zip(tree.args, terms, strict=True)
    ):
        return [
            shaper.constant(Fraction(a.data[0]), a) if is_elastic(a) else t
            for a, t in zip(tree.args, terms, strict=True)
        ]
    return terms


def add(shaper: Shaper, tree: Tree) -> Term:
    subtracted, code = tree.data
    terms = operands(shaper, tree)
    if code:
        _refuse_lost_matrix(shaper, tree, terms)
    elif any(term.kind == MATRIX for term in terms):
        for arg, term in zip(tree.args, terms, strict=True):
            if term.kind in (SCALAR, COLUMN):
                _refuse_loose_name(shaper, arg)

    def make(*args: Node) -> Node:
        return nodes.add(*[-arg if minus else arg for arg, minus in zip(args, subtracted, strict=True)])

    found = combine(shaper, terms, make, tree, "add", code)
    values = [term.value for term in terms if term.value is not None]
    if len(values) == len(terms):
        signed = (-value if minus else value for value, minus in zip(values, subtracted, strict=True))
        with_value(found, sum(signed, Fraction(0)))
    return found


def plain_names(tree: Tree) -> list[Entity] | None:
    """The symbols of a product of names, numbers and their powers. None for anything else."""
    found, pending = [], [tree]
    while pending:
        tree = pending.pop()
        if tree.op == "symbol":
            found.append(tree.data.entity)
        elif tree.op in ("run", "neg", "^", "glued"):
            pending += reversed(tree.args)
        elif tree.op != "number":
            return None
    return found


def _refuse_loose_name(shaper: Shaper, tree: Tree) -> None:
    names = plain_names(tree) or []
    loose = [
        e for e in names if e in shaper.new and not e.is_declared and not e.size and e.letter[0].islower()
    ]
    if loose and not any(e.kind & (ROW | MATRIX) for e in names) and loose[0].letter != "pi":
        text = tree.quote if tree.op == "symbol" else f"({tree.quote})"
        message = (
            f"{text} is added to a matrix; write {text}^T for every row, {text} 1^T for every column "
            f"or {text} I for the diagonal, or declare '{loose[0].text}: scalar' for every entry"
        )
        raise error(message, tree)


def _refuse_lost_matrix(shaper: Shaper, tree: Tree, terms: list[Term]) -> None:
    """In `x @ w - y`, with `y` a vector, the author has a matrix in lower case."""
    vectors = [a for a, t in zip(tree.args, terms, strict=True) if t.kind == COLUMN and a.op == "symbol"]
    for arg, term in zip(tree.args, terms, strict=True):
        names = (
            plain_names(Tree("run", arg.args, None, arg)) if arg.op == "@" and term.kind == SCALAR else None
        )
        if names and vectors and not any(entity.is_declared for entity in [*names, vectors[0].data.entity]):
            message = f"one side of {arg.quote} may be a matrix; declare it, as in '{names[0].text}: m x n'"
            raise error(message, arg)


def negative(shaper: Shaper, tree: Tree) -> Term:
    inner = shaper.of[tree.args[0]]
    found = shaper.term(inner.shape, Node.__neg__, (inner,), tree)
    found.upright = inner.upright
    return with_value(found, None if inner.value is None else -inner.value)


def reciprocal(shaper: Shaper, term: Term) -> Term:
    if term.value == 0:
        raise error("division by zero", term.place)
    found = shaper.term(term.shape, lambda node: node**-1, (term,), term.place)
    found.upright = term.upright
    return with_value(found, term.value and 1 / term.value)


def entrywise(shaper: Shaper, tree: Tree) -> Term:
    """`.*` and `./`, and NumPy's `*` and `/`."""
    left, right = operands(shaper, tree)
    divides = tree.op in ("./", "/")
    first = tree.args[0]
    continues = first.op == tree.op == ".*" and not first.bracketed

    def make(one: Node, other: Node) -> Node:
        is_flat = continues and one.op == "mul" and len(one.args) < _LONGEST_FLAT
        if divides and one.op == "number" and one.data == 1:
            return other
        return nodes.mul(*one.args, other) if is_flat else nodes.mul(one, other)

    terms = [left, reciprocal(shaper, right) if divides else right]
    found = combine(shaper, terms, make, tree, "combine", tree.op in ("*", "/"))
    return with_value(
        found, None if left.value is None or terms[1].value is None else left.value * terms[1].value
    )


def power(shaper: Shaper, tree: Tree) -> Term:
    base, exponent = shaper.of[tree.args[0]], shaper.of[tree.args[1]]
    if tree.op in ("^", "^t") and exponent.kind == MATRIX:
        a, x = base.operand, exponent.operand
        advice = f"{a}.^{x} for entrywise, or expm(log({a}) {x})"
        raise error(f"a matrix as an exponent is ambiguous; write {advice}", tree)
    if tree.op == "^" and base.kind == MATRIX:
        return _matrix_power(shaper, tree, base, exponent)
    found = combine(shaper, [base, exponent], nodes.power, tree, "combine", tree.op == "**")
    if base.value is None or exponent.value is None:
        return found
    if base.value == 0 and exponent.value < 0:
        raise error("division by zero", tree)
    bits = max(abs(base.value.numerator), base.value.denominator).bit_length() - 1
    if bits * abs(exponent.value) > 4 * MOST_DIGITS:
        raise too_large(tree)
    is_exact = exponent.value.denominator == 1 and abs(exponent.value) <= 4 * MOST_DIGITS
    return with_value(found, base.value ** int(exponent.value) if is_exact else None)


def _matrix_power(shaper: Shaper, tree: Tree, base: Term, exponent: Term) -> Term:
    value, mark = exponent.value, exponent.place.quote
    entrywise_text = f"{base.operand}.^{mark}"
    is_square = shaper.same(*base.shape)
    if tree.data == "**":
        raise error(
            f"write {entrywise_text} for entrywise, or {base.operand}^{mark} for the matrix power", tree
        )
    if tree.data == "summed" and not is_square and value != -1:
        raise error(
            f"write {entrywise_text} for entrywise; for the matrix power, declare a square shape", tree
        )
    what = "an inverse" if value == -1 else "a matrix power"
    advice = (
        f"; for the pseudo-inverse, write pinv({base.place.quote})"
        if value == -1
        else f"; did you mean {entrywise_text}?"
    )
    shaper.sizes.unify(
        *base.shape, shaper.clash(f"{what} needs a square matrix, not {{}}", base, advice=advice)
    )
    if value is not None and abs(value) == Fraction(1, 2):
        require(shaper, tree.args[0], "spd")
        root = shaper.term(base.shape, lambda node: call("sqrtm", node), (base,), tree)
        return root if value > 0 else shaper.term(base.shape, lambda node: call("inv", node), (root,), tree)
    size = _as_size(shaper, tree.args[1], entrywise_text) if value is None or value.denominator != 1 else None
    size = checked_size(Size.of(int(value or 0)), exponent.place) if size is None else size
    is_inverse = bool(size.terms) and size.terms[0][1] < 0
    times = size * -1 if is_inverse else size

    def make(node: Node) -> Node:
        count = shaper.final(times)
        if not (is_inverse and count is ONE):
            node = call(
                "matpow", node, build.size(count) if count.constant is None else nodes.number(count.constant)
            )
        return call("inv", node) if is_inverse else node

    return shaper.term(base.shape, make, (base,), tree)


def _as_size(shaper: Shaper, tree: Tree, entrywise_text: str) -> Size:
    """The exponent of a matrix is a whole number, so its names become sizes."""
    value = shaper.of[tree].value
    if value is not None and value.denominator == 1:
        return Size.of(int(value))
    if tree.op == "symbol" and (entity := tree.data.entity).kind == SCALAR and not entity.arity:
        if not entity.size and (entity.is_variable or entity not in shaper.new):
            raise error(
                f"the exponent of a matrix is a whole number, so it cannot be the symbol {entity.text}", tree
            )
        size: Size = entity.size or Size.of(entity.text)
        entity.size = size
        return size
    if tree.op not in ("add", "neg", "run") or (tree.op == "run" and "/" in tree.data):
        message = f"a matrix power takes a whole number, a size or 1/2; did you mean {entrywise_text}?"
        raise error(message, tree, kind=ShapeError)
    sizes = [_as_size(shaper, arg, entrywise_text) for arg in tree.args]
    total = ZERO if tree.op == "add" else Size.of(-1 if tree.op == "neg" else 1)
    for at, size in enumerate(sizes):
        total = checked_size(
            total + size * (-1 if tree.data[0][at] else 1) if tree.op == "add" else total * size, tree
        )
    return total


def require(shaper: Shaper, tree: Tree, needed: str) -> None:
    """Gives a bare symbol the property that a function needs of it."""
    if tree.op == "symbol" and (entity := tree.data.entity) in shaper.new and entity.kind == MATRIX:
        if "diagonal" in entity.properties or "spd" in entity.properties:
            return
        entity.properties = entity.properties - {"symmetric"} | {needed}


def transpose(shaper: Shaper, tree: Tree) -> Term:
    base = shaper.of[tree.args[0]]
    if tree.op == ".T" and base.kind == COLUMN and not base.upright:
        return base
    if base.kind != SCALAR:
        return shaper.transposed(base, tree)
    if tree.op == "^t" and len(tree.args) == 1:
        raise error("the index t can only select; for the powers, use a vector of them", tree)
    if tree.op == "^t":
        return power(shaper, tree)
    # On a scalar name, `^t` is a power, and so is `^T` if T is a size.
    is_name = tree.args[0].op in ("symbol", "number")
    horizon = shaper.resolver.entities.get(("T", 0))
    if is_name and tree.data == "t":
        raise error("declare 't: scalar' to raise a scalar to the power t", tree)
    if is_name and horizon and horizon.size and tree.quote.rstrip("}").endswith("T"):
        size = horizon.size
        return shaper.term(base.shape, lambda node: node ** build.size(shaper.final(size)), (base,), tree)
    entity = tree.args[0].data.entity if tree.args[0].op == "symbol" else None
    if entity and entity in shaper.new and not entity.is_declared:
        name = entity.name.text
        message = f"{name} is transposed, but fits only as a scalar; check the transposes, or declare {name}"
        raise error(message, tree, kind=ShapeError)
    return base
