"""Random well-shaped problems, each as text and as a function on arrays that shares nothing with matgrad.

A function takes `xp`, which is NumPy, PyTorch or a stand-in for SymPy, and 2-D arrays by name.
"""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy.special
from hypothesis import strategies as st

from tests import known_functions

SIZES = {"1": 1, "m": 2, "n": 3, "p": 4, "q": 5, "3": 3}
SCALAR = ("1", "1")


class Expression(NamedTuple):
    text: str
    value: Callable


class Symbol(NamedTuple):
    shape: tuple
    kind: str = ""
    is_family: bool = False
    # Its members are draws, which have no index.
    is_random: bool = False


@dataclass
class Case:
    expression: Expression
    variable: str
    order: int
    layout: str
    shape: tuple
    symbols: dict
    definitions: list = field(default_factory=list)
    # The shape of each unspecified function's value.
    functions: dict = field(default_factory=dict)

    @property
    def context(self):
        lines = []
        functions = {name: Symbol(shape, "function") for name, shape in self.functions.items()}
        for name, (shape, kind, is_family, is_random) in (self.symbols | functions).items():
            size = "scalar" if shape == SCALAR else shape[0] if shape[1] == "1" else " x ".join(shape)
            lines.append(f"{name}{'_i' * (is_family and not is_random)}: {size} {kind}".strip())
        return "; ".join(lines + self.definitions)

    @property
    def text(self):
        return f"{self.context}; {self.expression.text}"

    def __repr__(self):
        return f"<{self.text!r} by {self.variable}, order {self.order}, {self.layout}>"

    def sample(self, rng):
        return {name: _sample(symbol, rng) for name, symbol in self.symbols.items()}


def _sample(symbol, rng):
    rows, columns = (SIZES[size] for size in symbol.shape)
    x = rng.uniform(-1, 1, (SIZES["q"],) * symbol.is_family + (rows, columns))
    match symbol.kind:
        case "symmetric":
            return x + x.T
        case "spd":
            return x @ x.T + np.eye(rows)
        case "diagonal":
            return np.diag(np.diag(x) + 2)
        case "orthogonal":
            return np.linalg.qr(x)[0]
        case "positive":
            return abs(x) + 0.5
        case "simplex":
            return abs(x) / abs(x).sum(axis=0 if columns == 1 else 1, keepdims=True)
    return x


def _eye(xp, size):
    return xp.eye(SIZES[size], dtype=xp.float64)


def _ones(xp, shape):
    return xp.ones(tuple(SIZES[size] for size in shape), dtype=xp.float64)


def _one(x):
    return x.reshape(1, 1) if hasattr(x, "reshape") else np.array([[x]])


def _vec(x):
    return x.T.reshape(-1, 1)


def _spectral(xp, s, function):
    w, q = xp.linalg.eigh(s)
    return (q * function(w)) @ q.T


def _expm(xp, a):
    term = total = xp.eye(a.shape[0], dtype=xp.float64)
    for k in range(1, 18):
        term = term @ a / (256 * k)
        total = total + term
    return xp.linalg.matrix_power(total, 256)


def _softmax(xp, x):
    axis = 0 if x.shape[1] == 1 else 1
    return xp.exp(x) / xp.exp(x).sum(axis=axis, keepdims=True)


def _special(xp):
    return getattr(xp, "special", scipy.special)


def _sylvester(xp, a, b, c):
    system = _kron(xp, xp.diag(b[0] ** 0), a) + _kron(xp, b.T, xp.diag(a[0] ** 0))
    return xp.linalg.solve(system, _vec(c)).reshape(c.shape[::-1]).T


def _log_normal(xp, x, s):
    return -(x.T @ xp.linalg.solve(s, x) + xp.log(xp.linalg.det(2 * math.pi * s))) / 2


def _kron(xp, a, b):
    return (a[:, None, :, None] * b[None, :, None, :]).reshape(a.shape[0] * b.shape[0], -1)


