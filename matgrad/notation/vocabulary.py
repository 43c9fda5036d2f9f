"""The names that a problem knows, and how a word such as `Xbeta` splits into names."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from matgrad.expr.functions import FUNCTIONS, Function
from matgrad.notation.lex.spellings import GREEK, words

# Functions that are other notation in disguise: their parameters, and what they stand for.
MACROS = {
    "square": ("a", "a.^2"),
    "reciprocal": ("a", "1 ./ a"),
    "rsqrt": ("a", "1 ./ sqrt(a)"),
    "logaddexp": ("a b", "a + softplus(b - a)"),
    "logsigmoid": ("a", "-softplus(-a)"),
    "log_sigmoid": ("a", "-softplus(-a)"),
    "log_expit": ("a", "-softplus(-a)"),
    "logit": ("a", "log(a ./ (1 - a))"),
    "silu": ("a", "a .* sigmoid(a)"),
    "gelu": ("a", "a .* (1 + erf(a / sqrt(2))) / 2"),
    "swish": ("a", "a .* sigmoid(a)"),
    "sumsq": ("a", "||a||^2"),
    "sum_squares": ("a", "||a||^2"),
    "quad_form": ("a b", "a^T b a"),
    "mse_loss": ("a b", "mean((a - b).^2)"),
    "binary_cross_entropy": ("a b", "-mean(b .* log(a) + (1 - b) .* log(1 - a))"),
    "binary_cross_entropy_with_logits": ("a b", "mean(softplus(a) - b .* a)"),
    "l1_loss": ("a b", "mean(abs(a - b))"),
    "hadamard": ("a b", "a .* b"),
    "vdot": ("a b", "inner(a, b)"),
}
# Functions that are operators under another name.
OPERATORS = {
    "matmul": "@",
    "mm": "@",
    "mv": "@",
    "multiply": "*",
    "mul": "*",
    "divide": "/",
    "div": "/",
    "power": "**",
    "pow": "**",
    "add": "+",
    "subtract": "-",
}
# Functions whose arguments are sizes, variables or options, or that mean different things by dialect.
FORMS = words(
    """grad gradient hess hessian jacobian eye identity ones zeros ones_like zeros_like vector matrix
    commutation transpose outer kron vec reshape dot solve len numel clip clamp slogdet leaky_relu"""
)
# Methods and functions of array libraries that are ordinary names elsewhere.
CODE_FORMS = words(
    """t flatten ravel item array asarray tensor concatenate cat hstack vstack column_stack size
    var std diff normalize"""
)

_spelled: dict[str, tuple[Function, ...]] = {}
_spelled_count = 0


def spelled() -> dict[str, tuple[Function, ...]]:
    """The entries of the table that each word can mean. It follows the table as that grows."""
    global _spelled_count
    if _spelled_count != len(FUNCTIONS):
        _spelled_count = len(FUNCTIONS)
        _spelled.clear()
        for function in FUNCTIONS.values():
            for word in dict.fromkeys(filter(None, [function.name, function.prints_as, *function.spellings])):
                if function.takes:
                    _spelled[word] = (*_spelled.get(word, ()), function)
    return _spelled


def is_function(word: str) -> bool:
    return word in spelled() or word in FORMS or word in MACROS or word in OPERATORS


def function_names() -> list[str]:
    return [*spelled(), *sorted(FORMS), *MACROS, *OPERATORS]


class Written(NamedTuple):
    """A name as written. `W^{(1)}_{ij}` has the stem `W_1` and the subscripts `("ij",)`.

    `stem` and `key` are the same for every spelling. `stem_text` and `text` are ASCII, as typed.
    """

    stem: str
    subscripts: tuple[str, ...]
    stem_text: str
    text: str
    bold: bool = False

    @property
    def key(self) -> str:
        return f"{self.stem}_{','.join(self.subscripts)}" if self.subscripts else self.stem

    @staticmethod
    def of(word: str, bold: bool = False) -> Written:
        """A word's closing digits are a subscript."""
        stem = word.rstrip("0123456789")
        return Written(stem, (word[len(stem) :],) if stem != word else (), stem, word, bold)

    def without_subscripts(self) -> Written:
        return Written(self.stem, (), self.stem_text, self.stem_text, self.bold)

    def subscripted(self, subscripts: tuple[str, ...]) -> Written:
        """With a further subscript, which makes any earlier one part of the stem."""
        joined = ",".join(subscripts)
        text = f"{self.text}_{joined}" if joined.isalnum() else f"{self.text}_{{{joined}}}"
        return Written(self.key, subscripts, self.text, text, self.bold)

    def marked(self, mark: str, text: str | None = None) -> Written:
        """With a superscript that belongs to the name, whichever side of a subscript it stands on."""
        stem = Written(self.stem + mark, (), self.stem_text + (text or mark), self.stem_text + (text or mark))
        return (stem.subscripted(self.subscripts) if self.subscripts else stem)._replace(bold=self.bold)


