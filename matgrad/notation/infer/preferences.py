"""The preferences that say which names are scalars, vectors and matrices, in their order.

Each is a series of wishes. One that contradicts the text, or an earlier wish, is passed over.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from matgrad.notation import customs
from matgrad.notation.customs import words
from matgrad.notation.infer.capitals import Capitals, Regions
from matgrad.notation.infer.kinds import (
    Kinds,
    base_of,
    is_arithmetic,
    is_capital,
    is_elastic,
    matrix_arguments,
)
from matgrad.notation.infer.scalar_capitals import amplitudes
from matgrad.notation.lex.spellings import GREEK
from matgrad.notation.resolve.entities import ARRAY, COLUMN, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.tree import Tree, postorder

Wishes = Iterator[tuple[Tree | Entity, int]]

_NEED_AN_ARRAY = words("transpose .T pinv vec reshape along index count norm differences unpacked")
# One sum that becomes a vector can make another one so. Passes in both directions settle any real case.
_PASSES = 8


class Evidence:
    """The kinds that are still open, and what is worked out from them when a preference first asks."""

    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.kinds)

    @cached_property
    def capitals(self) -> Capitals:
        return Capitals(self.kinds, self.regions)

    @cached_property
    def factors(self) -> list[Tree]:
        return [factor for tree in self.kinds.order if tree.op in ("run", "*") for factor in tree.args]


class Preference(NamedTuple):
    name: str
    wishes: Callable[[Evidence], Iterable[tuple[Tree | Entity, int]]]
    # Where it is a custom, why a name that it decides has its kind.
    custom: str = ""
    # Its wishes come in the order of the text, so it is an error if that order matters.
    is_impartial: bool = False
    # A vector that it makes would mean the same as one number, if all its entries were that.
    may_spread: bool = False


def _each(find: Callable[[Evidence], Iterable[Tree | Entity]], kinds: int) -> Callable[[Evidence], Wishes]:
    return lambda evidence: ((what, kinds) for what in find(evidence))


def nothing_pointless(evidence: Evidence) -> Wishes:
    """What is transposed, measured, reduced or bold is no scalar."""
    kinds = evidence.kinds
    for entity in kinds.names:
        if entity.is_array or entity in kinds.matrices:
            yield entity, MATRIX if entity in kinds.matrices else ARRAY
    for tree in kinds.order:
        for order in tree.args[1:] if tree.op == "norm" else ():
            yield order, MATRIX if _starts_with_capital(order) else SCALAR
        if tree.op == "ranked":
            yield tree, {0: SCALAR, 1: COLUMN, 2: MATRIX}.get(tree.data, ARRAY)
        elif tree.op == "along" and tree.data[1:] == (-1, False) and not tree.data.name.endswith("softmax"):
            yield tree.args[0], MATRIX
        elif tree.op == "symbol" and tree.args and tree.args[0].args[0].data.name == tree.data.entity.text:
            # The entries of a defined name.
            yield tree.args[0], ARRAY
        elif tree.op == "assembled":
            yield tree.args[0], SCALAR
        elif kinds.is_python:
            yield from ((arg, MATRIX) for arg in matrix_arguments(tree))
    wanted = [arg for tree in kinds.order for arg in _array_arguments(tree)]
    for arg in sorted(wanted, key=lambda arg: arg.op != "symbol"):
        if not _is_residual(kinds, arg):
            yield arg, ARRAY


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
    if op == "pinv" and tree.args[0].op == "add":
        return ()
    if op == "transpose" and tree.data == "t" and _is_a_rate(tree.args[0]):
        return ()
    return tree.args[1:] if op == "\\" else tree.args[:1] if op in _NEED_AN_ARRAY else ()


def _is_a_rate(tree: Tree) -> bool:
    """Before `^t`, a Greek letter or `1 + r` may be raised to a power."""
    if tree.op == "symbol":
        return tree.data.entity.name.letter in customs.RATES
    return tree.op == "add" and any(term.op == "number" for term in tree.args)


def _is_residual(kinds: Kinds, tree: Tree) -> bool:
    """In `||w^T x - y||`, the norm is of one residual. It does not make `y` a vector."""
    return tree.op == "add" and any(_is_inner_product(kinds, term) for term in tree.args)


def _is_inner_product(kinds: Kinds, tree: Tree) -> bool:
    if tree.op != "run" or kinds[tree.args[0]] != ROW:
        return False
    *middle, last = (bool(kinds[factor] & COLUMN) for factor in tree.args[1:])
    return last and not any(middle)


def _needed_elsewhere(evidence: Evidence) -> Iterator[Entity]:
    return filter(evidence.kinds.names.__contains__, evidence.kinds.question.arrays)


def _dotted_operands(evidence: Evidence) -> Iterator[Tree]:
    """`x.^2` has an array, but the dot of `1./m * sum(x)` is MATLAB's habit."""
    for tree in evidence.kinds.order:
        if tree.op in (".*", "./", ".^") and tree.data != "^" and not evidence.regions.meets_a_scalar(tree):
            yield tree.args[0] if tree.op == ".^" and tree.args[0].op != "number" else tree


