"""The weights of a TensorFlow.js model, which lie end to end across its shards."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opwright.runtime.formats import tensors
from opwright.runtime.formats.folder import Folder
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import errors_in, require

_STORAGE = {"float32": "<f4", "int32": "<i4", "bool": "u1", "complex64": "<c8"}
_QUANTIZED = {"uint8": "u1", "uint16": "<u2", "float16": "<f2"}
_SHARD = re.compile(r"\.bin$|shard\d+(of\d+)?$", re.IGNORECASE)
_LENGTH = np.dtype("<u4")  # before each string


def read(folder: Folder, manifest: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """Each weight by name. Each group in the manifest has shards of its own."""
    names = [path for group in manifest for path in group["paths"]]
    for name in names:
        _require_shard(folder, name)
    distinct = set(map(os.path.normpath, names))
    require(len(distinct) == len(names), "its manifest lists a shard twice")
    weights = {}
    for group in manifest:
        shards = _Shards(folder, group["paths"])
        for entry in group["weights"]:
            with errors_in(f"weight {entry['name']!r}"):
                weights[entry["name"]] = _weight(entry, shards)
    return weights


def _require_shard(folder: Folder, path: str) -> None:
    """Refuses any other file, or a manifest could turn private ones into weights."""
    found, names = folder.locate(path), [Path(path)]
    if found.is_relative_to(folder.root):  # otherwise it is a blob of a cache
        names.append(found.relative_to(folder.root))
    for name in names:
        require(
            _SHARD.search(name.name) and not any(x[0] == "." for x in name.parts),
            f"its manifest lists {path!r}, which is not a shard: a shard is not "
            'hidden, and its name ends in ".bin" or like "shard1of2"',
        )


class _Shards:
    """Reads several files as one."""

    def __init__(self, folder: Folder, paths: Sequence[str]) -> None:
        self._folder = folder
        self._names = ", ".join(paths[:3]) + ", ..." * (len(paths) > 3)
        self._unread: list[tuple[str, int, int]] = []  # path, start and end; next last
        for path in reversed(paths):
            with folder.open(path) as file:
                self._unread.append((path, 0, file.seek(0, os.SEEK_END)))
        self._left = sum(end for _, _, end in self._unread)

    def expect(self, size: int) -> None:
        """Refuses to go on unless `size` more bytes are there."""
        require(
            size <= self._left,
            f"needs {size:,} bytes, but {self._left:,} are left in {self._names}: a "
            "shard is cut short, or the shape is wrong",
        )

    def take(self, count: int, storage: np.dtype[Any]) -> Array:
        """The next `count` elements."""
        self.expect(count * storage.itemsize)
        result = np.empty(count, storage)
        self._left -= result.nbytes
        rest = result.view(np.uint8)
        while rest.size:
            path, start, end = self._unread.pop()
            size = min(rest.size, end - start)
            with self._folder.open(path) as file:
                file.seek(start)
                file.readinto(rest[:size].data)  # type: ignore[attr-defined]
            rest = rest[size:]
            if start + size < end:
                self._unread.append((path, start + size, end))
        return result


def _weight(entry: Mapping[str, Any], shards: _Shards) -> Array:
    shape, dtype = tensors.possible_shape(entry["shape"]), entry["dtype"]
    count = math.prod(shape)
    if dtype == "string":
        shards.expect(count * _LENGTH.itemsize)
        return object_array((_string(shards) for _ in range(count)), shape)
    require(dtype in _STORAGE, f"has the dtype {dtype!r}, which TensorFlow.js lacks")
    if quantization := entry.get("quantization"):
        return _dequantized(quantization, dtype, count, shards).reshape(shape)
    return shards.take(count, np.dtype(_STORAGE[dtype])).reshape(shape)


def _string(shards: _Shards) -> bytes:
    length = int(shards.take(1, _LENGTH)[0])
    return shards.take(length, np.dtype(np.uint8)).tobytes()


def _dequantized(
    quantization: Mapping[str, Any], dtype: str, count: int, shards: _Shards
) -> Array:
    kind = quantization["dtype"]
    require(kind in _QUANTIZED, f"is quantized to {kind!r}, not one of {[*_QUANTIZED]}")
    stored = shards.take(count, np.dtype(_QUANTIZED[kind]))
    if kind == "float16":
        return stored.astype(np.float32)
    with np.errstate(all="ignore"):
        levels = np.arange(2 ** (8 * stored.itemsize)) * float(quantization["scale"])
        levels += float(quantization["min"])
        rounded = np.floor(levels + 0.5) if dtype == "int32" else levels
        values: Array = rounded.astype(_STORAGE[dtype])[stored]
    return values