# `{}` stands for a bracketed argument. Those of ALGEBRAIC also run on SymPy's explicit matrices.
ALGEBRAIC = {
    "-{}": lambda xp, x: -x,
    "2 {}": lambda xp, x: 2 * x,
    "{} / 3": lambda xp, x: x / 3,
    "1 - {}": lambda xp, x: 1 - x,
    "{}.^2": lambda xp, x: x**2,
    "{}.^3": lambda xp, x: x**3,
    "1 ./ (1 + {}.^2)": lambda xp, x: 1 / (1 + x**2),
    "exp.({})": lambda xp, x: xp.exp(x),
    "sin.({})": lambda xp, x: xp.sin(x),
    "cos.({})": lambda xp, x: xp.cos(x),
}
ENTRYWISE = ALGEBRAIC | {
    "tanh({})": lambda xp, x: xp.tanh(x),
    "sigma({})": lambda xp, x: xp.tanh(x),
    "sigmoid({})": lambda xp, x: 1 / (1 + xp.exp(-x)),
    "1 ./ (1 + exp.(-{}))": lambda xp, x: 1 / (1 + xp.exp(-x)),
    "log.(1 + exp.({}))": lambda xp, x: xp.log(1 + xp.exp(x)),
    "log.(1 - sigmoid({}))": lambda xp, x: -xp.log(1 + xp.exp(x)),
    "log.(cosh.({}))": lambda xp, x: xp.log(xp.cosh(x)),
    "sqrt.(2 + {}.^2)": lambda xp, x: xp.sqrt(2 + x**2),
    "arctan({})": lambda xp, x: xp.arctan(x),
    "abs({} - 0.1)": lambda xp, x: abs(x - 0.1),
    "abs({} - 0.1).^2.5": lambda xp, x: abs(x - 0.1) ** 2.5,
    "relu({} + 0.1)": lambda xp, x: (x + 0.1) * (x > -0.1),
    "max(0, 0.9 - {}).^2": lambda xp, x: ((0.9 - x) * (x < 0.9)) ** 2,
    "min({}, 0.3)": lambda xp, x: 0.3 + (x - 0.3) * (x < 0.3),
    "normcdf({})": lambda xp, x: _special(xp).ndtr(x),
    "log.(normcdf({}))": lambda xp, x: _special(xp).log_ndtr(x),
    "lgamma(1 + {}.^2)": lambda xp, x: _special(xp).gammaln(1 + x**2),
    "huber({}, 0.7)": lambda xp, x: (x**2 - ((abs(x) - 0.7) * (abs(x) > 0.7)) ** 2) / 2,
    "2.^{}": lambda xp, x: 2**x,
}
BINARY = {
    "{} + {}": lambda xp, a, b: a + b,
    "{} - {}": lambda xp, a, b: a - b,
    "{} - 2 {}": lambda xp, a, b: a - 2 * b,
    "{} .* {}": lambda xp, a, b: a * b,
    "{} ./ (2 + {}.^2)": lambda xp, a, b: a / (2 + b**2),
}
RELATIONS = {"!=": operator.ne, "<": operator.lt, ">=": operator.ge}
REDUCTIONS = {
    "sum({})": lambda xp, x: _one(x.sum()),
    "mean({})": lambda xp, x: _one(x.sum() / math.prod(x.shape)),
    "||{}||^2": lambda xp, x: _one((x**2).sum()),
}
NORMS = {
    "||{} + 0.3||": lambda xp, x: _one(((x + 0.3) ** 2).sum() ** 0.5),
    "||{} + 0.3||_1": lambda xp, x: _one(abs(x + 0.3).sum()),
    "||{} + 0.3||_3": lambda xp, x: _one((abs(x + 0.3) ** 3).sum() ** (1 / 3)),
    "log(sum(exp.({})))": lambda xp, x: _one(xp.log(xp.exp(x).sum())),
    "prod(2 + sin.({}))": lambda xp, x: _one((2 + xp.sin(x)).prod()),
}
# These take an argument in general position: no ties, and full rank.
OF_GENERAL = {
    "max({})": lambda xp, x: _one(x.max()),
    "min({})": lambda xp, x: _one(x.min()),
    "||{}||_inf": lambda xp, x: _one(abs(x).max()),
}
OF_GENERAL_MATRIX = {
    "||{}||_{{2,1}}": lambda xp, x: _one(((x**2).sum(axis=1) ** 0.5).sum()),
    "||{}||_{{2,3}}": lambda xp, x: _one((((x**2).sum(axis=1) ** 1.5).sum()) ** (1 / 3)),
    "||{}||_*": lambda xp, x: _one(xp.linalg.svdvals(x).sum()),
    "svdval({}, 2)": lambda xp, x: _one(xp.linalg.svdvals(x)[1]),
    "sum(exp.(-cdist({0}, 2 {0}).^2))": lambda xp, x: _one(
        xp.exp(-((x[:, None] - 2 * x) ** 2).sum(axis=2)).sum()
    ),
    "specnorm({})": lambda xp, x: _one(xp.linalg.svdvals(x)[0]),
}
OF_SPD = {
    "{}^-1": lambda xp, s: xp.linalg.inv(s),
    "logm({})": lambda xp, s: _spectral(xp, s, xp.log),
    "sqrtm({})": lambda xp, s: _spectral(xp, s, xp.sqrt),
    "lyap({0}, {0}^3)": lambda xp, s: _sylvester(xp, s, s.T, -s @ s @ s),
    "chol({})": lambda xp, s: xp.linalg.cholesky(s),
}
SCALARS_OF_SPD = {
    "logdet({})": lambda xp, s: _one(xp.log(xp.linalg.det(s))),
    "log(det({}))": lambda xp, s: _one(xp.log(xp.linalg.det(s))),
    "eigmax({})": lambda xp, s: _one(xp.linalg.eigvalsh(s)[-1]),
    "eigval({}, 2)": lambda xp, s: _one(xp.linalg.eigvalsh(s)[-2]),
    "log N(diag({0}) | 0, {0})": lambda xp, s: _log_normal(xp, xp.diag(s)[:, None], s),
    "eigmin({})": lambda xp, s: _one(xp.linalg.eigvalsh(s)[0]),
}
OF_SQUARE = {
    "{}^2": lambda xp, a: a @ a,
    "{}^3": lambda xp, a: a @ a @ a,
    "sym({})": lambda xp, a: (a + a.T) / 2,
    "tril({})": lambda xp, a: xp.tril(a),
    "triu({})": lambda xp, a: xp.triu(a),
}


