"""Feature crosses of sparse and dense matrices, as a sparse matrix."""

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.kernels.common import crossing, hashing, ragged
from opwright.runtime.kernels.common.crossing import Column
from opwright.runtime.kernels.sparse._entries import sparse_shapes
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require

no_gradient("SparseCross", "SparseCrossV2", "SparseCrossHashed")


@shape_rule("SparseCrossV2")
def _shape(
    indices: list[Spec],
    values: list[Spec],
    shapes: list[Spec],
    dense_inputs: list[Spec],
    *scalars: Spec,
) -> tuple[Shape, ...]:
    crossing.batch_size(indices, values, shapes, dense_inputs)
    for scalar in scalars:
        scalar.with_rank(0)
    return sparse_shapes(None, 2)


@shape_rule("SparseCross")
def _typed_shape(
    *inputs: list[Spec], hashed_output: bool, out_type: DType, internal_type: DType
) -> tuple[Shape, ...]:
    indices, values, shapes, dense_inputs = inputs
    require(
        hashed_output == (out_type is np.int64),
        "out_type must be int64 with hashed_output and string without, "
        f"got {dtypes.name_of(out_type)}",
    )
    require(
        internal_type is np.int64
        or all(each.dtype is dtypes.string for each in values + dense_inputs),
        "internal_type must be int64 if an input holds integers, got string",
    )
    return _shape(indices, values, shapes, dense_inputs)


@shape_rule("SparseCrossHashed")
def _hashed_shape(
    indices: list[Spec],
    values: list[Spec],
    shapes: list[Spec],
    dense_inputs: list[Spec],
    num_buckets: Spec,
    strong_hash: Spec,
    salt: Spec,
) -> tuple[Shape, ...]:
    num_buckets.as_size()
    salt.with_shape((2,))
    return _shape(indices, values, shapes, dense_inputs, strong_hash)


def _columns(*inputs: list[Array]) -> list[Column]:
    *sparse, dense = inputs
    return [*map(crossing.sparse_column, *sparse), *map(crossing.dense_column, dense)]


def _as_sparse(crosses: Column) -> tuple[Array, Array, Array]:
    values, splits = crosses
    indices = np.stack([ragged.row_ids(splits), ragged.positions(splits)], 1)
    return indices, values, np.array([len(splits) - 1, np.diff(splits).max(initial=0)])


@kernel("SparseCross")
def _cross(
    *inputs: list[Array], hashed_output: bool, num_buckets: int, hash_key: int
) -> tuple[Array, ...]:
    if not hashed_output:
        return _as_sparse(crossing.joined(_columns(*inputs)))
    hashes = [each.mapped(crossing.as_hashes) for each in _columns(*inputs)]
    return _as_sparse(crossing.hashed(hashes, num_buckets, hash_key))


@kernel("SparseCrossV2")
def _cross_as_text(
    indices: list[Array],
    values: list[Array],
    shapes: list[Array],
    dense_inputs: list[Array],
    sep: Array,
) -> tuple[Array, ...]:
    columns = _columns(indices, values, shapes, dense_inputs)
    return _as_sparse(crossing.joined(columns, sep.item()))


def _as_bytes(values: Array) -> Array:
    """Strings as they are. Of an integer, TensorFlow hashes only the low four bytes."""
    is_text = values.dtype == object
    return values if is_text else hashing.row_bytes(values.astype(np.uint32)[:, None])


@kernel("SparseCrossHashed")
def _cross_hashed(
    indices: list[Array],
    values: list[Array],
    shapes: list[Array],
    dense_inputs: list[Array],
    num_buckets: Array,
    strong_hash: Array,
    salt: Array,
) -> tuple[Array, ...]:
    columns = _columns(indices, list(map(_as_bytes, values)), shapes, dense_inputs)

    def hash_of(values: Array) -> Array:
        if strong_hash:
            return hashing.keyed_hashes(_as_bytes(values), salt.tolist())
        return crossing.as_hashes(values)

    hashes = [each.mapped(hash_of) for each in columns]
    return _as_sparse(crossing.hashed(hashes, int(num_buckets)))
