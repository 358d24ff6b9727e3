"""Ops that work element by element: shape rule, kernel and gradient in one call.

    elementwise("Sin", np.sin, lambda ops, x, y: ops.math.cos(x))
    elementwise("Mul", np.multiply, lambda ops, x, y, z: y, lambda ops, x, y, z: x)
    elementwise("Tanh", np.tanh, VJP(lambda ops, g, x, y: ops.math.tanh_grad(y, g)))

A derivative that needs an attr reads it from the output: `y.op().attrs["alpha"]`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.authoring.annotations import Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import conjugate, unbroadcast
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.splitting import by_element
from opwright.runtime.graph.operation import Operation
from opwright.runtime.ops.registry import (
    OpLike,
    kernel,
    no_gradient,
    register_gradient,
    shape_rule,
    site,
    traits,
)
from opwright.runtime.values import shapes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.shapes import broadcast_shape


class VJP(NamedTuple):
    """A derivative that applies the chain rule itself, conjugating where it must.

    `function(ops, grad, *inputs, output)` gives a gradient shaped like the output.
    One that `is_exact` only passes on or masks `grad`, and so needs no wider dtype.
    """

    function: Callable[..., Tensor]
    is_exact: bool = False


Derivative: TypeAlias = Callable[..., Tensor] | VJP | None

ONE = VJP(lambda ops, grad, *_: grad, is_exact=True)
MINUS_ONE = VJP(lambda ops, grad, *_: ops.math.neg(grad), is_exact=True)


def elementwise(
    names: OpLike | tuple[OpLike, ...],
    compute: Callable[..., Any],
    *derivatives: Derivative,
    broadcasts: bool = True,
    widens: bool = True,
    gradient_dtype: DType = np.float32,
    library: object = None,
) -> None:
    """Registers an op, or several that are alike, with any number of inputs.

    `compute` is the kernel. A ufunc runs as it is; any other function gets 16-bit
    floats as float32, so that its result is rounded only once, unless `widens=False`.
    Large inputs reach it in blocks, on several threads.

    Each input has a derivative: `fn(ops, *inputs, output)`, which gives the partial
    derivative of the output; a `VJP`; or None if no gradient flows to that input.
    With none at all the op has no gradient, unless one is registered afterwards.
    Derivatives see narrower floats as `gradient_dtype`, if the op allows that.

    The inputs broadcast, or with `broadcasts=False` must all have the same shape.
    """
    ops = names if isinstance(names, tuple) else (names,)
    library = site(library)
    shape_rule(*ops, library=library)(
        broadcast_shape if broadcasts else shapes.same_shape
    )
    is_bare = not widens or isinstance(compute, np.ufunc)
    kernel(*ops, library=library)(
        by_element(compute) if is_bare else in_float32(by_element(compute))
    )
    traits(*ops, library=library, pure=True, elementwise=True)
    if derivatives:
        gradient = partial(_gradients, derivatives, broadcasts)
        is_exact = all(isinstance(d, VJP) and d.is_exact for d in derivatives if d)
        register_gradient(*ops, library=library)(
            gradient if is_exact else in_wider_dtype(gradient, gradient_dtype)
        )
    else:
        no_gradient(*ops, library=library)


def _gradients(
    derivatives: tuple[Derivative, ...],
    broadcasts: bool,
    ops: Ops,
    op: Operation,
    grad: Tensor,
) -> Gradients:
    inputs, (output,) = op.inputs, op.outputs

    def gradient(x: Tensor, derivative: Derivative) -> Tensor | None:
        if derivative is None:
            return None
        if isinstance(derivative, VJP):
            result = derivative.function(ops, grad, *inputs, output)
        else:
            slope = derivative(ops, *inputs, output)
            result = ops.math.mul(grad, conjugate(ops, slope))
        return unbroadcast(ops, result, x) if broadcasts and len(inputs) > 1 else result

    return [partial(gradient, *pair) for pair in zip(inputs, derivatives, strict=True)]


def zero_unless(ops: Ops, condition: Tensor, value: Tensor) -> Tensor:
    """`value` where `condition` holds, and elsewhere 0 even if `value` is NaN."""
    return ops.math.select(condition, value, 0)


def zeroed(mask: Array, values: Array) -> Array:
    """`values` with 0 wherever `mask`, which broadcasts to their shape, holds."""
    return np.where(mask, np.zeros((), values.dtype), values) if mask.any() else values
