"""Terms: operations whose shapes may hold unknown sizes. They become nodes once the sizes are settled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from matgrad.errors import MatgradError
from matgrad.expr import nodes
from matgrad.expr.build import Layout
from matgrad.expr.nodes import Index, Node, ShapeError
from matgrad.expr.sizes import ONE, SCALAR, Shape, Size, describe
from matgrad.notation.resolve.entities import Binder, Entity, Position, kind_of
from matgrad.notation.limits import MOST_DIGITS
from matgrad.notation.resolve.resolver import Resolver
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Tree
from matgrad.notation.build.unknowns import Complaint, Unknowns

_WHOLE_OPERANDS = frozenset({"symbol", "number", "use", "function", "generic", "eye", "filled", "block"})


class Term:
    """`make` takes the nodes of `args`. `value` is that of a constant.

    A column that is `upright` has two axes in NumPy, as `x[:, None]` has.
    """

    __slots__ = ("args", "kind", "make", "node", "place", "shape", "upright", "value")

    def __init__(self, shape: Shape, make: Callable[..., Node], args: Sequence[Term], place: Place) -> None:
        self.shape, self.make, self.args, self.place = shape, make, args, place
        self.kind = kind_of(shape)
        self.node: Node | None = None
        self.value: Fraction | None = None
        self.upright = False

    @property
    def is_scalar(self) -> bool:
        return self.shape == SCALAR

    @property
    def operand(self) -> str:
        """The text, in brackets if `^T` could not follow it."""
        text, place = self.place.quote, self.place
        is_whole = isinstance(place, Tree) and (place.bracketed or place.op in _WHOLE_OPERANDS)
        return text if is_whole else f"({text})"


class Shaper:
    """The terms of one problem, in the order of their making, and what their rules share."""

    def __init__(self, resolver: Resolver, layout: Layout) -> None:
        self.resolver = resolver
        self.layout = layout
        self.sizes = Unknowns()
        self.of: dict[Tree, Term] = {}
        self.made: list[Term] = []
        # Positions that must lie on an axis, and axes that only numbered entries speak of.
        self.reaches: list[tuple[Size, Position, Term]] = []
        self.numbered: dict[Size, Entity] = {}
        # The entities first shaped by the trees in hand. Only those can still be given a property.
        self.new: dict[Entity, None] = {}
        self.varying: Callable[[Node], bool] = lambda _: True
        # Names that a size may not be given, those that declarations have, and undeclared ones of this side.
        self.taken: set[str] = set()
        self.declared_sizes: set[str] = set()
        self.loose_sizes: dict[str, Size] = {}
        self.names_sizes: Callable[[], None] = lambda: None

    def term(self, shape: Shape, make: Callable[..., Node], args: Sequence[Term], place: Place) -> Term:
        term = Term(shape, make, args, place)
        self.made.append(term)
        return term

    def constant(self, value: Fraction, place: Place) -> Term:
        return with_value(self.term(SCALAR, lambda: nodes.number(value), (), place), value)

    def transposed(self, term: Term, place: Place | None = None) -> Term:
        if term.is_scalar:
            return term
        found = self.term((term.shape[1], term.shape[0]), nodes.transpose, (term,), place or term.place)
        found.upright = True
        return found

    def size_of(self, binder: Binder) -> Size:
        if binder.size is None:
            binder.size = binder.count or self.sizes.fresh()
        return binder.size

    def index(self, binder: Binder) -> Index:
        return Index(binder.letter, self.final(self.size_of(binder)))

    def final(self, size: Size) -> Size:
        """The size with no unknown left in it."""
        size = self.sizes.value(size)
        if any(name[0] == "?" for name in size.names):
            self.sizes.give_name(size, self.taken)
        return self.sizes.value(size)

    def final_shape(self, shape: Shape) -> Shape:
        return self.final(shape[0]), self.final(shape[1])

    def describe(self, term: Term) -> str:
        """A shape for a message. It names the unknown sizes, so no inference may follow."""
        self.names_sizes()
        shape = self.final_shape(term.shape)
        return f"{describe(shape)} x 1" if shape[1] is ONE and shape != SCALAR else describe(shape)

    def clash(self, message: str, *terms: Term, advice: Callable[[], str] | str = "") -> Complaint:
        """An error that marks these terms with their shapes, which `{}` in the message stands for."""

        def complaint() -> MatgradError:
            shapes = [self.describe(term) for term in terms]
            text = message.format(*shapes) + (advice if isinstance(advice, str) else advice())
            marks = [(term.place, shape) for term, shape in zip(terms, shapes, strict=True)]
            return error(text, *marks, kind=ShapeError)

        return complaint

    def same(self, first: Size, second: Size) -> bool:
        return self.sizes.value(first) is self.sizes.value(second)

    def unify_shapes(self, first: Shape, second: Shape, complaint: Complaint) -> None:
        if first != second:
            self.sizes.unify(first[0], second[0], complaint)
            self.sizes.unify(first[1], second[1], complaint)


def with_value(term: Term, value: Fraction | None) -> Term:
    if (
        value is not None
        and max(value.numerator.bit_length(), value.denominator.bit_length()) > 7 * MOST_DIGITS
    ):
        raise too_large(term.place)
    term.value = value
    return term


def too_large(place: Place) -> MatgradError:
    return error(f"this number is too large; a number may have {MOST_DIGITS} digits", place)
