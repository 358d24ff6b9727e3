"""Indices with a coordinate for each leading axis, as in GatherNd and ScatterNd."""

import math
from collections.abc import Sequence

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array, Shape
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
