"""Decides which names are scalars, vectors and matrices, by the manual's preferences in their order.

It only advises: where nothing fits, the shapes that follow from its choice give the error.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from matgrad.notation.infer.capitals import Regions, settle_capitals
from matgrad.notation.infer.kinds import Kinds, base_of, is_arithmetic, is_elastic
from matgrad.notation.lex.spellings import words
from matgrad.notation.resolve.entities import ARRAY, COLUMN, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.tree import Tree

_NEED_AN_ARRAY = words("transpose .T pinv vec reshape along index count norm")
# One sum that becomes a vector can make another one so. Passes in both directions settle any real case.
_PASSES = 8


def needed_as_arrays(kinds: Kinds) -> list[Entity]:
    """The names that cannot be scalars unless something is pointless."""
    _nothing_pointless(kinds)
    return [entity for entity, variable in kinds.names.items() if not kinds.solver.sets[variable] & SCALAR]


def decide(kinds: Kinds, arrays: Sequence[Entity], goals: Mapping[Tree, int]) -> None:
    """Sets each name's kind. `arrays` are needed as such elsewhere, and `goals` are kinds wished for."""
    _nothing_pointless(kinds)
    for entity in filter(kinds.names.__contains__, arrays):
        kinds.wish_name(entity, ARRAY)
    regions = Regions(kinds)
    _dotted_operands(kinds, regions)
    for tree in _evident_scalars(kinds):
        kinds.wish(tree, SCALAR)
    settle_capitals(kinds, regions)
    _pi_is_the_number(kinds)

    for tree, kind in goals.items():
        kinds.wish(tree, kind)
    for tree in kinds.order:
        if tree.op in ("derivative", "differential") and tree.args[0].op != "derivative":
            kinds.wish(tree.args[0], SCALAR)

    for run in kinds.prefixes:
        _right_of_matrices(kinds, run)
    _added_to_vectors(kinds)
    for run in kinds.prefixes:
        _outer_products(kinds, run)
    _added_to_vectors(kinds)

    for tree in _scalars_first(kinds):
        kinds.wish(tree, SCALAR)
    _added_to_vectors(kinds)
    for entity in sorted(kinds.names, key=lambda entity: not entity.is_coefficient):
        for kind in (SCALAR, COLUMN, MATRIX):
            left = kinds.wish_name(entity, kind)
        entity.kind = left if left in (COLUMN, ROW, MATRIX) else SCALAR


def _nothing_pointless(kinds: Kinds) -> None:
    for entity in kinds.names:
        if entity.bold or entity in kinds.matrices:
            kinds.wish_name(entity, ARRAY)
    for tree in kinds.order:
        for order in tree.args[1:] if tree.op == "norm" else ():
            kinds.wish(order, MATRIX if _starts_with_capital(order) else SCALAR)
    wanted = [arg for tree in kinds.order for arg in _array_arguments(tree)]
    for arg in sorted(wanted, key=lambda arg: arg.op != "symbol"):
        if not _is_residual(kinds, arg):
            kinds.wish(arg, ARRAY)


def _array_arguments(tree: Tree) -> Sequence[Tree]:
    op = tree.op
    if op == "function":
        function = tree.data.functions[0]
        pairs = zip(tree.args, function.takes, strict=True)
        return () if function.entrywise else [arg for arg, axes in pairs if axes != ("1", "1")]
    if op == "⊗" or (op == ".*" and not any(arg.op == "number" for arg in tree.args)):
        return [arg for arg in tree.args if not _is_pi(arg)]
    if op == "add" and any(map(is_elastic, tree.args)):
        return (tree,)
    return tree.args[1:] if op == "\\" else tree.args[:1] if op in _NEED_AN_ARRAY else ()


def _is_residual(kinds: Kinds, tree: Tree) -> bool:
    """In `||w^T x - y||`, the norm is of one residual. It does not make `y` a vector."""
    return tree.op == "add" and any(_is_inner_product(kinds, term) for term in tree.args)


def _is_inner_product(kinds: Kinds, tree: Tree) -> bool:
    if tree.op != "run" or kinds[tree.args[0]] != ROW:
        return False
    return [bool(kinds[factor] & COLUMN) for factor in tree.args[1:]] == [False] * (len(tree.args) - 2) + [
        True
    ]


def _dotted_operands(kinds: Kinds, regions: Regions) -> None:
    """`x.^2` has an array, but the dot of `1./m * sum(x)` is MATLAB's habit."""
    for tree in kinds.order:
        if tree.op in (".*", "./", ".^") and tree.data != "^" and not regions.meets_a_scalar(tree):
            is_power_of_name = tree.op == ".^" and tree.args[0].op != "number"
            kinds.wish(tree.args[0] if is_power_of_name else tree, ARRAY)


def _evident_scalars(kinds: Kinds) -> Iterator[Tree]:
    """Namesakes side by side, as in `G m_1 m_2`, are not two vectors. The `t` of `e^{A t}` is a time."""
    for run in kinds.prefixes:
        for left, link, right in zip(run.args, run.data[1:], run.args[1:], strict=False):
            if not link and _lower_case_stem(left) and _lower_case_stem(left) == _lower_case_stem(right):
                yield from (left, right)
    for tree in kinds.order:
        if tree.op == "function" and tree.data.doubt == "power" and base_of(tree.args[0]).op == "run":
            for factor in base_of(tree.args[0]).args:
                terms = factor.args if factor.op == "add" else (factor,)
                if any(term.op == "symbol" and term.data.entity.letter in ("t", "tau") for term in terms):
                    yield factor