def _matrices_in_code(evidence: Evidence) -> Iterator[Tree]:
    """The `a` of `x @ a @ y`, and both names of `q @ k.T`."""
    for tree in evidence.kinds.order:
        if tree.op == "@" and tree.args[0].op == "@":
            yield from (middle for middle in tree.args[0].args[1:] if middle.op == "symbol")
        if tree.op == "@" and tree.args[1].op == ".T":
            left, right = tree.args[0], tree.args[1].args[0]
            is_batch = len(_key(left)) > 3 and _key(left).endswith("s")
            yield from (right, left) if is_batch or not is_capital(right) else ()


def _named_matrices(evidence: Evidence) -> Iterator[Tree]:
    """`cov_matrix`, and the `returns` of `returns @ w`."""
    for tree in evidence.kinds.order:
        acting = tree.args[:-1] if tree.op in ("run", "@") else ()
        for arg in tree.args:
            base = base_of(arg)
            if base.op == "symbol" and customs.names_a_matrix(base.data.entity.name, arg in acting):
                yield base
            elif _key(base).endswith("mask") and any(entity.is_capital for entity in evidence.kinds.names):
                yield base


def _batches(evidence: Evidence) -> Iterator[Tree]:
    """In code, where only lower-case names can make a sum the matrix that it must be, they all do."""
    kinds = evidence.kinds
    for tree in reversed(kinds.order if kinds.is_python else ()):
        if kinds[tree] == MATRIX and is_arithmetic(tree) and all(kinds[arg] != MATRIX for arg in tree.args):
            products = [arg for arg in tree.args if arg.op == "@" or any(map(is_capital, postorder([arg])))]
            are_open = all(kinds[arg] & SCALAR for arg in tree.args)
            others = (arg for arg in tree.args if are_open and not (_is_coefficient(arg) or _is_centre(arg)))
            yield from products[:1] or others


def _differences(evidence: Evidence) -> Iterator[Tree]:
    """In code, `target - pred` is of two matrices if one is. A centre is named like one."""
    kinds = evidence.kinds
    for tree in kinds.order if kinds.is_python else ():
        if tree.op == "add" and list(tree.data[0]) == [False, True] and kinds[tree] == MATRIX:
            are_words = all(len(_key(arg)) > 1 and _key(arg).islower() for arg in tree.args)
            yield from (arg for arg in tree.args if are_words and not _is_centre(arg))


def _left_operands(evidence: Evidence) -> Iterator[Tree]:
    """Where `a @ b` must be a vector, `a` is the matrix, unless it is named like a vector or is the variable."""
    kinds = evidence.kinds
    vectors = {
        arg for tree in kinds.order if tree.op == "add" and not kinds[tree] & SCALAR for arg in tree.args
    }
    for tree in kinds.order:
        if (
            tree.op == "@"
            and (not kinds[tree] & SCALAR or tree in vectors)
            and not kinds[tree.args[1]] == MATRIX
        ):
            left = base_of(tree.args[0])
            if left.op == "symbol" and _key(left) not in customs.VECTORS and not left.data.entity.is_variable:
                yield left


