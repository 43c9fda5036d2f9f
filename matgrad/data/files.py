"""Values as they are given to `matgrad eval`, typed or in files, and results saved to files."""

from __future__ import annotations

import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matgrad.data.delimited import read_table
from matgrad.data.values import real_array
from matgrad.errors import MatgradError
from matgrad.expr.kernels import Array
from matgrad.numeric.inputs import plain_name

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " "}
_UNSIGNED = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"(?<![\w.])([-+]?{_UNSIGNED})(?:/({_UNSIGNED}))?(?![\w.])")


class Given(NamedTuple):
    values: dict[str, Array]
    # The names that were typed, as against those that an archive happens to hold.
    typed: list[str]


def read_values(words: Iterable[str]) -> Given:
    """Each word is `NAME=VALUE`, `NAME=FILE`, or an .npz file. A typed name outranks an archive's."""
    typed: dict[str, Array] = {}
    archived: dict[str, Array] = {}
    for word in words:
        name, equals, source = (text.strip() for text in word.partition("="))
        if word.lower().endswith(".npz") and (not equals or os.path.exists(word)):
            _add(archived, _binary(Path(os.path.expanduser(word))))
        elif name and source:
            _add(typed, {name: _value(name, source)})
        else:
            raise MatgradError(f"--let takes NAME=VALUE, NAME=FILE or an .npz file, not {word!r}")
    outranked = {plain_name(name) for name in typed}
    return Given(
        {name: v for name, v in archived.items() if plain_name(name) not in outranked} | typed, list(typed)
    )


def _add(values: dict[str, Array], more: Mapping[str, Array]) -> None:
    known = {plain_name(name) for name in values}
    if repeated := [name for name in more if plain_name(name) in known]:
        raise MatgradError(f"{repeated[0]} is given twice")
    values.update(more)


def _value(name: str, source: str) -> Array:
    path = Path(os.path.expanduser(source))
    if path.suffix.lower() in DELIMITERS:
        return _as_meant(name, read_table(_text(path), source))
    if path.suffix.lower() not in (".npy", ".npz"):
        return _typed(name, source)
    arrays = {plain_name(key): array for key, array in _binary(path).items()}
    if plain_name(name) not in arrays and len(arrays) != 1:
        raise MatgradError(f"{source} has no array called {name}; it has {', '.join(arrays) or 'none'}")
    return real_array(f"{name} in {source}", arrays.get(plain_name(name), next(iter(arrays.values()))))


def _typed(name: str, text: str) -> Array:
    """A number, nested lists, or rows between semicolons as in `[1 2; 3 4]`."""
    try:
        listed = _NUMBER.sub(
            lambda match: repr(float(match[1]) / float(match[2] or 1)), text.replace("−", "-")
        )
        listed = re.sub(r"(?<=[\d\]])\s+(?=[-\d\[])", ",", listed)
        listed = f"[{listed.replace(';', '],[')}]" if ";" in listed else listed
        value = json.loads(listed if re.fullmatch(r"[-+\d.e\[\],\s]+", listed) else "")
    except (ValueError, ZeroDivisionError, RecursionError):
        raise MatgradError(
            f"cannot read {name}={text[:60]}: give a number, a list such as [1, 2] or [[1, 2], [3, 4]], "
            "or a file ending in .npy, .npz, .csv or .tsv"
        ) from None
    return _as_meant(name, real_array(name, value)) if ";" in text else real_array(name, value)


def _as_meant(name: str, table: Array) -> Array:
    """A table has two axes even if it holds a vector or a number, which is what a small letter stands for."""
    return table if name[:1].isupper() or table.ndim != 2 else table.squeeze()


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MatgradError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise MatgradError(f"{path} is not UTF-8 text: save it with that encoding") from None


def _binary(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as stream:
            content = np.load(stream, allow_pickle=False)
            if isinstance(content, np.ndarray):
                return {path.stem: content}
            return {name: content[name] for name in content.files}
    except OSError as error:
        raise MatgradError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        fault = "it is damaged, is no NumPy file, or holds pickled objects, which are never loaded"
        raise MatgradError(f"cannot read {path}: {fault}") from None


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".npy", *DELIMITERS):
        raise MatgradError(f"cannot save to {path}: the name must end in .npy, .csv or .tsv")


def save(path: Path, value: Array) -> None:
    """Replaces the file in one step, so that a failure leaves what was there."""
    array, delimiter = np.asarray(value), DELIMITERS.get(path.suffix.lower())
    if delimiter and array.ndim > 2:
        raise MatgradError(f"the result has {array.ndim} axes, which a table cannot hold: save it as .npy")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("xb") as stream:
            if delimiter:
                np.savetxt(stream, np.atleast_1d(array), fmt="%s", delimiter=delimiter)
            else:
                np.save(stream, array)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise MatgradError(f"cannot save to {path}: {error.strerror}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()
