"""Numerical checks of derivatives and of claims. docs/checking.md says how they work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matgrad.verify.verdict import DEFAULT_SEED, Verdict

if TYPE_CHECKING:
    from matgrad.verify.judge.derivatives import verify_derivatives, verify_equal

__all__ = ["DEFAULT_SEED", "Verdict", "verify_derivatives", "verify_equal"]


def __getattr__(name: str) -> Any:
    """The checks are imported on first use, so a run with `--no-check` does not pay for them."""
    if name not in __all__:
        raise AttributeError(name)
    from matgrad.verify.judge import derivatives

    return getattr(derivatives, name)
