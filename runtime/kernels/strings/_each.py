"""Applies a function to each string of an object array."""

from collections.abc import Callable
from itertools import starmap
from typing import Any

import numpy as np

from opwright.authoring import Array, DType


def each(function: Callable[..., Any], *arrays: Array, dtype: DType = object) -> Array:
    """`function` of the elements at each position of `arrays`, which share a shape."""
    # `zip` reuses one tuple for the arguments, where `map` would make one per call.
    arguments = zip(*(array.ravel().tolist() for array in arrays), strict=True)
    results = starmap(function, arguments)
    return np.fromiter(results, dtype, arrays[0].size).reshape(arrays[0].shape)


def as_bytes(attr: str) -> bytes:
    """The bytes that a string attr was given as."""
    return attr.encode(errors="surrogateescape")


def quoted(text: bytes) -> str:
    """`text` for a message, cut short if it is long."""
    return repr(text[:60]) + "..." * (len(text) > 60)
