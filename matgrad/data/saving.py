"""Results saved to files, so that a failure leaves what was there."""

from __future__ import annotations

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from matgrad.errors import MatgradError
from matgrad.expr.kernels import Array

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " ", ".dat": " "}


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".npy", *_DELIMITERS):
        raise MatgradError(f"cannot save to {path}: the name must end in .npy, .csv, .tsv, .txt or .dat")


@contextmanager
def saving(path: Path, value: Array) -> Iterator[None]:
    """Writes a draft, which replaces the file in one step if the block succeeds too."""
    array, delimiter = np.asarray(value), _DELIMITERS.get(path.suffix.lower())
    if delimiter and array.ndim > 2:
        raise MatgradError(f"the result has {array.ndim} axes, which a table cannot hold: save it as .npy")
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not os.path.isfile(target):
        # A link may lead to a device or a pipe, which a draft must not replace.
        with _blaming(path), target.open("wb") as stream:
            _write(stream, array, delimiter)
        yield
        return
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with _blaming(path), draft.open("xb") as stream:
            _write(stream, array, delimiter)
            stream.flush()
            # Some file systems report a full disk only now.
            os.fsync(stream.fileno())
        yield
        with _blaming(path):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        if os.path.exists(draft):
            draft.unlink()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MatgradError(f"cannot save to {path}: {error.strerror}") from None


def _write(stream: BinaryIO, array: Array, delimiter: str | None) -> None:
    if delimiter:
        np.savetxt(stream, np.atleast_1d(array), fmt="%s", delimiter=delimiter)
        return
    # Given a real file, NumPy writes past Python, and does not always report a write that fell short.
    content = io.BytesIO()
    np.save(content, array)
    stream.write(content.getbuffer())
