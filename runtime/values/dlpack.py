"""Hands arrays to other libraries by the DLPack protocol."""

from __future__ import annotations

import ctypes
from typing import Any, Final

import numpy as np

from opwright.runtime.values.dtypes import Array

CPU: Final = (1, 0)
_BFLOAT: Final = 4
# By capsule name, the byte offset of the dtype code in the DLPack struct.
_CODE_AT: Final = {b"dltensor": 20, b"dltensor_versioned": 52}


def capsule_of(array: Array, copy: bool | None = None, **options: Any) -> Any:
    """Returns the DLPack capsule of `array`, sharing its memory if that is safe."""
    # PyTorch ignores "read-only" and aborts on negative strides, and JAX refuses gaps.
    if not (array.flags.writeable and array.flags.forc):
        if copy is False:
            raise BufferError("this tensor is read-only or strided, so it needs a copy")
        array = array.copy()
    if array.dtype.name != "bfloat16":
        return array.__dlpack__(copy=copy, **options)
    capsule = array.view(np.uint16).__dlpack__(copy=copy, **options)  # NumPy lacks it
    name = _python("PyCapsule_GetName", ctypes.c_char_p)(capsule)
    pointer = _python("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.c_char_p)
    ctypes.c_uint8.from_address(pointer(capsule, name) + _CODE_AT[name]).value = _BFLOAT
    return capsule


def _python(function: str, result: Any, *others: Any) -> Any:
    prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, *others)
    return prototype((function, ctypes.pythonapi))
