"""Scans along one axis: cumulative sums, products and log-sum-exps."""

import math
from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.elementwise import zero_unless
from opwright.runtime.authoring.symbolic import conjugate, static_value
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute import sums
from opwright.runtime.compute.compiled import can_compile, compiled
from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values import dtypes, shapes

# Elements from which Cumsum is compiled; see docs/compiler.md.
COMPILED_FROM = 200_000
# What a gradient allows for along an axis whose length is not known yet.
_LONGEST = 2**31


@shape_rule("Cumsum", "Cumprod", "CumulativeLogsumexp")
def _scan_shape(x: Spec, axis: Spec) -> Shape:
    index = axis.as_int()
    dims = x.with_rank_at_least(1)
    if index is not None:
        shapes.axis_index(index, len(dims))
    return dims


def _scan(
    ufunc: np.ufunc, x: Array, axis: Array, exclusive: bool, reverse: bool
) -> Array:
    result = np.empty(x.shape, x.dtype)
    if ufunc is np.add and x.size >= COMPILED_FROM and can_compile(x):
        _add_up(x, int(axis), result, exclusive, reverse)
        return result
    step = -1 if reverse else 1
    source, target = (each.swapaxes(0, int(axis))[::step] for each in (x, result))
    if exclusive:
        target[:1] = ufunc.identity
        source, target = source[:-1], target[1:]
    terms = 0 if ufunc is np.multiply else len(source)
    ufunc.accumulate(source, 0, sums.accumulator(x.dtype, terms), target)
    return result


def _add_up(x: Array, axis: int, result: Array, exclusive: bool, reverse: bool) -> None:
    shape = math.prod(x.shape[:axis]), x.shape[axis], -1
    arrays = np.ascontiguousarray(x).reshape(shape), result.reshape(shape)
    zero = np.zeros(1, sums.accumulator(x.dtype, x.shape[axis] - exclusive))
    in_parallel(_add_slabs, shape[0], *arrays, zero, exclusive, reverse)


@compiled()
def _add_slabs(
    start: int,
    stop: int,
    x: Array,
    result: Array,
    zero: Array,
    exclusive: bool,
    reverse: bool,
) -> None:
    """Scans the middle axis in the dtype of `zero`."""
    _, length, width = x.shape
    first, step = (length - 1, -1) if reverse else (0, 1)
    shift, totals = step * exclusive, zero.repeat(width)
    for slab in range(start, stop):
        source, target = x[slab], result[slab]
        target[first], totals[:] = 0, source[first]
        if length > exclusive:
            target[first + shift] = source[first]
        rows = range(first + step, first + step * (length - exclusive), step)
        if width == 1:  # the total then stays in a register
            total = totals[0]
            for row in rows:
                total += source[row, 0]
                target[row + shift, 0] = total
            continue
        for row in rows:
            for column in range(width):
                totals[column] += source[row, column]
                target[row + shift, column] = totals[column]


@kernel("Cumsum")
def _cumsum(x: Array, axis: Array, *, exclusive: bool, reverse: bool) -> Any:
    add = partial(_scan, np.add, axis=axis, exclusive=exclusive, reverse=reverse)
    return sums.without_overflow(add, widened(x), x.size)


@kernel("Cumprod")
def _cumprod(x: Array, axis: Array, *, exclusive: bool, reverse: bool) -> Any:
    scan = partial(_scan, axis=axis, exclusive=exclusive, reverse=reverse)
    return sums.product(partial(scan, np.multiply), partial(scan, np.add), widened(x))


@kernel("CumulativeLogsumexp")
def _logsumexp(x: Array, axis: Array, *, exclusive: bool, reverse: bool) -> Array:
    return _scan(np.logaddexp, widened(x), axis, exclusive, reverse)


@register_gradient("Cumsum")
def _cumsum_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    axis, exclusive, reverse = op.inputs[1], op.attrs["exclusive"], op.attrs["reverse"]
    return [ops.math.cumsum(grad, axis, exclusive=exclusive, reverse=not reverse), None]


@register_gradient("Cumprod")
@in_wider_dtype
def _cumprod_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """The gradient, built without division, so that it is exact where `x` has zeros."""
    x, axis = conjugate(ops, op.inputs[0]), op.inputs[1]
    before = ops.math.cumprod(x, axis, exclusive=True, reverse=op.attrs["reverse"])
    return [before * _carried_back(ops, op, grad, _ahead(ops, op, x, 1)), None]


@register_gradient("CumulativeLogsumexp")
@partial(in_wider_dtype, least=np.float64)
def _logsumexp_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """The gradient, in which no exponent is positive, so nothing overflows."""
    (x, axis), totals = op.inputs, op.outputs[0]
    if op.attrs["exclusive"]:
        scan = ops.math.cumulative_logsumexp(x, axis, reverse=op.attrs["reverse"])
        totals = scan.asOutput()
    finite = ops.math.maximum(totals, dtypes.finfo(x.dtype).min)
    links = ops.math.exp(ops.math.minimum(finite - _ahead(ops, op, finite, 1), 0))
    return [ops.math.exp(x - finite) * _carried_back(ops, op, grad, links), None]


def _ahead(ops: Ops, op: Operation, values: Tensor, steps: int) -> Tensor:
    """At each place, the value `steps` further on in the scan, wrapping around."""
    shift = steps if op.attrs["reverse"] else -steps
    return ops.array.roll(values, shift, op.inputs[1])


def _carried_back(ops: Ops, op: Operation, grad: Tensor, links: Tensor) -> Tensor:
    """The gradient of each inclusive total: `s[j] = grad[j] + links[j] * s[j + 1]`.

    No op solves such a recurrence, so it is unrolled. Each step doubles the number of
    terms that an element has summed.
    """
    x, axis = op.inputs
    ones = ops.array.ones_like(ops.math.cast(x, np.int32))
    remaining = ops.math.cumsum(
        ones, axis, exclusive=True, reverse=not op.attrs["reverse"]
    )
    if op.attrs["exclusive"]:
        grad = zero_unless(ops, remaining > 0, _ahead(ops, op, grad, 1))
    reach, length = 1, _longest_scan(x, axis)
    while reach < length:
        if reach > 1:
            links = links * _ahead(ops, op, links, reach // 2)
        links = zero_unless(ops, remaining >= reach, links)
        grad = grad + ops.math.mul_no_nan(_ahead(ops, op, grad, reach), links)
        reach *= 2
    return grad


def _longest_scan(x: Tensor, axis: Tensor) -> int:
    """The most elements that `x` can have along `axis`."""
    if x.shape is None:
        return _LONGEST
    index = static_value(axis)
    sizes = x.shape if index is None else (x.shape[int(index)],)
    return max((_LONGEST if size is None else size for size in sizes), default=0)
