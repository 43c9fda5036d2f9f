"""One table for each library or language, and which of them a call may belong to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from matgrad.notation.dialects.cvxpy import CVXPY
from matgrad.notation.dialects.jax import JAX
from matgrad.notation.dialects.mathematics import MATHEMATICS
from matgrad.notation.dialects.matlab import MATLAB
from matgrad.notation.dialects.numpy import NUMPY, SCIPY
from matgrad.notation.dialects.papers import PAPERS
from matgrad.notation.dialects.python import PYTHON
from matgrad.notation.dialects.table import Library
from matgrad.notation.dialects.tensorflow import TENSORFLOW
from matgrad.notation.dialects.torch import TORCH
from matgrad.notation.tree import Call

DialectName = Literal["maths", "matlab", "numpy", "torch", "jax", "tensorflow", "cvxpy"]

PYTHON_LIBRARIES = (PYTHON, NUMPY, SCIPY, TORCH, JAX, TENSORFLOW, CVXPY)
_BY_MODULE = {module: library for library in PYTHON_LIBRARIES for module in library.modules}
# What a prefix stands for where no import says so.
USUAL_IMPORTS: Mapping[str, tuple[str, ...]] = {
    **{name: (name,) for name in ("math", "numpy", "scipy", "torch", "jax", "tensorflow", "cvxpy")},
    "np": ("numpy",),
    "sp": ("scipy",),
    "jnp": ("jax.numpy",),
    "jsp": ("jax.scipy",),
    "tf": ("tensorflow",),
    "cp": ("cvxpy",),
    "F": ("torch.nn.functional",),
    "functional": ("torch.nn.functional",),
    "nn": ("torch.nn", "jax.nn"),
    "special": ("scipy.special",),
    "stats": ("scipy.stats",),
    "norm": ("scipy.stats.norm",),
    "multivariate_normal": ("scipy.stats.multivariate_normal",),
    "sla": ("scipy.linalg",),
    **dict.fromkeys(("linalg", "la", "LA"), ("numpy.linalg", "scipy.linalg")),
}
# Where a function with no prefix has usually been imported from.
_STAR_IMPORTS = ("numpy", "numpy.linalg", "scipy.linalg", "scipy.special")
_RARER_IMPORTS = ("scipy.stats", "scipy.spatial.distance", "torch.distributions")
# People define these themselves more often than they import them.
_OFTEN_OWN = ("softmax", "log_softmax", "gradient", "huber", "beta", "gamma")


class Dialect(NamedTuple):
    """What a problem is written in. One of its texts that cannot be in that language is mathematics."""

    language: str = "maths"
    # The Python libraries that it names.
    libraries: frozenset[str] = frozenset()
    # It writes its products with `*`, as all code does.
    is_starred: bool = False
    # It would run in MATLAB, but matrixcalculus.org and matgrad itself take the same text.
    may_be_matlab: bool = False
    # The user has named it.
    is_chosen: bool = False


def library_of(prefix: str, imports: Mapping[str, str]) -> str:
    """The library that the first word of a prefix is sure to stand for."""
    modules = _modules(prefix, imports)
    return modules[0].partition(".")[0] if len(modules) == 1 else ""


def _modules(prefix: str, imports: Mapping[str, str]) -> list[str]:
    first, dot, rest = prefix.rstrip(".").partition(".")
    starts = (imports[first],) if first in imports else USUAL_IMPORTS.get(first, ())
    return [start + dot + rest for start in starts]


Home = tuple[Library, str, str]


def homes(call: Call, dialect: Dialect, imports: Mapping[str, str]) -> Iterator[list[Home]]:
    """Where a call may belong, as libraries with a module and a name there. The likeliest come first."""
    name = call.name
    if call.prefix == ".":
        owners = [library for library in PYTHON_LIBRARIES if "." in library.modules]
        # PyTorch code calls `np.sqrt` too, and NumPy code has no use for `.transpose(0, 1)`.
        is_doubted = name == "transpose" and dialect.libraries == {"numpy"} and not dialect.is_chosen
        own = [(library, ".", name) for library in owners if library.name in dialect.libraries]
        yield [] if is_doubted else own
        yield [] if own and dialect.is_chosen else [(library, ".", name) for library in (NUMPY, TORCH)]
    elif call.prefix or (name in imports and call.language == "python"):
        paths = [path.rpartition(".") for path in _modules(call.prefix + name, imports)]
        yield [(_BY_MODULE[module], module, last) for module, _, last in paths if module in _BY_MODULE]
    else:
        if call.language == "python" and name not in _OFTEN_OWN:
            yield [(PYTHON, "builtins", name)]
            yield [(_BY_MODULE[module], module, name) for module in _STAR_IMPORTS]
            yield [(_BY_MODULE[module], module, name) for module in _RARER_IMPORTS if name != "norm"]
        if call.language == "matlab":
            yield [(MATLAB, "", name)]
        # NumPy's give their vectors too.
        if call.language != "python" or name not in ("eig", "svd"):
            yield [(MATHEMATICS, "", name), (PAPERS, "", name)]


def is_method(name: str) -> bool:
    return any((".", name) in library.rows for library in (NUMPY, TORCH))
