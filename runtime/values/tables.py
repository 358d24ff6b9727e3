"""Lookup tables: the resources that map keys to values."""

from __future__ import annotations

import math
import threading
from collections.abc import Hashable, Iterable
from itertools import repeat
from typing import Any, ClassVar

import numpy as np

from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    UnimplementedError,
    require,
)

Sizes = tuple[int, ...]


class Table(Boxed):
    """A table that can change. Each method is one step for other threads.

    `export` and `restore` give and take what a checkpoint holds of it. Callers pass
    arrays of the table's own dtypes.
    """

    tensor_dtype = dtypes.resource
    is_mutable: ClassVar[bool] = True

    def __init__(
        self,
        name: str,
        key_dtype: DType,
        value_dtype: DType,
        key_shape: Sizes = (),
        value_shape: Sizes = (),
    ) -> None:
        self.name = name
        self.key_dtype, self.key_shape = key_dtype, key_shape
        self.value_dtype, self.value_shape = value_dtype, value_shape
        self._entries: dict[Hashable, Any] = {}
        self.lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<table {self.name!r}>"

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            return {**vars(self), "_entries": self._entries.copy(), "lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lock=threading.RLock())

    def size(self) -> int:
        """The number of entries."""
        with self.lock:
            return len(self._entries)

    def find(self, keys: Array, default: Array) -> Array:
        """The value of each key. `default` is one value, or one for each key."""
        shape = self._shape_of_values(keys)
        defaults: Iterable[Any] = self._listed_values(default, shape)
        if default.shape != shape:
            defaults = repeat(*defaults)
        wanted = self.listed_keys(keys)
        with self.lock:
            found = list(map(self._entries.get, wanted, defaults))
        return _joined(found, self.value_dtype, self.value_shape).reshape(shape)

    def insert(self, keys: Array, values: Array) -> None:
        """Adds entries, or replaces their values."""
        entries = self._paired(keys, values)
        with self.lock:
            self._entries.update(entries)

    def remove(self, keys: Array) -> None:
        """Takes out those of `keys` that the table has."""
        self._shape_of_values(keys)
        unwanted = self.listed_keys(keys)
        with self.lock:
            for key in unwanted:
                self._entries.pop(key, None)

    def export(self) -> tuple[Array, Array]:
        """All keys and values, along their first axes."""
        with self.lock:
            keys, values = list(self._entries), list(self._entries.values())
        return (
            _joined(keys, self.key_dtype, self.key_shape),
            _joined(values, self.value_dtype, self.value_shape),
        )

    def restore(self, keys: Array, values: Array) -> None:
        """Replaces all entries by those that `export` gave."""
        entries = dict(self._paired(keys, values))
        with self.lock:
            self._entries = entries

    def reset(self) -> None:
        """Makes the table as it was when new."""
        with self.lock:
            self._entries = {}

    def _shape_of_values(self, keys: Array) -> Sizes:
        batch = keys.shape[: max(keys.ndim - len(self.key_shape), 0)]
        require(
            keys.shape == (*batch, *self.key_shape),
            f"the shape of keys must end with {self.key_shape}, got {keys.shape}",
        )
        return *batch, *self.value_shape

    def _paired(self, keys: Array, values: Array) -> list[tuple[Hashable, Any]]:
        shape = self._shape_of_values(keys)
        require(
            values.shape == shape,
            f"values must have shape {shape}, for keys of shape {keys.shape}; "
            f"got {values.shape}",
        )
        listed = self._listed_values(values, shape)
        return list(zip(self.listed_keys(keys), listed, strict=True))

    def listed_keys(self, keys: Array) -> list[Hashable]:
        if self.key_shape:
            return list(map(tuple, keys.reshape(-1, *self.key_shape).tolist()))
        listed: list[Hashable] = keys.ravel().tolist()
        return listed

    def _listed_values(self, values: Array, shape: Sizes) -> list[Any]:
        """The values of an array of `shape`, or else of one that is a single value."""
        if values.shape == shape:
            count = math.prod(shape[: len(shape) - len(self.value_shape)])
        elif values.shape == self.value_shape or (
            values.size == 1 and not self.value_shape
        ):
            count = 1
        else:
            raise InvalidArgumentError(
                f"default_value must have shape {self.value_shape} or {shape}, "
                f"got {values.shape}"
            )
        rows = values.reshape(count, *self.value_shape)
        # A view would keep the whole batch alive, and follow later writes to it.
        return [row.copy() for row in rows] if self.value_shape else list(rows.tolist())


class FixedTable(Table):
    """A table that is filled once."""

    is_mutable = False
    is_filled = False
    failure = ""
    """Why the last attempt to fill it from a file failed, if it did."""

    def find(self, keys: Array, default: Array) -> Array:
        self._require_filled()
        return super().find(keys, default)

    def export(self) -> tuple[Array, Array]:
        self._require_filled()
        return super().export()

    def insert(self, keys: Array, values: Array) -> None:
        raise self._unchangeable()

    def remove(self, keys: Array) -> None:
        raise self._unchangeable()

    def restore(self, keys: Array, values: Array) -> None:
        """Fills the table, or confirms that it already has just these entries."""
        pairs = self._paired(keys, values)
        entries = dict(pairs)
        for key, value in pairs if len(entries) < len(pairs) else ():
            if _differ(value, entries[key]):
                raise FailedPreconditionError(
                    f"table {self.name!r} is given both {value!r} and "
                    f"{entries[key]!r} for the key {key!r}"
                )
        with self.lock:
            if self.is_filled and (
                entries.keys() != self._entries.keys()
                or any(_differ(v, self._entries[k]) for k, v in entries.items())
            ):
                raise FailedPreconditionError(
                    f"table {self.name!r} is already filled with other entries"
                )
            self._entries, self.is_filled = entries, True

    def reset(self) -> None:
        with self.lock:
            self._entries, self.is_filled = {}, False

    def _require_filled(self) -> None:
        if self.failure and not self.is_filled:
            raise FailedPreconditionError(
                f"table {self.name!r} has not been filled: {self.failure}"
            )
        if not self.is_filled:
            raise FailedPreconditionError(
                f"table {self.name!r} has not been filled; run an InitializeTableV2 or "
                "the model's init op first"
            )

    def _unchangeable(self) -> UnimplementedError:
        return UnimplementedError(
            f"table {self.name!r} is a HashTableV2, which cannot change; "
            "use a MutableHashTableV2"
        )


def _differ(first: Any, second: Any) -> bool:
    """As `!=`, but one NaN is the same as another."""
    return bool(first != second and (first == first or second == second))


def _joined(items: list[Any], dtype: DType, item_shape: Sizes) -> Array:
    if item_shape:
        return np.array(items, np.dtype(dtype)).reshape(len(items), *item_shape)
    if np.dtype(dtype).kind == "O":
        return object_array(items, (len(items),))
    return np.array(items, dtype)