def _dot_products(evidence: Evidence) -> Iterator[Tree]:
    """An author whose every dot stands between two letters, as in `q · k`, multiplies vectors."""
    pairs = [
        run.args[at - 1 : at + 1]
        for run in evidence.kinds.prefixes
        for at, link in enumerate(run.data)
        if link == "·"
    ]
    names = [
        base.args[0] if base.op == "run" and base.data[1] == "/" else base for pair in pairs for base in pair
    ]
    are_letters = all(name.op == "use" or re.fullmatch("[a-z](_.*)?", _key(name)) for name in names)
    is_chained = any([*run.data].count("·") > 1 for run in evidence.kinds.prefixes)
    return iter(names if are_letters and not is_chained else ())


def _weights_in_code(evidence: Evidence) -> Wishes:
    """In code, the `t` of `np.sum(t * f)` has a number for each entry. A coefficient would stand outside."""
    kinds, inside = evidence.kinds, set[Tree]()
    for tree in reversed(kinds.order if kinds.is_python else ()):
        name = (
            tree.data.functions[0].name
            if tree.op == "function"
            else tree.data.name
            if tree.op == "along"
            else ""
        )
        if name in ("sum", "mean") or (
            tree in inside and tree.op in ("add", "neg", "*", "/", "use", "defined")
        ):
            inside.update(tree.args)
        for arg in (
            tree.args
            if tree in inside and tree.op == "*" and any(not kinds[arg] & SCALAR for arg in tree.args)
            else ()
        ):
            is_letter = len(_key(arg)) == 1 and not arg.data.entity.is_variable
            if _key(arg) and _key(arg) not in customs.GAINS and (is_letter or not _is_coefficient(arg)):
                yield arg, COLUMN if _key(arg) in GREEK else kinds[tree]


def _lower_case(evidence: Evidence) -> Iterator[Entity]:
    kinds = evidence.kinds
    return (entity for entity in kinds.names if kinds.is_python and not entity.is_capital)


def _namesakes(evidence: Evidence) -> Iterator[Tree]:
    """Side by side, as in `G m_1 m_2`, they are not two vectors."""
    for run in evidence.kinds.prefixes:
        for left, link, right in zip(run.args, run.data[1:], run.args[1:], strict=False):
            if not link and _lower_case_stem(left) and _lower_case_stem(left) == _lower_case_stem(right):
                yield from (left, right)


def _lower_case_stem(tree: Tree) -> str:
    """That of a name with a subscript."""
    name = tree.data.entity.name if tree.op == "symbol" else None
    return name.stem if name and (name.subscripts or tree.data.positions) and name.stem.islower() else ""


def _times(evidence: Evidence) -> Iterator[Tree]:
    """The `t` of `e^{A t}`."""
    for tree in evidence.kinds.order:
        is_flow = tree.op == "function" and (
            tree.data.doubt == "power" or tree.data.functions[0].name == "expm"
        )
        for factor in base_of(tree.args[0]).args if is_flow and base_of(tree.args[0]).op == "run" else ():
            terms = factor.args if factor.op == "add" else (factor,)
            if any(term.op == "symbol" and term.data.entity.name.letter in customs.TIMES for term in terms):
                yield factor


def _loose_members(evidence: Evidence) -> Wishes:
    """In `sum_i (Y_i - X_i beta)^2`, each term is a scalar, and `X_i` a row."""
    kinds = evidence.kinds
    members = {entity for entity in kinds.loose if entity.arity}
    for run in kinds.prefixes if members else ():
        for left, link, right in zip(run.args, run.data[1:], run.args[1:], strict=False):
            if (
                left.op == right.op == "symbol"
                and left.data.entity in members
                and not (link or right.data.entity.arity)
            ):
                yield left, ROW
    yield from ((entity, SCALAR | COLUMN) for entity in kinds.names if entity in members)


