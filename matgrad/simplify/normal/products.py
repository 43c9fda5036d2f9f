"""Normal forms of entrywise products and powers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr.functions import call
from matgrad.expr.nodes import (
    LARGEST_NUMBER_BITS,
    Node,
    Rational,
    common_shape,
    make,
    number,
    number_too_large,
    ones,
    spread,
    zeros,
)
from matgrad.expr.sizes import ONE
from matgrad.simplify.normal.contractions import at_label, is_unit
from matgrad.simplify.normal.parts import (
    UNIT,
    as_power,
    by_key,
    chain_of,
    factors_of,
    is_integer,
    is_selector,
    is_zero,
    peel,
    primitive,
    product,
    scale,
)

if TYPE_CHECKING:
    from matgrad.simplify.normal.algebra import Algebra

# The exponent of each base in a product.
Powers = dict[Node, Node]


def multiply(algebra: Algebra, factors: Sequence[Node]) -> Node:
    shape = common_shape(tuple(factors))
    count: Rational = 1
    powers: Powers = {}
    merged: dict[Node, None] = {}
    for given in factors:
        for factor in factors_of(given):
            if factor.op == "add":
                common, factor = primitive(factor)
                count *= common
            if factor.op == "number":
                count *= factor.data
            elif factor.op == "zeros":
                count = 0
            elif factor.op != "ones":
                base, exponent = as_power(factor)
                if base in powers:
                    exponent = algebra.add(powers[base], exponent)
                    merged[base] = None
                powers[base] = exponent
    if count == 0:
        return zeros(shape)
    results = [algebra.power(base, powers.pop(base)) for base in merged]
    combined = results or _combine(algebra, powers)
    plain = sorted([_raised(base, exponent) for base, exponent in powers.items()], key=by_key)
    if combined:
        return algebra.mul(number(count), ones(shape), *combined, *plain)
    return scale(count, _structured(algebra, plain) or product(plain, shape))


def _raised(base: Node, exponent: Node) -> Node:
    return base if exponent is UNIT else make("power", (base, exponent), None, base.shape)


def _combine(algebra: Algebra, powers: Powers) -> list[Node]:
    """Takes factors that combine out of `powers`, and returns what they make."""
    if len(powers) > 1:
        for base in powers:
            rule = _COMBINATIONS.get(base.op)
            combined = rule(algebra, base, powers) if rule else None
            if combined:
                return combined
    return []


def _lower(algebra: Algebra, powers: Powers, base: Node, by: int) -> Node:
    return algebra.power(base, algebra.add(powers.pop(base), number(-by)))


def _whole(powers: Powers, base: Node) -> int:
    """The exponent of `base`, or 0 if that is not a whole number."""
    return powers[base].data if base in powers and is_integer(powers[base]) else 0


def _with_exp(algebra: Algebra, base: Node, powers: Powers) -> list[Node] | None:
    argument = base.args[0]
    for other in powers:
        if other.op == "exp" and other is not base and other.shape == base.shape:
            del powers[base], powers[other]
            return [algebra(call("exp", argument + other.args[0]))]
    mirrored = call("sigmoid", scale(-1, argument))
    if _whole(powers, mirrored) > 0:
        del powers[base]
        return [call("sigmoid", argument), _lower(algebra, powers, mirrored, 1)]
    if base.is_column and _whole(powers, call("sum", base)) < 0:
        del powers[base]
        return [call("softmax", argument), _lower(algebra, powers, call("sum", base), -1)]
    return None


def _with_label(algebra: Algebra, base: Node, powers: Powers) -> list[Node] | None:
    """`e_y .* p` is `p_y e_y`."""
    others = [other for other in powers if other is not base and not other.is_scalar]
    if not others or not is_unit(algebra, base) or _whole(powers, base) < 1:
        return None
    del powers[base]
    return [base, *(at_label(algebra, base, _raised(other, powers.pop(other))) for other in others)]


def _with_sum(algebra: Algebra, base: Node, powers: Powers) -> list[Node] | None:
    if not is_integer(powers[base]):
        # Under a root, a sum keeps its sign and common factor.
        common, core = primitive(base)
        count = _whole(powers, core)
        if common != 1 and count:
            del powers[core]
            return [number(Fraction(common) ** -count), _lower(algebra, powers, base, -count)]
    argument = one_plus_exp(base)
    if argument and _whole(powers, base):
        logistic = call("sigmoid", scale(-1, argument))
        if logistic in powers:
            return [_lower(algebra, powers, logistic, powers.pop(base).data)]
    return None


def _with_sign(algebra: Algebra, base: Node, powers: Powers) -> list[Node] | None:
    """Writes x^a abs(x)^b sign(x)^c with at most one abs or sign."""
    x = base.args[0]
    group = (x, call("abs", x), call("sign", x))
    a, b, c = exponents = [_whole(powers, member) for member in group]
    if sum(map(bool, exponents)) < 2:
        return None
    degree, odd = a + b, (a + c) % 2
    if degree % 2 == odd:
        wanted = [degree, 0, 0]
    elif degree > 0:
        wanted = [degree - 1, 1, 0]
    else:
        wanted = [degree, 0, 1] if odd else [0, degree, 0]
    if wanted == exponents:
        return None
    for member, exponent in zip(group, exponents, strict=True):
        if exponent:
            del powers[member]
    return [algebra.power(member, number(exponent)) for member, exponent in zip(group, wanted, strict=True)]


def _with_step(algebra: Algebra, base: Node, powers: Powers) -> list[Node] | None:
    x = base.args[0]
    if powers[base] is not UNIT:
        return None
    if _whole(powers, call("relu", x)) > 0:
        del powers[base]
        return [UNIT]
    if _whole(powers, x) > 0:
        del powers[base]
        return [algebra.power(call("relu", x), powers.pop(x))]
    return None


def _with_sine(algebra: Algebra, base: Node, powers: Powers) -> list[Node] | None:
    cosine, tangent = (call(base.op.replace("sin", name), *base.args) for name in ("cos", "tan"))
    if _whole(powers, base) > 0 and _whole(powers, base) == -_whole(powers, cosine):
        del powers[cosine]
        return [algebra.power(tangent, powers.pop(base))]
    return None


_COMBINATIONS: dict[str, Callable[[Algebra, Node, Powers], list[Node] | None]] = {
    "exp": _with_exp,
    "symbol": _with_label,
    "add": _with_sum,
    "abs": _with_sign,
    "sign": _with_sign,
    "step": _with_step,
    "sin": _with_sine,
    "sinh": _with_sine,
}


def _structured(algebra: Algebra, factors: list[Node]) -> Node | None:
    """A product in which one factor only masks or scales the rows or columns of the others."""
    arrays = [factor for factor in factors if not factor.is_scalar]
    if len(arrays) < 2:
        return None
    for factor in arrays:
        if factor.op not in ("eye", "diagm", "matmul", "part"):
            continue
        others = [other for other in factors if other is not factor]
        first, last = chain_of(factor)[0], chain_of(factor)[-1]
        if factor.op in ("eye", "diagm"):
            rest = algebra.mul(*others)
            return algebra(call("diagm", call("diagonal", factor) * call("diagonal", rest)))
        if is_selector(factor) and not factor.is_matrix and None in factor.data:
            return algebra(build.part(algebra.mul(*others), *factor.data[::-1]) * factor)
        if factor.op != "matmul" or not factor.is_matrix:
            continue
        before, after = factor.args[:-1], factor.args[1:]
        if last.op == "ones":
            return algebra(call("diagm", algebra.matmul(*before)) @ algebra.mul(*others))
        if first.op == "ones":
            return algebra(algebra.mul(*others) @ call("diagm", algebra.matmul(*after).T))
        if first.op == "diagm":
            return algebra.matmul(first, algebra.mul(algebra.matmul(*after), *others))
        if last.op == "diagm":
            return algebra.matmul(algebra.mul(algebra.matmul(*before), *others), last)
    return None


def one_plus_exp(node: Node) -> Node | None:
    """The u of 1 + exp(u)."""
    if node.op == "add" and len(node.args) == 2 and ones(node.shape) in node.args:
        return next((term.args[0] for term in node.args if term.op == "exp"), None)
    return None


def through_broadcast(algebra: Algebra, node: Node, apply: Callable[[Node], Node]) -> Node | None:
    """An entrywise function of a repeated scalar, column or row, applied before the repetition."""
    if node.is_scalar or node.op not in ("mul", "ones", "zeros", "matmul"):
        return None
    scalars, core = peel(node)
    chain = chain_of(core)
    if core.op in ("ones", "zeros"):
        value = algebra.mul(*scalars) if core.op == "ones" else number(0)
        return algebra.mul(apply(value), ones(node.shape))
    if core.op == "matmul" and chain[-1].op == "ones" and chain[-1].shape[0] is ONE:
        return algebra.matmul(apply(algebra.mul(*scalars, algebra.matmul(*chain[:-1]))), chain[-1])
    if core.op == "matmul" and chain[0].op == "ones" and chain[0].shape[1] is ONE:
        return algebra.matmul(chain[0], apply(algebra.mul(*scalars, algebra.matmul(*chain[1:]))))
    return None


def power(algebra: Algebra, base: Node, exponent: Node) -> Node:
    if not exponent.is_scalar:
        scalars, core = peel(exponent)
        base = algebra(spread(base, exponent.shape))
        if core.op not in ("ones", "zeros"):
            return make("power", (base, exponent), None, exponent.shape)
        return algebra.power(base, algebra.mul(*scalars) if core.op == "ones" else number(0))
    if is_zero(exponent) or base is UNIT:
        return ones(base.shape)
    repeated = through_broadcast(algebra, base, lambda value: algebra.power(value, exponent))
    if repeated:
        return repeated
    rule = _POWERS.get(base.op)
    return (rule and rule(algebra, base, exponent)) or _raised(base, exponent)


def _power_of_number(algebra: Algebra, base: Node, exponent: Node) -> Node | None:
    if exponent.op != "number":
        return None
    value, (top, bottom) = Fraction(base.data), exponent.data.as_integer_ratio()
    if value == 0 and top < 0:
        raise MatgradError("the expression divides by zero")
    bits = max(value.numerator.bit_length(), value.denominator.bit_length())
    if (bits - 1) * abs(top) > LARGEST_NUMBER_BITS * bottom:
        raise number_too_large()
    if bottom == 1:
        return number(value**top)
    if value < 0 or bits > 100 or bottom > 100:
        return None
    root = Fraction(round(value.numerator ** (1 / bottom)), round(value.denominator ** (1 / bottom)))
    return number(root**top) if root**bottom == value else None


def _power_of_product(algebra: Algebra, base: Node, exponent: Node) -> Node | None:
    apart = [factor for factor in base.args if is_integer(exponent) or algebra.is_nonnegative(factor)]
    if not apart:
        return None
    rest = algebra.mul(ones(base.shape), *(factor for factor in base.args if factor not in apart))
    return algebra.mul(*(algebra.power(factor, exponent) for factor in [*apart, rest]))


def _power_of_power(algebra: Algebra, base: Node, exponent: Node) -> Node | None:
    root, inner = base.args
    fractional = inner.op == "number" and not is_integer(inner)
    if not (is_integer(exponent) or fractional or algebra.is_nonnegative(root)):
        if not is_integer(inner) or inner.data % 2:
            return None
        root = algebra(call("abs", root))
    return algebra.power(root, algebra.mul(inner, exponent))


def _power_of_sum(algebra: Algebra, base: Node, exponent: Node) -> Node | None:
    if not is_integer(exponent):
        return None
    common, core = primitive(base)
    if common != 1:
        return algebra.mul(algebra.power(number(common), exponent), algebra.power(core, exponent))
    argument = one_plus_exp(base)
    if argument and exponent.data < 0:
        return algebra.power(algebra(call("sigmoid", -argument)), -exponent)
    return None


def _power_of_mask(algebra: Algebra, base: Node, exponent: Node) -> Node | None:
    is_mask = base.op != "part" or is_selector(base)
    return base if is_mask and exponent.op == "number" and exponent.data > 0 else None


def _power_of_diagonal(algebra: Algebra, base: Node, exponent: Node) -> Node | None:
    positive = exponent.op == "number" and exponent.data > 0
    return algebra(call("diagm", base.args[0] ** exponent)) if positive else None


_POWERS: dict[str, Callable[[Algebra, Node, Node], Node | None]] = {
    "number": _power_of_number,
    "mul": _power_of_product,
    "power": _power_of_power,
    "add": _power_of_sum,
    "exp": lambda algebra, base, exponent: algebra(call("exp", exponent * base.args[0])),
    "abs": lambda algebra, base, exponent: (
        algebra.power(base.args[0], exponent) if is_integer(exponent) and exponent.data % 2 == 0 else None
    ),
    "step": _power_of_mask,
    "eye": _power_of_mask,
    "part": _power_of_mask,
    "diagm": _power_of_diagonal,
}
