"""Feeds from .npy files and results in .npz files, neither with pickle."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from opwright.runtime.saved.files import replacing
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require


def read_feed(path: Path) -> Array:
    """The array in a .npy file. Mapping it checks its size before any allocation."""
    try:
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        cause = error.strerror
    except Exception as error:  # NumPy's header parser raises half a dozen kinds
        cause = f"is not a .npy file of numbers or fixed-width strings ({error})"
    raise InvalidArgumentError(f"{path}: {cause}")


def write_results(path: Path, results: Mapping[str, Array]) -> None:
    """Writes an array for each name. `np.savez` would mistake the name "file"."""
    try:
        stored = {name: _storable(name, array) for name, array in results.items()}
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, array in stored.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
    except OpError as error:
        raise error.within(str(path)) from None


def _storable(name: str, array: Array) -> Array:
    if array.dtype == object:
        require(
            all(type(item) is bytes and item[-1:] != b"\0" for item in array.flat),
            f"cannot hold {name}: .npz has no variants, and drops a string's final NUL",
        )
        return array.astype(bytes)
    is_bfloat16 = array.dtype.kind == "V" and dtypes.is_floating(array.dtype)
    return array.astype(np.float32) if is_bfloat16 else array
