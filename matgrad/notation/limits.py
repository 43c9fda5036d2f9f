"""What the reader refuses as too large, so that any input is answered quickly."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from matgrad.errors import MatgradError
from matgrad.expr.sizes import Size
from matgrad.notation.source import Place, error

LONGEST_PROBLEM = 131_072
DEEPEST_NESTING = 2_000
# Operations that calls of user functions may expand to.
LARGEST_EXPANSION = 20_000
# Digits of a literal, and of a power of literals.
MOST_DIGITS = 1_000
LARGEST_SIZE = 10**12
# Terms and factors of a size such as `m n + p`.
LONGEST_SIZE = 64
HIGHEST_ORDER = 8
# Terms of a sum over members that are defined one by one.
LONGEST_UNROLLED_SUM = 500
LONGEST_NAME = 200

# Parsing and resolving recurse, through Python frames only, so the C stack does not grow.
_FRAMES = 250_000


def checked_size(size: Size, at: Place) -> Size:
    if sum(len(names) + 1 for names, _ in size.terms) > LONGEST_SIZE:
        raise error("this size has too many terms", at)
    if any(abs(count) > LARGEST_SIZE for _, count in size.terms):
        raise error(f"a size may be {LARGEST_SIZE:.0e} at most", at)
    return size


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Also holds off the cyclic collector, which would walk the growing trees again and again."""
    usual, is_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(usual, _FRAMES))
    gc.disable()
    try:
        yield
    except RecursionError:
        raise MatgradError("the definitions of this problem nest too deeply") from None
    finally:
        if usual < _FRAMES:
            sys.setrecursionlimit(usual)
        if is_collecting:
            gc.enable()
