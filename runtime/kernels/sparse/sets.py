"""Set algebra along the last axis of dense and sparse tensors."""

from typing import NamedTuple, TypeVar

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.sparse._entries import (
    Groups,
    dense_shape,
    extent,
    grouped,
    require_inside,
    require_ordered,
    same_dense_shape,
    scattered,
    sparse_shapes,
)
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim

T = TypeVar("T")

_OPS = (
    "DenseToDenseSetOperation",
    "DenseToSparseSetOperation",
    "SparseToSparseSetOperation",
)
# Whether a value is in the result, from whether it is in each operand.
_OPERATIONS = {
    "a-b": np.greater,
    "b-a": np.less,
    "intersection": np.logical_and,
    "union": np.logical_or,
}

no_gradient(*_OPS, "SetSize")


class _Sets(NamedTuple):
    """A tensor of sets: its shape, and each member with the index of its set."""

    indices: Array
    members: Array
    shape: Array


def _operands(inputs: tuple[T, ...]) -> tuple[tuple[T, ...], tuple[T, ...]]:
    """A dense operand is one input and a sparse one three; a dense one comes first."""
    cut = 3 if len(inputs) == 6 else 1
    return inputs[:cut], inputs[cut:]


def _rank(parts: tuple[Spec, ...]) -> Dim:
    if len(parts) == 1:
        return None if parts[0].shape is None else len(parts[0].with_rank_at_least(2))
    rank = extent(*parts).rank
    if rank == 1:
        parts[2].refuse("hold 2 or more sizes")
    return rank


def _read(parts: tuple[Array, ...], name: str, validate: bool) -> _Sets:
    if len(parts) == 1:
        (dense,) = parts
        indices = np.indices(dense.shape).reshape(dense.ndim, dense.size).T
        return _Sets(indices[:, :-1], dense.ravel(), np.array(dense.shape[:-1]))
    indices, values, shape = parts
    require_inside(indices, shape, name)
    if validate:
        require_ordered(indices, name)
    return _Sets(indices[:, :-1], values, shape[:-1])


def _distinct(indices: Array, members: Array) -> tuple[Groups, Array]:
    """Groups equal members of one set; their last column indexes the array given."""
    universe, codes = np.unique(members, return_inverse=True)
    return grouped(np.column_stack([indices, codes])), universe


@shape_rule(*_OPS)
def _combined_shape(*inputs: Spec, set_operation: str) -> tuple[Shape, ...]:
    require(
        set_operation.lower() in _OPERATIONS,
        f"set_operation must be one of {list(_OPERATIONS)}, got {set_operation!r}",
    )
    ranks = map(_rank, _operands(inputs))
    return sparse_shapes(None, shapes.same_size("the ranks of set1 and set2", *ranks))


@kernel(*_OPS)
def _combine(
    *inputs: Array, set_operation: str, validate_indices: bool
) -> tuple[Array, Array, Array]:
    first, second = _operands(inputs)
    a = _read(first, "set1_indices", validate_indices)
    b = _read(second, "set2_indices", validate_indices)
    same_dense_shape(a.shape, b.shape, "all but the last size of set1 and set2")
    distinct, universe = _distinct(
        np.concatenate([a.indices, b.indices]), np.concatenate([a.members, b.members])
    )
    from_a = np.arange(len(distinct.order)) < len(a.members)
    in_a, in_b = (distinct.reduce(np.logical_or, side) for side in (from_a, ~from_a))
    indices = distinct.indices[_OPERATIONS[set_operation.lower()](in_a, in_b)]
    members, sizes = universe[indices[:, -1]], grouped(indices[:, :-1]).sizes
    indices[:, -1] = ragged.positions(ragged.splits_of(sizes))
    return indices, members, np.append(a.shape, sizes.max(initial=0))


@shape_rule("SetSize")
def _sizes_shape(indices: Spec, values: Spec, shape: Spec) -> Shape:
    return dense_shape(shape, _rank((indices, values, shape)))[:-1]


@kernel("SetSize")
def _sizes(*parts: Array, validate_indices: bool) -> Array:
    indices, members, shape = _read(parts, "set_indices", validate_indices)
    sets = grouped(_distinct(indices, members)[0].indices[:, :-1])
    return scattered(sets.indices, sets.sizes.astype(np.int32), shape, 0)
