"""The mean of each window, and its transpose."""

import functools
import math
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import shape_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.kernels.common.windows import Windows, described
from opwright.runtime.kernels.nn import _pooling
from opwright.runtime.kernels.nn._gradients import attrs_of
from opwright.runtime.values.shapes import Dims


@shape_rule("AvgPool", "AvgPool3D")
def _shape(value: Spec, **attrs: Any) -> Dims:
    return _pooling.pooled(value.with_rank(_pooling.rank_of(attrs)), attrs)


@lowering("AvgPool", "AvgPool3D")
def _lowered(value: Lazy, **attrs: Any) -> Lazy:
    return _pooling.lowered(value, "mean", attrs)


@kernel("AvgPool", "AvgPool3D")
@in_float32
def _average(value: Array, **attrs: Any) -> Array:
    windows = _pooling.windows_over(value.shape, attrs)
    sums = _pooling.reduce_windows(np.add, value, windows, 0)
    sums /= _counts(windows, sums)
    return sums


@register_gradient("AvgPool", "AvgPool3D")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    spread = ops.nn.avg_pool_grad if op.type == "AvgPool" else ops.nn.avg_pool3d_grad
    return [spread(shape_of(ops, op.inputs[0]), grad, **attrs_of(op, *_pooling.ATTRS))]


@shape_rule("AvgPoolGrad", "AvgPool3DGrad")
def _grad_shape(orig_input_shape: Spec, grad: Spec, **attrs: Any) -> Dims:
    dims = described(orig_input_shape, _pooling.rank_of(attrs))
    grad.with_shape(_pooling.pooled(dims, attrs))
    return dims


@kernel("AvgPoolGrad", "AvgPool3DGrad")
@in_float32
def _spread(orig_input_shape: Array, grad: Array, **attrs: Any) -> Array:
    windows = _pooling.windows_over(tuple(orig_input_shape.tolist()), attrs)
    return _pooling.spread(grad / _counts(windows, grad), windows)


@register_gradient("AvgPoolGrad", "AvgPool3DGrad")
def _grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    average = ops.nn.avg_pool if op.type == "AvgPoolGrad" else ops.nn.avg_pool3d
    return None, average(grad, **attrs_of(op, *_pooling.ATTRS))


def _counts(windows: Windows, like: Array) -> Array:
    """The elements in each window, padding aside, shaped to broadcast with `like`."""
    extents = [
        (
            np.diff(axis.bounds(), axis=0)[0]
            if axis.before or axis.after
            else [axis.window]
        )
        for axis in windows.axes
    ]
    return np.asarray(functools.reduce(np.multiply.outer, extents), like.dtype)


@lowering("AvgPoolGrad", threshold=ONLY_FUSED)
def _lowered_grad(orig_input_shape: Array, grad: Lazy, **attrs: Any) -> Lazy:
    windows = _pooling.windows_over(tuple(orig_input_shape.tolist()), attrs)
    shape, left_out = _pooling.tiling(windows)
    shares = grad.reshape([n for size in grad.shape for n in (size, 1)])
    return _pooling.untiled(shares.broadcast(shape) / math.prod(shape[1::2]), left_out)
