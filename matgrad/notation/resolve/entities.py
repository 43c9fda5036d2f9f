"""What names turn out to mean: symbols, indices, positions and definitions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from matgrad.expr.functions import Function
from matgrad.expr.nodes import Symbol
from matgrad.expr.sizes import ONE, Shape, Size
from matgrad.notation.lex.spellings import COEFFICIENT_ENDINGS, COEFFICIENTS
from matgrad.notation.source import Place
from matgrad.notation.vocabulary import Written

# A set of kinds is a bit mask.
SCALAR, COLUMN, ROW, MATRIX = 1, 2, 4, 8
ARRAY = COLUMN | ROW | MATRIX
ANY = SCALAR | ARRAY

# In a position, this stands for the length of the axis.
END = Size.of("$end")


def kind_with(tall: bool, wide: bool) -> int:
    return (MATRIX if wide else COLUMN) if tall else ROW if wide else SCALAR


def kind_of(shape: Shape) -> int:
    return kind_with(shape[0] is not ONE, shape[1] is not ONE)


def rank_of(kind: int) -> int:
    return {SCALAR: 0, MATRIX: 2}.get(kind, 1)


@dataclass(eq=False)
class Entity:
    """A name that is not defined: a symbol, a size, or with an `arity` a family."""

    name: Written
    arity: int
    place: Place
    declared_shape: Shape | None = None
    properties: set[str] = field(default_factory=set)
    # The user has said whether it is a scalar.
    is_declared: bool = False
    bold: bool = False
    # It stands in a formula, and not only as a variable or behind its entries.
    used: bool = False
    # It does so other than before a number, as in `x[1]`.
    used_whole: bool = False
    is_variable: bool = False
    size: Size | None = None
    # Where a family's first index has pointed.
    positions: list[Position] = field(default_factory=list)

    # These are set in turn by inference and by building.
    kind: int = 0
    shape: Shape | None = None
    axes: tuple[Size, ...] = ()
    symbol: Symbol | None = None

    @property
    def text(self) -> str:
        return self.name.stem_text if self.arity else self.name.text

    @property
    def letter(self) -> str:
        """The name without what is attached to it."""
        return self.name.stem.split("_")[0].split("^")[0]

    @property
    def is_coefficient(self) -> bool:
        return self.letter in COEFFICIENTS or self.name.key.rpartition("_")[2] in COEFFICIENT_ENDINGS


@dataclass(eq=False)
class Binder:
    """One sum's index, or a free one. Its values start `shift` after the first position."""

    letter: str
    count: Size | None = None
    shift: Size | None = None
    # The sum starts at 0 and so do its subscripts.
    from_zero: bool = False
    size: Size | None = None


class Position(NamedTuple):
    """Where an index or slice starts, counted from 0 or else from `binder`. A slice has a `length`."""

    start: Size
    binder: Binder | None = None
    length: Size | None = None


class Use(NamedTuple):
    """One occurrence of a name. `tentative` positions count only if it is an entry, as `x_1` may be."""

    entity: Entity
    positions: tuple[Position, ...] = ()
    tentative: bool = False


@dataclass(eq=False)
class Defined:
    """A definition with the indices of its head, and those that are free in its body."""

    name: str
    head: tuple[Binder, ...]
    free: dict[str, Binder]
    declared_shape: Shape | None = None
    generated: bool = False


class Applied(NamedTuple):
    """The entries of the table that a word may mean. `doubt` says why a matrix would be ambiguous."""

    functions: tuple[Function, ...]
    doubt: str = ""


class Along(NamedTuple):
    """A reduction over NumPy's axis 0, 1 or -1."""

    name: str
    axis: int
    keepdims: bool