class Generator:
    """Draws one case. With `algebraic`, only from what explicit SymPy matrices can do quickly."""

    def __init__(self, random, algebraic=False):
        self.random, self.algebraic = random, algebraic
        self.axes = random.choice([("n",), ("n", "m"), ("n", "m"), ("n", "m", "p"), ("3", "m")])
        self.symbols, self.definitions = {}, []
        self.made, self.functions = {}, {}
        self.index = None
        # Half of the cases are mostly linear algebra in few symbols, so that things meet and cancel.
        self.is_dense = random.random() < 0.5
        self.has_functions = not algebraic and random.random() < 0.3

    def case(self, depth):
        shape = SCALAR if self.random.random() < 0.75 else self.shape()
        expression = self.expression(shape, depth)
        used = set(re.findall(r"\w+", expression.text))
        for line in reversed(self.definitions):
            used |= set(re.findall(r"\w+", line)) if line.partition(" ")[0] in used else set()
        candidates = [name for name, symbol in self.symbols.items() if not symbol.is_family and name in used]
        if not candidates:
            extra = self.symbol(shape)
            expression = self.apply("{} + {}", BINARY["{} + {}"], expression, extra)
            candidates = [extra.text.removesuffix("^T")]
        order = 2 if shape == SCALAR and self.random.random() < 0.2 else 1
        layout = self.random.choice(["denominator"] * 4 + ["numerator", "mixed"])
        return Case(
            expression,
            self.random.choice(candidates),
            order,
            layout,
            shape,
            self.symbols,
            self.definitions,
            self.functions,
        )

    def axis(self):
        return self.random.choice(self.axes)

    def shape(self):
        return self.random.choice(
            [(self.axis(), "1")] * 3 + [(self.axis(), self.axis())] * 3 + [("1", self.axis())]
        )

    def apply(self, template, function, *args):
        texts = [arg.text if arg.text.isalnum() else f"({arg.text})" for arg in args]
        return Expression(
            template.format(*texts), lambda xp, at: function(xp, *(a.value(xp, at) for a in args))
        )

    def any_of(self, table, *args):
        template = self.random.choice(list(table))
        return self.apply(template, table[template], *args)

    def new_name(self, shape, is_family=False):
        letters = "ABCEFGMNUVWXYZ" if "1" not in shape else "abcuvwxyz"
        taken = {*self.symbols, *(line.partition(" ")[0] for line in self.definitions)}
        options = [*letters] if is_family else [*letters, *(f"{letters[0]}{k}" for k in range(1, 999))]
        return next((name for name in options if name not in taken and name not in "aA"), None)

    def symbol(self, shape, kinds=None):
        if shape[0] == "1" and shape != SCALAR:
            return self.apply("{}^T", lambda xp, x: x.T, self.symbol(shape[::-1]))
        known = [
            name
            for name, symbol in self.symbols.items()
            if symbol.shape == shape and not symbol.is_family and (kinds is None or symbol.kind in kinds)
        ]
        if known and self.random.random() < (0.6 if len(known) == 1 else 0.9) + 0.1 * self.is_dense:
            name = self.random.choice(known)
        else:
            name = self.new_name(shape)
            self.symbols[name] = Symbol(shape, self.random.choice(kinds or self.kinds(shape)))
        return Expression(name, lambda xp, at: at[name])

    def kinds(self, shape):
        kinds = [""] * 8 + ["positive"]
        if shape != SCALAR and not self.algebraic:
            kinds += ["simplex"] + ["symmetric", "spd", "diagonal", "orthogonal"] * (shape[0] == shape[1])
        return kinds

    def member(self, shape):
        """Something that varies with the index of the enclosing sum."""
        index, size = self.index
        if size != "q":
            whole = self.symbol((size, shape[0]))
            if shape == SCALAR:
                return Expression(
                    f"{whole.text}[{index}]", lambda xp, at: _one(whole.value(xp, at)[at[index]])
                )
            return Expression(
                f"{whole.text}[{index}, :]^T", lambda xp, at: whole.value(xp, at)[at[index]][:, None]
            )
        known = [name for name, symbol in self.symbols.items() if symbol == Symbol(shape, "", True)]
        name = self.random.choice(known) if known else self.new_name(shape, is_family=True)
        if name is None:
            return self.symbol(shape)
        self.symbols[name] = Symbol(shape, "", True)
        return Expression(f"{name}_{index}", lambda xp, at: at[name][at[index]])

    def expression(self, shape, depth):
        earlier = self.made.get(shape)
        if earlier and self.random.random() < 0.12:
            return self.random.choice(earlier)
        if depth <= 0 or self.random.random() < 0.08:
            if self.is_dense and shape != SCALAR and self.random.random() < 0.15:
                return self.constant(shape)
            is_member = self.index and shape[1] == "1" and self.random.random() < 0.6
            return self.member(shape) if is_member else self.symbol(shape)
        made = self.random.choice(self.productions(shape))(shape, depth - 1)
        if not self.index:
            if self.random.random() < 0.1:
                name = self.new_name(shape)
                self.definitions.append(f"{name} = {made.text}")
                made = made._replace(text=name)
            self.made.setdefault(shape, []).append(made)
        return made

    def productions(self, shape):
        options = [self.entrywise] * (1 if self.is_dense else 3) + [self.binary] * 3 + [self.scaled]
        options += [self.structured] * 4 * (self.is_dense and not self.algebraic)
        options += [self.product] * 4 + [self.indexed_sum] * (self.random.random() < 0.6)
        options += [self.choice, self.expectation] * (not self.algebraic and self.random.random() < 0.3)
        options += [self.unspecified] * 4 * (self.has_functions and (shape[0] != "1" or shape == SCALAR))
        if shape == SCALAR:
            options += [self.reduction] * 4 + [self.trace] * 3 + [self.entry, self.stacked]
            return options + [self.norm, self.norm, self.determinant] * (not self.algebraic)
        options += [self.transpose] + [self.softmax] * (not self.algebraic)
        if shape[1] == "1":
            options += [self.column] + [self.components] * (shape[0] == "3")
        elif shape[0] == shape[1]:
            options += [self.square] * 3
        return options + [self.pseudo_inverse] * (
            "1" not in shape and not self.algebraic and self.random.random() < 0.3
        )

    def unspecified(self, shape, depth):
        takes = self.random.choice(
            [SCALAR, (self.axis(), "1"), (self.axis(), "1"), (self.axis(), self.axis())]
        )
        name = known_functions.name_for(shape, takes)
        self.functions[name] = shape
        argument = self.expression(takes, depth)
        return Expression(
            f"{name}({argument.text})",
            lambda xp, at: known_functions.derivative(xp, name, 0, argument.value(xp, at)),
        )

    def constant(self, shape):
        if shape[0] == shape[1] and self.random.random() < 0.6:
            return Expression(f"eye({shape[0]})", lambda xp, at: _eye(xp, shape[0]))
        return Expression(f"ones({shape[0]}, {shape[1]})", lambda xp, at: _ones(xp, shape))

    def structured(self, shape, depth):
        """Inverses, Kronecker products, masks and slices, next to what they may cancel against."""
        rows, columns = shape
        x = self.expression(shape, depth)
        if rows == "1":
            return x
        a, b = self.symbol((rows, rows)), self.symbol((rows, rows))
        v = self.expression((rows, "1"), depth - 1)
        size = f"{rows}, {columns}"
        table = {
            "({1} {2})^-1 {1} {0}": lambda xp, x, a, b, v: xp.linalg.inv(b) @ x,
            "{2} ({1}^T {2})^-1 {0}": lambda xp, x, a, b, v: xp.linalg.inv(a.T) @ x,
            "{1}^-T {2} {1}^T {0}": lambda xp, x, a, b, v: xp.linalg.inv(a.T) @ b @ a.T @ x,
            "{1} pinv({1}) {2} {0}": lambda xp, x, a, b, v: b @ x,
            "diag({3}) {1} diag({3}) {0}": lambda xp, x, a, b, v: v * (a @ (v * x)),
            "(I .* {1} - {2}) {0}": lambda xp, x, a, b, v: (xp.diag(xp.diag(a)) - b) @ x,
            "(({3} {3}^T) .* {1}) {0}": lambda xp, x, a, b, v: ((v @ v.T) * a) @ x,
            f"({{3}} ones(1, {columns})) .* {{0}}": lambda xp, x, a, b, v: v * x,
            f"{{0}} - ones({rows}, {rows}) {{0}} / {rows}": lambda xp, x, a, b, v: x - x.sum(axis=0) / len(x),
            f"reshape(kron(eye({columns}), {{1}}) vec({{0}}), {size})": lambda xp, x, a, b, v: a @ x,
            f"reshape(commutation({columns}, {rows}) vec({{0}}^T), {size})": lambda xp, x, a, b, v: x,
            "tr(kron({1}, {2}) kron({2}, {3} {3}^T)) {0}": lambda xp, x, a, b, v: (
                xp.trace(a @ b) * (v.T @ b @ v) * x
            ),
            f"[{{0}}[2:{rows}, :]; {{0}}[1, :]]": lambda xp, x, a, b, v: xp.vstack([x[1:], x[:1]]),
            "(abs({3} - 0.1) .* ({3} - 0.1).^2) {3}^T {0}": lambda xp, x, a, b, v: (
                abs(v - 0.1) ** 3 @ v.T @ x
            ),
        }
        if columns == "1":
            table = {template.replace(", :]", "]"): value for template, value in table.items()}
        return self.any_of(table, x, a, b, v)

    def entrywise(self, shape, depth):
        return self.any_of(ALGEBRAIC if self.algebraic else ENTRYWISE, self.expression(shape, depth))

    def binary(self, shape, depth):
        return self.any_of(BINARY, self.expression(shape, depth), self.expression(shape, depth - 1))

    def scaled(self, shape, depth):
        table = {"{} * {}": lambda xp, s, x: s * x, "{1} / (1 + {0}^2)": lambda xp, s, x: x / (1 + s**2)}
        return self.any_of(table, self.expression(SCALAR, depth - 1), self.expression(shape, depth))

    def product(self, shape, depth):
        inner = self.axis() if "1" in shape or self.random.random() < 0.75 else "1"
        depths = self.random.sample([depth, depth - 1], 2)
        left, right = (
            self.expression((shape[0], inner), depths[0]),
            self.expression((inner, shape[1]), depths[1]),
        )
        return self.apply("{} {}", lambda xp, a, b: a @ b, left, right)

    def transpose(self, shape, depth):
        return self.apply("{}^T", lambda xp, x: x.T, self.expression(shape[::-1], depth))

    def softmax(self, shape, depth):
        table = {"softmax({})": _softmax, "log.(softmax({}))": lambda xp, x: xp.log(_softmax(xp, x))}
        return self.any_of(table, self.expression(shape, depth))

    def reduction(self, shape, depth):
        inner = self.shape()
        if self.random.random() < 0.25:
            args = self.expression(inner, depth), self.expression(inner, depth - 1)
            return self.apply("inner({}, {})", lambda xp, a, b: _one((a * b).sum()), *args)
        return self.any_of(REDUCTIONS, self.expression(inner, depth))

    def general(self, shape, depth):
        """An expression in general position, which adding a fresh symbol ensures."""
        inner, name = self.expression(shape, depth - 1), self.new_name(shape)
        self.symbols[name] = Symbol(shape)
        fresh = Expression(name, lambda xp, at: at[name])
        return self.apply("{} + {}", BINARY["{} + {}"], inner, fresh)

    def norm(self, shape, depth):
        choice = self.random.random()
        if choice < 0.6:
            return self.any_of(NORMS, self.expression(self.shape(), depth))
        if choice < 0.75:
            return self.any_of(OF_GENERAL, self.general((self.axis(), "1"), depth))
        return self.any_of(OF_GENERAL_MATRIX, self.general((self.axis(), self.axis()), depth))

    def spd(self, size, depth):
        if self.random.random() < 0.3:
            return self.symbol((size, size), ["spd"])
        root = self.general((size, size), depth)
        return self.apply("{0} {0}^T + I", lambda xp, a: a @ a.T + _eye(xp, size), root)

    def determinant(self, shape, depth):
        size = self.axis()
        if self.random.random() < 0.4:
            return self.apply(
                "det({})", lambda xp, a: _one(xp.linalg.det(a)), self.general((size, size), depth)
            )
        return self.any_of(SCALARS_OF_SPD, self.spd(size, depth))

    def trace(self, shape, depth):
        size = self.axis()
        return self.apply("tr({})", lambda xp, a: _one(xp.trace(a)), self.expression((size, size), depth))

    def entry(self, shape, depth):
        inner = self.expression((self.axis(), self.axis()), depth)
        return self.apply("{}[2, 1]", lambda xp, a: _one(a[1, 0]), inner)

    def stacked(self, shape, depth):
        """A scalar of a Kronecker product, a vec or a block matrix."""
        inner = self.shape()
        a, b = self.expression(inner, depth - 1), self.expression(inner, depth - 1)
        table = {
            "sum(sin.(kron({}, {})))": lambda xp, a, b: _one(xp.sin(_kron(xp, a, b)).sum()),
            "||kron({0}, {1}) - kron({1}, {0}.^2)||^2": lambda xp, a, b: _one(
                ((_kron(xp, a, b) - _kron(xp, b, a**2)) ** 2).sum()
            ),
            "vec({})^T sin(vec({}))": lambda xp, a, b: _vec(a).T @ xp.sin(_vec(b)),
            "inner([{0}; {1}], sin.([{1}; {0}]))": lambda xp, a, b: _one(
                (a * xp.sin(b) + b * xp.sin(a)).sum()
            ),
        }
        return self.any_of(table, a, b)

    def components(self, shape, depth):
        entries = [self.expression(SCALAR, depth - 1) for _ in range(3)]
        return self.apply("[{}; {}; {}]", lambda xp, *rows: xp.vstack(rows), *entries)

    def column(self, shape, depth):
        if self.random.random() < 0.5:
            square = self.expression((shape[0], shape[0]), depth)
            return self.apply("diag({})", lambda xp, a: xp.diag(a)[:, None], square)
        matrix = self.expression((shape[0], self.axis()), depth)
        table = {
            "rowsum({})": lambda xp, a: a.sum(axis=1)[:, None],
            "colsum({}^T)^T": lambda xp, a: a.sum(axis=1)[:, None],
        }
        return self.any_of(table, matrix)

    def square(self, shape, depth):
        size, choice = shape[0], self.random.random()
        if choice < 0.2:
            return self.apply("diag({})", lambda xp, v: xp.diag(v[:, 0]), self.expression((size, "1"), depth))
        if choice < 0.3:
            return self.apply("{} + 2 I", lambda xp, a: a + 2 * _eye(xp, size), self.expression(shape, depth))
        if choice < 0.6 or self.algebraic:
            return self.any_of(OF_SQUARE, self.expression(shape, depth))
        if choice < 0.8:
            return self.any_of(OF_SPD, self.spd(size, depth))
        table = {
            "{}^-1": lambda xp, a: xp.linalg.inv(a),
            "{}^-T": lambda xp, a: xp.linalg.inv(a).T,
            "adj({})": lambda xp, a: xp.linalg.det(a) * xp.linalg.inv(a),
            "expm({})": _expm,
            "dev({})": lambda xp, a: a - xp.trace(a) * _eye(xp, size) / len(a),
            "cumsum({})": lambda xp, a: xp.cumsum(a, 0),
        }
        return self.any_of(table, self.general(shape, depth))

    def pseudo_inverse(self, shape, depth):
        return self.apply("pinv({})", lambda xp, a: xp.linalg.pinv(a), self.general(shape[::-1], depth))

    def indexed_sum(self, shape, depth):
        outer = self.index
        if outer and outer[0] == "j":
            return self.binary(shape, depth)
        index, size = self.index = ("j" if outer else "i", self.random.choice(["q", "q", self.axis()]))
        weight = self.member(SCALAR)
        body = self.apply("{} * {}", lambda xp, s, x: s * x, weight, self.expression(shape, depth))
        if outer:
            self.index = outer
            body = self.apply(
                "{} * cos({} - {})", lambda xp, x, s, t: x * xp.cos(s - t), body, weight, self.member(SCALAR)
            )
        self.index = outer
        if self.random.random() < 0.2:
            position = Expression(index, lambda xp, at: at[index] + 1)
            body = self.apply("{} 0.5^{{{}}}", lambda xp, x, k: x * 0.5**k, body, position)
        sign = self.random.choice(["", "", *RELATIONS]) if outer else ""
        condition, holds = f", j {sign} i" * bool(sign), RELATIONS.get(sign, lambda j, i: True)

        def terms(xp, at):
            return [body.value(xp, at | {index: k}) * int(holds(k, at.get("i"))) for k in range(SIZES[size])]

        if shape == SCALAR and not self.algebraic and self.random.random() < 0.2:
            return Expression(
                f"prod_{{{index}=1{condition}}}^{size} cos({body.text})",
                lambda xp, at: math.prod(map(xp.cos, terms(xp, at))),
            )
        return Expression(
            f"sum_{{{index}=1{condition}}}^{size} ({body.text})", lambda xp, at: sum(terms(xp, at))
        )

    def choice(self, shape, depth):
        """The first branch has no value where the second is taken."""
        return self.apply(
            "where({0} > 0.123, log.({0} - 0.1) .* {1}, {2})",
            lambda xp, x, a, b: xp.where(x > 0.123, xp.log(xp.where(x > 0.123, x - 0.1, 1.0)) * a, b),
            self.general(shape, depth - 1),
            self.expression(shape, depth - 1),
            self.expression(shape, depth - 1),
        )

    def expectation(self, shape, depth):
        inner, name = self.expression(shape, depth), self.new_name(SCALAR, is_family=True)
        if name is None:
            return inner
        self.symbols[name] = Symbol(SCALAR, "", True, True)
        return Expression(
            rf"\E_{name}[sin.({name} * ({inner.text}))]",
            lambda xp, at: sum(xp.sin(draw * inner.value(xp, at)) for draw in at[name]) / SIZES["q"],
        )


