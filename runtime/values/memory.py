"""Refuses what could not fit in the memory that the process may use."""

import functools
import os

import numpy as np

from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import ResourceExhaustedError
from opwright.runtime.values.quotas import memory_quota


@functools.cache
def memory_limit() -> int:
    """The bytes that this process may use: the machine's, or its container's quota."""
    physical = 2**47
    if hasattr(os, "sysconf"):
        physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return int(min(physical, memory_quota()))


def require_fits(shape: shapes.Dims, dtype: dtypes.DTypeLike) -> None:
    """Refuses an array that could not fit in memory, before it is allocated."""
    needed = (shapes.product(shape) or 0) * np.dtype(dtype).itemsize
    if needed > memory_limit():
        raise ResourceExhaustedError(
            f"a result of shape {shapes.show(shape)} needs {needed / 2**30:.3g} GiB, "
            f"and this process may use {memory_limit() / 2**30:.3g} GiB"
        )
