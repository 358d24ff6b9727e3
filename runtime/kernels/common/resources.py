"""Getting from a handle or a reference to the resource behind it."""

from typing import TypeAlias

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array, DType, Shape, unbox
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.cells import Cell

Variable: TypeAlias = Array | Cell
"""What a kernel gets for a handle, or for a reference."""


def cell_of(variable: Variable, dtype: DType | None = None) -> Cell:
    """The variable itself, which must hold `dtype` if that is given."""
    cell = (
        variable if isinstance(variable, Cell) else unbox(variable, Cell, "a variable")
    )
    if dtype is not None:
        _require_dtype(cell.spec.dtype, dtype)
    return cell


def held_by(variable: Spec, dtype: DType, name: str = "the variable") -> Spec:
    """The `Spec` that a graph has for the value behind a handle or a reference.

    A handle tells nothing when its op runs, so kernels check the value themselves.
    """
    if variable.dtype is not dtypes.resource:
        return variable
    variable.with_rank(0)
    if variable.element is None:
        return Spec(dtype, None, name=name)
    _require_dtype(variable.element.dtype, dtype)
    return Spec(dtype, variable.element.shape, name=name)


def spec_of(array: Array, name: str = "the variable") -> Spec:
    """The `Spec` of `array`, for a kernel that applies a shape rule to a variable."""
    return Spec(dtypes.of_storage(array.dtype), array.shape, None, name, lambda: array)


def require_shape(value: Array, shape: Shape) -> None:
    """Refuses a `value` that does not suit a variable of `shape`."""
    if not shapes.compatible(value.shape, shape):
        raise InvalidArgumentError(
            f"value must have the variable's shape {shapes.show(shape)}, "
            f"got {value.shape}"
        )


def combine(operation: np.ufunc, cell: Cell, value: Array) -> None:
    """Adds `value` to a variable, or subtracts it."""

    def combined() -> Array:
        present = cell.read()
        require_shape(value, present.shape)
        result: Array = operation(present, value)
        return result

    if value.dtype.kind in "bO":
        raise InvalidArgumentError("the variable must hold numbers")
    cell.update(combined)


def _require_dtype(held: DType, given: DType) -> None:
    if held is not given:
        raise InvalidArgumentError(
            f"the variable holds {dtypes.name_of(held)}, got {dtypes.name_of(given)}"
        )
