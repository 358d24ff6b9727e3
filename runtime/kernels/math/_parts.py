"""The real and imaginary parts of complex values."""

from collections.abc import Callable

import numpy as np

from opwright.authoring import Array, DType, Ops, Tensor
from opwright.runtime.values import dtypes


def from_parts(real: Array, imag: Array) -> Array:
    """Complex numbers. `real + 1j * imag` would make NaN of an infinite part."""
    shape = np.broadcast_shapes(real.shape, imag.shape)
    result = np.empty(shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def by_parts(function: Callable[..., Array], *arrays: Array) -> Array:
    """Applies a real `function`, to each part in turn if the arrays are complex."""
    if arrays[0].dtype.kind != "c":
        return function(*arrays)
    real, imag = [each.real for each in arrays], [each.imag for each in arrays]
    return from_parts(function(*real), function(*imag))


def squared_magnitude(x: Array) -> Array:
    """The square of `abs(x)`, which is real."""
    is_complex = x.dtype.kind == "c"
    squares: Array = np.square(x.real) + np.square(x.imag) if is_complex else x * x
    return squares


def part_dtype(dtype: DType) -> DType:
    """The dtype of either part of a complex `dtype`."""
    return np.finfo(dtype).dtype.type


def without_imag(ops: Ops, grad: Tensor) -> Tensor:
    """Drops the imaginary part of the gradient of an output that is always real."""
    if not dtypes.is_complex(grad.dtype):
        return grad
    return ops.math.cast(ops.math.cast(grad, part_dtype(grad.dtype)), grad.dtype)
