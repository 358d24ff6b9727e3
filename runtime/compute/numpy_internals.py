"""Everything that relies on NumPy's internals. A test fails if they change."""

import contextvars
import ctypes

import numpy as np

from opwright.runtime.values.dtypes import Array

# NumPy keeps its error state in a private context variable. Setting that is ten times
# as fast as `np.errstate`, which matters for small eager ops.
_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")
((ERROR_STATE, IGNORE_ALL),) = _quiet.items()

_word_at, _OBJECT_HEADER = ctypes.c_size_t.from_address, object.__basicsize__


def address_of(array: Array) -> int:
    """`array.ctypes.data`, many times as fast: the field that `PyArray_DATA` reads."""
    return _word_at(id(array) + _OBJECT_HEADER).value
