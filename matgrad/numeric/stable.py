"""Forms that stay finite where the formula as written would overflow.

They match steps, where defined names are gone and every way to write a sum looks the same.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from matgrad.expr.walk import postorder
from matgrad.numeric import steps
from matgrad.numeric.labelled import Factor
from matgrad.numeric.steps import Step

# How far the search for an exponential goes under a logarithm.
DEEPEST_SEARCH = 5
_REARRANGING = ("T", "index", "reshape", "np.diagonal")


def log(x: Step) -> Step:
    return _stable_log(x, DEEPEST_SEARCH) or steps.entrywise("np.log", x)


def _stable_log(x: Step, depth: int) -> Step | None:
    if not x.args or depth == 0:
        return None
    first = x.args[0]
    if x.op == "np.exp":
        return first
    if x.op == "sigmoid":
        return steps.negative(_softplus(steps.negative(first)))
    if x.op == "-" and first.is_literal(1) and x.args[1].op == "sigmoid":
        return steps.negative(_softplus(x.args[1].args[0]))
    if x.op == "softmax":
        return _log_softmax(first, steps.axes_of_call(x))
    if x.op == "np.sum" and first.op == "np.exp":
        return steps.along("logsumexp", first.args[0], steps.axes_of_call(x))
    if x.op == "np.linalg.det":
        return steps.call("logdet", x.args, x.dims)
    if x.op == "np.abs" and first.op == "np.linalg.det":
        return steps.call("logabsdet", first.args, x.dims)
    if exponent := _exponent_beside_one(x):
        return _softplus(exponent)
    if x.op == "+" and _is_positive(x, depth):
        logs = [_stable_log(arg, depth - 1) for arg in x.args]
        return steps.entrywise("np.logaddexp", *_completed(logs, x)) if any(logs) else None
    if x.op in _REARRANGING:
        inner = _stable_log(first, depth - 1)
        return inner and steps.make(x.op, [inner, *x.args[1:]], x.dims, x.data)
    if x.op == "np.sqrt":
        inner = _stable_log(first, depth - 1)
        return inner and steps.over(inner, steps.literal(2))
    if x.op == "**" and _is_positive(first, depth):
        return steps.times(x.args[1], _stable_log(first, depth - 1) or steps.entrywise("np.log", first))
    return _log_of_product(x, depth) if x.op in ("*", "/") else None


def _log_of_product(x: Step, depth: int) -> Step | None:
    """Splits the logarithm if one side is positive, so that the other is too wherever it is defined."""
    logs = [_stable_log(arg, depth - 1) for arg in x.args]
    if not any(logs) or not any(_is_positive(arg, depth) for arg in x.args):
        return None
    left, right = _completed(logs, x)
    if x.op == "/" and x.args[0].is_literal(1):
        return steps.negative(right)
    return steps.entrywise("+" if x.op == "*" else "-", left, right)


def _completed(logs: Sequence[Step | None], x: Step) -> list[Step]:
    """The logarithm of each operand of x: the stable one where there is one."""
    plain = [steps.literal(0.0) if arg.is_literal(1) else steps.entrywise("np.log", arg) for arg in x.args]
    return [found or other for found, other in zip(logs, plain, strict=True)]


def _is_positive(x: Step, depth: int) -> bool:
    if x.op == "literal":
        return bool(x.data > 0)
    if x.op in ("+", "*", "/"):
        return depth > 0 and all(_is_positive(arg, depth - 1) for arg in x.args)
    if x.op in ("**", "np.sqrt", "np.sum", *_REARRANGING):
        return depth > 0 and _is_positive(x.args[0], depth - 1)
    return x.op in ("size", "np.exp", "sigmoid", "softmax")


def log1p(x: Step) -> Step:
    return _softplus(x.args[0]) if x.op == "np.exp" else steps.entrywise("np.log1p", x)


def _softplus(x: Step) -> Step:
    return steps.entrywise("softplus", x)


def _log_softmax(x: Step, axes: Sequence[int]) -> Step:
    total = steps.along("logsumexp", x, axes)
    if total.rank:
        total = steps.with_unit_axes(total, [axis not in axes for axis in range(x.rank)])
    return steps.entrywise("-", x, total)


def _exponent_beside_one(x: Step) -> Step | None:
    """The z of 1 + exp(z)."""
    for one, other in itertools.permutations(x.args) if x.op == "+" else ():
        if one.is_literal(1) and other.op == "np.exp":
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
                sigmoid = steps.entrywise("sigmoid", steps.negative(exponent))
                rest[rest.index(bottom)] = Factor(sigmoid, bottom.groups)
    return rest


def _repeated(factor: Factor) -> list[Factor]:
    """A square of exponentials or of their sum, as two factors."""
    step = factor.source
    if isinstance(step, Step) and step.op == "**" and step.args[1].is_literal(2):
        base = step.args[0]
        if _exponent_beside_one(base) or (base.args[0] if base.op == "np.sum" else base).op == "np.exp":
            return [factor._replace(source=base)] * 2
    return [factor]


def _normalised(top: Factor, divisor: Step, bottom: Factor) -> Step | None:
    """exp(z) over a sum that holds it, such as 1 + exp(z) or sum(exp(z))."""
    if top.divides or not isinstance(top.source, Step) or top.source.op != "np.exp":
        return None
    z = top.source.args[0]
    if _exponent_beside_one(divisor) is z and top.groups == bottom.groups:
        return steps.entrywise("sigmoid", z)
    is_in_divisor = divisor.op == "+" and top.source in postorder([divisor], lambda s: s.op == "np.exp")
    if (
        is_in_divisor
        and bottom.groups in ((), top.groups)
        and (scale := _stable_log(divisor, DEEPEST_SEARCH))
    ):
        return steps.entrywise("np.exp", steps.entrywise("-", z, scale))
    if divisor.op != "np.sum" or divisor.args[0] is not top.source:
        return None
    axes = steps.axes_of_call(divisor)
    if bottom.groups != tuple(group for axis, group in enumerate(top.groups) if axis not in axes):
        return None
    if len(axes) == 1:
        return steps.along("softmax", z, axes, keeps_axes=True)
    return steps.entrywise("np.exp", _log_softmax(z, axes))
