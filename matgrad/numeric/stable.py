"""Forms that stay finite where the formula as written would overflow.

They match steps, where defined names are gone and every way to write a sum looks the same.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from matgrad.expr import functions as fn
from matgrad.expr.walk import postorder
from matgrad.numeric import steps
from matgrad.numeric.actions import Do
from matgrad.numeric.labelled import Factor
from matgrad.numeric.steps import Step

# How far the search for an exponential goes under a logarithm.
DEEPEST_SEARCH = 5
_REARRANGING = (Do.TRANSPOSE, Do.SELECT, Do.RESHAPE, Do.DIAGONAL)


def log(x: Step) -> Step:
    return _stable_log(x, DEEPEST_SEARCH) or steps.entrywise(fn.log, x)


def _stable_log(x: Step, depth: int) -> Step | None:
    if not x.args or depth == 0:
        return None
    first = x.args[0]
    if x.op is fn.exp:
        return first
    if x.op is fn.sigmoid:
        return steps.negative(_softplus(steps.negative(first)))
    if x.op is Do.SUBTRACT and first.is_number(1) and x.args[1].op is fn.sigmoid:
        return steps.negative(_softplus(x.args[1].args[0]))
    if x.op is fn.softmax:
        return _log_softmax(first, x.axes)
    if x.op is Do.SUM and first.op is fn.exp:
        return steps.along(fn.logsumexp, first.args[0], x.axes)
    if x.op is fn.cosh:
        return _log_cosh(first)
    if x.op is Do.SUBTRACT and first.is_number(1) and (z := _squared_tanh(x.args[1])):
        return steps.times(steps.number(-2), _log_cosh(z))
    if x.op is fn.sinh:
        rest = steps.entrywise(fn.expm1, steps.times(steps.number(-2), first))
        return steps.entrywise(Do.ADD, first, log(steps.over(rest, steps.number(-2))))
    if x.op is fn.prod:
        sign = x.with_args([steps.entrywise(fn.sign, first)])
        total = steps.along(Do.SUM, log(steps.entrywise(fn.absolute, first)), x.axes)
        return steps.entrywise(Do.ADD, total, steps.entrywise(fn.log, sign))
    if x.op is fn.det:
        return steps.make(fn.logdet, x.args, x.dims)
    if x.op is fn.absolute and first.op is fn.det:
        return steps.make(Do.LOGABSDET, first.args, x.dims)
    if exponent := _exponent_beside_one(x):
        return _softplus(exponent)
    if x.op is Do.ADD and _is_positive(x, depth):
        logs = [_stable_log(arg, depth - 1) for arg in x.args]
        return steps.entrywise(Do.LOGADDEXP, *_completed(logs, x)) if any(logs) else None
    if x.op in _REARRANGING:
        inner = _stable_log(first, depth - 1)
        return inner and x.with_args([inner])
    if x.op is fn.sqrt:
        inner = _stable_log(first, depth - 1)
        return inner and steps.over(inner, steps.number(2))
    if x.op is Do.POWER and _is_positive(first, depth):
        return steps.times(x.args[1], _stable_log(first, depth - 1) or steps.entrywise(fn.log, first))
    return _log_of_product(x, depth) if x.op in (Do.MULTIPLY, Do.DIVIDE) else None


def _log_cosh(x: Step) -> Step:
    both = steps.entrywise(Do.LOGADDEXP, x, steps.negative(x))
    return steps.entrywise(Do.SUBTRACT, both, steps.entrywise(fn.log, steps.number(2)))


def _squared_tanh(x: Step) -> Step | None:
    """The z of tanh(z)^2."""
    is_square = x.op is Do.POWER and x.args[1].is_number(2) and x.args[0].op is fn.tanh
    return x.args[0].args[0] if is_square else None


def _log_of_product(x: Step, depth: int) -> Step | None:
    """Splits the logarithm if one side is positive, so that the other is too wherever it is defined."""
    logs = [_stable_log(arg, depth - 1) for arg in x.args]
    if not any(logs) or not any(_is_positive(arg, depth) for arg in x.args):
        return None
    left, right = _completed(logs, x)
    if x.op is Do.DIVIDE and x.args[0].is_number(1):
        return steps.negative(right)
    return steps.entrywise(Do.ADD if x.op is Do.MULTIPLY else Do.SUBTRACT, left, right)


def _completed(logs: Sequence[Step | None], x: Step) -> list[Step]:
    """The logarithm of each operand of x: the stable one where there is one."""
    plain = [steps.number(0.0) if arg.is_number(1) else steps.entrywise(fn.log, arg) for arg in x.args]
    return [found or other for found, other in zip(logs, plain, strict=True)]


def _is_positive(x: Step, depth: int) -> bool:
    if x.op is Do.NUMBER:
        return bool(x.value > 0)
    if x.op in (Do.ADD, Do.MULTIPLY, Do.DIVIDE):
        return depth > 0 and all(_is_positive(arg, depth - 1) for arg in x.args)
    if x.op in (Do.POWER, fn.sqrt, Do.SUM, *_REARRANGING):
        return depth > 0 and _is_positive(x.args[0], depth - 1)
    return x.op in (Do.SIZE, fn.exp, fn.sigmoid, fn.softmax, fn.cosh)


def log1p(x: Step) -> Step:
    return _softplus(x.args[0]) if x.op is fn.exp else steps.entrywise(fn.log1p, x)


def _softplus(x: Step) -> Step:
    return steps.entrywise(fn.softplus, x)


def _log_softmax(x: Step, axes: Sequence[int]) -> Step:
    total = steps.along(fn.logsumexp, x, axes)
    if total.rank:
        total = steps.with_unit_axes(total, [axis not in axes for axis in range(x.rank)])
    return steps.entrywise(Do.SUBTRACT, x, total)


def _exponent_beside_one(x: Step) -> Step | None:
    """The z of 1 + exp(z)."""
    for one, other in itertools.permutations(x.args) if x.op is Do.ADD else ():
        if one.is_number(1) and other.op is fn.exp:
            return other.args[0]
    return None


def quotients(factors: Sequence[Factor]) -> list[Factor]:
    """Finds sigmoid and softmax among the factors of a product."""
    if not any(factor.divides for factor in factors):
        return list(factors)
    rest = [single for factor in factors for single in _repeated(factor)]
    for bottom in [factor for factor in rest if factor.divides and isinstance(factor.source, Step)]:
        assert isinstance(bottom.source, Step)
        for position, top in enumerate(rest):
            if quotient := _normalised(top, bottom.source, bottom):
                rest[position] = Factor(quotient, top.groups)
                rest.remove(bottom)
                break
        else:
            if exponent := _exponent_beside_one(bottom.source):
                sigmoid = steps.entrywise(fn.sigmoid, steps.negative(exponent))
                rest[rest.index(bottom)] = Factor(sigmoid, bottom.groups)
    return rest


def _repeated(factor: Factor) -> list[Factor]:
    """A square of exponentials or of their sum, as two factors."""
    step = factor.source
    if isinstance(step, Step) and step.op is Do.POWER and step.args[1].is_number(2):
        base = step.args[0]
        if _exponent_beside_one(base) or (base.args[0] if base.op is Do.SUM else base).op is fn.exp:
            return [factor._replace(source=base)] * 2
    return [factor]


def _normalised(top: Factor, divisor: Step, bottom: Factor) -> Step | None:
    """exp(z) over a sum that holds it, such as 1 + exp(z) or sum(exp(z))."""
    if top.divides or not isinstance(top.source, Step) or top.source.op is not fn.exp:
        return None
    z = top.source.args[0]
    if _exponent_beside_one(divisor) is z and top.groups == bottom.groups:
        return steps.entrywise(fn.sigmoid, z)
    is_in_divisor = divisor.op is Do.ADD and top.source in postorder([divisor], lambda s: s.op is fn.exp)
    if (
        is_in_divisor
        and bottom.groups in ((), top.groups)
        and (scale := _stable_log(divisor, DEEPEST_SEARCH))
    ):
        return steps.entrywise(fn.exp, steps.entrywise(Do.SUBTRACT, z, scale))
    if divisor.op is not Do.SUM or divisor.args[0] is not top.source:
        return None
    axes = divisor.axes
    if bottom.groups != tuple(group for axis, group in enumerate(top.groups) if axis not in axes):
        return None
    if len(axes) == 1:
        return steps.along(fn.softmax, z, axes, keeps_axes=True)
    return steps.entrywise(fn.exp, _log_softmax(z, axes))
