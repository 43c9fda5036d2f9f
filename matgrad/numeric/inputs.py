"""What a formula takes: its symbols, its generic functions, and the sizes that no array supplies."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matgrad.expr.nodes import Node, Symbol
from matgrad.expr.sizes import ONE, ZERO, Size, axes_of
from matgrad.expr.walk import is_named, postorder, sizes_in


class SizeSource(NamedTuple):
    """An axis of an input, whose length is `offset` plus `multiple` times the size."""

    symbol: Symbol
    axis: int
    offset: Size
    multiple: Size


def dims_of(symbol: Symbol) -> tuple[Size, ...]:
    """The axes of the array that users pass."""
    return symbol.axes + axes_of(symbol.shape)


def describe_input(symbol: Symbol) -> str:
    dims = [f"({dim})" if " " in str(dim) else str(dim) for dim in dims_of(symbol)]
    return in_words(dims) + (" with the index first" if symbol.axes else "")


def in_words(dims: Sequence[str]) -> str:
    return " x ".join(dims) if len(dims) > 1 else f"a vector of length {dims[0]}" if dims else "a scalar"


def function_name(name: str, order: int) -> str:
    """`sigma`, `dsigma`, `d2sigma`."""
    return name if order == 0 else f"d{order if order > 1 else ''}{name}"


def function_names(roots: Iterable[Node]) -> list[str]:
    used = {node.data for node in postorder(roots) if node.op == "generic"}
    return [function_name(*pair) for pair in sorted(used)]


def size_names(roots: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(name for size in sizes_in(roots) for name in sorted(size.names)))


def size_sources(symbols: Iterable[Symbol], given: Iterable[str] = ()) -> dict[str, SizeSource]:
    """Where each size can be read off, after the sizes that this needs."""
    axes = [(symbol, axis, size) for symbol in symbols for axis, size in enumerate(dims_of(symbol))]
    axes.sort(key=lambda item: len(str(item[2]).split()))
    known = set(given)
    sources: dict[str, SizeSource] = {}
    while True:
        count = len(sources)
        for symbol, axis, size in axes:
            if len(unknown := size.names - known) == 1:
                (name,) = unknown
                offset = size.substitute({name: ZERO})
                multiple = size.substitute({name: ONE}) - offset
                if offset + multiple * Size.of(name) is size:
                    sources[name] = SizeSource(symbol, axis, offset, multiple)
                    known.add(name)
        if len(sources) == count:
            return sources


def input_names(
    roots: Sequence[Node], symbols: Sequence[Symbol], variables: Sequence[Node]
) -> tuple[str, ...]:
    """The variables, the other symbols, the generic functions, then the sizes that no array supplies."""
    first = [node.data[0] for node in postorder(variables, is_named) if node.op == "symbol"]
    ordered = list(dict.fromkeys([*first, *symbols]))
    supplied = size_sources(ordered)
    sizes = [name for name in size_names(roots) if name not in supplied]
    return tuple(dict.fromkeys([*(symbol.name for symbol in ordered), *function_names(roots), *sizes]))