def _pi(evidence: Evidence) -> Wishes:
    """It is the number, unless a matrix multiplies it, as in `P pi - pi`."""
    kinds = evidence.kinds
    for run in kinds.prefixes:
        if _is_pi(run.args[-1]) and run.data[-1] != "/" and kinds[run.args[-2]] in (ROW, MATRIX):
            yield run.args[-1], COLUMN
    yield from ((tree, SCALAR) for tree in kinds.order if _is_pi(tree))


def _whole(evidence: Evidence) -> Wishes:
    """An expression is a scalar, and the other sides of a claim are like the first."""
    yield from evidence.kinds.question.goals.items()
    for tree in evidence.kinds.order:
        if tree.op in ("derivative", "differential") and tree.args[0].op != "derivative":
            yield tree.args[0], SCALAR


def _intercepts(evidence: Evidence) -> Iterator[Tree]:
    """The `b` of `X w + b`, and the `beta_0` of `y - beta_0 - X beta`."""
    for tree in evidence.kinds.order:
        signed = list(zip(tree.args, tree.data[0], strict=True)) if tree.op == "add" else []
        for model, sign in signed:
            data, weights = (
                [_key(factor) for factor in model.args]
                if model.op in ("run", "@") and len(model.args) == 2
                else ("", "")
            )
            if data in ("X", "Phi") and weights in customs.COEFFICIENT_VECTORS:
                names = {*customs.INTERCEPTS, f"{weights}_0"}
                yield from (term for term, own in signed if own == sign and _key(term) in names)


def _key(tree: Tree) -> str:
    return str(tree.data.entity.name.key) if tree.op == "symbol" else ""


def _gains(evidence: Evidence) -> Iterator[Tree]:
    """In code, `gamma * X + beta` and `X * weight` have one number for each column."""
    kinds = evidence.kinds
    has_shift = any(entity.name.key == "beta" for entity in kinds.names)
    for tree in kinds.order:
        if tree.op == "*" and not kinds[tree] & SCALAR:
            yield from (
                arg for arg in tree.args if _key(arg) in customs.GAINS or (_key(arg) == "gamma" and has_shift)
            )


def _right_of_matrices(evidence: Evidence) -> Wishes:
    kinds = evidence.kinds
    for run in kinds.prefixes:
        for at in range(1, len(run.args)):
            previous, factor, link, before = (
                run.args[at - 1],
                run.args[at],
                run.data[at],
                kinds.before(run, at),
            )
            is_dotted = link in ("·", "•") and before == COLUMN
            if link == "/" or (before & (SCALAR | COLUMN) and not is_dotted):
                continue
            # In `X lambda w` and `I lambda`, the usual coefficient stays one.
            has_vector_next = (
                at + 1 < len(run.args) and run.data[at + 1] != "/" and kinds[run.args[at + 1]] & COLUMN
            )
            is_step = _key(factor) in customs.STEPS
            scales = _is_coefficient(factor) and (is_dotted or has_vector_next or previous.op == "eye")
            yield factor, SCALAR if scales or is_step else COLUMN
            if factor.op == previous.op == "block" and any(kinds[cell] == MATRIX for cell in previous.args):
                yield from ((cell, COLUMN) for cell in factor.args)


def _outer_products(evidence: Evidence) -> Iterator[Tree]:
    kinds = evidence.kinds
    for run in kinds.prefixes:
        if not kinds[run] & (SCALAR | COLUMN):
            pairs = zip(run.args, run.data[1:], run.args[1:], strict=False)
            yield from (left for left, link, right in pairs if link != "/" and kinds[right] == ROW)


