"""The value of a formula on users' data."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from matgrad.data.running import can_run, run
from matgrad.data.values import checked_inputs
from matgrad.errors import MatgradError
from matgrad.expr.kernels import Array
from matgrad.expr.nodes import Index, Node, Symbol
from matgrad.numeric.program import Program, Result, plan


def compute(
    formula: Node,
    symbols: Sequence[Symbol],
    values: Mapping[str, Any],
    *,
    indices: Sequence[Index] = (),
    picked: Collection[str] = (),
    spreadable: Collection[str] = (),
) -> float | Array:
    """A float, or an array whose leading axes are the free indices, these `indices` first.

    A `picked` index that has a value selects one position in place of its axis.
    Outside a function's domain the value is NaN.
    """
    result = Result.of(formula, indices)
    inputs, sizes = checked_inputs(result, symbols, values, picked, spreadable)
    program = _program(result, tuple(sizes.items()), frozenset(inputs).intersection(picked))
    try:
        with np.errstate(all="ignore"):
            (value,) = run(program, inputs, sizes)
    except np.linalg.LinAlgError as error:
        raise MatgradError(f"the formula has no value here: {str(error).lower()}") from None
    except MemoryError:
        raise MatgradError("the result, or a step towards it, does not fit in memory") from None
    return np.asarray(value, dtype=float) if program.results[0].rank else float(value)


# An optimiser evaluates one formula many times.
@lru_cache(maxsize=64)
def _program(result: Result, sizes: tuple[tuple[str, int], ...], picked: frozenset[str]) -> Program:
    return plan([result], can_run, dict(sizes), picked)
