"""The lines of a derivation as text."""

from __future__ import annotations

from typing import NamedTuple

from matgrad.calculus.derivation import Step, in_default_layout
from matgrad.render import context
from matgrad.render.text import to_text


class DerivationLine(NamedTuple):
    """One line of a derivation. `claim` is the equation with all that `matgrad.check` needs around it."""

    rule: str
    equation: str
    claim: str


def as_line(step: Step) -> DerivationLine:
    sides = [in_default_layout(step.left), in_default_layout(step.right)]
    declared = context.declarations(sides, step.moving or None)
    claim = context.line(" == ".join(map(to_text, sides)), sides, declared)
    return DerivationLine(step.rule, f"{to_text(step.left)} == {to_text(step.right)}", claim)