def _added_to_vectors(evidence: Evidence) -> Wishes:
    """The other entrywise operations count as well. In NumPy, a vector may be added to a matrix."""
    kinds = evidence.kinds
    pending = [tree for tree in reversed(kinds.order) if _is_entrywise_pair(tree)]
    for _ in range(_PASSES):
        before = list(kinds.solver.sets)
        for tree in pending:
            is_sum = tree.op == "add"
            is_bias = is_sum and tree.data[1] and kinds[tree] == MATRIX
            if kinds[tree] == COLUMN or is_bias:
                may_scale = is_bias or tree.op in ("*", "/", "function")
                for arg in tree.args:
                    if not (
                        (may_scale and _is_coefficient(arg) and not (is_sum and _key(arg) == "t"))
                        or (not is_sum and _key(arg) in ("m", "n", *customs.RATES))
                    ):
                        yield arg, COLUMN
            elif is_sum and not kinds[tree] & (SCALAR | COLUMN):
                # The products in a sum of matrices are matrices, and those in a sum of rows are rows.
                evident = {kinds[arg] for arg in tree.args} & {MATRIX, ROW}
                yield from ((arg, max(evident)) for arg in tree.args if arg.op == "run" and evident)
        if before == kinds.solver.sets:
            return
        pending.reverse()


def _small_numbers(evidence: Evidence) -> Iterator[Tree]:
    """The `eps` that keeps a root or a divisor from 0. Beside `.^`, a plain power is of a number."""
    has_dots = any(tree.op == ".^" for tree in evidence.kinds.order)
    for tree in evidence.kinds.order:
        base = _key(tree.args[0]) if tree.op in ("^", "**") else ""
        if _key(tree) == "eps" or base == "epsilon" or (has_dots and base.islower() and tree.op == "^"):
            yield tree


def _is_entrywise_pair(tree: Tree) -> bool:
    return tree.op in ("add", "*", "./") or (
        tree.op == "function" and len(tree.args) > 1 and is_arithmetic(tree)
    )


def _entries(evidence: Evidence) -> Iterator[Tree]:
    wholes = evidence.kinds.question.wholes
    for tree in evidence.kinds.order:
        if tree.op == "symbol" and tree.data.positions and tree.data.entity.name.stem in wholes:
            yield tree


def _divisors_and_exponents(evidence: Evidence) -> Iterator[Tree]:
    for tree in evidence.kinds.order:
        if tree.op == "run":
            yield from (arg for link, arg in zip(tree.data, tree.args, strict=True) if link == "/")
        elif tree.op in ("^", "**", ".^", "/"):
            yield tree.args[1]


def _sampled(evidence: Evidence) -> Iterator[Tree]:
    """Where a product such as `a (1 - exp(-k t))` must be a vector, it has an entry for each `t` or `x`."""
    kinds = evidence.kinds
    for tree in kinds.order:
        if (
            tree.op in ("run", "*")
            and kinds[tree] == COLUMN
            and all(kinds[arg] & SCALAR for arg in tree.args)
        ):
            inner = postorder(arg for arg in tree.args if arg.op != "symbol")
            yield from (
                part
                for part in inner
                if _key(part) in ("t", "x") and not (part.data.entity.is_variable or part.data.positions)
            )


def _unusual_vectors(evidence: Evidence) -> Iterator[Tree]:
    """Of `s z`, the vector is `z`. With `*` inside a sum, as in `sum(p*log(q))`, both may be."""
    kinds = evidence.kinds
    totals = (
        tree
        for tree in kinds.order
        if tree.op == "function" and tree.data.functions[0].name in ("sum", "mean")
    )
    starred = (
        {factor for tree in totals for factor in tree.args[0].args}
        if kinds.question.dialect.is_starred
        else ()
    )
    for factor in evidence.factors:
        base = base_of(factor)
        if (
            base.op == "symbol"
            and base.data.entity.name.letter not in customs.VECTORS
            and factor not in starred
        ):
            yield factor


def _remaining(evidence: Evidence) -> Wishes:
    for entity in sorted(evidence.kinds.names, key=lambda entity: not entity.is_coefficient):
        yield from ((entity, kind) for kind in (SCALAR, COLUMN, MATRIX))


