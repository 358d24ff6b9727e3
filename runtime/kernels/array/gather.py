"""Taking elements or slices by index."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import cast_to, known_int, shape_of
from opwright.runtime.kernels.array._coordinates import (
    gather_points,
    require_policy,
    slices_shape,
)
from opwright.runtime.kernels.array._values import known_integers
from opwright.runtime.kernels.common.gathering import (
    gather,
    gather_gradient,
    gathered_shape,
)
from opwright.runtime.ops.registry import value_rule
from opwright.runtime.values import dtypes

shape_rule("Gather")(lambda params, indices: gathered_shape(params, indices, 0))
kernel("Gather")(lambda params, indices: gather(params, indices, 0))


@register_gradient("Gather")
def _gather_v1_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    params, indices = op.inputs
    return gather_gradient(ops, grad, params, indices, 0), None


@shape_rule("GatherV2")
def _gather_shape(params: Spec, indices: Spec, axis: Spec, *, batch_dims: int) -> Shape:
    return gathered_shape(params, indices, axis.as_int(), batch_dims)


@kernel("GatherV2")
def _gather(params: Array, indices: Array, axis: Array, *, batch_dims: int) -> Array:
    return gather(params, indices, int(axis), batch_dims)


@value_rule("GatherV2")
def _gather_value(params: Spec, indices: Spec, axis: Spec, *, batch_dims: int) -> Array:
    known = known_integers(params)
    return gather(known, indices.constant, int(axis.constant), batch_dims)


@register_gradient("GatherV2")
def _gather_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    params, indices, axis = op.inputs
    along, batch_dims = known_int(ops, axis), op.attrs["batch_dims"]
    return gather_gradient(ops, grad, params, indices, along, batch_dims), None, None


@shape_rule("GatherNd")
def _gather_nd_shape(params: Spec, indices: Spec, *, bad_indices_policy: str) -> Shape:
    require_policy(bad_indices_policy)
    return slices_shape(params.with_rank_at_least(1), indices)


@kernel("GatherNd")
def _gather_nd(
    params: Array, indices: Array, *, Tparams: DType, bad_indices_policy: str
) -> Array:
    return gather_points(params, indices, Tparams, bad_indices_policy)


@register_gradient("GatherNd")
def _gather_nd_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    params, indices = op.inputs
    # Scattering takes a list of points, where gathering also takes a lone one.
    points = ops.array.expand_dims(cast_to(ops, indices, np.int64), 0)
    slices, policy = ops.array.expand_dims(grad, 0), op.attrs["bad_indices_policy"]
    if params.dtype is dtypes.variant:
        blank = ops.array.zeros_like(params)
        add = ops.array.tensor_scatter_add
        return add(blank, points, slices, bad_indices_policy=policy), None
    shape = shape_of(ops, params, np.int64)
    return ops.array.scatter_nd(points, slices, shape, bad_indices_policy=policy), None
