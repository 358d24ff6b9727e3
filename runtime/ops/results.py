"""Converts a kernel's results to the dtypes that its op declares."""

from __future__ import annotations

from typing import Any

import numpy as np

from opwright.runtime.values import dtypes, literals
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.cells import Cell
from opwright.runtime.values.dead import DEAD
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import InternalError, OpError


def _kind_order(storage: np.dtype[Any]) -> int:
    if dtypes.is_floating(storage):
        return 2
    return {"b": 0, "i": 1, "u": 1, "c": 3}.get(storage.kind, 4)


def _is_users_object(value: object) -> bool:
    """Whether `value` is an object to box, and not tensor data or a missing result."""
    is_rows = type(value) in (list, tuple) or isinstance(value, np.ndarray)
    return not (is_rows or value is None or isinstance(value, Boxed))


def as_declared(value: Any, dtype: DType, name: str) -> Any:
    """Converts a kernel's result, unless a fraction or imaginary part would be lost."""
    storage = np.dtype(dtype)
    if isinstance(value, np.ndarray) and value.dtype == storage:
        return np.asarray(value)
    if isinstance(value, Cell) and dtype is not dtypes.resource:  # a reference
        return value
    if value is DEAD:
        return value
    if dtype in (dtypes.resource, dtypes.variant) and _is_users_object(value):
        return object_array([value], ())
    if storage.kind == "O":
        try:
            return literals.to_array(value, dtype).array
        except OpError as error:
            raise InternalError(f"the kernel's output {name}: {error}") from None
    array = np.asarray(value)
    if array.size and _kind_order(array.dtype) > _kind_order(storage):
        got = "None" if value is None else array.dtype
        raise InternalError(
            f"the kernel gave {got} for output {name}, which is {dtypes.name_of(dtype)}"
        )
    return array.astype(storage, copy=False)
