"""Values that last from one run to the next."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from opwright import (
    Context,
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
    stops_gradient,
    unbox,
)
from opwright.runtime.authoring.symbolic import straight_through
from opwright.runtime.graph.graph import contents_of
from opwright.runtime.kernels.common import gathering
from opwright.runtime.kernels.common.resources import (
    cell_of,
    combine,
    held_by,
    require_shape,
)
from opwright.runtime.ops.interfaces import Rewrite
from opwright.runtime.ops.registry import interfaces, value_rule
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import kept, object_array
from opwright.runtime.values.cells import Cell
from opwright.runtime.values.errors import require
from opwright.runtime.values.tables import Table

_UPDATES = ("AssignAddVariableOp", "AssignSubVariableOp")

no_gradient("VarHandleOp", "AssignVariableOp", *_UPDATES)
no_gradient("DestroyResourceOp", "DisableCopyOnRead")
stops_gradient("VarIsInitializedOp", "VariableShape")


def _gather_from_value(attrs: Mapping[str, Any]) -> Rewrite:
    axis = attrs["batch_dims"]
    return Rewrite("GatherV2", [np.int32(axis)], {"batch_dims": axis})


interfaces("VarHandleOp", makes_variable=True)
interfaces(
    "ReadVariableOp", reads_variable=True, frozen=lambda attrs: Rewrite("Identity")
)
interfaces("VariableShape", frozen=lambda attrs: Rewrite("Shape", attrs=attrs))
interfaces("ResourceGather", "VariableShape", reads_variable=True)
interfaces("ResourceGather", frozen=_gather_from_value)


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
    return held_by(resource, dtype)


@kernel("ReadVariableOp")
def _read(resource: Array, *, dtype: DType) -> Array:
    return cell_of(resource, dtype).read()


register_gradient("ReadVariableOp")(straight_through)


@shape_rule("AssignVariableOp", *_UPDATES)
def _assign_shape(resource: Spec, value: Spec) -> None:
    declared = held_by(resource, value.dtype).shape
    if declared is not None:
        value.with_shape(declared)


@kernel("AssignVariableOp")
def _assign(
    resource: Array, value: Array, *, dtype: DType, validate_shape: bool
) -> None:
    cell = cell_of(resource, dtype)
    require_shape(value, cell.shape if validate_shape else cell.spec.shape)
    cell.update(partial(kept, value))


def _combine(
    operation: np.ufunc, /, resource: Array, value: Array, *, dtype: DType
) -> None:
    combine(operation, cell_of(resource, dtype), value)


kernel("AssignAddVariableOp")(partial(_combine, np.add))
kernel("AssignSubVariableOp")(partial(_combine, np.subtract))


@shape_rule("ResourceGather")
def _gather_shape(
    resource: Spec, indices: Spec, *, dtype: DType, batch_dims: int
) -> Shape:
    require(batch_dims >= 0, f"batch_dims must not be negative, got {batch_dims}")
    held = held_by(resource, dtype)
    return gathering.gathered_shape(held, indices, batch_dims, batch_dims)


@kernel("ResourceGather")
def _gather(resource: Array, indices: Array, *, dtype: DType, batch_dims: int) -> Array:
    # The handle may declare less of the shape than the value has.
    params = cell_of(resource, dtype).read()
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


@shape_rule("VarIsInitializedOp", "DestroyResourceOp", "DisableCopyOnRead")
def _scalar_handle(resource: Spec) -> Shape:
    return resource.with_rank(0)


@kernel("VarIsInitializedOp")
def _is_initialized(resource: Array) -> bool:
    return cell_of(resource).value is not None


@kernel("DestroyResourceOp")
def _destroy(resource: Array, *, ignore_lookup_error: bool) -> None:
    if isinstance(table := resource.item(), Table):
        table.reset()
        return
    cell = unbox(resource, Cell, "a variable or a table")
    if not ignore_lookup_error:
        cell.read()
    cell.reset()


@kernel("DisableCopyOnRead")
def _disable_copy_on_read(resource: Array) -> None:
    cell_of(resource)


@shape_rule("VariableShape")
def _shape_shape(input: Spec) -> Shape:
    input.with_rank(0)
    shape = input.element.shape if input.element else None
    return (None if shape is None else len(shape),)


@value_rule("VariableShape")
def _shape_value(input: Spec) -> Array:
    return np.array((input.element or Spec(dtypes.unknown, None)).dims, object)


@kernel("VariableShape")
def _shape(input: Array, *, out_type: DType) -> Array:
    return np.array(cell_of(input).read().shape, out_type)
