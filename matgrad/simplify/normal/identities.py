"""Identities of transposes and of the functions, as a table indexed by operation."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from matgrad.expr import build
from matgrad.expr.functions import FUNCTIONS, call
from matgrad.expr.functions.matrices import LONGEST_WRITTEN_POWER
from matgrad.expr.nodes import Node, add, matmul, mul, number, ones, zeros
from matgrad.expr.sizes import ONE
from matgrad.expr.walk import rename_indices, with_args
from matgrad.simplify.normal.parts import (
    UNIT,
    chain_of,
    coefficient,
    commutes,
    entry_of,
    is_entrywise,
    is_integer,
    is_zero,
    peel,
    primitive,
    scale,
    simplest,
    terms_of,
)
from matgrad.simplify.normal.products import one_plus_exp, through_broadcast

if TYPE_CHECKING:
    from matgrad.simplify.normal.algebra import Algebra

# f(A)^T is f(A^T) for these, in every argument.
_COMMUTE_WITH_TRANSPOSE = frozenset(
    {"add", "mul", "power", "kron", "generic", "isum", "inv", "adj", "pinv", "polar", "ismax"}
    | {"matpow", "dmatpow", "expm", "dexpm", "logm", "dlogm", "sqrtm", "dsqrtm"}
)


def linear_positions(node: Node) -> tuple[int, ...]:
    """The arguments in each of which a function or a Kronecker product, reshape or sum is linear."""
    if node.op in FUNCTIONS:
        return tuple(position for position, rule in enumerate(FUNCTIONS[node.op].adjoints) if rule)
    return (0, 1) if node.op == "kron" else (0,) if node.op in ("reshape", "isum") else ()


def transpose(algebra: Algebra, node: Node) -> Node:
    match node.op:
        case "transpose":
            return node.args[0]
        case "eye" | "diagm":
            return node
        case "ones" | "zeros":
            return (ones if node.op == "ones" else zeros)(node.shape[::-1])
        case "commutation":
            return build.commutation(*node.data[::-1])
        case "matmul":
            return algebra.matmul(*map(algebra.transpose, reversed(node.args)))
        case "block" if (
            len({tuple(item.shape[1] for item in row) for row in build.in_rows(node.args, node.data)}) == 1
        ):
            return build.block(
                list(zip(*build.in_rows(map(algebra.transpose, node.args), node.data), strict=True))
            )
        case "tril" | "triu":
            return algebra(call("triu" if node.op == "tril" else "tril", node.args[0].T))
        case "part" if algebra.is_symmetric(node.args[0]):
            return build.part(node.args[0], *node.data[::-1])
        case "named" if node.shape[0] is node.shape[1] and node.data.name not in algebra.moving:
            is_symmetric = _has_symmetric_entries(algebra, node) or algebra.is_symmetric(algebra.body(node))
            return node if is_symmetric else node.T
    if node.op in _COMMUTE_WITH_TRANSPOSE or is_entrywise(node):
        return algebra.rebuild(node, [algebra.transpose(arg) for arg in node.args])
    return node if algebra.has(node, "symmetric", "spd", "diagonal") else node.T


def _has_symmetric_entries(algebra: Algebra, name: Node) -> bool:
    if not (found := entry_of(name)):
        return False
    (rows, columns), value = found[0].data, found[1]
    return algebra(rename_indices(value, {rows.by: columns.by, columns.by: rows.by})) is algebra(value)


def rewrite(algebra: Algebra, node: Node) -> Node:
    """The normal form of a function whose arguments are normal."""
    if node.op not in FUNCTIONS and node.op not in ("generic", "kron", "reshape", "block"):
        # The constructor has already reduced it to arithmetic.
        return node if node.op in ("derivative", "differential") else algebra(node)
    function = FUNCTIONS.get(node.op)
    if function and function.shorthand and function.expansion:
        return algebra(function.expansion(*node.args))
    rule = _RULES.get(node.op)
    result = _pull_scalars(node) or _use_parity(algebra, node) or (rule and rule(algebra, node, *node.args))
    if result:
        return algebra(result)
    if len(node.args) == 1 and is_entrywise(node):
        repeated = through_broadcast(algebra, node.args[0], lambda value: algebra.rebuild(node, [value]))
        return repeated or _at_number(node) or node
    if function and function.commuting and commutes(node.args[-1], node.args[0]):
        return algebra(function.commuting(*node.args[:-1]) @ node.args[-1])
    return node


def _pull_scalars(node: Node) -> Node | None:
    for position in linear_positions(node):
        if is_zero(node.args[position]):
            return zeros(node.shape)
        scalars, core = peel(node.args[position])
        if scalars and not core.is_scalar:
            return mul(*scalars, with_args(node, [*node.args[:position], core, *node.args[position + 1 :]]))
    return None


def _use_parity(algebra: Algebra, node: Node) -> Node | None:
    parity = FUNCTIONS[node.op].parity if node.op in FUNCTIONS else 0
    if parity and primitive(node.args[0])[0] < 0:
        return parity * call(node.op, scale(-1, node.args[0]))
    return None


def _at_number(node: Node) -> Node | None:
    """Values such as exp(0) and log(1), which are whole numbers."""
    argument = node.args[0]
    if node.op in FUNCTIONS and argument.op == "number" and argument.data in (0, 1):
        function = FUNCTIONS[node.op]
        if not function.domain or function.domain[0] < argument.data < function.domain[1]:
            value = float(function.value(float(argument.data)))
            return number(int(value)) if value.is_integer() else None
    return None


def _log(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if x.op == "exp":
        return x.args[0]
    if x.op == "sigmoid":
        return -call("softplus", -x.args[0])
    if x.op == "det":
        return call("logdet", *x.args)
    if x.op == "sum" and x.args[0].op == "exp" and x.args[0].is_column:
        return call("logsumexp", *x.args[0].args)
    if x.op == "matmul" and len(x.args) == 2 and (x.args[0].op, x.args[1].op) == ("exp", "ones"):
        return call("logsumexp", *x.args[0].args) if x.args[0].is_matrix else None
    argument = one_plus_exp(x)
    return argument and call("softplus", argument)


def _abs(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if algebra.is_nonnegative(x):
        return x
    common, core = primitive(x)
    return max(common, -common) * call("abs", core) if common != 1 else None


def _sign(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if algebra.has(x, "positive") or x.op in ("exp", "sigmoid", "softmax", "softplus", "norm", "rownorm"):
        return ones(x.shape)
    common, core = primitive(x)
    return call("sign", core) if common > 0 and common != 1 else None


def _extreme(algebra: Algebra, node: Node, a: Node, b: Node) -> Node | None:
    if a is b:
        return a
    if not (is_zero(a) or is_zero(b)):
        # The variable goes first, where the slope is the shorter one.
        return call(node.op, b, a) if algebra.has_variable(b) and not algebra.has_variable(a) else None
    other = b if is_zero(a) else a
    return call("relu", other) if node.op == "maximum" else -call("relu", -other)


def _norm(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if is_zero(x):
        return number(0)
    if x.is_scalar:
        return call("abs", x)
    scalars, core = peel(x)
    if scalars:
        return call("abs", mul(*scalars)) * call("norm", core)
    if x.op in ("reshape", "diagm", "rownorm", "abs"):
        return call("norm", *x.args)
    if x.op == "kron":
        return mul(*(call("norm", factor) for factor in x.args))
    if x.op == "matmul" and algebra.has(x.args[0], "orthogonal"):
        return call("norm", matmul(*x.args[1:]))
    turned = peel(algebra.transpose(x))[1]
    return call("norm", turned) if x.is_row or (x.is_matrix and simplest(x, turned) is not x) else None


def _pnorm(algebra: Algebra, node: Node, x: Node, p: Node) -> Node | None:
    if p.op == "number" and p.data in (1, 2):
        return call("norm1" if p.data == 1 else "norm", x)
    return None


def _inv(algebra: Algebra, node: Node, x: Node) -> Node | None:
    scalars, core = peel(x)
    if scalars:
        return call("inv", core) / mul(*scalars)
    if x.is_scalar:
        return 1 / x
    if x.op in ("inv", "eye"):
        return x.args[0] if x.args else x
    if x.op == "matmul" and len(set(x.args)) == 1:
        return matmul(*(call("inv", factor) for factor in x.args))
    if x.op == "diagm":
        return call("diagm", 1 / x.args[0])
    if x.op == "kron" and x.args[0].shape[0] is x.args[0].shape[1]:
        return build.kron(*(call("inv", factor) for factor in x.args))
    if algebra.has(x.args[0] if x.op == "transpose" else x, "orthogonal"):
        return x.T
    return None


def _det(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if x.is_scalar:
        return x if node.op == "det" else call("log", x)
    if x.op == "eye":
        return UNIT if node.op == "det" else number(0)
    if x.op in ("chol", "sqrtm"):
        return call("sqrt", call("det", *x.args)) if node.op == "det" else call("logdet", *x.args) / 2
    if x.op == "inv":
        return 1 / call("det", *x.args) if node.op == "det" else -call("logdet", *x.args)
    turned = algebra.transpose(x)
    return call(node.op, turned) if simplest(x, turned) is not x else None


def _matpow(algebra: Algebra, node: Node, x: Node, k: Node) -> Node | None:
    if x.op == "diagm":
        return call("diagm", x.args[0] ** k)
    if x.is_scalar:
        return x**k
    if not is_integer(k):
        return None
    if k.data < 0:
        return call("inv", call("matpow", x, -k))
    short = k.data <= LONGEST_WRITTEN_POWER
    return matmul(build.eye(x.shape[0]), *[x] * k.data) if short else None


def _diagm(algebra: Algebra, node: Node, v: Node) -> Node | None:
    if v.is_scalar:
        return v
    if v.op == "ones":
        return build.eye(v.shape[0])
    return v.args[0] if v.op == "diagonal" and algebra.is_diagonal(v.args[0]) else None


def _diagonal(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if x.is_scalar or x.op == "diagm":
        return x if x.is_scalar else x.args[0]
    if x.op in ("eye", "ones"):
        return ones(node.shape)
    if x.op in ("tril", "triu"):
        return call("diagonal", *x.args)
    if is_entrywise(x) and x.op not in ("add", "mul"):
        # Off the diagonal, the function may have no value.
        return with_args(x, [arg if arg.is_scalar else call("diagonal", arg) for arg in x.args])
    chain = chain_of(x)
    for position, factor in enumerate(chain):
        if factor.shape[0] is ONE:
            return matmul(*chain[:position]) * matmul(*chain[position:]).T
    if len(chain) > 1 and algebra.is_diagonal(chain[0]):
        return call("diagonal", chain[0]) * call("diagonal", matmul(*chain[1:]))
    if len(chain) > 1 and algebra.is_diagonal(chain[-1]):
        return call("diagonal", chain[-1]) * call("diagonal", matmul(*chain[:-1]))
    scalars, turned = peel(algebra.transpose(x))
    return mul(*scalars, call("diagonal", turned)) if simplest(x, turned) is not x else None


def _triangle(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if x.op == node.op or algebra.is_diagonal(x) or (x.op, node.op) == ("chol", "tril"):
        return x
    return None


def _reshape(algebra: Algebra, node: Node, x: Node) -> Node | None:
    if x.op in ("reshape", "ones"):
        return build.reshape(x.args[0], node.shape) if x.args else ones(node.shape)
    if node.is_row or x.is_row:
        return build.vec(x).T if node.is_row else build.reshape(x.T, node.shape)
    if x.op == "add" and any(peel(term)[1].op == "reshape" for term in x.args):
        return add(*(build.reshape(term, node.shape) for term in x.args))
    if x.op == "kron" and x.is_column and node.shape == (x.args[1].shape[0], x.args[0].shape[0]):
        return x.args[1] @ x.args[0].T
    return None


def _kron(algebra: Algebra, node: Node, a: Node, b: Node) -> Node | None:
    if a.op == b.op and a.op in ("eye", "ones"):
        return build.eye(node.shape[0]) if a.op == "eye" else ones(node.shape)
    if a.is_column and b.is_row:
        return a @ b
    return b @ a if a.is_row and b.is_column else None


def _blocks(algebra: Algebra, node: Node, g: Node, weights: Node) -> Node | None:
    """blocksum and blockinner of a matrix whose blocks have a pattern."""
    summing = node.op == "blocksum"
    (m, n), (p, q) = (weights.shape, node.shape) if summing else (node.shape, weights.shape)
    if g.op == "add" and any(peel(term)[1].op in ("kron", "eye") for term in g.args):
        return add(*(call(node.op, term, weights) for term in g.args))
    if g.op == "eye" and m is n:
        return call("tr", weights) * build.eye(node.shape[0])
    if g.op == "kron" and g.args[0].shape == (m, n):
        matched, kept = g.args if summing else g.args[::-1]
        return call("inner", matched, weights) * kept
    halves = outer_halves(g)
    if halves is None:
        return None
    u, v = build.reshape(halves[0], (p, m)), build.reshape(halves[1].T, (q, n))
    return matmul(u, weights, v.T) if summing else matmul(u.T, weights, v)


def outer_halves(node: Node) -> tuple[Node, Node] | None:
    """The column and the row whose product `node` is. One of them may be the number 1."""
    if not node.is_matrix:
        return (UNIT, node) if node.is_row else (node, UNIT)
    chain = chain_of(node)
    cut = next((k for k, factor in enumerate(chain) if factor.shape[0] is ONE), None)
    return None if cut is None else (matmul(*chain[:cut]), matmul(*chain[cut:]))


def _rowwise(algebra: Algebra, node: Node, x: Node) -> Node | None:
    """Adding one number to every entry of a row does not change its softmax."""
    if x.is_row:
        return call(node.op, x.T).T

    def is_shift(term: Node) -> bool:
        last = chain_of(peel(term)[1])[-1]
        return last.op == "ones" and ((x.is_matrix and not last.is_column) or peel(term)[1] is last)

    kept = [term for term in terms_of(x) if not is_shift(term)]
    return call(node.op, add(*kept)) if node.op == "softmax" and 0 < len(kept) < len(terms_of(x)) else None


def _block(algebra: Algebra, node: Node, *items: Node) -> Node | None:
    return zeros(node.shape) if all(map(is_zero, items)) else None


def _relu(algebra: Algebra, node: Node, x: Node) -> Node | None:
    return x if algebra.is_nonnegative(x) else number(0) if x.op == "number" and coefficient(x) < 0 else None


# A rule takes the node and its arguments, and gives an equal expression or None.
_RULES: dict[str, Callable[..., Node | None]] = {
    "log": _log,
    "exp": lambda algebra, node, x: x.args[0] if x.op == "log" else None,
    "abs": _abs,
    "sign": _sign,
    "relu": _relu,
    "maximum": _extreme,
    "minimum": _extreme,
    "norm": _norm,
    "rownorm": lambda algebra, node, x: None if x.is_matrix else call("norm" if x.is_row else "abs", x),
    "pnorm": _pnorm,
    "softmax": _rowwise,
    "logsumexp": _rowwise,
    "inv": _inv,
    "det": _det,
    "logdet": _det,
    "matpow": _matpow,
    "diagm": _diagm,
    "diagonal": _diagonal,
    "tril": _triangle,
    "triu": _triangle,
    "reshape": _reshape,
    "kron": _kron,
    "blocksum": _blocks,
    "blockinner": _blocks,
    "block": _block,
}
