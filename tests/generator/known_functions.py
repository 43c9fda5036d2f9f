"""Functions for the generator to leave unspecified, with derivatives that share nothing with matgrad.

A name such as `Dnomp` spells the shape of the value and then that of the argument, with `o` for 1.
"""

import re
import zlib

import numpy as np

_CODES = {"1": "o", "3": "e"}
_SIZES = {"o": 1, "e": 3, "m": 2, "n": 3, "p": 4, "q": 5}
NAME = re.compile(r"(d2?)?(D[oemnpq]{4})")


def name_for(shape, argument):
    return "D" + "".join(_CODES.get(size, size) for size in (*shape, *argument))


def derivative(xp, name, order, x):
    """Of F(x) = sum_r A_r sin(<W_r, x>): the value, or a derivative in denominator layout, as a matrix."""
    rows, columns, height, width = (_SIZES[code] for code in name[1:])
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    total = 0
    for _ in range(3):
        term, weights = (xp.asarray(rng.uniform(-0.7, 0.7, s)) for s in ((rows, columns), (height, width)))
        for _ in range(order):
            is_scalar = 1 in (term.shape[0] * term.shape[1], height * width)
            term = term * weights if is_scalar else weights.T.reshape(-1, 1) * term.T.reshape(1, -1)
        total = total + term * xp.sin((weights * x.reshape(height, width)).sum() + order * np.pi / 2)
    return total


def as_callable(text, layout, xp=np):
    """What code calls `Dnomp`, `dDnomp` or `d2Dnomp`."""
    prefix, name = NAME.fullmatch(text).groups("")
    is_of_a_scalar, is_scalar = name[3:] == "oo", name[1:3] == "oo" and len(prefix) < 2
    is_turned = (
        prefix and not is_of_a_scalar and (layout == "numerator" or (layout == "mixed" and not is_scalar))
    )

    def function(x):
        value = derivative(xp, name, len(prefix), xp.asarray(x) if xp is np else x)
        value = value.T if is_turned else value
        return value.reshape(value.shape[: 2 if value.shape[1] > 1 else int(value.shape[0] > 1)])

    return function
