"""Refuses what could not fit in this machine's memory."""

import os

import numpy as np

from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import ResourceExhaustedError

MEMORY = (
    os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if hasattr(os, "sysconf")
    else 2**47
)


def require_fits(shape: shapes.Dims, dtype: dtypes.DTypeLike) -> None:
    """Refuses an array that could not fit in memory, before it is allocated."""
    needed = (shapes.product(shape) or 0) * np.dtype(dtype).itemsize
    if needed > MEMORY:
        raise ResourceExhaustedError(
            f"a result of shape {shapes.show(shape)} needs {needed / 2**30:.3g} GiB, "
            f"and this machine has {MEMORY / 2**30:.3g} GiB"
        )