def _is_centre(tree: Tree) -> bool:
    return tree.op == "symbol" and customs.is_centre(tree.data.entity.name)


def _is_pi(tree: Tree) -> bool:
    return _key(tree) == "pi" and not tree.data.entity.arity


def _starts_with_capital(tree: Tree) -> bool:
    while tree.op != "symbol" and tree.args:
        tree = tree.args[0]
    return is_capital(tree)


def _is_coefficient(tree: Tree) -> bool:
    if tree.op in ("run", "*", "/", "add"):
        return all(arg.op == "number" or (arg.op == "symbol" and _is_coefficient(arg)) for arg in tree.args)
    tree = base_of(tree)
    return tree.op == "symbol" and tree.data.entity.is_coefficient


_BESIDE_VECTORS = Preference(
    "added to a vector", _added_to_vectors, "as it is combined with one", may_spread=True
)

PREFERENCES = (
    Preference("nothing is pointless", nothing_pointless),
    Preference("another side needs an array", _each(_needed_elsewhere, ARRAY)),
    Preference("dotted operators take arrays", _each(_dotted_operands, ARRAY)),
    Preference("matrices in code", _each(_matrices_in_code, MATRIX)),
    Preference("named like matrices", _each(_named_matrices, MATRIX), "by its name"),
    Preference("batches", _each(_batches, MATRIX)),
    Preference("differences", _each(_differences, MATRIX), "like what it is compared with"),
    Preference("left of a vector", _each(_left_operands, MATRIX), "as it stands before a vector"),
    Preference("weights in code", _weights_in_code, "as a factor inside a sum", may_spread=True),
    Preference("lower case is no matrix", _each(_lower_case, SCALAR | COLUMN | ROW), is_impartial=True),
    Preference("dot products", _each(_dot_products, COLUMN), "in a dot product"),
    Preference("namesakes", _each(_namesakes, SCALAR), "beside its namesake"),
    Preference("times", _each(_times, SCALAR), "as a time"),
    Preference("amplitudes", _each(lambda e: amplitudes(e.kinds), SCALAR), "as an amplitude"),
    Preference("capitals with two indices", _each(lambda e: e.capitals.entries(), SCALAR)),
    Preference("counts", _each(lambda e: e.capitals.counts(), SCALAR), "as a count"),
    Preference("capitals among scalars", _each(lambda e: e.capitals.among_scalars(), SCALAR)),
    Preference("capitals are matrices", _each(lambda e: e.capitals.others(), MATRIX)),
    Preference("capitals in a sum of squares", _loose_members),
    Preference("pi", _pi),
    Preference("the whole", _whole),
    Preference("small numbers", _each(_small_numbers, SCALAR)),
    Preference("intercepts", _each(_intercepts, SCALAR), "as an intercept"),
    Preference("gains", _each(_gains, COLUMN), "as a gain"),
    Preference("weights in code", _weights_in_code, "as a factor inside a sum", may_spread=True),
    Preference("after a matrix", _right_of_matrices),
    _BESIDE_VECTORS,
    Preference("before a closing row", _each(_outer_products, COLUMN)),
    _BESIDE_VECTORS,
    Preference("sampled times", _each(_sampled, COLUMN), "with an entry for each sample"),
    Preference("entries", _each(_entries, SCALAR)),
    Preference("divisors and exponents", _each(_divisors_and_exponents, SCALAR)),
    Preference(
        "coefficients",
        _each(lambda e: filter(_is_coefficient, e.factors), SCALAR),
        "as a customary coefficient",
    ),
    Preference(
        "unusual vectors", _each(_unusual_vectors, SCALAR), "as the other factor is the likelier vector", True
    ),
    Preference("factors", _each(lambda e: e.factors, SCALAR), is_impartial=True),
    _BESIDE_VECTORS,
    Preference("the rest are scalars", _remaining),
)
