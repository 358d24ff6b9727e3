"""The table whose checkpoints hold TensorFlow's hash buckets."""

import math
import struct
from collections.abc import Hashable
from typing import Any

import numpy as np

from opwright.authoring import Array, DType
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.tables import Sizes, Table

_MASK = 2**64 - 1
_MURMUR_FACTOR, _MURMUR_SEED = 0xC6A4A7935BD1E995, 0xDECAFCAFFE
_COMBINING_OFFSET = 0x9E3779B97F4A7800


class BucketTable(Table):
    """Entries live in a dict like any table's, and go into buckets only on export."""

    def __init__(
        self,
        name: str,
        reserved: Array,
        value_dtype: DType,
        value_shape: Sizes,
        bucket_count: int,
        max_load: float,
    ) -> None:
        """`reserved` stacks the empty key and the deleted key."""
        key_dtype = dtypes.of_storage(reserved.dtype)
        super().__init__(name, key_dtype, value_dtype, reserved.shape[1:], value_shape)
        self._reserved = super().listed_keys(reserved)
        self._bucket_count, self._max_load = bucket_count, max_load
        require(len(set(self._reserved)) == 2, "empty_key and deleted_key must differ")

    def export(self) -> tuple[Array, Array]:
        with self.lock:
            keys, values = super().export()
            count = self._bucket_count
        while len(keys) > count * self._max_load:
            count *= 2
        key_width, value_width = math.prod(self.key_shape), math.prod(self.value_shape)
        require_fits((count, key_width + value_width), np.int64)
        all_keys = np.empty((count, key_width), keys.dtype)
        all_keys[:] = np.array(self._reserved[0], keys.dtype)
        blank = b"" if values.dtype == object else 0
        all_values = np.full((count, value_width), blank, values.dtype)
        rows = keys.reshape(-1, key_width)
        places = _buckets(rows.tolist(), count)
        all_keys[places] = rows
        all_values[places] = values.reshape(len(rows), value_width)
        return all_keys, all_values

    def restore(self, keys: Array, values: Array) -> None:
        count = keys.shape[0] if keys.ndim else 0
        key_width, value_width = math.prod(self.key_shape), math.prod(self.value_shape)
        require(
            (keys.size, values.size) == (count * key_width, count * value_width),
            f"keys and values must have shapes (n, {key_width}) and (n, {value_width})"
            f", got {keys.shape} and {values.shape}",
        )
        keys = keys.reshape(count, *self.key_shape)
        is_used = [key not in self._reserved for key in super().listed_keys(keys)]
        values = values.reshape(count, *self.value_shape)
        with self.lock:
            super().restore(keys[is_used], values[is_used])
            self._bucket_count = max(4, 1 << (count - 1).bit_length())

    def listed_keys(self, keys: Array) -> list[Hashable]:
        listed = super().listed_keys(keys)
        for name, key in zip(("empty_key", "deleted_key"), self._reserved, strict=True):
            require(key not in listed, f"keys must not hold the {name}, {key!r}")
        return listed


def _buckets(keys: list[list[Any]], count: int) -> list[int]:
    """Where quadratic probing puts each key."""
    taken: dict[int, None] = {}
    for key in keys:
        place, probes = _hash(key) % count, 0
        while place in taken:
            probes += 1
            place = (place + probes) % count
        taken[place] = None
    return list(taken)


def _hash(key: list[Any]) -> int:
    parts = [_murmur(x) if isinstance(x, bytes) else x & _MASK for x in key]
    if len(parts) == 1:
        return parts[0]
    total = 0
    for part in parts:
        total ^= (part + _COMBINING_OFFSET + (total << 10) + (total >> 4)) & _MASK
    return total


def _murmur(text: bytes) -> int:
    """The 64-bit MurmurHash2."""
    whole = len(text) // 8 * 8
    state = _MURMUR_SEED ^ (len(text) * _MURMUR_FACTOR & _MASK)
    for (word,) in struct.iter_unpack("<Q", text[:whole]):
        word = word * _MURMUR_FACTOR & _MASK
        state ^= (word ^ word >> 47) * _MURMUR_FACTOR & _MASK
        state = state * _MURMUR_FACTOR & _MASK
    if tail := text[whole:]:
        state = (state ^ int.from_bytes(tail, "little")) * _MURMUR_FACTOR & _MASK
    state = (state ^ state >> 47) * _MURMUR_FACTOR & _MASK
    return int(state ^ state >> 47)
