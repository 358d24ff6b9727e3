"""Reductions along axes: sums, products, extremes and norms."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, DType, Gradients, Ops, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import (
    cast_to,
    conjugate,
    rank_of,
    shape_of,
    static_value,
)
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.splitting import along_rows
from opwright.runtime.compute.sums import SHORT, Axes
from opwright.runtime.jit.tensors import Lazy, Reducer
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering, on_sizes
from opwright.runtime.kernels.math import _reducers
from opwright.runtime.kernels.math._parts import without_imag
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims


def _reduction(
    name: str,
    reducer: Callable[[Array, Axes], Any],
    gradient: Callable[["_Reduced", Tensor], Tensor] | None = None,
) -> None:
    """Registers an op from `reducer(x, axes)`, which drops the axes.

    `gradient(reduced, grad)` gets `grad` with those axes back, each of size 1.
    """
    shape_rule(name)(_reduced_shape)

    @kernel(name)
    def reduce(input: Array, reduction_indices: Array, *, keep_dims: bool) -> Array:
        axes = _from_front(reduction_indices.ravel().tolist(), input.ndim)
        result = np.asarray(reducer(widened(input), axes))
        return np.expand_dims(result, axes) if keep_dims else result

    if gradient is None:
        no_gradient(name)
        return

    def differentiate(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
        reduced = _Reduced(ops, op)
        return [gradient(reduced, reduced.with_axes(grad)), None]

    # Products of float32 factors soon leave its range.
    wide = in_wider_dtype(differentiate, np.float64 if name == "Prod" else np.float32)
    register_gradient(name)(differentiate if gradient is _sum_gradient else wide)


def _from_front(axes: Iterable[int], rank: int) -> Axes:
    return tuple(sorted([int(axis) % rank for axis in axes]))


def _reduced_shape(input: Spec, reduction_indices: Spec, *, keep_dims: bool) -> Dims:
    dims, count = input.dims, reduction_indices.size
    if reduction_indices.value is None:
        if keep_dims:
            return tuple(1 if size == 1 else None for size in dims)
        if count is None:
            raise shapes.Unknown
        if count > len(dims):
            reduction_indices.refuse(f"hold at most the {len(dims)} axes of input")
        return dims if count == 0 else (None,) * (len(dims) - count)
    listed = reduction_indices.constant.ravel().tolist()
    axes = {shapes.axis_index(axis, len(dims), "reduction_indices") for axis in listed}
    require(
        len(axes) == len(listed),
        f"reduction_indices must name each axis at most once, got {listed}",
    )
    if keep_dims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(dims))
    return tuple(size for axis, size in enumerate(dims) if axis not in axes)


class _Reduced:
    """A reduction as its gradient sees it, whether or not its axes are known yet."""

    def __init__(self, ops: Ops, op: Operation) -> None:
        self.ops, self._op = ops, op
        self.x, indices = op.inputs
        self._known_axes: Axes | None = None
        self.axes: Any
        """The reduced axes counted from the front, as a vector of int32."""
        listed = static_value(indices)
        if listed is not None and self.x.shape is not None:
            self._known_axes = _from_front(listed.ravel().tolist(), len(self.x.shape))
            self.axes = np.array(self._known_axes, np.int32)
        else:
            flat = ops.array.reshape(cast_to(ops, indices, np.int32), [-1])
            self.axes = ops.math.floor_mod(flat, rank_of(ops, self.x))

    def with_axes(self, value: Tensor) -> Tensor:
        """Puts the reduced axes back into a `value` that is shaped like the output."""
        ops = self.ops
        if self._op.attrs["keep_dims"]:
            return value
        if self._known_axes is not None:
            for axis in self._known_axes:
                value = ops.array.expand_dims(value, axis)
            return value
        matches = ops.math.equal(self.all_axes(), ops.array.expand_dims(self.axes, 1))
        sizes = ops.math.select(ops.math.any(matches, 0), 1, shape_of(ops, self.x))
        return ops.array.reshape(value, sizes)

    def output(self) -> Tensor:
        """The output, with the reduced axes kept."""
        return self.with_axes(self._op.outputs[0])

    def all_axes(self) -> Tensor:
        """Every axis of the input, in order."""
        return self.ops.math.range(0, rank_of(self.ops, self.x), 1)

    def count(self, dtype: DType) -> Tensor:
        """How many elements each output is made from."""
        ops = self.ops
        if self._known_axes is not None and self.x.shape is not None:
            count = shapes.product(self.x.shape[axis] for axis in self._known_axes)
            if count is not None:
                return ops.constant(np.array(count, dtype))
        sizes = ops.array.gather(shape_of(ops, self.x, np.int64), self.axes, 0)
        return cast_to(ops, ops.math.prod(sizes, 0), dtype)


def _sum_gradient(reduced: _Reduced, grad: Tensor) -> Tensor:
    return reduced.ops.array.broadcast_to(grad, shape_of(reduced.ops, reduced.x))


def _mean_gradient(reduced: _Reduced, grad: Tensor) -> Tensor:
    share = reduced.ops.math.real_div(grad, reduced.count(grad.dtype))
    return _sum_gradient(reduced, share)


def _prod_gradient(reduced: _Reduced, grad: Tensor) -> Tensor:
    """Each element's gradient is the product of the elements before and after it."""
    ops = reduced.ops
    kept, _ = ops.array.list_diff(reduced.all_axes(), reduced.axes)
    order = ops.array.concat([kept, reduced.axes], 0)
    moved = ops.array.transpose(reduced.x, order)
    height = ops.math.prod(ops.array.gather(shape_of(ops, reduced.x), kept, 0), 0)
    rows = ops.array.reshape(moved, [height, reduced.count(np.int32)])
    before = ops.math.cumprod(rows, 1, exclusive=True)
    after = ops.math.cumprod(rows, 1, exclusive=True, reverse=True)
    others = ops.array.reshape(ops.math.mul(before, after), shape_of(ops, moved))
    in_place = ops.array.transpose(others, ops.array.invert_permutation(order))
    return ops.math.mul(grad, conjugate(ops, in_place))


