"""Walks over graphs. They are iterative and visit each shared node once."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol, Self, TypeVar

from matgrad.expr import build, nodes
from matgrad.expr.functions import call
from matgrad.expr.nodes import Index, Node, Symbol
from matgrad.expr.sizes import Size


class _Linked(Protocol):
    @property
    def args(self) -> Sequence[Self]: ...


Linked = TypeVar("Linked", bound=_Linked)


def postorder(
    roots: Iterable[Linked],
    stop: Callable[[Linked], bool] | None = None,
    arguments: Callable[[Linked], Iterable[Linked]] | None = None,
) -> list[Linked]:
    """Every node under `roots`, each after its arguments. Where `stop` holds, the node is a leaf."""
    order: list[Linked] = []
    seen: set[Linked] = set()
    stack: list[tuple[Linked | None, Iterator[Linked]]] = [(None, iter(roots))]
    while stack:
        parent, rest = stack[-1]
        for node in rest:
            if node not in seen:
                seen.add(node)
                if node.args and not (stop and stop(node)):
                    stack.append((node, iter(arguments(node) if arguments else node.args)))
                    break
                order.append(node)
        else:
            stack.pop()
            if parent is not None:
                order.append(parent)
    return order


def is_named(node: Node) -> bool:
    return node.op == "named"


_REBUILDERS: dict[str, Callable[[Node, Sequence[Node]], Node]] = {
    "add": lambda _, args: nodes.add(*args),
    "mul": lambda _, args: nodes.mul(*args),
    "power": lambda _, args: nodes.power(*args),
    "matmul": lambda _, args: nodes.matmul(*args),
    "transpose": lambda _, args: nodes.transpose(*args),
    "kron": lambda _, args: build.kron(*args),
    "named": lambda node, args: build.named(node.data, *args),
    "reshape": lambda node, args: build.reshape(args[0], node.data),
    "part": lambda node, args: build.part(args[0], *node.data),
    "block": lambda node, args: build.block(build.in_rows(args, node.data)),
    "isum": lambda node, args: build.isum(node.data, *args),
    "generic": lambda node, args: build.generic(node.data[0], args[0], node.data[1]),
    "derivative": lambda node, args: build.derivative(args[0], args[1], node.data),
    "differential": lambda _, args: build.differential(args[0], zip(args[1::2], args[2::2], strict=True)),
}


def with_args(node: Node, args: Sequence[Node]) -> Node:
    """The same operation on other arguments."""
    if tuple(args) == node.args:
        return node
    rebuild = _REBUILDERS.get(node.op)
    return rebuild(node, args) if rebuild else call(node.op, *args)


def transform(
    roots: Sequence[Node],
    rule: Callable[[Node, list[Node]], Node],
    stop: Callable[[Node], bool] | None = None,
) -> list[Node]:
    """Rebuilds graphs from the leaves up: `rule` gets each node and what its arguments became.

    A node where `stop` holds is given its own arguments.
    """
    done: dict[Node, Node] = {}
    for node in postorder(roots, stop):
        args = list(node.args) if stop and stop(node) else [done[arg] for arg in node.args]
        done[node] = rule(node, args)
    return [done[root] for root in roots]


def substitute(root: Node, replacements: Mapping[Node, Node]) -> Node:
    def replace(node: Node, args: list[Node]) -> Node:
        return replacements.get(node) or with_args(node, args)

    return transform([root], replace, replacements.__contains__)[0]


def symbols_in(roots: Iterable[Node]) -> list[Symbol]:
    return list(dict.fromkeys(node.data[0] for node in postorder(roots) if node.op == "symbol"))


def indices_in(roots: Iterable[Node]) -> list[Index]:
    """Every index, bound or free."""
    found: dict[Index, None] = {}
    for node in postorder(roots):
        found.update(dict.fromkeys(free_indices(node)))
        if node.op == "isum":
            found[node.data] = None
    return list(found)


def free_indices(node: Node) -> list[Index]:
    """The free indices, in the order of the axes that they take in the node's value."""
    return sorted(node.free, key=lambda index: (index.name, str(index.size))) if node.free else []


def sizes_in(roots: Iterable[Node]) -> list[Size]:
    """Every size that the value of these graphs depends on."""
    found: dict[Size, None] = {}
    for node in postorder(roots):
        sizes = [*node.shape, *(index.size for index in free_indices(node))]
        if node.op == "size":
            sizes.append(node.data)
        elif node.op == "isum":
            sizes.append(node.data.size)
        elif node.op == "commutation":
            sizes += node.data
        elif node.op == "part":
            sizes += [pick.start for pick in node.data if pick]
        found.update(dict.fromkeys(sizes))
    return list(found)


def fresh_index(size: Size, taken: Collection[str]) -> Index:
    names = itertools.chain("ijklrstuv", (f"i{n}" for n in itertools.count(1)))
    return Index(next(name for name in names if name not in taken), size)


def rename_indices(root: Node, renaming: Mapping[Index, Index]) -> Node:
    """Replaces free indices. A sum that would capture a new index gets another one."""

    def rename(node: Node, args: list[Node]) -> Node:
        if untouched(node):
            return node
        if node.op == "isum":
            return _rename_under_sum(node, renaming)
        if node.op == "symbol":
            return build.symbol(node.data[0], *(renaming.get(i, i) for i in node.data[1]))
        if node.op == "named":
            indices = tuple(renaming.get(i, i) for i in node.data.indices)
            return build.named(node.data._replace(indices=indices), args[0])
        if node.op == "part":
            picks = [pick and pick._replace(by=renaming.get(pick.by, pick.by)) for pick in node.data]
            return build.part(args[0], *picks)
        return with_args(node, args)

    def untouched(node: Node) -> bool:
        return node.free.isdisjoint(renaming)

    return transform([root], rename, lambda node: node.op == "isum" or untouched(node))[0]


def _rename_under_sum(node: Node, renaming: Mapping[Index, Index]) -> Node:
    inner = {old: new for old, new in renaming.items() if old in node.free}
    index = node.data
    if index.name in {new.name for new in inner.values()}:
        index = fresh_index(index.size, {i.name for i in [*indices_in([node]), *inner.values()]})
        inner[node.data] = index
    return build.isum(index, rename_indices(node.args[0], inner))
