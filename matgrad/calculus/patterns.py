"""Parts of a formula that deserve a name although no one node of it holds them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from matgrad.calculus.naming import Namer, is_nonlinear
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node
from matgrad.expr.walk import free_indices, is_named, postorder, rename_indices, substitute
from matgrad.simplify.normal.algebra import Algebra
from matgrad.simplify.normal.contractions import mirror
from matgrad.simplify.normal.parts import as_power, factors_of
from matgrad.simplify.search.defined_names import Names, divisors_in

# A run of factors is named from this length on, and is looked for in products up to this one.
SHORTEST_RUN = 3
LONGEST_CHAIN = 12
# A lighter share reads better in place. One with weights, as in a mixture, counts double.
LIGHTEST_SHARE = 10


def with_run_named(algebra: Algebra, name: Namer, formula: Node) -> Node:
    """`S^T f(S W)` for `C^T B^T A^T f(A B C W)`: the heaviest run that occurs twice, either way round."""
    chains = [
        n.args for n in postorder([formula], is_named) if n.op is ops.matmul and len(n.args) <= LONGEST_CHAIN
    ]
    runs = Counter(
        chain[start:end]
        for chain in chains
        for start in range(len(chain))
        for end in range(start + SHORTEST_RUN, len(chain) + 1)
        if chain[start].is_matrix and chain[end - 1].is_matrix
    )

    def count(run: tuple[Node, ...]) -> int:
        turned = tuple(mirror(algebra, run)[1])
        return runs[run] + runs[turned] * (turned != run)

    repeated = [algebra.matmul(*run) for run in runs if count(run) > 1]
    if not repeated:
        return formula
    heaviest = max(repeated, key=lambda run: (_weight_upright(run), -run.weight))
    return Names(algebra, [name(heaviest)]).fold(formula)


def _weight_upright(run: Node) -> int:
    return run.weight - sum(factor.op is ops.transpose for factor in run.args)


def with_share_named(algebra: Algebra, name: Namer, formula: Node) -> Node:
    """Names `f_k / sum_j f_j`, as a mixture's responsibilities are, if that divides by nothing new."""
    nodes = postorder([formula], is_named)
    for total in (
        base for base, _ in map(as_power, nodes) if base.op is ops.isum and base in divisors_in(formula)
    ):
        for term, main in _terms_like(algebra, total, nodes, formula):
            if algebra(term / total) is formula:
                # This is the name's own definition.
                return formula
            share = algebra(name(algebra(term / total), "gamma"))
            value = algebra(share * total * main / term)
            named = algebra(substitute(formula, {total: total, main: value}))
            if total not in postorder([named], is_named) and divisors_in(named) <= divisors_in(formula):
                return named
    return formula


def _terms_like(
    algebra: Algebra, total: Node, nodes: list[Node], formula: Node
) -> Iterator[tuple[Node, Node]]:
    """The term of a sum at a free index of the formula, and its heaviest function, if that occurs."""
    for index in free_indices(formula) if total.is_scalar else ():
        if index.size is total.index.size and index not in total.free:
            term = algebra(rename_indices(total.args[0], {total.index: index}))
            main = max(factors_of(term), key=lambda factor: factor.weight)
            if (
                is_nonlinear(main)
                and main in nodes
                and term.weight * (1 + (term is not main)) >= LIGHTEST_SHARE
            ):
                yield term, main
