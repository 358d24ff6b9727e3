"""Computes 16-bit floats in float32, where NumPy is faster and sums do not drift."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from opwright.runtime.values.dtypes import Array

F = TypeVar("F", bound=Callable[..., Any])


def widened(array: Array) -> Array:
    """`array` as float32 if it holds 16-bit floats, else as it is."""
    is_narrow = array.dtype.itemsize == 2 and array.dtype.kind not in "iu"
    return array.astype(np.float32) if is_narrow else array


def in_float32(kernel: F) -> F:
    """Widens a kernel's inputs. Its results are narrowed to the declared dtypes."""

    @functools.wraps(kernel)
    def widening(*inputs: Any, **attrs: Any) -> Any:
        wide = [
            list(map(widened, each)) if isinstance(each, list) else widened(each)
            for each in inputs
        ]
        return kernel(*wide, **attrs)

    return cast(F, widening)