def cases(depth=3, algebraic=False):
    """A Hypothesis strategy."""
    return st.randoms(use_true_random=True).map(lambda random: Generator(random, algebraic).case(depth))


SIGMA = {
    "sigma": np.tanh,
    "dsigma": lambda t: np.cosh(t) ** -2,
    "d2sigma": lambda t: -2 * np.tanh(t) / np.cosh(t) ** 2,
}


def as_inputs(names, at, layout="denominator"):
    """The arrays of a sample in the ranks that matgrad takes."""
    values = SIGMA | SIZES
    for name, x in at.items():
        values[name] = x[..., 0, 0] if x.shape[-2:] == (1, 1) else x[..., 0] if x.shape[-1] == 1 else x
    for name in filter(known_functions.NAME.fullmatch, names):
        values[name] = known_functions.as_callable(name, layout)
    return {name: values[name] for name in names}


def in_layout(case, jacobian, is_scalar):
    """A Jacobian with a row for each entry of vec(f) and a column for each of vec(x), as matgrad gives it."""
    rows, columns = (SIZES[size] for size in case.symbols[case.variable].shape)
    if is_scalar and case.order == 1:
        gradient = jacobian.reshape(columns, rows).T
        return gradient.T if case.layout == "numerator" else gradient
    if rows * columns == 1 and "1" not in case.shape:
        return jacobian.reshape([SIZES[size] for size in case.shape[::-1]]).T
    return jacobian.T if case.layout == "denominator" else jacobian
