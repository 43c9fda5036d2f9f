"""What a preference may look at, and the questions that several of them ask."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from matgrad.notation.infer.capitals import Capitals, Regions
from matgrad.notation.infer.kinds import (
    Kinds,
    base_of,
)
from matgrad.notation.resolve.entities import Entity
from matgrad.notation.tree import Tree

Wishes = Iterator[tuple[Tree | Entity, int]]


class Evidence:
    """The kinds that are still open, and what is worked out from them when a preference first asks."""

    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.kinds)

    @cached_property
    def capitals(self) -> Capitals:
        return Capitals(self.kinds, self.regions)

    @cached_property
    def factors(self) -> list[Tree]:
        return [factor for tree in self.kinds.order if tree.op in ("run", "*") for factor in tree.args]


def key_of(tree: Tree) -> str:
    return str(tree.data.entity.name.key) if tree.op == "symbol" else ""


def is_coefficient(tree: Tree) -> bool:
    if tree.op in ("run", "*", "/", "add"):
        return all(arg.op == "number" or (arg.op == "symbol" and is_coefficient(arg)) for arg in tree.args)
    tree = base_of(tree)
    return tree.op == "symbol" and tree.data.entity.is_coefficient


def is_pi(tree: Tree) -> bool:
    return key_of(tree) == "pi" and not tree.data.entity.arity


def is_total(tree: Tree) -> bool:
    if tree.op == "function":
        return tree.data.functions[0].name in ("sum", "mean")
    return tree.op == "along" and tree.data.name in ("sum", "mean")
