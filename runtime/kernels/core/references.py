"""TensorFlow 1's variables, which are tensors that some ops take by reference."""

from functools import partial

import numpy as np

from opwright import Context, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient, stops_gradient
from opwright.runtime.kernels.common.resources import cell_of, combine
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import kept
from opwright.runtime.values.cells import Cell
from opwright.runtime.values.errors import require

no_gradient("VariableV2")
stops_gradient("Assign", "AssignAdd", "AssignSub", "IsVariableInitialized")
interfaces("VariableV2", makes_variable=True)

shape_rule("VariableV2")(lambda *, shape: shape)


@kernel("VariableV2")
def _variable(
    *, shape: Shape, dtype: DType, container: str, shared_name: str, context: Context
) -> Cell:
    make = partial(Cell, shared_name or context.node or "unnamed", Spec(dtype, shape))
    cell = context.resource(container, shared_name, make)
    require(isinstance(cell, Cell), f"{cell!r} already has this name")
    return cell_of(cell, dtype)


@shape_rule("Assign")
def _assign_shape(ref: Spec, value: Spec, *, validate_shape: bool) -> Shape:
    return shapes.same_shape(ref, value) if validate_shape else value.shape


@kernel("Assign")
def _assign(ref: Cell, value: Array) -> Cell:
    ref.update(partial(kept, value))
    return ref


shape_rule("AssignAdd", "AssignSub")(lambda ref, value: shapes.same_shape(ref, value))


def _combine(operation: np.ufunc, /, ref: Cell, value: Array) -> Cell:
    combine(operation, ref, value)
    return ref


kernel("AssignAdd")(partial(_combine, np.add))
kernel("AssignSub")(partial(_combine, np.subtract))

shape_rule("IsVariableInitialized")(lambda ref: ())
kernel("IsVariableInitialized")(lambda ref: ref.value is not None)
