"""Reading and changing some rows, points or slices of a variable."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opwright import (
    Operation,
    Spec,
    UnimplementedError,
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
)
from opwright.runtime.kernels.array import _coordinates as coordinates
from opwright.runtime.kernels.array import _strides as strides
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.resources import (
    Variable,
    cell_of,
    held_by,
    spec_of,
)
from opwright.runtime.ops.interfaces import Rewrite
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import dtypes
from opwright.runtime.values.cells import Cell
from opwright.runtime.values.errors import require

# How an update meets what is there; None replaces it.
_COMBINERS: dict[str, np.ufunc | None] = {
    "Update": None,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Min": np.minimum,
    "Max": np.maximum,
}
_BASIC = ("Update", "Add", "Sub")
_BY_ROW = {f"ResourceScatter{verb}": how for verb, how in _COMBINERS.items()} | {
    f"Scatter{verb}": _COMBINERS[verb] for verb in _BASIC
}
_BY_POINT = {f"ResourceScatterNd{verb}": _COMBINERS[verb] for verb in _BASIC}

no_gradient(*(op for op in _BY_ROW if op.startswith("Resource")), *_BY_POINT)
no_gradient("ResourceStridedSliceAssign")
stops_gradient(*(op for op in _BY_ROW if op.startswith("Scatter")))
interfaces(
    "ResourceGatherNd", reads_variable=True, frozen=lambda attrs: Rewrite("GatherNd")
)


def _edit(variable: Variable, dtype: DType, write: Callable[[Array], object]) -> Cell:
    """Lets `write` change a copy of the value, which then takes its place."""
    cell = cell_of(variable, dtype)

    def edited() -> Array:
        copy = cell.read().copy()
        write(copy)
        return copy

    cell.update(edited)
    return cell


@shape_rule(*_BY_ROW)
def _rows_shape(variable: Spec, indices: Spec, updates: Spec) -> Shape:
    held = held_by(variable, updates.dtype)
    if held.shape is not None:
        row = held.with_rank_at_least(1)[1:]
        if indices.shape is not None and updates.shape:
            updates.with_shape((*indices.shape, *row))
    return held.shape


def _scatter_rows(
    combine: np.ufunc | None,
    /,
    variable: Variable,
    indices: Array,
    updates: Array,
    **attrs: Any,
) -> Cell:
    if combine in (np.minimum, np.maximum) and updates.dtype.kind == "c":
        raise UnimplementedError("complex numbers have no order")

    def write(value: Array) -> None:
        given = spec_of(indices, "indices"), spec_of(updates, "updates")
        _rows_shape(spec_of(value), *given)
        require_in_range(indices, len(value))
        points = indices.reshape(-1, 1)
        rows = np.broadcast_to(updates, (*indices.shape, *value.shape[1:]))
        rows = rows.reshape(len(points), *value.shape[1:])
        if combine is np.divide and dtypes.is_integer(value.dtype):
            _divide_integers(value, points, rows)
        else:
            coordinates.scatter_into(value, points, rows, combine, "")

    return _edit(variable, attrs.get("dtype") or attrs["T"], write)


def _divide_integers(value: Array, points: Array, divisors: Array) -> None:
    """Rounds toward zero, by dividing the sizes and multiplying the signs."""
    require(divisors.all(), "updates must not hold 0, as integers are divided by them")
    unsigned = f"u{value.itemsize}"  # which holds the size of the lowest integer too
    signs, sizes = np.sign(value), abs(value).view(unsigned)
    coordinates.scatter_into(signs, points, np.sign(divisors), np.multiply, "")
    divide = np.floor_divide
    coordinates.scatter_into(sizes, points, abs(divisors).view(unsigned), divide, "")
    np.multiply(signs, sizes.view(value.dtype), out=value)


@shape_rule(*_BY_POINT)
def _points_shape(
    ref: Spec, indices: Spec, updates: Spec, *, bad_indices_policy: str
) -> None:
    held = held_by(ref, updates.dtype)
    coordinates.check_scatter(held, indices, updates, bad_indices_policy)


def _scatter_points(
    combine: np.ufunc | None,
    /,
    ref: Array,
    indices: Array,
    updates: Array,
    *,
    T: DType,
    bad_indices_policy: str,
) -> None:
    require(not combine or updates.dtype.kind not in "bO", "updates must be numbers")

    def write(value: Array) -> None:
        given = spec_of(indices, "indices"), spec_of(updates, "updates")
        coordinates.check_scatter(spec_of(value), *given, bad_indices_policy)
        coordinates.scatter_into(value, indices, updates, combine, bad_indices_policy)

    _edit(ref, T, write)


for _op, _combine in _BY_ROW.items():
    kernel(_op)(partial(_scatter_rows, _combine))
for _op, _combine in _BY_POINT.items():
    kernel(_op)(partial(_scatter_points, _combine))


@shape_rule("ResourceStridedSliceAssign")
def _slice_shape(ref: Spec, *inputs: Spec, **masks: Any) -> None:
    *bounds, value = inputs
    strides.check_update(held_by(ref, value.dtype), bounds, value, masks)


@kernel("ResourceStridedSliceAssign")
def _assign_slice(ref: Array, *inputs: Array, T: DType, **masks: Any) -> None:
    *bounds, value = inputs

    def write(whole: Array) -> None:
        known = list(map(spec_of, bounds, ("begin", "end", "strides")))
        strides.check_update(spec_of(whole), known, spec_of(value, "value"), masks)
        np.copyto(strides.strided_view(whole, bounds, masks), value)

    _edit(ref, T, write)


@shape_rule("ResourceGatherNd")
def _gather_shape(resource: Spec, indices: Spec, *, dtype: DType) -> Shape:
    dims = held_by(resource, dtype).with_rank_at_least(1)
    return coordinates.slices_shape(dims, indices)


@kernel("ResourceGatherNd")
def _gather(resource: Array, indices: Array, *, dtype: DType) -> Array:
    value = cell_of(resource, dtype).read()
    _gather_shape(spec_of(value), spec_of(indices, "indices"), dtype=dtype)
    return coordinates.gather_points(value, indices, dtype, "")


@register_gradient("ResourceGatherNd")
def _gather_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    resource, indices = op.inputs
    # Scattering takes a list of points, where gathering also takes a lone one.
    points, slices = (ops.array.expand_dims(x, 0) for x in (indices, grad))
    shape = ops.core.variable_shape(resource, out_type=indices.dtype)
    return ops.array.scatter_nd(points, slices, shape), None
