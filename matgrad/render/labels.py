"""Labels as subscripts. In a graph a label `y` is its unit vector, so `z_y` is a product or a sum."""

from __future__ import annotations

from matgrad.expr import build
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Index, Node, Pick
from matgrad.expr.sizes import ZERO
from matgrad.expr.walk import is_named, postorder, rename_indices, transform, with_args
from matgrad.simplify.normal.parts import is_label, selected_by_label


def with_labels_as_indices(root: Node) -> Node:
    """A graph for printing only, in which what a label selects has an index of the label's name."""
    if not any(map(is_label, postorder([root], is_named))):
        return root

    def rule(node: Node, args: list[Node]) -> Node:
        rebuilt = with_args(node, args)
        return _entry(rebuilt) or (_term(rebuilt) if _is_plain_sum(node) else None) or rebuilt

    return transform([root], rule, is_named)[0]


def _index(label: Node) -> Index:
    symbol, indices = label.symbol, label.indices
    letters = ",".join(index.name for index in indices if not index.is_draw)
    subscript = "" if not letters else f"_{letters}" if len(letters) == 1 else f"_{{{letters}}}"
    return Index(symbol.name + subscript, label.shape[0])


def _entry(node: Node) -> Node | None:
    """`z_y` for `e_y^T z`."""
    if (
        node.op is not ops.matmul
        or not node.is_scalar
        or len(node.args) != 2
        or node.args[0].op is not ops.transpose
    ):
        return None
    pair = node.args[0].args[0], node.args[1]
    for label, vector in (pair, pair[::-1]):
        if is_label(label) and vector.op in (ops.symbol, ops.named) and not is_label(vector):
            return build.part(vector, Pick.at(_index(label)))
    return None


def _is_plain_sum(node: Node) -> bool:
    """Whether it is a sum whose index is never shifted, and is no label's own."""
    return node.op is ops.isum and not any(
        (is_label(inner) and node.index in inner.free)
        or (
            inner.op is ops.part
            and any(p and p.by == node.index and p.start is not ZERO for p in inner.picks)
        )
        for inner in postorder(node.args, is_named)
    )


def _term(total: Node) -> Node | None:
    """`w_y` for `sum_j e_y[j] w_j`."""
    found = selected_by_label(total)
    return rename_indices(found[1], {total.index: _index(found[0])}) if found else None
