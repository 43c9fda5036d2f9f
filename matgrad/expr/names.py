"""Names that both reading and printing know."""

from __future__ import annotations

_LETTERS = "αβγδεζηθικλμνξπρστυφχψω"
_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
GREEK_LETTERS = dict(zip(_LETTERS, [*_NAMES.split(), "phi", "chi", "psi", "omega"], strict=True))
GREEK_LETTERS |= {letter: GREEK_LETTERS[letter.lower()].capitalize() for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}
GREEK_LETTERS["ℓ"] = "ell"
GREEK = frozenset(GREEK_LETTERS.values())

# These are unspecified entrywise functions with no declaration.
GENERIC_FUNCTIONS = frozenset({"sigma", "phi", "psi"})


def family_stem(name: str, count: int) -> str:
    """A family that shares its name with another symbol is called `x_i`, and takes its indices there."""
    return name.removesuffix("_" + "ijkl"[:count]) if count else name


def function_name(name: str, order: int) -> str:
    """What code calls a derivative of an unspecified function: `sigma`, `dsigma`, `d2sigma`."""
    return name if order == 0 else f"d{order if order > 1 else ''}{name}"
