"""Hashes of strings and of whole rows."""

import math

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.kernels.common import hashing
from opwright.runtime.kernels.strings._each import quoted
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

no_gradient("StringToHashBucket", "StringToHashBucketStrong", "Fingerprint")
shape_rule("StringToHashBucket")(shapes.unchanged)


@kernel("StringToHashBucket")
def _to_bucket(string_tensor: Array, *, num_buckets: int) -> Array:
    return hashing.murmur_hashes(string_tensor) % num_buckets


@shape_rule("StringToHashBucketStrong")
def _keyed_shape(input: Spec, *, key: tuple[int, ...]) -> Shape:
    require(len(key) == 2, f"key must hold 2 numbers, got {len(key)}")
    return input.shape


@kernel("StringToHashBucketStrong")
def _to_keyed_bucket(input: Array, *, num_buckets: int, key: tuple[int, ...]) -> Array:
    return hashing.keyed_hashes(input, key) % num_buckets


@shape_rule("Fingerprint")
def _fingerprint_shape(data: Spec, method: Spec) -> Shape:
    method.with_rank(0)
    require(
        data.dtype not in (dtypes.variant, dtypes.resource),
        f"data must hold numbers or strings, got {dtypes.name_of(data.dtype)}",
    )
    return (None if data.shape is None else data.with_rank_at_least(1)[0]), 8


@kernel("Fingerprint")
def _fingerprint(data: Array, method: Array, *, T: DType) -> Array:
    name = method.item()
    require(name == b"farmhash64", f"method must be farmhash64, got {quoted(name)}")
    rows = data.reshape(len(data), math.prod(data.shape[1:]))
    if T is dtypes.string:
        rows = hashing.fingerprints(rows)
    if T is not dtypes.string or rows.shape[1] != 1:
        rows = hashing.fingerprints(hashing.row_bytes(rows))
    return rows.astype("<u8").reshape(-1, 1).view(np.uint8)
