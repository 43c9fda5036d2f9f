"""Decides which names are scalars, vectors and matrices, by the preferences of the manual in their order.

It only advises: where nothing fits, the shapes that follow from its choice give the error.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence

from matgrad.notation import kind_rules
from matgrad.notation.constraints import Relation, Solver
from matgrad.notation.entities import ANY, ARRAY, COLUMN, END, MATRIX, ROW, SCALAR, Entity
from matgrad.notation.kind_rules import LINKS, OPERATIONS, RUN_STATES
from matgrad.notation.spellings import COEFFICIENTS
from matgrad.notation.tree import Tree

_SAME_KIND = frozenset(
    {"neg", "glued", "use", "defined", "sum", "generic", "differential", "point", "like", "slope"}
)
# A name meets what it shares a tree of these with.
_ARITHMETIC = frozenset({"add", "run", "neg", "glued", "^", "*", "/", "**", "sum", "use", "defined"})
_NEED_ARRAYS = frozenset({"transpose", ".T", "pinv", "vec", "reshape", "along", "index", "count", "⊗", "\\"})
_ROUNDS = 8


class Inference:
    """One run over trees in postorder. `known` gives the kind of trees that have been shaped already."""

    def __init__(self, order: Sequence[Tree], known: Callable[[Tree], int], wholes: Container[str]) -> None:
        self.order = order
        # The names whose subscripts may select entries.
        self.wholes = wholes
        self.known = known
        self.solver = Solver()
        self.scalar = self.solver.variable(SCALAR)
        self.of: dict[Tree, int] = {}
        self.names: dict[Entity, int] = {}
        # For each run, the kind of what stands before each factor.
        self.prefixes: dict[Tree, list[int]] = {}
        self.matrices = {
            arg.data.entity for tree in order for arg in _matrix_arguments(tree) if arg.op == "symbol"
        }
        for tree in order:
            self.of[tree] = self._variable(tree)

    def kinds(self, tree: Tree) -> int:
        return self.solver.sets[self._var(tree)]

    def _var(self, tree: Tree) -> int:
        if tree not in self.of:
            self.of[tree] = self.solver.variable(self.known(tree))
        return self.of[tree]

    def wish(self, tree: Tree, kinds: int) -> bool:
        return self.solver.wish(self._var(tree), kinds)

    def _name(self, entity: Entity) -> int:
        if entity not in self.names:
            is_capital = entity.letter[0].isupper() or entity in self.matrices
            self.names[entity] = self.solver.variable(
                entity.kind or SCALAR | (MATRIX if is_capital else COLUMN)
            )
        return self.names[entity]

    def _tie(self, relation: Relation, first: int, second: int | None = None, values: int = ANY) -> int:
        return self.solver.result(relation, first, self.scalar if second is None else second, values)

    def _fold(self, relation: Relation, variables: Sequence[int]) -> int:
        total = variables[0]
        for variable in variables[1:]:
            total = self._tie(relation, total, variable)
        return total

    def _variable(self, tree: Tree) -> int:
        op = tree.op
        if op == "symbol":
            return self._name(tree.data.entity)
        if op in ("number", "norm", "count", "keyword"):
            return self.scalar
        args = [self._var(arg) for arg in tree.args]
        if op in _SAME_KIND:
            return args[0]
        if op in OPERATIONS:
            return self._tie(OPERATIONS[op], *args)
        if op == "run":
            return self._run(tree, args)
        if op == "add":
            terms = [self.scalar if is_elastic(arg) else self._var(arg) for arg in tree.args]
            return self._fold(kind_rules.BROADCAST if tree.data[1] else kind_rules.COMBINED, terms)
        if op == "function":
            if tree.data.functions[0].entrywise:
                return self._fold(kind_rules.COMBINED, args)
            return self._tie(kind_rules.signature_rule(tree.data.functions), *args[:2])
        if op == "block":
            return self._block(tree)
        if op == "derivative":
            return self._fold(kind_rules.DERIVATIVE, [args[0], *args[:0:-1]])
        if op in ("index", "along"):
            return self._tie(kind_rules.table_rule(_selection(tree)), args[0])
        if op == "variable" and (tree.data in self.names or tree.data.kind):
            return self._name(tree.data)
        return self.solver.variable(_fixed_kind(tree))

    def _run(self, tree: Tree, args: list[int]) -> int:
        states = self.prefixes[tree] = [self.scalar, args[0]]
        for link, factor in zip(tree.data[1:], args[1:], strict=True):
            states.append(self._tie(LINKS[link], states[-1], factor, RUN_STATES))
        return self._tie(kind_rules.CLOSED, states[-1])

    def _block(self, tree: Tree) -> int:
        cells = iter(tree.args)
        rows = []
        for length in tree.data:
            row = [next(cells) for _ in range(length)]
            variables = [self.solver.variable(ANY) if _fills(cell) else self._var(cell) for cell in row]
            rows.append(self._fold(kind_rules.SIDE_BY_SIDE, variables))
        return self._fold(kind_rules.STACKED, rows)

    def arrays(self) -> list[Entity]:
        """The names that cannot be scalars unless something is pointless."""
        self._nothing_pointless()
        return [entity for entity, variable in self.names.items() if not self.solver.sets[variable] & SCALAR]

    def decide(self, arrays: Sequence[Entity], goals: Mapping[Tree, int]) -> None:
        """Sets each name's kind. `arrays` are needed as such elsewhere, and `goals` are kinds wished for."""
        self._nothing_pointless()
        for entity in arrays:
            if entity in self.names:
                self.solver.wish(self.names[entity], ARRAY)
        regions = self._regions()
        self._entrywise_operands(regions)
        self._capitals(regions)
        for tree, kinds in goals.items():
            self.wish(tree, kinds)
        for tree in self.order:
            if tree.op in ("derivative", "differential"):
                self.wish(tree.args[0], SCALAR)
        self._vectors()
        for factor in self._coefficients():
            self.wish(factor, SCALAR)
        self._added_to_vectors()
        for entity in sorted(self.names, key=lambda entity: entity.letter not in COEFFICIENTS):
            variable = self.names[entity]
            self.solver.wish(variable, SCALAR)
            self.solver.wish(variable, ARRAY)
            kinds = self.solver.sets[variable]
            entity.kind = kinds & ARRAY or SCALAR

    def _nothing_pointless(self) -> None:
        for entity, variable in self.names.items():
            if entity.bold or entity in self.matrices:
                self.solver.wish(variable, ARRAY)
        wanted = [arg for tree in self.order for arg in self._array_arguments(tree)]
        for arg in sorted(wanted, key=lambda arg: arg.op != "symbol"):
            if not self._is_residual(arg):
                self.wish(arg, ARRAY)

    def _array_arguments(self, tree: Tree) -> Sequence[Tree]:
        op = tree.op
        if op == "function":
            function = tree.data.functions[0]
            pairs = zip(tree.args, function.takes, strict=True)
            return () if function.entrywise else [arg for arg, axes in pairs if axes != ("1", "1")]
        if op == "norm":
            for order in tree.args[1:]:
                self.wish(order, SCALAR if not _is_capital(order) else MATRIX)
            return tree.args[:1]
        if op == ".*" and not any(arg.op == "number" for arg in tree.args):
            return [arg for arg in tree.args if not _is_named(arg, "pi")]
        if op == "add" and any(map(is_elastic, tree.args)):
            return (tree,)
        if op == "\\":
            return tree.args[1:]
        return tree.args[: 1 + (op == "⊗")] if op in _NEED_ARRAYS else ()

    def _is_residual(self, tree: Tree) -> bool:
        """In `||w^T x - y||`, the norm is of one residual. It does not make `y` a vector."""
        return tree.op == "add" and any(
            term.op == "run" and self.kinds(term.args[0]) == ROW and self.kinds(term.args[-1]) & COLUMN
            for term in tree.args
        )

    def _regions(self) -> dict[Tree, Tree]:
        """For each tree, the top of the arithmetic that it is part of."""
        tops: dict[Tree, Tree] = {}
        for tree in reversed(self.order):
            top = tops.setdefault(tree, tree)
            if _is_arithmetic(tree):
                for arg in tree.args:
                    tops.setdefault(arg, top)
        return tops

    def _is_evident_scalar(self, tree: Tree) -> bool:
        if tree.op == "run":
            return any(self.kinds(factor) == ROW for factor in tree.args[:-1]) and bool(
                self.kinds(tree) & SCALAR
            )
        is_result = tree.op in ("norm", "function", "@", "bars", "index") and not _is_arithmetic(tree)
        return is_result and self.kinds(tree) == SCALAR

    def _entrywise_operands(self, regions: Mapping[Tree, Tree]) -> None:
        """`x.^2` has an array, but the dot of `1./m * sum(x)` is MATLAB's habit."""
        scalar_regions = {regions[tree] for tree in self.order if self._is_evident_scalar(tree)}
        for tree in self.order:
            if tree.op in (".*", "./", ".^") and tree.data != "^" and regions[tree] not in scalar_regions:
                self.wish(tree.args[0] if tree.op == ".^" and tree.args[0].op != "number" else tree, ARRAY)

    def _capitals(self, regions: Mapping[Tree, Tree]) -> None:
        uses: dict[Entity, list[Tree]] = {}
        for tree in self.order:
            if tree.op == "symbol" and self.kinds(tree) == SCALAR | MATRIX:
                uses.setdefault(tree.data.entity, []).append(tree)
        if not uses:
            return
        scalar_regions = {regions[tree] for tree in self.order if self._is_evident_scalar(tree)}
        after_rows, in_products, divisors, weights = self._neighbours(regions, scalar_regions)
        for entity, trees in uses.items():
            tops = [regions[tree] for tree in trees]
            is_entry = len(trees[0].data.positions) == 2 or _has_two_digits(entity)
            meets_scalars = any(top in scalar_regions for top in tops) or not weights.isdisjoint(trees)
            if not after_rows.isdisjoint(trees):
                continue
            if (
                (is_entry and (entity.arity or entity.name.stem in self.wholes))
                or (entity.name.key in ("N", "T") and divisors.issuperset(trees))
                or (
                    meets_scalars
                    and in_products.isdisjoint(trees)
                    and all(self.kinds(top) & SCALAR for top in tops)
                )
            ):
                self.wish(trees[0], SCALAR)
        for trees in uses.values():
            self.wish(trees[0], MATRIX)

    def _neighbours(self, regions: Mapping[Tree, Tree], scalar_regions: set[Tree]) -> tuple[set[Tree], ...]:
        """The factors that follow a row, that multiply what may be an array, that divide, and that scale a sum."""
        after_rows, in_products, divisors, weights = found = (
            set[Tree](),
            set[Tree](),
            set[Tree](),
            set[Tree](),
        )
        for tree in self.order:
            links = tree.data if tree.op == "run" else ("", "/" * (tree.op == "/")) if tree.op in "*/" else ()
            in_scalar_sum = regions[tree].op == "add" and regions[tree] in scalar_regions
            for left, link, right in zip(tree.args, links[1:], tree.args[1:], strict=False):
                left, right = _base(left), _base(right)
                if link == "/":
                    divisors.add(right)
                elif self.kinds(left) == ROW:
                    after_rows.add(right)
                elif right.op == "sum" and self.kinds(right) & SCALAR:
                    weights.add(left)
                elif self.kinds(right) & (COLUMN | MATRIX) and (right.op == "symbol" or not in_scalar_sum):
                    in_products.update((left, right) if self.kinds(left) & MATRIX else ())
        return found

    def _vectors(self) -> None:
        for tree in self.prefixes:
            self._right_of_matrices(tree)
        self._added_to_vectors()
        for tree in self.prefixes:
            self._outer_products(tree)
        self._added_to_vectors()

    def _right_of_matrices(self, run: Tree) -> None:
        for at, factor in enumerate(run.args):
            before, link = self.solver.sets[self.prefixes[run][at]], run.data[at]
            is_multiplied = not before & (SCALAR | COLUMN) or (link == "·" and before == COLUMN)
            if at and link != "/" and is_multiplied:
                is_last = at + 1 == len(run.args) or run.data[at + 1] == "/"
                scales = _is_coefficient(factor) and (
                    link == "·"
                    and before == COLUMN
                    or run.args[at - 1].op == "eye"
                    or not is_last
                    and self.kinds(run.args[at + 1]) & COLUMN
                )
                if not scales:
                    self.wish(factor, COLUMN)
                if factor.op == run.args[at - 1].op == "block" and MATRIX in map(
                    self.kinds, run.args[at - 1].args
                ):
                    for cell in factor.args:
                        self.wish(cell, COLUMN)

    def _outer_products(self, run: Tree) -> None:
        if self.kinds(run) & (SCALAR | COLUMN):
            return
        for left, link, right in zip(run.args, run.data[1:], run.args[1:], strict=False):
            if link != "/" and self.kinds(right) == ROW and not _is_coefficient(left):
                self.wish(left, COLUMN)

    def _added_to_vectors(self) -> None:
        pending = [tree for tree in reversed(self.order) if tree.op in ("add", "*")]
        for _ in range(_ROUNDS):
            changed = False
            for tree in pending:
                kinds, in_code = self.kinds(tree), tree.op == "*" or tree.data[1]
                is_bias = kinds == MATRIX and in_code and tree.op == "add"
                if kinds == COLUMN or is_bias:
                    for arg in tree.args:
                        if not (_is_named(arg, "pi") or (in_code and _is_coefficient(arg))):
                            changed |= self.wish(arg, COLUMN)
                elif not kinds & (SCALAR | COLUMN) and tree.op == "add":
                    self._like_terms(tree)
            if not changed:
                return
            pending.reverse()

    def _like_terms(self, tree: Tree) -> None:
        """The terms of a sum of matrices are matrices, and those of a sum of rows are rows."""
        kinds = {self.kinds(arg) for arg in tree.args}
        for arg in tree.args if MATRIX in kinds or ROW in kinds else ():
            if (
                arg.op == "run"
                and not (len(arg.args) == 2 and _is_coefficient(arg.args[0]))
                or MATRIX not in kinds
            ):
                self.wish(arg, MATRIX if MATRIX in kinds else ROW)

    def _coefficients(self) -> Iterator[Tree]:
        """What is a scalar if it can be, the surest first: entries, divisors and exponents, then factors."""
        symbols = [tree for tree in self.order if tree.op == "symbol"]
        yield from (t for t in symbols if t.data.positions and t.data.entity.name.stem in self.wholes)
        factors: list[Tree] = []
        for tree in self.order:
            if tree.op == "run":
                yield from (arg for link, arg in zip(tree.data, tree.args, strict=True) if link == "/")
            elif tree.op in ("^", "**", ".^", "/"):
                yield tree.args[1]
            if tree.op in ("run", "*"):
                factors += tree.args
        yield from (tree for tree in factors if _is_coefficient(tree) or _is_named(tree, "pi"))
        yield from (tree for tree in factors if _base(tree).op == "symbol")


