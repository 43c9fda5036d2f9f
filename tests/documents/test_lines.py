"""Which lines belong together."""

import textwrap

import pytest

from matgrad.documents.lines import sources, whole_sources

FUNCTIONS = [
    "def f(x): return x @ x",
    "def f(x):\n    y = A @ x\n\n# a note\n    return y @ y",
    "def f(x):\n\treturn x @ x",
    "@jax.jit\n@partial(jit,\n    static_argnums=1\n)\ndef f(x):\n    return x @ x",
    "def f(\n    x: Array,\n) -> float:\n    return x @ x",
    'def f(x):\n    """A loss (of x.\n\nNot indented.\n"""\n    return x @ x',
    "def f(x):\n    return x @ x \\\n- 1",
    "def f(x):\n    return (x @ x",
    "class Net(nn.Module):\n    def f(self):\n        pass\n\n    def g(self):\n        pass",
    "function y = f(x)\ny = x(1, end);\ny = y(end, 1);\nend % f",
    "function [y, g] = f(x)\n  if nargout > 1\n    g = x;\n  end\n  y = x; % end\nendfunction",
    "function y = f(x)\n  for k = 1:2, y = x; end\n  y = x;\nend",
    "function y = f(x), y = x; end",
]


@pytest.mark.parametrize("gather", [whole_sources, lambda text: sources(iter(text.split("\n")))])
@pytest.mark.parametrize("margin", ["", "    "])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_is_one_source(function, margin, gather):
    parts = [textwrap.indent(part, margin) for part in ("x: n", function, function, "f(x)")]
    length = function.count("\n") + 1
    lines = [1, 2, 2 + length, 2 + 2 * length]
    assert list(gather("\n".join(parts))) == list(zip(parts, lines, strict=True))


@pytest.mark.parametrize(
    "parts",
    [
        ["function y = f(x)\ny = g(x);", "function y = g(x)\ny = x;\ny = 2*y;"],
        ["y = A*x ...\n  - b;", "y'*y"],
        ["(A\n@x\n  @ y)", "x"],
        ["@(w) w'*w", "  x"],
        ["function: n", "x"],
        ["def f(x):\n    return x", "+ y"],
    ],
)
def test_where_a_source_ends(parts):
    assert [source.text for source in whole_sources("\n".join(parts))] == parts


def test_a_block_comment_is_not_read():
    assert whole_sources("a\n%{\nb\n%{\n%}\nc\n%}\nd\n%{\ne") == [("a", 1), ("d", 8), ("e", 10)]


@pytest.mark.parametrize("function", ["def f(x):\n    return x", "function y = f(x)\ny = x;\nend"])
def test_the_problem_after_a_function_does_not_wait_for_more(function):
    def lines():
        yield from [*function.split("\n"), "f(x)"]
        pytest.fail("read too far")

    found = sources(lines())
    assert (next(found).text, next(found).text) == (function, "f(x)")
