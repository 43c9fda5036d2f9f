"""The order in which people write terms and factors."""

from __future__ import annotations

from matgrad.expr.nodes import Node
from matgrad.simplify.signs import starts_with_number

Label = tuple[str, ...]


class Order:
    def __init__(self) -> None:
        self._known: dict[Node, tuple[float, int, Label]] = {}

    def of_term(self, term: Node) -> tuple[float, int, Label]:
        """High degrees first, then few transposes, then the alphabet: `X w - y`, `M + M^T`."""
        degree, transposes, label = self._describe(term)
        return -degree, transposes, label

    def label(self, node: Node) -> Label:
        return self._describe(node)[2]

    def _describe(self, node: Node) -> tuple[float, int, Label]:
        if node not in self._known:
            self._known[node] = self._measure(node)
        return self._known[node]

    def _measure(self, node: Node) -> tuple[float, int, Label]:
        if node.op in ("symbol", "named"):
            name, indices = (node.data[0].name, node.data[1]) if node.op == "symbol" else node.data[:2]
            return 1, 0, (_natural(name), *(_natural(index.name) for index in indices))
        parts = [self._describe(arg) for arg in node.args]
        degrees = [degree for degree, _, _ in parts]
        label = tuple(word for _, _, words in parts for word in words)[:12]
        if node.op == "part":
            label += tuple(
                _natural(pick.by.name if pick.by else str(pick.start)) for pick in node.data if pick
            )
        if node.op == "power" and node.args[1].op == "number":
            degree = degrees[0] * max(float(min(node.args[1].data, 100)), 0.0)
        else:
            degree = max(degrees) if node.op == "add" else sum(degrees)
        return degree, (node.op == "transpose") + sum(count for _, count, _ in parts), label


def _natural(name: str) -> str:
    """`A2` comes before `A10`."""
    digits = name[len(name.rstrip("0123456789")) :]
    return name[: len(name) - len(digits)].lower() + digits.zfill(6) * bool(digits)


def factor_rank(factor: Node) -> int:
    """`2 lambda ||x|| x`, `(W^T delta) .* h .* (1 - h)`, `(a - y) .* sigma'(z)`."""
    base = factor.args[0] if factor.op in ("power", "transpose") else factor
    if base.op == "isum":
        return 20
    if factor.is_scalar:
        return {
            "number": 0,
            "pi": 1,
            "size": 1,
            "symbol": 2,
            "named": 2,
            "part": 2,
            "add": 4,
            "matmul": 5,
        }.get(base.op, 3)
    if base.op == "add":
        return 14 if starts_with_number(base) else 12
    return {"eye": 10, "matmul": 11, "symbol": 13, "named": 13}.get(base.op, 15)
