"""Keeps subnormal floats, whatever another library has set on a thread.

JAX and TensorFlow flush them to zero on their own threads, and a new thread inherits
that mode from the thread that starts it.
"""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_SUBNORMAL = 5e-324


def in_ieee_mode(function: Callable[..., T], *arguments: Any) -> T:
    """Calls `function` in the default floating-point mode, and restores the old one."""
    if _SUBNORMAL * 2 > 0 or (c := _c_library()) is None:
        return function(*arguments)
    library, default = c
    saved = ctypes.create_string_buffer(256)  # larger than any system's fenv_t
    library.fegetenv(saved)
    library.fesetenv(default)
    try:
        return function(*arguments)
    finally:
        library.fesetenv(saved)


@functools.cache
def _c_library() -> tuple[Any, Any] | None:
    """The C library and its `FE_DFL_ENV`. Threads on Windows inherit no mode."""
    if sys.platform == "linux":
        return ctypes.CDLL(None), ctypes.c_void_p(-1)
    if sys.platform == "darwin":
        library = ctypes.CDLL(None)
        return library, ctypes.byref(ctypes.c_char.in_dll(library, "_FE_DFL_ENV"))
    return None