def _extreme_gradient(reduced: _Reduced, grad: Tensor) -> Tensor:
    """Elements that tie share the gradient equally."""
    ops = reduced.ops
    winners = ops.math.cast(ops.math.equal(reduced.x, reduced.output()), grad.dtype)
    ties = ops.math.sum(winners, reduced.axes, keep_dims=True)
    return ops.math.mul(winners, ops.math.real_div(grad, ties))


def _norm_gradient(reduced: _Reduced, grad: Tensor) -> Tensor:
    """The unit vector of `x`, computed on a scale where its norm stays in range."""
    ops, x = reduced.ops, reduced.x
    if dtypes.is_complex(x.dtype):
        direction = ops.math.div_no_nan(x, reduced.output())
    else:
        peak = ops.math.max(abs(x), reduced.axes, keep_dims=True)
        scaled = ops.math.div_no_nan(x, ops.array.stop_gradient(peak))
        norm = ops.math.euclidean_norm(scaled, reduced.axes, keep_dims=True)
        direction = ops.math.div_no_nan(scaled, norm)
    return ops.math.mul(without_imag(ops, grad), direction)


def _work(x: Array, indices: Array) -> int:
    """The size of `x`, if it is reduced along adjacent axes and its rows are long."""
    if x.size < SHORT or x.shape[-1] <= SHORT:
        return 0
    axes = _from_front(indices.ravel().tolist(), x.ndim)
    return x.size if axes and axes[-1] - axes[0] < len(axes) else 0


def _lowered(function: Reducer) -> Callable[..., Lazy]:
    def reduce(x: Lazy, indices: Array, *, keep_dims: bool) -> Lazy:
        axes = _from_front(indices.ravel().tolist(), x.ndim)
        y = x.reduce(function, axes)
        kept = [size for axis, size in enumerate(x.shape) if axis not in axes]
        return y if keep_dims else y.reshape(kept)

    return reduce


_reduction("Sum", _reducers.total, _sum_gradient)
lowering("Sum", work=_work)(_lowered("sum"))
_reduction("Mean", _reducers.mean, _mean_gradient)
lowering("Mean", work=_work)(_lowered("mean"))
_reduction("Prod", _reducers.product, _prod_gradient)
on_sizes("Prod")(
    lambda x, axes, *, keep_dims: np.prod(
        x, tuple(map(int, axes.flat)), keepdims=keep_dims
    )
)
_reduction("Max", partial(_reducers.extreme, np.maximum), _extreme_gradient)
lowering("Max", threshold=ONLY_FUSED)(_lowered("max"))
_reduction("Min", partial(_reducers.extreme, np.minimum), _extreme_gradient)
_reduction("EuclideanNorm", _reducers.norm, _norm_gradient)
_reduction("All", np.logical_and.reduce)
_reduction("Any", np.logical_or.reduce)


@shape_rule("ArgMax", "ArgMin")
def _position_shape(input: Spec, dimension: Spec, *, output_type: DType) -> Dims:
    axis = dimension.as_int()
    dims = input.with_rank_at_least(1)
    if axis is None:
        return (None,) * (len(dims) - 1)
    axis = shapes.axis_index(axis, len(dims), "dimension")
    size, most = dims[axis], np.iinfo(output_type).max + 1
    if size == 0:
        input.refuse(f"not be empty along axis {axis}")
    if size is not None and size > most:
        name = dtypes.name_of(output_type)
        input.refuse(f"have at most {most} elements along axis {axis} for {name}")
    return dims[:axis] + dims[axis + 1 :]


def _position(find: Callable[..., Any], worst: float, x: Array, axis: Array) -> Any:
    """The index of the extreme. NumPy stops at a NaN; here NaN loses to any number."""
    x = widened(x)
    if int(axis) in (-1, x.ndim - 1):
        found = along_rows(lambda rows: find(rows, -1, keepdims=True), x, one_pass=True)
    else:
        found = find(x, int(axis), keepdims=True)
    if x.dtype.kind == "f" and np.isnan(np.take_along_axis(x, found, int(axis))).any():
        return find(np.where(np.isnan(x), worst, x), int(axis))
    return found.squeeze(int(axis))


kernel("ArgMax")(partial(_position, np.argmax, -np.inf))
kernel("ArgMin")(partial(_position, np.argmin, np.inf))
no_gradient("ArgMax", "ArgMin")
interfaces("ArgMax", "ArgMin", exact_literals=True)