def is_elastic(tree: Tree) -> bool:
    """A bold 0 or 1 with no size. In a sum it takes the shape of the other terms."""
    return tree.op == "filled" and tree.data[1] == (None,)


def _fills(tree: Tree) -> bool:
    return is_elastic(tree) or (tree.op == "number" and tree.data in (0, 1))


def _is_arithmetic(tree: Tree) -> bool:
    return (
        tree.op in _ARITHMETIC
        or tree.op in (".*", "./", ".^")
        or (tree.op == "function" and tree.data.functions[0].entrywise)
    )


def _base(tree: Tree) -> Tree:
    while tree.op in ("glued", "neg", "^", "**"):
        tree = tree.args[0]
    return tree


def _is_named(tree: Tree, key: str) -> bool:
    return tree.op == "symbol" and tree.data.entity.name.key == key


def _is_capital(tree: Tree) -> bool:
    while tree.op != "symbol" and tree.args:
        tree = tree.args[0]
    return tree.op == "symbol" and bool(tree.data.entity.letter[0].isupper())


def _is_coefficient(tree: Tree) -> bool:
    if tree.op in ("run", "*", "/"):
        return all(arg.op == "number" or (arg.op == "symbol" and _is_coefficient(arg)) for arg in tree.args)
    tree = _base(tree)
    return tree.op == "symbol" and tree.data.entity.letter in COEFFICIENTS


