"""Counting values into bins, for the dense, sparse and ragged Bincount ops."""

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array
from opwright.runtime.compute.sums import combine_at
from opwright.runtime.values import shapes
from opwright.runtime.values.memory import require_fits


def check_weights(weights: Spec, values: Spec) -> None:
    """The rule for `weights`: one for each of `values`, or none at all."""
    if weights.size and not shapes.compatible(weights.shape, values.shape):
        weights.refuse(f"be empty or have the shape of {values.name}, {values.shape}")


def count_into_bins(
    values: Array,
    size: int,
    weights: Array,
    binary: bool = False,
    rows: Array | None = None,
    row_count: int = 1,
    name: str = "values",
) -> Array:
    """Adds each value's weight to its bin, or 1 if `weights` is empty.

    Values of `size` or more are ignored, and `binary` only marks the bins that occur.
    The result is a vector, or a matrix of `row_count` rows if `rows` gives the row of
    each value; the caller has checked those. It has the dtype of `weights`.
    """
    shape = (size,) if rows is None else (row_count, size)
    require_fits(shape, np.int64)
    if values.size and values.min() < 0:
        raise InvalidArgumentError(f"{name} must not be negative, got {values.min()}")
    cells = values if rows is None else rows.astype(np.intp) * size + values
    is_weighted = weights.size > 0 and not binary
    if values.size and int(values.max()) >= size:
        counted = values < size
        cells, weights = cells[counted], weights[counted] if is_weighted else weights
    if is_weighted:
        bins = np.zeros(row_count * size, weights.dtype)
        combine_at(np.add, bins, cells.reshape(-1), weights.reshape(-1))
        return bins.reshape(shape)
    counts = np.bincount(cells.reshape(-1), minlength=row_count * size).reshape(shape)
    return (counts > 0 if binary else counts).astype(weights.dtype)
