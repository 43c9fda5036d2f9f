"""Random graphs over every structural operation, with values for them, and the plain interpreter's answer."""

import random
from fractions import Fraction

import numpy as np
import pytest

from matgrad.expr import build, nodes
from matgrad.expr.evaluate import Point, evaluate
from matgrad.expr.functions import FUNCTIONS
from matgrad.expr.nodes import Index, Name, Pick, Symbol
from matgrad.expr.sizes import ONE, SCALAR, ZERO, Size, axes_of
from matgrad.expr.walk import free_indices, symbols_in
from matgrad.numeric.inputs import dims_of
from matgrad.verify.arithmetic.draws import Draws
from matgrad.verify.points.ridges import Ridges

M, N, TWO = Size.of("m"), Size.of("n"), Size.of(2)
SIZES = [ONE, ONE, M, M, N, N, TWO, M * N, M + N]
INDICES = [Index("i", M), Index("j", M), Index("k", N)]
SIZE_CHOICES = [{"m": 3, "n": 2}, {"m": 2, "n": 4}, {"m": 1, "n": 3}, {"m": 2, "n": 1}, {"m": 3, "n": 3}]


def call(name, *args):
    return FUNCTIONS[name](*args)


class Grower:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.grown = []

    def root(self, depth=4):
        return self.node((self.size(), self.size()), depth)

    def size(self):
        return self.random.choice(SIZES)

    def node(self, shape, depth):
        earlier = [node for node in self.grown if node.shape == shape]
        if earlier and self.random.random() < 0.15:
            return self.random.choice(earlier)
        ways = self.branches(shape, lambda *s: self.node(s, depth - 1)) if depth > 0 else []
        self.grown.append(
            self.random.choice(ways if self.random.random() < 0.9 and ways else self.leaves(shape))()
        )
        return self.grown[-1]

    def symbol(self, shape, *indices):
        axes = tuple(index.size for index in indices)
        words = [str(size).replace(" + ", "p").replace(" ", "") for size in (*axes, *shape)]
        return build.symbol(Symbol(self.random.choice("AB") + "x".join(words), shape, axes=axes), *indices)

    def leaves(self, shape):
        choice = self.random.choice
        ways = [lambda: self.symbol(shape)] * 4 + [
            lambda: self.symbol(shape, choice(INDICES)),
            lambda: self.symbol(shape, choice(INDICES), choice(INDICES)),
            lambda: nodes.ones(shape),
            lambda: nodes.spread(nodes.number(choice([0, 2, -1, Fraction(-3, 4), Fraction(2, 3)])), shape),
            lambda: nodes.spread(build.size(self.size()), shape),
        ]
        ways += [lambda: build.eye(shape[0])] * 3 * (shape[0] is shape[1])
        return ways + [lambda: build.commutation(*choice([(M, N), (N, M)]))] * 4 * (shape == (M * N, M * N))

    def exponentials(self, a, b):
        """A logarithm or quotient of the kinds that have stable forms."""
        top, other, choice = call("exp", a), call("exp", b), self.random.choice
        sums = [1 + top, top + other + 2, call("sum", top), 1 + call("sum", top), 3 * call("sigmoid", a)]
        bottom = choice([*sums, build.isum(choice(INDICES), top), call("softmax", a) * other])
        return choice([top / bottom, top**2 / bottom**2, call("log", top / bottom), a + call("log", bottom)])

    def update(self, n):
        """A diagonal matrix minus an outer product."""
        u, v, d = (self.node((n, ONE), 0) for _ in range(3))
        return self.random.choice([build.eye(n), -2 * call("diagm", d)]) - u @ v.T

    def branches(self, shape, grow):
        (rows, columns), k, p, choice = shape, self.size(), self.size(), self.random.choice
        index = choice(INDICES)
        ways = [lambda: grow(rows, k) @ grow(k, columns)] * 3 + [
            lambda: nodes.matmul(grow(rows, k), grow(k, p), grow(p, columns)),
            lambda: grow(*shape) + grow(*shape),
            lambda: grow(*shape) - grow(*shape) + grow(ONE, ONE),
            lambda: grow(*shape) * grow(*shape),
            lambda: grow(ONE, ONE) * grow(*shape),
            lambda: grow(*shape) / (grow(*choice([shape, SCALAR])) ** 2 + 1),
            lambda: (
                (2 + call("sin", grow(*shape))) ** choice([-2, Fraction(1, 2), call("cos", grow(*SCALAR))])
            ),
            lambda: grow(columns, rows).T,
            lambda: call(choice(["tanh", "sigmoid", "softmax", "logsoftmax", "tril", "abs"]), grow(*shape)),
            lambda: self.exponentials(call("sin", grow(*shape)), call("cos", grow(*choice([shape, SCALAR])))),
            lambda: call("maximum", grow(*shape), grow(*SCALAR)),
            lambda: build.generic("sigma", grow(*shape), choice([0, 1])),
            lambda: build.named(Name(choice(["h", "lambda", "np", "t1"])), grow(*shape)),
            lambda: build.isum(index, grow(*shape)),
            lambda: build.reshape(grow(*choice([(columns, rows), (rows * columns, ONE)])), shape),
            lambda: build.kron(
                *choice([(grow(rows, ONE), grow(ONE, columns)), (grow(ONE, columns), grow(rows, ONE))])
            ),
            lambda: build.part(grow(rows + TWO, columns), Pick(choice([ZERO, ONE, TWO]), rows)),
        ]
        if rows is M * N:
            tall, wide = choice([(M, N), (N, M)])
            left, right = choice([(M, N), (N, M)] if columns is M * N else [(columns, ONE), (ONE, columns)])
            ways += [lambda: build.kron(grow(tall, left), grow(wide, right))] * 8
            ways += [lambda: build.vec(grow(tall, wide))] * 8 * (columns is ONE)
        if rows in (M + N, TWO):
            top = M if rows is M + N else ONE
            ways += [lambda: build.block([[grow(top, columns)], [grow(rows - top, columns)]])] * 4
            ways += [
                lambda: build.part(build.eye(rows), None, Pick(top, rows - top)) @ grow(rows - top, columns)
            ] * 2
        # Chains of structured sums, which are distributed.
        ways += [lambda: nodes.matmul(self.update(rows), self.update(rows), grow(*shape))] * 2
        if rows is columns:
            ways += [lambda: self.update(rows)] * 2
            ways += [lambda: call("diagm", grow(rows, ONE))] * 4
            ways += [lambda: call("inv", 20 * build.eye(rows) + call("sin", grow(*shape)))] * 2
            ways += [lambda: nodes.matmul((x := grow(k, rows)).T, call("diagm", grow(k, ONE)), x)]
        if columns is ONE:
            ways += [
                lambda: call("diagonal", grow(rows, rows)),
                lambda: call(choice(["rowsum", "rownorm", "rowmax"]), grow(rows, k)),
                lambda: build.part(grow(rows, index.size), None, Pick.at(index)),
                lambda: build.part(grow(rows, index.size + 1), None, Pick(ONE, ONE, index)),
            ]
        if shape == SCALAR:
            ways += [
                lambda: call("tr", grow(k, k)),
                lambda: call(choice(["sum", "mean", "norm", "max", "norm1"]), grow(k, p)) ** choice([1, 2]),
                lambda: call("log", call("sum", call("exp", call("sin", grow(k, p))))),
            ] * 2
        return ways


