"""A piece of a printed formula, and what text and LaTeX each spell in their own way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from matgrad.expr.functions import Function
from matgrad.expr.nodes import Index, Node, Rational
from matgrad.expr.sizes import Size


class Level(IntEnum):
    """How tightly a piece holds together."""

    SUM = 0
    # Ends in a sum over an index, which would swallow what follows.
    OPEN = 1
    ENTRYWISE = 2
    QUOTIENT = 3
    PRODUCT = 4
    POWER = 5
    ATOM = 6


class Piece(NamedTuple):
    text: str
    level: Level = Level.ATOM
    # A leading minus, kept apart so that a sum can write it as its operator.
    negative: bool = False


class Spelling(ABC):
    times: str
    transposed: str
    # Those of comparisons, where they differ from text's.
    signs: Mapping[str, str] = {}

    @abstractmethod
    def bracket(self, text: str) -> str: ...

    @abstractmethod
    def side_by_side(self, words: list[str]) -> str: ...

    @abstractmethod
    def magnitude(self, value: Rational) -> Piece: ...

    @abstractmethod
    def coefficient(self, node: Node) -> Piece | None:
        """A number or a simple fraction as it stands at the head of a product."""

    @abstractmethod
    def size(self, size: Size) -> str: ...

    @abstractmethod
    def name(self, name: str, indices: Sequence[Index]) -> Piece: ...

    @abstractmethod
    def subscripted(self, name: str, positions: Sequence[str]) -> Piece: ...

    @abstractmethod
    def expectation(self, names: Sequence[str], body: str) -> Piece: ...

    @abstractmethod
    def unit(self, label: str) -> Piece: ...

    @abstractmethod
    def _call(self, name: str, *arguments: str) -> Piece: ...

    @abstractmethod
    def constant(self, node: Node) -> Piece:
        """An identity, ones or zeros, with its size."""

    @abstractmethod
    def quotient(self, above: Piece, below: Node) -> Piece: ...

    @abstractmethod
    def power(self, base: Node, exponent: Node, entrywise: bool) -> Piece: ...

    @abstractmethod
    def raised(self, base: Node, mark: str) -> Piece:
        """A transpose or an inverse."""

    @abstractmethod
    def norm(self, node: Node, inner: Node, subscript: str) -> Piece: ...

    @abstractmethod
    def sum_sign(self, word: str, index: Index, bounded: bool, test: str, is_short: bool) -> str: ...

    @abstractmethod
    def function(self, node: Node, function: Function) -> Piece: ...
