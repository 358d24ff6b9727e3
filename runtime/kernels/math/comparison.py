"""Tests of each element, against another or for being NaN or infinite."""

from functools import partial
from itertools import zip_longest

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import (
    Array,
    Shape,
    broadcast_shape,
    elementwise,
    no_gradient,
)
from opwright.runtime.jit.tensors import apply, applying
from opwright.runtime.kernels.common.lowering import lowering, on_sizes
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values.shapes import Dims

elementwise("Less", np.less)
lowering("Less")(applying("less"))
on_sizes("Less")(np.less)
elementwise("LessEqual", np.less_equal)
lowering("LessEqual")(applying("less_equal"))
on_sizes("LessEqual")(np.less_equal)
elementwise("Greater", np.greater)
lowering("Greater")(lambda x, y: apply("less", y, x))
on_sizes("Greater")(np.greater)
elementwise("GreaterEqual", np.greater_equal)
lowering("GreaterEqual")(lambda x, y: apply("less_equal", y, x))
on_sizes("GreaterEqual")(np.greater_equal)
elementwise("IsFinite", np.isfinite)
elementwise("IsInf", np.isinf)
elementwise("IsNan", np.isnan)
lowering("IsNan")(lambda x: 1 - apply("equal", x, x))


def _can_broadcast(first: Dims, second: Dims) -> bool | None:
    """Whether two shapes broadcast; None if that depends on an unknown size."""
    pairs = zip_longest(first[::-1], second[::-1], fillvalue=1)
    contested = [pair for pair in pairs if 1 not in pair]
    if any(a != b and None not in (a, b) for a, b in contested):
        return False
    return None if any(None in pair for pair in contested) else True


@shape_rule("Equal", "NotEqual")
def _equality_shape(x: Spec, y: Spec, *, incompatible_shape_error: bool) -> Shape:
    verdict = incompatible_shape_error or _can_broadcast(x.dims, y.dims)
    if verdict is None:
        return None
    return broadcast_shape(x, y) if verdict else ()


def _compare(
    x: Array, y: Array, *, incompatible_shape_error: bool, equal: bool
) -> Array:
    if not (incompatible_shape_error or _can_broadcast(x.shape, y.shape)):
        return np.array(not equal)
    result: Array = np.equal(x, y) if equal else np.not_equal(x, y)
    return result


kernel("Equal")(partial(_compare, equal=True))
kernel("NotEqual")(partial(_compare, equal=False))
no_gradient("Equal", "NotEqual")


def _is_near(x: Array, y: Array, *, tolerance: float) -> Array:
    if x.dtype.kind in "iu":  # the distance may not fit a signed dtype
        distance = (np.maximum(x, y) - np.minimum(x, y)).astype(f"u{x.itemsize}")
    else:
        distance = abs(x - y)
    is_near: Array = distance <= tolerance
    return is_near


elementwise("ApproximateEqual", _is_near, broadcasts=False)


lowering("Equal")(applying("equal"))
lowering("NotEqual")(lambda x, y: 1 - apply("equal", x, y))
interfaces("Less", "LessEqual", "Greater", "GreaterEqual", exact_literals=True)
interfaces("Equal", "NotEqual", "ApproximateEqual", exact_literals=True)
