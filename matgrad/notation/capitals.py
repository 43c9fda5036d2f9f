"""A capital is a matrix, unless it only meets evident scalars, as in `||w||^2 + C sum(xi)`."""

from __future__ import annotations

from matgrad.notation.entities import COLUMN, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.kinds import Kinds, base_of, is_arithmetic
from matgrad.notation.spellings import COEFFICIENTS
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
        # They are, or are arithmetic within, a factor next to what may be an array.
        self.among_arrays: set[Tree] = set()
        for tree in reversed(kinds.order):
            if tree.op in ("run", "*", "/"):
                self._see_product(tree, kinds, regions)
            if is_arithmetic(tree) and (tree in self.among_arrays or not kinds[tree] & SCALAR):
                self.among_arrays.update(tree.args)

    def _see_product(self, tree: Tree, kinds: Kinds, regions: Regions) -> None:
        links = tree.data if tree.op == "run" else ("", tree.op.strip("*"))
        in_scalar_sum = regions.top[tree].op == "add" and regions.meets_a_scalar(tree)
        for at in range(1, len(links)):
            left, right = base_of(tree.args[at - 1]), base_of(tree.args[at])
            if links[at] == "/":
                self.divisors.add(right)
                if tree.op == "run" and kinds.before(tree, at) == SCALAR:
                    self.weights.add(right)
            elif kinds[left] == ROW:
                self.after_rows.add(right)
                self.among_arrays.add(right)
            elif right.op == "sum" and kinds[right] & SCALAR:
                self.weights.add(left)
            elif kinds[left] & MATRIX and kinds[right] & (COLUMN | MATRIX):
                # In a sum with a scalar, only a name that looks like a vector makes its neighbour a matrix.
                is_name = right.op == "symbol" and right.data.entity.letter not in COEFFICIENTS
                if not in_scalar_sum or (is_name and kinds[right] & COLUMN):
                    self.among_arrays.update((left, right))


def settle_capitals(kinds: Kinds, regions: Regions) -> None:
    uses: dict[Entity, list[Tree]] = {}
    for tree in kinds.order:
        if tree.op == "symbol" and kinds[tree] == SCALAR | MATRIX:
            uses.setdefault(tree.data.entity, []).append(tree)
    if not uses:
        return
    near = _Neighbours(kinds, regions)
    for entity, trees in uses.items():
        weights = near.weights.intersection(trees)
        divisors = weights & near.divisors
        is_entry = _has_two_indices(trees[0]) and (entity.arity > 0 or entity.name.stem in kinds.wholes)
        is_count = entity.name.key in ("N", "T") and near.divisors.issuperset(trees)
        meets_scalars = bool(weights) or any(map(regions.meets_a_scalar, trees))
        meets_arrays = any(tree in near.among_arrays and tree not in divisors for tree in trees)
        if (
            (is_entry and near.after_rows.isdisjoint(trees))
            or is_count
            or (meets_scalars and not meets_arrays)
        ):
            kinds.wish_name(entity, SCALAR)
    for entity in uses:
        kinds.wish_name(entity, MATRIX)


def _has_two_indices(tree: Tree) -> bool:
    """`A_ij`, or `A_12`."""
    subscript = "".join(tree.data.entity.name.subscripts)
    return len(tree.data.positions) == 2 or (len(subscript) == 2 and subscript.isdigit())
