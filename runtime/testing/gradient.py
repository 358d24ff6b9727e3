"""Compares gradients with finite differences, along seeded random directions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.autodiff.array_rules import apply_jvp
from opwright.runtime.autodiff.backward import gradients
from opwright.runtime.autodiff.tape import GradientTape
from opwright.runtime.building.applying import builtin
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.testing.modes import Builder, Mode, outputs_of, run
from opwright.runtime.values import dtypes, literals
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, require
from opwright.runtime.values.literals import TypedArray

MODES = (Mode.EAGER, Mode.STATIC, Mode.UNKNOWN_SIZES)
_DIRECTIONS = 2


class _Precision(NamedTuple):
    step: float
    tolerance: float
    rounding: float


_PRECISIONS = {
    64: _Precision(step=1e-6, tolerance=1e-5, rounding=1e-14),
    32: _Precision(step=1e-3, tolerance=5e-3, rounding=5e-7),
}


class _Slope(NamedTuple):
    """How the weighted outputs change as one input moves along `direction`."""

    place: int
    direction: Array
    value: float
    noise: float


def check_gradient(
    function: Builder,
    *inputs: Any,
    order: int = 1,
    wrt: Collection[int] | None = None,
) -> None:
    """Checks the gradient of `function(scope, *operands)` by finite differences.

    The gradient is taken eagerly, in a graph, and in a graph whose sizes are unknown,
    for the floating and complex inputs, or for those at the positions `wrt`. An `order`
    of 2 also checks the gradient of the gradient. Use float64 inputs where the function
    takes them (Python floats count as that), and keep them away from its kinks.
    """
    tensors = list(map(_as_tensor, inputs))
    names = [f"input {place}" for place in range(len(tensors))]
    places = differentiable(tensors) if wrt is None else wrt
    require(order >= 1, f"order must be 1 or more, got {order}")
    require(
        places and set(places) <= set(differentiable(tensors)),
        f"a gradient needs floating or complex inputs; those at {list(places)} were "
        f"asked for, and those at {differentiable(tensors)} are",
    )
    check_orders(function, tensors, {p: names[p] for p in places}, order, MODES)


def differentiable(tensors: Sequence[TypedArray]) -> list[int]:
    """The positions of the floating and complex tensors."""
    return [place for place, x in enumerate(tensors) if dtypes.is_inexact(x.dtype)]


def is_differentiable(y: Output[Any]) -> bool:
    """Whether `y` is floating or complex, and not marked as having no gradient."""
    constant = call_of(y.op()).outputs.non_differentiable
    return dtypes.is_inexact(y.dtype) and y.index not in constant


def check_jvp(
    function: Builder, inputs: Sequence[TypedArray], varied: dict[int, str]
) -> None:
    """Checks the `@ow.jvp` of the one op that `function` applies to all its inputs."""
    random = np.random.default_rng(0)
    outputs = _inexact_outputs(function, inputs)
    precision = _precision([*(inputs[place].array for place in varied), *outputs])
    weights = [random_like(output, random) for output in outputs]
    for place, name in varied.items():
        slope = _measure(function, inputs, weights, place, random, precision)
        dtype = inputs[place].dtype
        direction = (
            slope.direction if dtypes.is_complex(dtype) else slope.direction.real
        )

        def forward(scope: Scope, *operands: Output[Any], place: int = place) -> Any:
            *given, tangent = operands
            tangents = [tangent if i == place else None for i in range(len(given))]
            operation = outputs_of(function(scope, *given))[0].op()
            return [y for y in apply_jvp(scope, operation, tangents) if y is not None]

        tangent = TypedArray(np.asarray(direction, dtype), dtype)
        results = run(forward, [*inputs, tangent], Mode.STATIC)
        for y, result in zip(outputs, results, strict=True):
            if y.shape != result.array.shape:
                raise AssertionError(f"the jvp gave {result.array.shape} for {y.shape}")
        pairs = zip(weights, results, strict=True)
        terms = np.concatenate([_products(w.array, y.array).ravel() for w, y in pairs])
        _compare_slope(terms, slope, precision, f"the jvp for {name}")


def check_orders(
    function: Builder,
    inputs: Sequence[TypedArray],
    varied: dict[int, str],
    order: int,
    modes: Iterable[Mode],
) -> None:
    """Checks each derivative up to `order` for the named inputs in `varied`."""
    random = np.random.default_rng(0)
    for level in range(1, order + 1):
        outputs = _inexact_outputs(function, inputs)
        require(outputs, "the function has no floating or complex output")
        precision = _precision([*(inputs[place].array for place in varied), *outputs])
        weights = [random_like(output, random) for output in outputs]
        slopes = [
            _measure(function, inputs, weights, place, random, precision)
            for place in varied
            for _ in range(_DIRECTIONS)
        ]
        function = gradient_function(function, len(inputs), list(varied))
        added = range(len(inputs), len(inputs) + len(weights))
        inputs = [*inputs, *weights]
        for mode in modes:
            grads = dict(zip(varied, run(function, inputs, mode), strict=True))
            for slope in slopes:
                subject = f"the gradient of order {level} for {varied[slope.place]}"
                grad = grads[slope.place].array
                _compare(grad, slope, precision, f"{subject}, taken {mode.value},")
        varied = varied | dict.fromkeys(added, "the incoming gradient")


def gradient_function(function: Builder, count: int, places: list[int]) -> Builder:
    """A function of `count` inputs and then a weight per output, giving gradients."""

    def backward(scope: Scope, *operands: Output[Any]) -> list[Operand[Any]]:
        inputs, weights = operands[:count], list(operands[count:])
        xs = [inputs[place] for place in places]
        with GradientTape() as tape:
            outputs = outputs_of(function(scope, *inputs))
        ys = list(filter(is_differentiable, outputs))
        grads = (tape.gradient if scope.graph is None else gradients)(ys, xs, weights)
        return [
            builtin(scope, "ZerosLike", x) if grad is None else grad
            for x, grad in zip(xs, grads, strict=True)
        ]

    return backward


def random_like(array: Array, random: np.random.Generator) -> TypedArray:
    """Values of either sign, none so small that it would hide a fault."""
    parts = random.uniform(0.5, 1, (2, *array.shape))
    parts *= random.choice([-1, 1], parts.shape)
    values = parts[0] + 1j * parts[1] if array.dtype.kind == "c" else parts[0]
    return TypedArray(np.asarray(values, array.dtype), array.dtype.type)


def _as_tensor(value: Any) -> TypedArray:
    tensor = literals.to_array(value)
    if isinstance(literals.read(value), literals.Literal):
        wider: dict[DType, DType] = {
            np.float32: np.float64,
            np.complex64: np.complex128,
        }
        return literals.to_array(value, wider.get(tensor.dtype, tensor.dtype))
    return tensor


def _inexact_outputs(function: Builder, inputs: Sequence[TypedArray]) -> list[Array]:
    results = run(function, inputs, Mode.EAGER)
    return [array for output, array in results if is_differentiable(output)]


def _precision(arrays: Sequence[Array]) -> _Precision:
    bits = min(dtypes.finfo(array.dtype).bits for array in arrays)
    if bits not in _PRECISIONS:
        raise InvalidArgumentError("finite differences need float32 or float64 values")
    return _PRECISIONS[bits]


def _measure(
    function: Builder,
    inputs: Sequence[TypedArray],
    weights: Sequence[TypedArray],
    place: int,
    random: np.random.Generator,
    precision: _Precision,
) -> _Slope:
    x, dtype = inputs[place]
    step = random_like(x, random).array * np.maximum(1, abs(x)) * precision.step
    ends = [np.asarray(x + sign * step, dtype) for sign in (1, -1)]
    above, below = (
        _inexact_outputs(
            function, [*inputs[:place], TypedArray(end, dtype), *inputs[place + 1 :]]
        )
        for end in ends
    )
    change = magnitude = 0.0
    for weight, high, low in zip(weights, above, below, strict=True):
        change += _products(weight.array, high.astype(np.complex128) - low).sum()
        magnitude += float(np.maximum(1, abs(high)).sum())
    span = 2 * precision.step
    direction = (ends[0].astype(np.complex128) - ends[1]) / span
    return _Slope(
        place, direction, change / span, precision.rounding * magnitude / span
    )


def _products(first: Array, second: Array) -> Array:
    """The terms of the real inner product, by which complex gradients are defined."""
    terms: Array = np.real(np.conj(first) * second)
    return terms


def _compare(grad: Array, slope: _Slope, precision: _Precision, subject: str) -> None:
    if grad.shape != slope.direction.shape:
        raise AssertionError(
            f"{subject} has shape {grad.shape}; it must have {slope.direction.shape}"
        )
    _compare_slope(_products(grad, slope.direction), slope, precision, subject)


def _compare_slope(
    terms: Array, slope: _Slope, precision: _Precision, subject: str
) -> None:
    allowed = precision.tolerance * np.linalg.norm(terms) + slope.noise
    if not abs(terms.sum() - slope.value) <= allowed < np.inf:
        raise AssertionError(
            f"{subject} gives the slope {terms.sum():.6g} along a random direction, "
            f"where finite differences give {slope.value:.6g}"
        )