_LOWER_CASE = re.compile("[a-z]+")


@dataclass
class Vocabulary:
    """What the parser needs to know of the whole problem."""

    # Declared, defined and `wrt` names, as keys and as typed. Their stems are in `stems`.
    names: set[str] = field(default_factory=set)
    stems: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    defined: set[str] = field(default_factory=set)
    sizes: set[str] = field(default_factory=set)
    # Letters that a sum binds, words that stand somewhere other than before `(`, and subscripts.
    indices: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    subscripts: set[str] = field(default_factory=set)
    # The indices of sums that name none.
    implicit: set[str] = field(default_factory=set)
    claim: bool = False
    differentials: bool = False
    # `Σ` with no subscript is a sum.
    sigma_sums: bool = False
    # `W^(1)` occurs, so `W^(2)` is a layer too and not a square.
    layers: bool = False
    # The text is matgrad's own, so what would be ambiguous has one meaning.
    printed: bool = False
    # Every name that has been parsed.
    seen: list[Written] = field(default_factory=list)

    def learn(self, name: Written) -> None:
        self.names.update((name.key, name.text))
        self.stems.update((name.stem_text, re.split("[_^]", name.text)[0]))

    def knows(self, word: str) -> bool:
        return word in self.stems or word in GREEK or word in self.sizes or is_function(word)

    def first_name(self, word: str) -> str:
        """The name that a word starts with: all of it, or one factor of letters written together."""
        if len(word) == 1 or self.knows(word) or (is_function(word.lower()) and word[1:].islower()):
            return word
        length = self._known_start(word)
        if not length:
            letters = _LOWER_CASE.match(word, int(word[0].isupper()))
            is_word = letters and len(letters[0]) > 2 and not self.covers(word[1:], word[0].isupper())
            length = letters.end() if letters and is_word else 1
        if is_function(word[:length]):
            return word[:length]
        return word[: len(word) - len(word[length:].lstrip("0123456789"))]

    def _known_start(self, word: str) -> int:
        """The length of the longest known start that leaves no lower-case word torn apart."""
        letters = _LOWER_CASE.match(word, int(word[0].isupper()))
        for length in range(len(word) - 1, 0, -1):
            if self.knows(word[:length]):
                torn = letters and len(letters[0]) > 2 and length < letters.end()
                if not torn or self.covers(word[length:]):
                    return length
        return 0

    def covers(self, word: str, wanted: bool = True) -> bool:
        """Whether known names make up all the lower-case letters that this word starts with."""
        letters = _LOWER_CASE.match(word)
        if not wanted or not letters:
            return wanted
        reached = [0]
        for end in range(1, letters.end() + 1):
            if any(self.knows(word[start:end]) for start in reached[-20:]):
                reached.append(end)
        return reached[-1] == letters.end() or self.knows(word)
