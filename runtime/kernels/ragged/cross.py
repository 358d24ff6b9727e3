"""Feature crosses of ragged, sparse and dense matrices, as a ragged matrix."""

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.kernels.common import crossing, ragged
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

no_gradient("RaggedCross")


@shape_rule("RaggedCross")
def _shape(
    *inputs: list[Spec], input_order: str, hashed_output: bool, out_values_type: DType
) -> tuple[Shape, Shape]:
    values, splits, indices, sparse_values, sparse_shapes, dense = inputs
    shapes.same_size(
        "the numbers of ragged values and splits", len(values), len(splits)
    )
    letters = "D" * len(dense) + "R" * len(values) + "S" * len(indices)
    require(
        sorted(input_order) == list(letters),
        f"input_order must be some order of {letters!r}, got {input_order!r}",
    )
    require(
        hashed_output == (out_values_type is np.int64),
        "out_values_type must be int64 with hashed_output and string without, "
        f"got {dtypes.name_of(out_values_type)}",
    )
    for each in values:
        each.with_rank(1)
    rows = crossing.batch_size(indices, sparse_values, sparse_shapes, dense, splits)
    return (None,), (shapes.total([rows, 1]),)


def _ragged_column(values: Array, splits: Array) -> crossing.Column:
    ragged.require_splits(splits, len(values), "ragged_row_splits")
    return crossing.Column(values, splits)


@kernel("RaggedCross")
def _cross(
    *inputs: list[Array],
    input_order: str,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
) -> tuple[Array, ...]:
    values, splits, *sparse, dense = inputs
    kinds = {
        "R": map(_ragged_column, values, splits),
        "S": map(crossing.sparse_column, *sparse),
        "D": map(crossing.dense_column, dense),
    }
    columns = [next(kinds[letter]) for letter in input_order]
    if not hashed_output:
        return tuple(crossing.joined(columns))
    hashes = [each.mapped(crossing.as_hashes) for each in columns]
    return tuple(crossing.hashed(hashes, num_buckets, hash_key))
