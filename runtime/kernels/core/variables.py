"""Values that last from one run to the next."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from opwright import (
    Context,
    InvalidArgumentError,
    Operation,
    Spec,
    composite,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
    no_gradient,
    traits,
)
from opwright.runtime.graph.graph import contents_of
from opwright.runtime.kernels.common import gathering
from opwright.runtime.ops.traits import Rewrite
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import kept, object_array
from opwright.runtime.values.cells import Cell
from opwright.runtime.values.errors import require

_UPDATES = ("AssignAddVariableOp", "AssignSubVariableOp")

no_gradient("VarHandleOp", "AssignVariableOp", *_UPDATES)


def _gather_from_value(attrs: Mapping[str, Any]) -> Rewrite:
    axis = attrs["batch_dims"]
    return Rewrite("GatherV2", [np.int32(axis)], {"batch_dims": axis})


traits("VarHandleOp", makes_variable=True)
traits("ReadVariableOp", reads_variable=True, frozen=lambda attrs: Rewrite("Identity"))
traits("ResourceGather", frozen=_gather_from_value)


def _held_by(resource: Spec, dtype: DType) -> Spec:
    """What is known of the variable behind a handle, which must be of `dtype`."""
    resource.with_rank(0)
    held = resource.element
    if held is None and (handle := resource.value) is not None:
        held = handle.item().spec
    if held is not None and held.dtype is not dtype:
        raise InvalidArgumentError(
            f"the variable holds {dtypes.name_of(held.dtype)}, "
            f"got {dtypes.name_of(dtype)}"
        )
    return Spec(dtype, held.shape if held else None, name="the variable")


@shape_rule("VarHandleOp")
def _handle_shape(*, dtype: DType, shape: Shape) -> Spec:
    return Spec(dtypes.resource, (), element=Spec(dtype, shape))


@kernel("VarHandleOp")
def _handle(
    *, dtype: DType, shape: Shape, container: str, shared_name: str, context: Context
) -> Array:
    make = partial(Cell, shared_name or context.node or "unnamed", Spec(dtype, shape))
    cell = context.resource(container, shared_name, make)
    return object_array([cell], ())


@composite("Variable")
def _variable(ops: Ops, initial_value: Tensor) -> Tensor:
    handle = ops.core.var_handle_op(initial_value.dtype, initial_value.shape)
    initializer = ops.core.assign_variable_op(handle, initial_value)
    if graph := ops.scope.graph:
        contents_of(graph).initializers[handle.op()] = initializer.op()
    return handle


@shape_rule("ReadVariableOp")
def _read_shape(resource: Spec, *, dtype: DType) -> Spec:
    return _held_by(resource, dtype)


@kernel("ReadVariableOp")
def _read(resource: Array) -> Array:
    cell: Cell = resource.item()
    return cell.read()


@register_gradient("ReadVariableOp")
def _read_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [grad]


@shape_rule("AssignVariableOp", *_UPDATES)
def _assign_shape(resource: Spec, value: Spec) -> None:
    declared = _held_by(resource, value.dtype).shape
    if declared is not None:
        value.with_shape(declared)


@kernel("AssignVariableOp")
def _assign(resource: Array, value: Array, *, validate_shape: bool) -> None:
    cell: Cell = resource.item()
    if validate_shape and cell.value is not None:
        _require_same_shape(cell, value)
    cell.update(partial(kept, value))


def _combine(operation: np.ufunc, /, resource: Array, value: Array) -> None:
    cell: Cell = resource.item()
    require(value.dtype.kind not in "bO", "the variable must hold numbers")
    _require_same_shape(cell, value)
    cell.update(lambda: operation(cell.read(), value))


kernel("AssignAddVariableOp")(partial(_combine, np.add))
kernel("AssignSubVariableOp")(partial(_combine, np.subtract))


def _require_same_shape(cell: Cell, value: Array) -> None:
    shape = cell.read().shape
    require(
        value.shape == shape,
        f"value must have the variable's shape {shapes.show(shape)}, got {value.shape}",
    )


@shape_rule("ResourceGather")
def _gather_shape(
    resource: Spec, indices: Spec, *, dtype: DType, batch_dims: int
) -> Shape:
    require(batch_dims >= 0, f"batch_dims must not be negative, got {batch_dims}")
    held = _held_by(resource, dtype)
    return gathering.gathered_shape(held, indices, batch_dims, batch_dims)


@kernel("ResourceGather")
def _gather(resource: Array, indices: Array, *, dtype: DType, batch_dims: int) -> Array:
    # The handle may declare less of the shape than the value has.
    params = _read(resource)
    held = Spec(dtype, params.shape, name="the variable")
    wanted = Spec(indices.dtype.type, indices.shape, name="indices")
    gathering.gathered_shape(held, wanted, batch_dims, batch_dims)
    return gathering.gather(params, indices, batch_dims, batch_dims)


@register_gradient("ResourceGather")
def _gather_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    resource, indices = op.inputs
    params = ops.core.read_variable_op(resource, grad.dtype)
    axis = op.attrs["batch_dims"]
    return gathering.gather_gradient(ops, grad, params, indices, axis, axis), None