def _lower_case_stem(tree: Tree) -> str:
    """That of a name with a subscript."""
    name = tree.data.entity.name if tree.op == "symbol" else None
    return name.stem if name and name.subscripts and name.stem.islower() else ""


def _pi_is_the_number(kinds: Kinds) -> None:
    """Unless a matrix multiplies it, as in `P pi - pi`."""
    for run in kinds.prefixes:
        if _is_pi(run.args[-1]) and run.data[-1] != "/" and kinds[run.args[-2]] in (ROW, MATRIX):
            kinds.wish(run.args[-1], COLUMN)
    for tree in filter(_is_pi, kinds.order):
        kinds.wish(tree, SCALAR)


def _right_of_matrices(kinds: Kinds, run: Tree) -> None:
    for at in range(1, len(run.args)):
        previous, factor, link, before = run.args[at - 1], run.args[at], run.data[at], kinds.before(run, at)
        is_dotted = link in ("·", "•") and before == COLUMN
        if link == "/" or (before & (SCALAR | COLUMN) and not is_dotted):
            continue
        # In `X lambda w` and `I lambda`, the usual coefficient stays one.
        has_vector_next = (
            at + 1 < len(run.args) and run.data[at + 1] != "/" and kinds[run.args[at + 1]] & COLUMN
        )
        scales = _is_coefficient(factor) and (is_dotted or has_vector_next or previous.op == "eye")
        kinds.wish(factor, SCALAR if scales else COLUMN)
        if factor.op == previous.op == "block" and any(kinds[cell] == MATRIX for cell in previous.args):
            for cell in factor.args:
                kinds.wish(cell, COLUMN)


def _outer_products(kinds: Kinds, run: Tree) -> None:
    if not kinds[run] & (SCALAR | COLUMN):
        for left, link, right in zip(run.args, run.data[1:], run.args[1:], strict=False):
            if link != "/" and kinds[right] == ROW:
                kinds.wish(left, COLUMN)


def _added_to_vectors(kinds: Kinds) -> None:
    """The other entrywise operations count as well. In NumPy, a vector may be added to a matrix."""
    pending = [tree for tree in reversed(kinds.order) if _is_entrywise_pair(tree)]
    for _ in range(_PASSES):
        changed = False
        for tree in pending:
            is_sum = tree.op == "add"
            is_bias = is_sum and tree.data[1] and kinds[tree] == MATRIX
            if kinds[tree] == COLUMN or is_bias:
                may_scale = is_bias or tree.op in ("*", "function")
                for arg in tree.args:
                    if not ((may_scale and _is_coefficient(arg)) or (not is_sum and _is_count(arg))):
                        changed |= kinds.wish(arg, COLUMN)
            elif is_sum and not kinds[tree] & (SCALAR | COLUMN):
                _like_terms(kinds, tree)
        if not changed:
            return
        pending.reverse()


def _is_entrywise_pair(tree: Tree) -> bool:
    return tree.op in ("add", "*", "./") or (
        tree.op == "function" and len(tree.args) > 1 and is_arithmetic(tree)
    )


def _like_terms(kinds: Kinds, tree: Tree) -> None:
    """The products in a sum of matrices are matrices, and those in a sum of rows are rows."""
    evident = {kinds[arg] for arg in tree.args}
    for arg in tree.args:
        if arg.op == "run" and evident & {MATRIX, ROW}:
            kinds.wish(arg, MATRIX if MATRIX in evident else ROW)


def _scalars_first(kinds: Kinds) -> Iterator[Tree]:
    """What is a scalar if it can be, the surest first: entries, divisors and exponents, then factors."""
    factors: list[Tree] = []
    for tree in kinds.order:
        if tree.op == "symbol" and tree.data.positions and tree.data.entity.name.stem in kinds.wholes:
            yield tree
    for tree in kinds.order:
        if tree.op == "run":
            yield from (arg for link, arg in zip(tree.data, tree.args, strict=True) if link == "/")
        elif tree.op in ("^", "**", ".^", "/"):
            yield tree.args[1]
        if tree.op in ("run", "*"):
            factors += tree.args
    yield from filter(_is_coefficient, factors)
    yield from (tree for tree in factors if base_of(tree).op == "symbol")


def _is_count(tree: Tree) -> bool:
    return tree.op == "symbol" and tree.data.entity.name.key in ("m", "n")


def _is_pi(tree: Tree) -> bool:
    return tree.op == "symbol" and tree.data.entity.name.key == "pi"


def _starts_with_capital(tree: Tree) -> bool:
    while tree.op != "symbol" and tree.args:
        tree = tree.args[0]
    return tree.op == "symbol" and bool(tree.data.entity.letter[0].isupper())


def _is_coefficient(tree: Tree) -> bool:
    if tree.op in ("run", "*", "/"):
        return all(arg.op == "number" or (arg.op == "symbol" and _is_coefficient(arg)) for arg in tree.args)
    tree = base_of(tree)
    return tree.op == "symbol" and tree.data.entity.is_coefficient
