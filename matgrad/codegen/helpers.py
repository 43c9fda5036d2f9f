"""The kernels that a generated module carries, in its library's words."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterable

from matgrad.codegen.libraries import Library
from matgrad.expr import kernels
from matgrad.numeric import positions

KERNELS = {
    name: value for name, value in (vars(kernels) | vars(positions)).items() if inspect.isfunction(value)
}

_ANNOTATION = re.compile(r"(: | -> )(?:Array|Axes)( = )?")
_NAME = re.compile(r"\bnp\.[\w.]+|(?<![\w.])\w+(?=\()")


def helper_sources(used: Iterable[str], library: Library) -> list[str]:
    """The definitions of those of these functions that the library lacks, and of what they call."""
    sources: dict[str, str] = {}
    waiting = list(used)
    while waiting:
        name = waiting.pop()
        if name not in sources and (name in library.kernels or name in KERNELS):
            sources[name] = library.kernels.get(name) or _translated(name, library)
            calls = [node.func for node in ast.walk(ast.parse(sources[name])) if isinstance(node, ast.Call)]
            waiting += map(ast.unparse, calls)
    return [sources[name] for name in sorted(sources)]


def _translated(name: str, library: Library) -> str:
    head, body = inspect.getsource(KERNELS[name]).split("\n", 1)
    head = _ANNOTATION.sub(lambda match: "=" if match[2] else "", head)
    source = head + "\n" + _NAME.sub(lambda match: library.function(match[0]), body)
    for keyword, own in library.keywords.items():
        source = re.sub(rf"\b{keyword}\b", own, source)
    return source
