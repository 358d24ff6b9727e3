"""Writing elements or slices at given coordinates, into zeros or into a copy."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from opwright import (
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import cast_to, reshape_like, shape_of
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.kernels.array._coordinates import (
    check_scatter,
    scatter_into,
)
from opwright.runtime.kernels.array._filling import zeros
from opwright.runtime.values import dtypes

# How an update meets what is there (None replaces it), and the kinds of dtype that
# have no such operation.
_COMBINERS: dict[str, tuple[np.ufunc | None, str]] = {
    "ScatterNdNonAliasingAdd": (np.add, ""),
    "TensorScatterAdd": (np.add, ""),
    "TensorScatterSub": (np.subtract, "bO"),
    "TensorScatterMax": (np.maximum, "cO"),
    "TensorScatterMin": (np.minimum, "cO"),
    "TensorScatterUpdate": (None, ""),
}


@shape_rule(*_COMBINERS)
def _shape(
    tensor: Spec, indices: Spec, updates: Spec, *, bad_indices_policy: str
) -> Shape:
    check_scatter(tensor, indices, updates, bad_indices_policy)
    return tensor.shape


@shape_rule("ScatterNd")
def _scatter_nd_shape(
    indices: Spec, updates: Spec, shape: Spec, *, bad_indices_policy: str
) -> Shape:
    shape.with_rank(1)
    output = Spec(updates.dtype, shape.as_shape(), name="the output")
    return _shape(output, indices, updates, bad_indices_policy=bad_indices_policy)


@kernel("ScatterNd")
def _scatter_nd(
    indices: Array, updates: Array, shape: Array, *, T: DType, bad_indices_policy: str
) -> Array:
    output = zeros(shape.tolist(), T)
    return scatter_into(output, indices, updates, np.add, bad_indices_policy)


def _into_copy(
    op: str,
    /,
    tensor: Array,
    indices: Array,
    updates: Array,
    *,
    T: DType,
    bad_indices_policy: str,
) -> Array:
    combine, lacking = _COMBINERS[op]
    if combine and tensor.dtype.kind in lacking:
        raise UnimplementedError(f"{dtypes.name_of(T)} has no {combine.__name__}")
    return scatter_into(tensor.copy(), indices, updates, combine, bad_indices_policy)


for _op in _COMBINERS:
    kernel(_op)(partial(_into_copy, _op))

_Gather: TypeAlias = Callable[[Tensor], Tensor]


def _gatherer(ops: Ops, op: Operation, indices: Tensor) -> _Gather:
    """A function that reads a tensor at the places which `op` writes."""
    points = cast_to(ops, indices, np.int32) if indices.dtype is np.uint16 else indices
    return lambda x: ops.array.gather_nd(x, points, **_policy_of(op))


def _policy_of(op: Operation) -> dict[str, Any]:
    return {"bad_indices_policy": op.attrs["bad_indices_policy"]}


@register_gradient("ScatterNd")
def _scatter_nd_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return None, _gatherer(ops, op, op.inputs[0])(grad), None


@register_gradient("ScatterNdNonAliasingAdd", "TensorScatterAdd")
def _add_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return grad, None, lambda: _gatherer(ops, op, op.inputs[1])(grad)


@register_gradient("TensorScatterSub")
def _sub_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return grad, None, lambda: -_gatherer(ops, op, op.inputs[1])(grad)


@register_gradient("TensorScatterMax", "TensorScatterMin")
@in_wider_dtype
def _extreme_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """The values that tie for an element of the result share its gradient."""
    (tensor, indices, updates), (output,) = op.inputs, op.outputs
    gathered = _gatherer(ops, op, indices)
    stayed = ops.math.cast(ops.math.equal(tensor, output), grad.dtype)
    won = ops.math.cast(ops.math.equal(updates, gathered(output)), grad.dtype)
    ties = ops.array.tensor_scatter_add(stayed, indices, won, **_policy_of(op))
    share = grad / ties
    return lambda: share * stayed, None, lambda: gathered(share) * won


@register_gradient("TensorScatterUpdate")
def _update_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    tensor, indices, updates = op.inputs
    gathered, blank = _gatherer(ops, op, indices), ops.array.zeros_like(updates)

    def updated(x: Tensor, slices: Tensor) -> Tensor:
        return ops.array.tensor_scatter_update(x, indices, slices, **_policy_of(op))

    def of_updates() -> Tensor:
        # Of the updates to one element only the last shows in the result.
        count = ops.array.size(updates)
        order = reshape_like(ops, ops.math.range(0, count, 1), updates)
        last = updated(ops.array.fill(shape_of(ops, tensor), 0), order)
        shows = ops.math.equal(gathered(last), order)
        return ops.math.select(shows, gathered(grad), blank)

    return lambda: updated(grad, blank), None, of_updates
