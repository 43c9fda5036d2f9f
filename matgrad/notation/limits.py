"""What the reader refuses as too large, so that any input is answered quickly."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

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
LONGEST_NAME = 200

# Parsing and resolving recurse, through Python frames only, and the limits above bound their depth.
_FRAMES = 250_000


@contextmanager
def room_to_recurse() -> Iterator[None]:
    usual = sys.getrecursionlimit()
    if usual >= _FRAMES:
        yield
        return
    sys.setrecursionlimit(_FRAMES)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