def sample(root, sizes, seed=0):
    """Values for a graph, as users pass them."""
    generator = np.random.default_rng(seed)
    shapes = {symbol.name: [dim.at(sizes) for dim in dims_of(symbol)] for symbol in symbols_in([root])}
    arrays = {name: generator.normal(size=shape) for name, shape in shapes.items()}
    return arrays | sizes | {"sigma": np.sin, "dsigma": np.cos}


def table_calls():
    """Each function of the table at a point of its domain: on matrices, a family of them, and vectors."""
    cases = []
    for name, function in FUNCTIONS.items():
        for kind, letters in {"matrix": {}, "family": {}, "column": {"n": ONE}, "row": {"m": ONE}}.items():
            axes = {"1": ONE, "m": M, "n": N, "p": TWO, "q": M} | letters
            axes |= {"m*p": axes["m"] * TWO, "n*q": axes["n"] * M}
            shapes = [tuple(axes.get(axis) or Size.of(int(axis)) for axis in pair) for pair in function.takes]
            indices = INDICES[:1] * (kind == "family")
            args = [
                nodes.number(1 if function.needs_symmetry else 5)
                if letters_taken == ("1", "1")
                else build.symbol(Symbol(f"A{k}", shape, axes=(M,) * len(indices)), *indices)
                for k, (shape, letters_taken) in enumerate(zip(shapes, function.takes, strict=True))
            ]
            if function.domain and function.entrywise:
                args[0] = call("sigmoid", args[0]) + int(function.domain[0] == 1)
            elif function.entrywise and function.positive_at:
                args[function.positive_at] = call("sigmoid", args[function.positive_at])
            elif function.requires or function.positive_at is not None:
                at = function.positive_at or 0
                args[at] = args[at] @ args[at].T + build.eye(shapes[at][0])
            elif name.startswith("svd"):
                # A wide matrix has fewer singular values than columns.
                args[0] = build.block([[args[0]], [call("tril", nodes.ones((shapes[0][1],) * 2))]])
            root, sizes = function(*args), {"m": 2, "n": 3}
            cases.append(pytest.param(root, sample(root, sizes), sizes, id=f"{name}-{kind}"))
    return cases


def reference(root, values, sizes):
    """What the plain interpreter gives, with the axes that users see."""
    arrays = {
        symbol.name: np.reshape(values[symbol.name], [dim.at(sizes) for dim in symbol.axes + symbol.shape])
        for symbol in symbols_in([root])
    }
    sigma = {("sigma", 0): np.sin, ("sigma", 1): np.cos}
    point = Point(sizes, arrays, sigma, lambda node, args: Ridges(node, sizes, Draws(0), False)(node, args))
    value = evaluate(root, point)
    lengths = [index.size.at(sizes) for index in free_indices(root)]
    full = np.broadcast_to(value, [*lengths, *(size.at(sizes) for size in root.shape)])
    return full.reshape([*lengths, *(size.at(sizes) for size in axes_of(root.shape))])


def assert_close(found, due, tolerance=1e-9):
    assert np.shape(found) == np.shape(due)
    assert np.abs(np.asarray(found) - due).max() <= tolerance * max(np.abs(due).max(), 1)
