"""A capital is a matrix, unless it only meets evident scalars, as in `||w||^2 + C sum(xi)`."""

from __future__ import annotations

from matgrad.expr.nodes import ShapeError
from matgrad.notation.infer.kinds import Kinds, base_of, is_arithmetic
from matgrad.notation.resolve.entities import COLUMN, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.source import error
from matgrad.notation.tree import Tree


class Regions:
    """A region is a stretch of arithmetic, named by its top. A name meets what shares its region."""

    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds
        self.top: dict[Tree, Tree] = {}
        for tree in reversed(kinds.order):
            top = self.top.setdefault(tree, tree)
            for arg in tree.args if is_arithmetic(tree) else ():
                self.top.setdefault(arg, top)
        self._with_scalars = {self.top[tree] for tree in kinds.order if self._is_evident_scalar(tree)}

    def meets_a_scalar(self, tree: Tree) -> bool:
        return self.top[tree] in self._with_scalars

    def _is_evident_scalar(self, tree: Tree) -> bool:
        kinds = self.kinds
        if tree.op == "run":
            return bool(kinds[tree] & SCALAR) and any(kinds[factor] == ROW for factor in tree.args[:-1])
        is_result = tree.op in ("norm", "function", "@", "bars", "index") and not is_arithmetic(tree)
        return is_result and kinds[tree] == SCALAR


class _Neighbours:
    """What the factors of products stand next to."""

    def __init__(self, kinds: Kinds, regions: Regions) -> None:
        self.after_rows: set[Tree] = set()
        self.divisors: set[Tree] = set()
        # They divide a scalar, or multiply a sum that can be one.
        self.weights: set[Tree] = set()
        # They stand before a norm or a sum, where even `N^-1` is a number.
        self.before_totals: set[Tree] = set()
        # They are, or are arithmetic within, an inverse, single bars, or a factor next to a likely array.
        self.among_arrays: set[Tree] = set()
        # They multiply a vector or divide a row, which is how a matrix is used.
        self.on_vectors: set[Tree] = set()
        for tree in reversed(kinds.order):
            if tree.op in ("run", "*", "/"):
                self._see_product(tree, kinds, regions)
            if tree.op == "bars" or (_is_inverse(tree) and base_of(tree) not in self.before_totals):
                self.among_arrays.add(tree.args[0])
            if is_arithmetic(tree) and (tree in self.among_arrays or not kinds[tree] & SCALAR):
                self.among_arrays.update(tree.args)

    def _see_product(self, tree: Tree, kinds: Kinds, regions: Regions) -> None:
        links = tree.data if tree.op == "run" else ("", tree.op.strip("*"))
        in_scalar_sum = regions.top[tree].op == "add" and regions.meets_a_scalar(tree)
        if tree.op == "run" and kinds[tree] in (COLUMN, ROW):
            pairs = zip(links, tree.args, strict=True)
            self.on_vectors.update(arg for link, arg in pairs if link != "/" or kinds[tree] == ROW)
        before = SCALAR
        for at in range(1, len(links)):
            left, right = base_of(tree.args[at - 1]), base_of(tree.args[at])
            if not (left.op == "symbol" and left.data.entity.is_coefficient and kinds[left] & SCALAR):
                before = kinds.before(tree, at) if tree.op == "run" else kinds[left]
            if links[at] == "/":
                self.divisors.add(right)
                if tree.op == "run" and kinds.before(tree, at) == SCALAR:
                    self.weights.add(right)
            elif links[at] == "•" and kinds[left] & kinds[right] & MATRIX:
                self.among_arrays.update((left, right))
            elif not before & SCALAR:
                self.among_arrays.add(right)
                if before & ROW:
                    self.after_rows.add(right)
            elif right.op == "norm" or _is_sum(right, kinds):
                self.before_totals.add(left)
                if right.op == "sum":
                    self.weights.add(left)
            elif _weighs_a_term(left, tree.args[at], kinds):
                self.weights.add(left)
            elif kinds[left] & MATRIX:
                # In a sum with a scalar, only what looks like a vector makes its neighbour a matrix.
                may_be_an_array = not in_scalar_sum and kinds[right] & (COLUMN | MATRIX)
                if may_be_an_array or _looks_like_a_vector(right, kinds):
                    self.among_arrays.update((left, right))


def _looks_like_a_vector(tree: Tree, kinds: Kinds) -> bool:
    """`x`, `H x` or `y - H x`."""
    if not kinds[tree] & COLUMN:
        return False
    if tree.op == "symbol":
        return not tree.data.entity.is_coefficient
    products = [term.args for term in (tree.args if tree.op == "add" else (tree,)) if term.op == "run"]
    return any(
        first.op == last.op == "symbol" and kinds[first] & MATRIX and _looks_like_a_vector(last, kinds)
        for first, *_, last in products
    )


def _is_inverse(tree: Tree) -> bool:
    return tree.op == "^" and tree.args[1].op == "number" and tree.args[1].data in (-1, -0.5)


def _is_sum(tree: Tree, kinds: Kinds) -> bool:
    is_total = tree.op == "sum" or (tree.op == "function" and tree.data.functions[0].name == "sum")
    return is_total and bool(kinds[tree] & SCALAR)


def _weighs_a_term(left: Tree, right: Tree, kinds: Kinds) -> bool:
    """`F_i (a_i - b_i)^2` and `N_i log(p_i)` are terms of a scalar sum."""
    is_member = left.op == "symbol" and left.data.entity.arity > 0
    is_term = right.op == "^" or (right.op == "function" and right.data.functions[0].name == "log")
    return is_member and is_term and kinds[right] & (SCALAR | MATRIX) == SCALAR


def settle_capitals(kinds: Kinds, regions: Regions) -> None:
    uses: dict[Entity, list[Tree]] = {}
    for tree in kinds.order:
        is_open = tree.op == "symbol" and not tree.data.entity.kind and kinds[tree] & SCALAR
        if is_open and (kinds[tree] & MATRIX or tree.data.entity.letter[0].isupper()):
            uses.setdefault(tree.data.entity, []).append(tree)
    if not uses:
        return
    near = _Neighbours(kinds, regions)
    for entity, trees in uses.items():
        weights = near.weights.intersection(trees)
        divisors = weights & near.divisors
        is_entry = _has_two_indices(trees[0]) and (entity.arity > 0 or entity.name.stem in kinds.wholes)
        is_count = entity.name.key in ("N", "T")
        meets_scalars = bool(weights) or any(map(regions.meets_a_scalar, trees))
        meets_arrays = any(tree in near.among_arrays and tree not in divisors for tree in trees)
        if (
            (is_entry and near.after_rows.isdisjoint(trees))
            or (is_count and near.divisors.issuperset(trees))
            or (meets_scalars and not meets_arrays)
        ):
            kinds.wish_name(entity, SCALAR)
        elif not (is_entry or is_count or kinds[trees[0]] & MATRIX) and near.on_vectors.issuperset(trees):
            name = entity.name.text
            message = (
                f"a capital is a matrix, and none fits here; check the transposes, "
                f"write {name}^-1 to divide by it, or declare '{name}: scalar'"
            )
            raise error(message, trees[0], kind=ShapeError)
    for entity in uses:
        kinds.wish_name(entity, MATRIX)


def _has_two_indices(tree: Tree) -> bool:
    """`A_ij`, or `A_12`."""
    subscript = "".join(tree.data.entity.name.subscripts)
    return len(tree.data.positions) == 2 or (len(subscript) == 2 and subscript.isdigit())
