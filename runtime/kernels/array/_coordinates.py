"""Indices with a coordinate for each leading axis, as in GatherNd and ScatterNd."""

import math
from collections.abc import Sequence

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array, DType, Shape
from opwright.runtime.compute.sums import combine_at
from opwright.runtime.kernels.array._filling import zeros
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims

_POLICIES = ("", "DEFAULT", "ERROR", "IGNORE")


def require_policy(policy: str) -> None:
    """Refuses an unknown `bad_indices_policy`."""
    require(
        policy in _POLICIES,
        f"bad_indices_policy must be one of {list(_POLICIES)}, got {policy!r}",
    )


def slices_shape(dims: Dims, indices: Spec) -> Shape:
    """The shape of the slices that `indices` addresses in a tensor of shape `dims`."""
    *batch, depth = indices.with_rank_at_least(1)
    if depth is None:
        return None
    if depth > len(dims):
        indices.refuse(f"have a last size of at most {len(dims)}, the indexed rank")
    return *batch, *dims[depth:]


def as_table(x: Array, depth: int) -> Array:
    """`x` with one row for each slice that `depth` coordinates address."""
    return x.reshape(math.prod(x.shape[:depth]), math.prod(x.shape[depth:]))


def table_rows(
    indices: Array, shape: Sequence[int], policy: str
) -> tuple[Array, Array | slice]:
    """The rows of `as_table` that `indices` names, and which indices are in range."""
    depth = indices.shape[-1]
    points = as_table(indices, indices.ndim - 1)
    rows = np.zeros(len(points), np.intp)
    is_inside = np.ones(len(points), bool)
    for coordinates, size in zip(points.T, shape[:depth], strict=True):
        column = coordinates.astype(np.intp)
        is_inside &= column.view(np.uintp) < size  # a negative one reads as huge
        rows *= size
        rows += column
    if is_inside.all():
        return rows, slice(None)
    if policy != "IGNORE":
        raise InvalidArgumentError(
            f"indices must point into shape {tuple(shape)}, "
            f"got {points[is_inside.argmin()].tolist()}"
        )
    return rows[is_inside], is_inside


def gather_points(params: Array, indices: Array, dtype: DType, policy: str) -> Array:
    """The slices that `indices` addresses, with zeros for those that are ignored."""
    *batch, depth = indices.shape
    rows, inside = table_rows(indices, params.shape, policy)
    slices = as_table(params, depth).take(rows, 0)
    if not isinstance(inside, slice):
        found, slices = slices, zeros((len(inside), slices.shape[1]), dtype)
        slices[inside] = found
    return slices.reshape((*batch, *params.shape[depth:]))


def check_scatter(tensor: Spec, indices: Spec, updates: Spec, policy: str) -> None:
    """Refuses `updates` that do not hold a slice of `tensor` for each point."""
    require_policy(policy)
    if indices.shape in [(0,), (None,)]:  # only `[]`, a list of no points, is a vector
        if updates.size:
            updates.refuse("be empty, as indices is")
    elif indices.shape is not None:
        indices.with_rank_at_least(2)
        wanted = slices_shape(tensor.with_rank_at_least(1), indices)
        if wanted is not None:
            updates.with_shape(wanted)


def scatter_into(
    output: Array, indices: Array, updates: Array, combine: np.ufunc | None, policy: str
) -> Array:
    """Writes into `output`, which must be in row-major order."""
    if indices.ndim == 1:
        return output
    table = as_table(output, indices.shape[-1])
    rows, inside = table_rows(indices, output.shape, policy)
    slices = as_table(updates, indices.ndim - 1)[inside]
    if combine is None:
        table[rows] = slices
    else:
        combine_at(combine, table, rows, slices)
    return output
