"""Chooses the dtypes in which an op gets 16-bit floats and weakly typed tensors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import DType

_KINDS = "bifc"  # a weakly typed value fits its own kind and the later ones


def is_16_bit(dtype: DType) -> bool:
    """Returns whether `dtype` is float16 or bfloat16."""
    return dtypes.is_floating(dtype) and np.dtype(dtype).itemsize == 2


def promote(
    given: Sequence[DType], are_weak: Sequence[bool], allowed: Sequence[str]
) -> list[DType]:
    """Returns a dtype for each of the tensors that share a type attr.

    16-bit floats widen if the op refuses them or they meet another float. A weakly
    typed tensor follows the others. Any other mismatch stays, for the op to report.
    """

    def is_allowed(dtype: DType) -> bool:
        return not allowed or dtypes.name_of(dtype) in allowed

    strong = [x for x, is_weak in zip(given, are_weak, strict=True) if not is_weak]
    common = max(strong or given, key=lambda x: (_kind(x), np.dtype(x).itemsize))
    is_mixed = len(set(strong)) > 1
    if (is_16_bit(common) or not strong) and (is_mixed or not is_allowed(common)):
        common = next(filter(is_allowed, (np.float32, np.float64)), common)
    return [
        (
            common
            if (is_weak and _kind(dtype) <= _kind(common))
            or (is_16_bit(dtype) and dtypes.is_floating(common))
            else dtype
        )
        for dtype, is_weak in zip(given, are_weak, strict=True)
    ]


def _kind(dtype: DType) -> int:
    kind = "f" if dtypes.is_floating(dtype) else np.dtype(dtype).kind
    return _KINDS.find(kind.replace("u", "i"))
