"""Runs generated modules on NumPy data, in any of the three libraries."""

import importlib.util

import numpy as np
import pytest

LIBRARIES = [
    pytest.param(name, marks=pytest.mark.skipif(not importlib.util.find_spec(name), reason=f"needs {name}"))
    for name in ("numpy", "torch", "jax")
]


def namespace(library):
    if library == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)
    return importlib.import_module("jax.numpy" if library == "jax" else library)


def load(source):
    functions = {}
    exec(source, functions)
    return functions


def converted(library, value):
    """An array in the library's own type. Scalars stay Python numbers, as users pass them."""
    if callable(value):
        return getattr(namespace(library), value.__name__, value)
    return namespace(library).asarray(np.array(value)) if np.ndim(value) else np.asarray(value).item()


def call(library, function, values):
    """JAX code always runs under `jit`, with sizes and functions as its static arguments."""
    if library == "jax":
        static = [position for position, value in enumerate(values) if callable(value) or type(value) is int]
        function = importlib.import_module("jax").jit(function, static_argnums=static)
    return as_numpy(function(*[converted(library, value) for value in values]))


def as_numpy(result):
    return tuple(map(as_numpy, result)) if isinstance(result, tuple) else np.asarray(result)
