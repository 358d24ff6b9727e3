"""Ops that sort values into bins."""

from itertools import pairwise

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient, stops_gradient
from opwright.runtime.kernels.common.counting import check_weights, count_into_bins
from opwright.runtime.values.errors import require

no_gradient("Bincount", "DenseBincount", "Bucketize", "HistogramFixedWidth")
stops_gradient("BoostedTreesBucketize")


@shape_rule("Bincount")
def _bincount_shape(arr: Spec, size: Spec, weights: Spec) -> Shape:
    check_weights(weights, arr)
    return (size.as_size(),)


@kernel("Bincount")
def _bincount(arr: Array, size: Array, weights: Array) -> Array:
    return count_into_bins(arr, int(size), weights, name="arr")


@shape_rule("DenseBincount")
def _dense_bincount_shape(input: Spec, size: Spec, weights: Spec) -> Shape:
    input.with_rank_at_most(2)
    check_weights(weights, input)
    return (*input.dims[:-1], size.as_size())


@kernel("DenseBincount")
def _dense_bincount(
    input: Array, size: Array, weights: Array, *, binary_output: bool
) -> Array:
    if input.ndim < 2:
        return count_into_bins(input, int(size), weights, binary_output, name="input")
    rows = np.arange(len(input))[:, None]
    return count_into_bins(
        input, int(size), weights, binary_output, rows, len(input), name="input"
    )


@shape_rule("Bucketize")
def _bucketize_shape(input: Spec, *, boundaries: tuple[float, ...]) -> Shape:
    for low, high in pairwise(boundaries):
        require(low <= high, f"boundaries must be sorted, got {high} after {low}")
    return input.shape


@kernel("Bucketize")
def _bucketize(input: Array, *, boundaries: tuple[float, ...]) -> Array:
    values = input if input.dtype.kind == "f" else input.astype(np.float32)
    return np.searchsorted(np.array(boundaries, values.dtype), values, side="right")


@shape_rule("BoostedTreesBucketize")
def _quantile_shapes(
    float_values: list[Spec], bucket_boundaries: list[Spec]
) -> list[Shape]:
    for boundaries in bucket_boundaries:
        boundaries.with_rank(1)
    for values in float_values:
        if values.shape and any(size not in (1, None) for size in values.shape[1:]):
            values.refuse("be a vector or a column")
    return [
        (None,) if values.shape is None else values.with_rank_at_least(1)[:1]
        for values in float_values
    ]


@kernel("BoostedTreesBucketize")
def _quantile_buckets(
    float_values: list[Array], bucket_boundaries: list[Array]
) -> list[Array]:
    buckets = []
    for values, boundaries in zip(float_values, bucket_boundaries, strict=True):
        is_sorted = (boundaries[:-1] <= boundaries[1:]).all()
        require(is_sorted, "bucket_boundaries must be sorted")
        found = np.searchsorted(boundaries[:-1], values.ravel())
        buckets.append(np.where(np.isnan(values.ravel()), 0, found))
    return buckets


@shape_rule("HistogramFixedWidth")
def _histogram_shape(values: Spec, value_range: Spec, nbins: Spec) -> Shape:
    value_range.with_shape((2,))
    count = nbins.as_int()
    require(count is None or count > 0, f"nbins must be positive, got {count}")
    return (count,)


@kernel("HistogramFixedWidth")
def _histogram(values: Array, value_range: Array, nbins: Array) -> Array:
    low, high = value_range.astype(np.float64)
    require(
        -np.inf < low < high < np.inf,
        f"value_range must be finite and rise, got {value_range.tolist()}",
    )
    require(not np.isnan(values).any(), "values must hold no NaN")
    count = int(nbins)
    bins = np.clip((values - low) / (high / count - low / count), 0, count - 1)
    return np.bincount(bins.astype(np.intp).reshape(-1), minlength=count)
