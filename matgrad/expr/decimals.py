"""Which numbers people write as decimals."""

from __future__ import annotations

from decimal import Decimal

from matgrad.expr.nodes import Rational


def decimal(value: Rational) -> Decimal | None:
    """The number as a decimal, or None if it has no end or reads better as a fraction, as 3/4 does."""
    top, bottom = value.as_integer_ratio()
    places = bottom.bit_length()
    if (1 < bottom < 20 and bottom != 10 and abs(top) < 20) or 10**places % bottom:
        return None
    digits = str(top * 10**places // bottom)
    kept = digits.rstrip("0") or "0"
    return Decimal(f"{kept}e{len(digits) - len(kept) - places if top else 0}")