def _has_two_digits(entity: Entity) -> bool:
    subscripts = entity.name.subscripts
    return len(subscripts) == 1 and len(subscripts[0]) == 2 and subscripts[0].isdigit()


def _matrix_arguments(tree: Tree) -> Sequence[Tree]:
    """The arguments that must be matrices, whatever their case."""
    if tree.op == "function":
        needs = [function.takes[0] for function in tree.data.functions]
        return tree.args[:1] if needs == [("n", "n")] else ()
    if tree.op == "along":
        return tree.args[:1] if tree.data.axis == 1 else ()
    is_entry = tree.op == "index" and sum(position is not None for position in tree.data[0]) == 2
    return tree.args if is_entry else ()


def _fixed_kind(tree: Tree) -> int:
    if tree.op in ("eye", "commutation"):
        return MATRIX if tree.data is None else ANY if _is_one(tree.data) else MATRIX
    if tree.op not in ("filled", "reshape"):
        return ANY
    sizes = tree.data[1] if tree.op == "filled" else tree.data[0]
    tall, wide = not _is_one(sizes[0]), len(sizes) > 1 and not _is_one(sizes[1])
    return (MATRIX if wide else COLUMN) if tall else ROW if wide else SCALAR


def _is_one(size: object) -> bool:
    return getattr(size, "constant", None) == 1


