"""The largest element of each window, where it lies, and the gradients of both."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, DType, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import cast_to, size_of
from opwright.runtime.compute.precision import in_float32, widened
from opwright.runtime.jit.tensors import Lazy, Unsupported, apply, number
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.common.windows import Windows, described, lowest
from opwright.runtime.kernels.nn import _pooling
from opwright.runtime.kernels.nn._gradients import attrs_of
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims

_MOST_UNROLLED = 16  # elements in a window of the compiled gradient


def _shape(input: Spec, **attrs: Any) -> Dims:
    return _pooling.pooled(input.with_rank(_pooling.rank_of(attrs)), attrs)


def _grad_shape(x: Spec, y: Spec, grad: Spec, **attrs: Any) -> Dims:
    grad.with_shape(y.with_shape(_shape(x, **attrs)))
    return x.with_rank(_pooling.rank_of(attrs))


def _grad_grad_shape(x: Spec, y: Spec, grad: Spec, **attrs: Any) -> Dims:
    dims = grad.with_shape(x.with_rank(_pooling.rank_of(attrs)))
    return y.with_shape(_pooling.pooled(dims, attrs))


def _lowered(input: Lazy, *, T: DType, **attrs: Any) -> Lazy:
    largest = _pooling.lowered(input, "max", attrs)
    return (
        apply("at_least", largest, lowest(np.dtype(T))) if input.ndim == 4 else largest
    )


def _lowered_grad(x: Lazy, y: Lazy, grad: Lazy, **attrs: Any) -> Lazy:
    shape, left_out = _pooling.tiling(_pooling.windows_over(x.shape, attrs))
    window = shape[1::2]
    if math.prod(window) > _MOST_UNROLLED:
        raise Unsupported(f"a window has over {_MOST_UNROLLED} elements")
    for axis, (_, rest) in enumerate(left_out):
        x = x.sliced(axis, 0, x.shape[axis] - rest)
    x, largest, first = x.reshape(shape), number(-math.inf), number(0)
    for place, offsets in enumerate(np.ndindex(window)):
        tap = x
        for axis, offset in enumerate(offsets):
            tap = tap.sliced(2 * axis + 1, offset, 1)
        first = apply("select", apply("less", largest, tap), place, first)
        largest = apply("at_least", largest, tap)
    places = np.arange(math.prod(window)).reshape([n for w in window for n in (1, w)])
    is_first = apply("equal", first, number(places))
    routed = apply("select", is_first, grad.reshape(first.shape), 0)
    return _pooling.untiled(routed, left_out)


def _max(input: Array, **attrs: Any) -> Array:
    windows = _pooling.windows_over(input.shape, attrs)
    floor = lowest(input.dtype) if len(attrs["ksize"]) == 4 else -np.inf
    return _pooling.reduce_windows(np.fmax, widened(input), windows, floor)


@in_float32
def _grad(x: Array, y: Array, grad: Array, **attrs: Any) -> Array:
    if not x.size:
        return np.zeros_like(x)
    windows = _pooling.windows_over(x.shape, attrs)
    return _scattered(grad, _max_and_places(x, windows)[1], x.shape)


@in_float32
def _grad_grad(x: Array, y: Array, grad: Array, **attrs: Any) -> Array:
    places = _pooling.first_matches(x, y, _pooling.windows_over(x.shape, attrs))
    return np.append(grad, grad.dtype.type(0))[places]


def _register(
    op: str,
    rule: Callable[..., Dims],
    compute: Callable[..., Array],
    lowered: Callable[..., Lazy] | None = None,
) -> None:
    """Registers `op`, and its V2, whose last two inputs are `ksize` and `strides`."""
    shape_rule(op)(rule)
    kernel(op)(compute)

    @shape_rule(f"{op}V2")
    def rule_v2(*inputs: Spec, **attrs: Any) -> Dims:
        ksize, strides = (described(each, 4) for each in inputs[-2:])
        return rule(*inputs[:-2], ksize=ksize, strides=strides, **attrs)

    kernel(f"{op}V2")(_with_window_inputs(compute))
    if lowered:
        lowering(op)(lowered)
        lowering(f"{op}V2")(_with_window_inputs(lowered))


def _with_window_inputs(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*inputs: Any, **attrs: Any) -> Any:
        ksize, strides = (tuple(each.tolist()) for each in inputs[-2:])
        return function(*inputs[:-2], ksize=ksize, strides=strides, **attrs)

    return call


_register("MaxPool", _shape, _max, _lowered)
_register("MaxPoolGrad", _grad_shape, _grad, _lowered_grad)
_register("MaxPoolGradGrad", _grad_grad_shape, _grad_grad)
shape_rule("MaxPool3D")(_shape)
shape_rule("MaxPool3DGrad")(_grad_shape)
shape_rule("MaxPool3DGradGrad")(_grad_grad_shape)
kernel("MaxPool3D")(_max)
lowering("MaxPool3D")(_lowered)
kernel("MaxPool3DGradGrad")(_grad_grad)


@kernel("MaxPool3DGrad")
@in_float32
def _grad_to_every_tie(x: Array, y: Array, grad: Array, **attrs: Any) -> Array:
    result = np.zeros(x.shape, grad.dtype)
    for _, outputs, inputs in _pooling.windows_over(x.shape, attrs).taps():
        result[inputs] += np.where(x[inputs] == y[outputs], grad[outputs], 0)
    return result


def _max_and_places(x: Array, windows: Windows) -> tuple[Array, Array]:
    """The maximum of each window, and where in `x.flat` it first occurs."""
    is_float = dtypes.is_floating(x.dtype)
    floor = -np.inf if is_float else lowest(x.dtype)
    has_nan = is_float and np.isnan(x.max(initial=0))
    numbers = np.fmax(x, floor) if has_nan else x
    largest = _pooling.reduce_windows(np.fmax, numbers, windows, floor)
    places = _pooling.first_matches(numbers, largest, windows)
    return x.take(places) if has_nan else largest, places


def _scattered(grad: Array, places: Array, shape: tuple[int, ...]) -> Array:
    result = np.zeros(math.prod(shape), grad.dtype)
    np.add.at(result, places.reshape(-1), grad.reshape(-1))  # fast for flat arrays
    return result.reshape(shape)


@register_gradient("MaxPool", "MaxPoolV2", "MaxPool3D")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, *window = op.inputs
    routed = _related(ops, op, "grad", x, op.outputs[0], grad, *window)
    return routed, *[None] * len(window)


@register_gradient("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def _grad_grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, y, _, *window = op.inputs
    routed = _related(ops, op, "grad", x, y, grad, *window)
    return None, None, routed, *[None] * len(window)


@register_gradient("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad")
def _grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, y, _, *window = op.inputs
    if op.attrs["padding"] == "EXPLICIT":  # which MaxPoolGradGrad does not take
        amounts = np.reshape(op.attrs["explicit_paddings"], (4, 2))
        padded = ops.array.pad(x, amounts, np.nan), y, ops.array.pad_v1(grad, amounts)
        attrs = attrs_of(op, "ksize", "strides", "data_format")
        return (
            None,
            None,
            ops.nn.max_pool_grad_grad_v1(*padded, **attrs, padding="VALID"),
        )
    common = x.dtype if x.dtype is grad.dtype else np.float32  # MaxPool3DGrad has two
    alike = (cast_to(ops, each, common) for each in (x, y, grad))
    picked = _related(ops, op, "grad_grad", *alike, *window)
    return None, None, cast_to(ops, picked, grad.dtype), *[None] * len(window)


def _related(ops: Ops, op: Operation, suffix: str, *inputs: Tensor) -> Tensor:
    """Applies the op that has this suffix and is of the same version as `op`."""
    rank = "3d" if "3D" in op.type else ""
    version = "" if rank or op.type.endswith("V2") else "_v1"
    method = getattr(ops.nn, f"max_pool{rank}_{suffix}{version}")
    attrs = attrs_of(op, *_pooling.ATTRS)
    if op.attrs["padding"] != "EXPLICIT":
        attrs.pop("explicit_paddings", None)
    result: Tensor = method(*inputs, **attrs)
    return result


@shape_rule("MaxPoolWithArgmax")
def _argmax_shape(input: Spec, **attrs: Any) -> tuple[Dims, Dims]:
    dims = _shape(input, **attrs)
    return dims, dims


@kernel("MaxPoolWithArgmax")
@in_float32
def _with_argmax(
    input: Array, *, include_batch_in_index: bool, Targmax: type, **attrs: Any
) -> tuple[Array, Array]:
    span = _index_span(input, include_batch_in_index)
    require(
        span - 1 <= np.iinfo(Targmax).max,
        f"Targmax must be int64 to index {span:,} elements",
    )
    largest, places = _max_and_places(input, _pooling.windows_over(input.shape, attrs))
    return largest, places if include_batch_in_index else places % span


@register_gradient("MaxPoolWithArgmax")
def _argmax_gradient(ops: Ops, op: Operation, grad: Tensor, _: None) -> Gradients:
    attrs = attrs_of(op, *_pooling.ATTRS, "include_batch_in_index")
    return [
        ops.nn.max_pool_grad_with_argmax(op.inputs[0], grad, op.outputs[1], **attrs)
    ]


shape_rule("MaxPoolGradWithArgmax")(_grad_shape)


@kernel("MaxPoolGradWithArgmax")
@in_float32
def _grad_with_argmax(
    input: Array, grad: Array, argmax: Array, *, include_batch_in_index: bool
) -> Array:
    span = _index_span(input, include_batch_in_index)
    require_in_range(argmax, span, "argmax")
    if not include_batch_in_index:
        argmax = argmax + span * np.arange(len(argmax)).reshape(-1, 1, 1, 1)
    return _scattered(grad, argmax, input.shape)


@register_gradient("MaxPoolGradWithArgmax")
def _grad_with_argmax_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, _, argmax = op.inputs
    if op.attrs["include_batch_in_index"]:
        return None, ops.array.gather(ops.array.reshape(grad, [-1]), argmax, 0), None
    batch, height, width, channels = (size_of(ops, grad, axis) for axis in range(4))
    images = ops.array.reshape(grad, [batch, height * width * channels])
    return None, ops.array.gather(images, argmax, 1, batch_dims=1), None


def _index_span(input: Array, include_batch: bool) -> int:
    return input.size if include_batch else math.prod(input.shape[1:])
