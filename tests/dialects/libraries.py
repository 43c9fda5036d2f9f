"""The value of a text in the library that it is written for. A text that does not run there has None."""

import math
import re
import shutil
import subprocess
import warnings

import numpy as np
import pytest
import scipy

from tests.dialects.calls import ARRAYS, VALUES


def _names(library):
    """The modules, and the values as the library's own arrays."""
    if library in ("python", "numpy", "scipy"):
        return {"numpy": np, "scipy": scipy, **VALUES}
    module = pytest.importorskip(library)
    names = {library: module}
    if library == "jax":
        module.config.update("jax_enable_x64", True)
        module.config.update("jax_disable_most_optimizations", True)
        module.config.update("jax_traceback_filtering", "off")
        names["scipy"] = module.scipy
    convert = {"torch": "tensor", "jax": "device_put", "tensorflow": "constant", "cvxpy": "Constant"}[library]
    return names | {name: getattr(module, convert)(value) for name, value in VALUES.items()}


def in_python(library):
    names = _names(library) | {"math": math}

    def value(text):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                # The text is the tests' own.
                found = eval(text, names)
                return _numbers(found.value if library == "cvxpy" else found)
            except Exception:
                return None

    return value


def _numbers(found):
    array = np.asarray(found.toarray() if hasattr(found, "toarray") else found)
    return array if array.dtype.kind in "biufc" and array.size else None


def in_octave(texts):
    """By text, from one process, since starting one takes longer than all its work."""
    if not shutil.which("octave-cli"):
        pytest.skip("Octave is not installed")
    lines = [f"{name} = {_matlab_array(value)};" for name, value in ARRAYS.items()]
    lines.append("warning('off', 'all');")
    for number, text in enumerate(texts):
        show = f"printf('%.17g ', {number}, size(v), real(v), imag(v)); printf('\\n')"
        lines.append(f"try, v = double(full({_for_octave(text)})); assert(ismatrix(v)); {show}; end")
    command = ["octave-cli", "--norc", "--quiet", "--no-history"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True)
    found = dict.fromkeys(texts)
    for line in done.stdout.splitlines():
        number, rows, columns, *entries = map(float, line.replace("NA ", "NaN ").split())
        if entries:
            real, imaginary = np.reshape(entries, (2, int(columns), int(rows)))
            found[texts[int(number)]] = (real + 1j * imaginary if imaginary.any() else real).T
    return found


def _matlab_array(value):
    rows = value.reshape((*value.shape, 1, 1)[:2]).tolist()
    return "[" + "; ".join(" ".join(map(repr, row)) for row in rows) + "]"


def _for_octave(text):
    """Older versions lack MATLAB's `'all'`, which its manual defines by `A(:)`."""
    return re.sub(r"\((\w+), (?:\[\], )?'all'\)", r"(\1(:))", text)
