"""Which kinds (scalar, column, row, matrix) the trees of an expression can have, given how they are tied."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from matgrad.expr.sizes import ONE
from matgrad.notation.infer import kind_rules
from matgrad.notation.infer.kind_rules import LINKS, OPERATIONS, RUN_STATES
from matgrad.notation.infer.solver import Relation, Solver
from matgrad.notation.lex.spellings import words
from matgrad.notation.resolve.entities import ANY, COLUMN, END, MATRIX, ROW, SCALAR, Entity, kind_with
from matgrad.notation.tree import Tree

_SAME_KIND = words("neg glued use defined sum generic differential point like slope")
_ARITHMETIC = words("add run neg glued ^ * / ** .* ./ .^ sum use defined")


class Kinds:
    """The kinds still open to trees in postorder. `known` gives that of a tree that has its shape."""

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
        # Code is often all in lower case, and the `a` of `x @ a @ y` can only be a matrix.
        middles = [tree.args[0].args[1] for tree in order if tree.op == "@" == tree.args[0].op]
        self._between = {tree.data.entity for tree in middles if tree.op == "symbol"}
        for tree in order:
            self.of[tree] = self._variable(tree)

    def __getitem__(self, tree: Tree) -> int:
        return self.solver.sets[self._var(tree)]

    def _var(self, tree: Tree) -> int:
        if tree not in self.of:
            self.of[tree] = self.solver.variable(self.known(tree))
        return self.of[tree]

    def wish(self, tree: Tree, kinds: int) -> bool:
        return self.solver.wish(self._var(tree), kinds)

    def wish_name(self, entity: Entity, kinds: int) -> int:
        """Returns the kinds that are left to the name."""
        self.solver.wish(self.names[entity], kinds)
        return self.solver.sets[self.names[entity]]

    def before(self, run: Tree, at: int) -> int:
        """The kinds of what stands before a factor."""
        return self.solver.sets[self.prefixes[run][at]]

    def _name(self, entity: Entity) -> int:
        if entity not in self.names:
            is_capital = entity.letter[0].isupper() or entity in self.matrices
            kinds = MATRIX if is_capital else COLUMN | MATRIX if entity in self._between else COLUMN
            self.names[entity] = self.solver.variable(entity.kind or SCALAR | kinds)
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
            variables = [
                self.solver.variable(ANY) if fills_a_block(cell) else self._var(cell) for cell in row
            ]
            rows.append(self._fold(kind_rules.SIDE_BY_SIDE, variables))
        return self._fold(kind_rules.STACKED, rows)


def is_elastic(tree: Tree) -> bool:
    """A bold 0 or 1 with no size. In a sum it takes the shape of the other terms."""
    return tree.op == "filled" and tree.data[1] == (None,)


def fills_a_block(tree: Tree) -> bool:
    return is_elastic(tree) or (tree.op == "number" and tree.data in (0, 1))


def is_arithmetic(tree: Tree) -> bool:
    return tree.op in _ARITHMETIC or (tree.op == "function" and tree.data.functions[0].entrywise)


def base_of(tree: Tree) -> Tree:
    """What is left without signs and powers."""
    while tree.op in ("glued", "neg", "^", "**"):
        tree = tree.args[0]
    return tree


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
        return SCALAR if tree.data is ONE else MATRIX
    if tree.op not in ("filled", "reshape"):
        return ANY
    sizes = tree.data[1] if tree.op == "filled" else tree.data[0]
    return kind_with(sizes[0] is not ONE, len(sizes) > 1 and sizes[1] is not ONE)


def _selection(tree: Tree) -> tuple[int, int, int]:
    """What indexing, or reducing along an axis, makes of a column, a row and a matrix."""
    if tree.op == "along":
        name, axis, keepdims = tree.data
        if name.endswith("softmax"):
            return COLUMN, ROW, MATRIX
        return SCALAR, SCALAR, ROW if keepdims and axis == 0 else COLUMN
    positions, code = tree.data
    if None in positions:
        return COLUMN if positions[0] else ROW, 0, 0
    first, last = positions[0], positions[-1]
    tall, wide = first.length is not None, last.length is not None
    if len(positions) > 1:
        of_matrix = COLUMN if code and tall != wide else kind_with(tall, wide)
    elif code:
        of_matrix = MATRIX if tall else COLUMN
    else:
        # MATLAB's `A(:)`, and the `12` of `(A B)_12`.
        of_matrix = COLUMN if first.length is END else SCALAR if (first.start.constant or 0) >= 10 else 0
    return kind_with(tall, False), kind_with(False, wide), of_matrix
