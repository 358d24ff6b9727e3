"""Rounds floats as quantizing them would, and lets gradients pass straight through.

The steps are in float32 and in TensorFlow's order, which decides the ties.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.compute.sums import total
from opwright.runtime.jit.tensors import Lazy, apply, number
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import same_shape, same_size

_ARGS = "FakeQuantWithMinMaxArgs"
_VARS = "FakeQuantWithMinMaxVars"
_PER_CHANNEL = "FakeQuantWithMinMaxVarsPerChannel"
_METHODS = {_ARGS: "args", _VARS: "vars", _PER_CHANNEL: "vars_per_channel"}


class _LevelGrid(NamedTuple):
    """Evenly spaced levels from `low` to `high`, moved so that 0 is one of them."""

    low: Any
    high: Any
    step: Any
    per_unit: Any
    is_unset: Any  # min and max are both 0, as in a variable that has seen no data


def _grid(min: Any, max: Any, num_bits: int, narrow_range: bool) -> _LevelGrid:
    min, max = np.float32(min), np.float32(max)
    first, last = np.float32(narrow_range), np.float32(2**num_bits - 1)
    step, per_unit = (max - min) / (last - first), (last - first) / (max - min)
    exact_zero = np.clip(first - min / step, first, last)
    zero = np.float32(np.floor(np.float64(exact_zero) + 0.5))
    low, high = (first - zero) * step, (last - zero) * step
    return _LevelGrid(low, high, step, per_unit, (min == 0) & (max == 0))


def _rounded(inputs: Array, grid: _LevelGrid, convert: np.ufunc, factor: Any) -> Any:
    """`convert(distance, factor)` gives a distance as a number of steps."""
    zero = np.floor(convert(-grid.low, factor) + 0.5)
    clamped = np.maximum(np.minimum(inputs, grid.high), grid.low)
    outputs = np.floor(convert(clamped - grid.low, factor) - zero + 0.5) * grid.step
    return np.where(grid.is_unset, 0, outputs) if grid.is_unset.any() else outputs


@lowering(_ARGS, _PER_CHANNEL)
def _lowered(
    x: Lazy,
    min: Lazy | float,
    max: Lazy | float,
    *,
    num_bits: int,
    narrow_range: bool,
    divides: bool = False,
) -> Lazy:
    """The steps of `_grid` and `_rounded`."""
    min, max = number(min), number(max)
    first, last = int(narrow_range), 2**num_bits - 1
    step, per_unit = (max - min) / (last - first), (last - first) / (max - min)
    exact = apply("at_most", apply("at_least", first - min / step, first), last)
    whole = apply("floor", exact)
    zero = whole + apply("less_equal", 0.5, exact - whole)
    low, high = (first - zero) * step, (last - zero) * step

    def in_steps(distance: Lazy) -> Lazy:
        return apply("divide", distance, step) if divides else distance * per_unit

    offset = apply("floor", in_steps(apply("negative", low)) + 0.5)
    clamped = apply("at_least", apply("at_most", x, high), low)
    outputs = apply("floor", in_steps(clamped - low) - offset + 0.5) * step
    return apply("select", apply("equal", min, 0) * apply("equal", max, 0), 0, outputs)


lowering(_VARS)(functools.partial(_lowered, divides=True))


@kernel(_ARGS, _PER_CHANNEL)
def _quantize(
    inputs: Array, min: Any, max: Any, *, num_bits: int, narrow_range: bool
) -> Any:
    grid = _grid(min, max, num_bits, narrow_range)
    return _rounded(inputs, grid, np.multiply, grid.per_unit)


@kernel(_VARS)
def _quantize_dividing(
    inputs: Array, min: Array, max: Array, *, num_bits: int, narrow_range: bool
) -> Any:
    grid = _grid(min, max, num_bits, narrow_range)
    return _rounded(inputs, grid, np.divide, grid.step)


def _inside(inputs: Array, grid: _LevelGrid) -> Any:
    return (inputs >= grid.low) & (inputs <= grid.high) | grid.is_unset


@kernel(f"{_ARGS}Gradient")
def _backprop(
    gradients: Array, inputs: Array, *, min: float, max: float, **attrs: Any
) -> Any:
    return gradients * _inside(inputs, _grid(min, max, **attrs))


@kernel(f"{_VARS}Gradient", f"{_PER_CHANNEL}Gradient")
def _backprop_with_range(
    gradients: Array, inputs: Array, min: Array, max: Array, **attrs: Any
) -> tuple[Any, ...]:
    grid, axes = _grid(min, max, **attrs), tuple(range(inputs.ndim - min.ndim))
    return (
        gradients * _inside(inputs, grid),
        total(gradients * (inputs < grid.low), axes),
        total(gradients * (inputs > grid.high), axes),
    )


def _check_bits(num_bits: int) -> None:
    require(2 <= num_bits <= 16, f"num_bits must be from 2 to 16, got {num_bits}")


@shape_rule(_ARGS, f"{_ARGS}Gradient")
def _args_shape(*tensors: Spec, min: float, max: float, num_bits: int) -> Shape:
    _check_bits(num_bits)
    require(min < max, f"min must be less than max, got {min:g} and {max:g}")
    return same_shape(*tensors)


@shape_rule(f"{_VARS}Gradient")
def _vars_shapes(*inputs: Spec, num_bits: int) -> tuple[Shape, ...]:
    _check_bits(num_bits)
    *tensors, min, max = inputs
    return same_shape(*tensors), min.with_rank(0), max.with_rank(0)


@shape_rule(f"{_PER_CHANNEL}Gradient")
def _per_channel_shapes(*inputs: Spec, num_bits: int) -> tuple[Shape, ...]:
    _check_bits(num_bits)
    *tensors, min, max = inputs
    shape, what = same_shape(*tensors), "the channels of inputs, min and max"
    if shape == ():
        tensors[-1].refuse("have rank 1 or more")
    sizes = *(shape or ())[-1:], *min.with_rank(1), *max.with_rank(1)
    vector = (same_size(what, *sizes),)
    return shape and shape[:-1] + vector, vector, vector


shape_rule(_VARS)(lambda *inputs, num_bits: _vars_shapes(*inputs, num_bits=num_bits)[0])
shape_rule(_PER_CHANNEL)(
    lambda *inputs, num_bits: _per_channel_shapes(*inputs, num_bits=num_bits)[0]
)


def _straight_through(ops: Ops, op: Operation, grad: Tensor, *inputs: Tensor) -> Any:
    """Applies the Gradient op that goes with `op`."""
    kind = _METHODS[op.type.removesuffix("Gradient")]
    method = getattr(ops.quantization, f"fake_quant_with_min_max_{kind}_gradient")
    return method(grad, *inputs, **op.attrs)


@register_gradient(_ARGS, _VARS, _PER_CHANNEL)
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return list(_straight_through(ops, op, grad, *op.inputs).outputs())


@register_gradient(f"{_ARGS}Gradient")
def _args_gradient_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return _straight_through(ops, op, grad, op.inputs[1]), None


@register_gradient(f"{_VARS}Gradient", f"{_PER_CHANNEL}Gradient")
def _vars_gradient_gradient(
    ops: Ops, op: Operation, of_inputs: Tensor, of_min: Tensor, of_max: Tensor
) -> Gradients:
    _, x, min, max = op.inputs
    inside, _, _ = _straight_through(ops, op, ops.array.ones_like(x), x, min, max)
    # The levels include 0, so an element's sign tells which end it lies beyond.
    beyond = ops.math.select(x < 0, of_min, of_max)
    return ops.math.select(inside > 0, of_inputs, beyond), None, None, None
