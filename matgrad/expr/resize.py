"""The same graphs with other sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from matgrad.expr import build
from matgrad.expr.nodes import Index, Node, Pick, Symbol, ones, zeros
from matgrad.expr.sizes import Size
from matgrad.expr.walk import transform, with_args

Resizing = Callable[[Size], Size]


def resize_symbol(symbol: Symbol, new: Resizing) -> Symbol:
    return symbol._replace(
        shape=(new(symbol.shape[0]), new(symbol.shape[1])), axes=tuple(map(new, symbol.axes))
    )


def resize(roots: Sequence[Node], new: Resizing) -> list[Node]:
    """Raises ShapeError if the new sizes do not fit together."""

    def index(old: Index) -> Index:
        return Index(old.name, new(old.size))

    def pick(old: Pick | None) -> Pick | None:
        return old and Pick(new(old.start), new(old.length), old.by and index(old.by))

    def rebuild(node: Node, args: list[Node]) -> Node:
        shape = (new(node.shape[0]), new(node.shape[1]))
        match node.op:
            case "symbol":
                return build.symbol(resize_symbol(node.data[0], new), *map(index, node.data[1]))
            case "named":
                return build.named(node.data._replace(indices=tuple(map(index, node.data.indices))), *args)
            case "size":
                return build.size(new(node.data))
            case "eye":
                return build.eye(shape[0])
            case "ones" | "zeros":
                return ones(shape) if node.op == "ones" else zeros(shape)
            case "commutation":
                return build.commutation(*map(new, node.data))
            case "reshape":
                return build.reshape(args[0], shape)
            case "part":
                return build.part(args[0], *map(pick, node.data))
            case "isum":
                return build.isum(index(node.data), *args)
        return with_args(node, args)

    return transform(roots, rebuild)
