"""Counting the values of each row, into a sparse tensor."""

from typing import Any

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.common.counting import check_weights, count_into_bins
from opwright.runtime.kernels.sparse import _entries as entries
from opwright.runtime.values.errors import require

no_gradient(
    "DenseCountSparseOutput", "SparseCountSparseOutput", "RaggedCountSparseOutput"
)


@shape_rule("DenseCountSparseOutput")
def _dense_shape(values: Spec, weights: Spec) -> tuple[Shape, ...]:
    if values.shape is None:
        return entries.sparse_shapes(None, None)
    if values.rank not in (1, 2) or 0 in values.dims[:-1]:
        values.refuse("be a vector, or a matrix with a row or more")
    check_weights(weights, values)
    return entries.sparse_shapes(None, values.rank)


@shape_rule("SparseCountSparseOutput")
def _sparse_shape(
    indices: Spec, values: Spec, dense_shape: Spec, weights: Spec
) -> tuple[Shape, ...]:
    rank = entries.extent(indices, values, dense_shape).rank
    check_weights(weights, values)
    return entries.sparse_shapes(None, rank and min(rank, 2))


@shape_rule("RaggedCountSparseOutput")
def _ragged_shape(splits: Spec, values: Spec, weights: Spec) -> tuple[Shape, ...]:
    if ragged.row_count(splits) == 0:
        splits.refuse("mark off a row or more")
    values.with_rank(1)
    check_weights(weights, values)
    return entries.sparse_shapes(None, 2)


def _count(
    rows: Array,
    batch: tuple[int, ...],
    values: Array,
    weights: Array,
    attrs: dict[str, Any],
) -> tuple[Array, Array, Array]:
    """`rows` has a column if `batch` holds a number of rows, and otherwise none."""
    least, limit = values.min(initial=0), attrs["maxlength"]
    require(least >= 0, f"values must not be negative, got {least}")
    cells = np.column_stack([rows, values])
    if limit >= 0:
        kept = values < limit
        cells, weights = cells[kept], weights[kept] if weights.size else weights
    else:
        limit = max(int(values.max(initial=0)) + 1, attrs["minlength"])
        require(limit < 2**63, f"values must be below {limit - 1}")
    _, first, bins = np.unique(entries.keys(cells), True, True)
    counts = count_into_bins(bins, len(first), weights, attrs["binary_output"])
    return cells[first], counts, np.array([*batch, limit])


@kernel("DenseCountSparseOutput")
def _count_dense(values: Array, weights: Array, **attrs: Any) -> tuple[Array, ...]:
    places = np.arange(values.size)[:, None] // max(values.shape[-1], 1)
    rows = places[:, : values.ndim - 1]
    return _count(rows, values.shape[:-1], values.ravel(), weights.ravel(), attrs)


@kernel("SparseCountSparseOutput")
def _count_sparse(
    indices: Array, values: Array, dense_shape: Array, weights: Array, **attrs: Any
) -> tuple[Array, ...]:
    entries.require_inside(indices, dense_shape)
    batch = tuple(dense_shape[:-1][:1])
    return _count(indices[:, : len(batch)], batch, values, weights, attrs)


@kernel("RaggedCountSparseOutput")
def _count_ragged(
    splits: Array, values: Array, weights: Array, **attrs: Any
) -> tuple[Array, ...]:
    ragged.require_splits(splits, len(values), "splits")
    return _count(ragged.row_ids(splits), (len(splits) - 1,), values, weights, attrs)
