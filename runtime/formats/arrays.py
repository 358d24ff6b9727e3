"""Feeds from the command line, and results in .npz files. Neither uses pickle."""

from __future__ import annotations

import ast
import json
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from opwright.runtime.formats.files import replacing
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    errors_in,
    require,
)
from opwright.runtime.values.shapes import Shape

_ARRAY_SUFFIXES = (".npy", ".npz")


def file_in(value: str) -> Path | None:
    """The file that a feed's `value` names, unless it is a literal."""
    path = os.path.expanduser(value.removeprefix("@"))
    is_file = value.lower().endswith(_ARRAY_SUFFIXES) or os.path.isfile(path)
    return Path(path) if is_file or value.startswith("@") else None


def read_feed(name: str, value: str, dtype: DType, shape: Shape) -> Any:
    """Parses a feed: a literal, an array file, or `@` and any file for its bytes."""
    path, is_text = file_in(value), dtype is dtypes.string
    if path is None:
        found = _literal(value, is_text)
    elif value.startswith("@") and is_text:
        found = _read_bytes(path)
    else:
        return _read_array(path, name, is_text)
    if is_text and isinstance(found, str | bytes):
        # One string is a batch of one, if the input takes a batch.
        return object_array([found], (1,) * len(shape or ()))
    return found


def _literal(value: str, is_text: bool) -> Any:
    for parse in (json.loads, ast.literal_eval, float):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            found = parse(value)
            if not is_text or isinstance(found, str | bytes | list):
                return found
    require(
        is_text,
        f"{value!r} is no number, list of numbers or file; a feed is a literal such as "
        "1.0 or [[1,2]], a .npy file, or @ and a file for its bytes",
    )
    return value


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"{path}: {error.strerror}") from None


def _read_array(path: Path, name: str, is_text: bool) -> Array:
    """Reads an array. Mapping a .npy file checks its size before any allocation."""
    try:
        if path.suffix.lower() != ".npz":
            return np.array(np.lib.format.open_memmap(path, mode="r"))
        with np.load(path) as archive:
            names = archive.files
            if name in names or len(names) == 1:
                return np.array(archive[name if name in names else names[0]])
        cause = f"has no array {name!r}, but {names}"
    except OSError as error:
        cause = error.strerror or str(error)
    except Exception as error:  # NumPy's header parser raises half a dozen kinds
        cause = f"is not a .npy file of numbers or fixed-width strings ({error})"
        cause += f"; write @{path} for its bytes, or quote it as text" * is_text
    raise InvalidArgumentError(f"{path}: {cause}")


def write_results(path: Path, results: Mapping[str, Array]) -> None:
    """Writes an array for each name. `np.savez` would mistake the name "file"."""
    with errors_in(path):
        stored = {name: _storable(name, array) for name, array in results.items()}
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, array in stored.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _storable(name: str, array: Array) -> Array:
    if array.dtype == object:
        require(
            all(type(item) is bytes and item[-1:] != b"\0" for item in array.flat),
            f"cannot hold {name}: .npz has no variants, and drops a string's final NUL",
        )
        return array.astype(bytes)
    is_bfloat16 = array.dtype.kind == "V" and dtypes.is_floating(array.dtype)
    return array.astype(np.float32) if is_bfloat16 else array