def _selection(tree: Tree) -> tuple[tuple[int, int], ...]:
    """What indexing, or reducing along an axis, makes of each kind."""
    if tree.op == "along":
        name, axis, keepdims = tree.data
        if name.endswith("softmax"):
            return ((COLUMN, COLUMN), (ROW, ROW), (MATRIX, MATRIX))
        return ((COLUMN, SCALAR), (ROW, SCALAR), (MATRIX, ROW if keepdims and axis == 0 else COLUMN))
    positions, code = tree.data
    many = [position is not None and position.length is not None for position in positions]
    if len(positions) == 1:
        whole = many[0] and positions[0] and positions[0].length is END and not code
        of_matrix = (
            COLUMN
            if whole
            else (MATRIX if many[0] else COLUMN)
            if code
            else SCALAR * _is_packed(positions[0])
        )
        return (
            (COLUMN, COLUMN if many[0] else SCALAR),
            (ROW, ROW if many[0] else SCALAR),
            (MATRIX, of_matrix),
        )
    if None in positions:
        return ((COLUMN, COLUMN if positions[0] else ROW),)
    kind = (MATRIX if many[1] else COLUMN) if many[0] else (COLUMN if code else ROW) if many[1] else SCALAR
    return ((MATRIX, kind), (COLUMN, COLUMN if many[0] else SCALAR), (ROW, ROW if many[1] else SCALAR))


def _is_packed(position: object) -> bool:
    """The `12` of `(A B)_12`."""
    return 10 <= (getattr(position, "start").constant or 0) < 99
