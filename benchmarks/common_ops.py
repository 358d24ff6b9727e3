"""Thirty common ops, from every group, at the sizes of real models and pipelines.

The list was fixed before any kernel was tuned for it. Changing an entry would make the
geometric mean incomparable with earlier ones, so measure other ops elsewhere.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TOKENS = (32, 128, 768)  # a transformer's activations
FEATURES = (8, 56, 56, 64)  # a convolutional network's
TABLE = (100_000, 128)  # embeddings


class Stored(NamedTuple):
    """An input that is the handle of a variable which holds `value`."""

    value: Array


class CommonOp(NamedTuple):
    """`arguments()` gives the op's inputs and attrs by name; the inputs are arrays."""

    group: str
    name: str
    work: str
    arguments: Callable[[], dict[str, Any]]


def floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def integers(stop: int, *shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(0, stop, shape, np.int32)


def int32(value: Any) -> Array:
    return np.array(value, np.int32)


def _covariances() -> dict[str, Any]:
    samples = floats(16, 256, 512)
    return {"input": samples @ samples.swapaxes(1, 2) / np.float32(512)}


def _sparse_product() -> dict[str, Any]:
    places = np.unique(integers(10_000**2, 200_000)).astype(np.int64)
    return {
        "a_indices": np.stack(np.divmod(places, 10_000), axis=1),
        "a_values": floats(len(places)),
        "a_shape": np.array([10_000, 10_000], np.int64),
        "b": floats(10_000, 64),
    }


def _words() -> dict[str, Any]:
    words = [b"word-%d" % number for number in integers(10**6, 100_000)]
    return {"input": np.array(words, object), "num_buckets": 2**20}


def _sentences() -> dict[str, Any]:
    splits = np.cumsum([0, *integers(129, 10_000)], dtype=np.int64)
    return {
        "shape": np.array([10_000, 128], np.int64),
        "values": integers(30_000, int(splits[-1])),
        "default_value": int32(0),
        "row_partition_tensors": [splits],
        "row_partition_types": ["ROW_SPLITS"],
    }


COMMON_OPS = [
    CommonOp(
        "array",
        "ConcatV2",
        "two of 8 × 56 × 56 × 64, along the channels",
        lambda: {
            "values": [floats(*FEATURES), floats(*FEATURES, seed=1)],
            "axis": int32(3),
        },
    ),
    CommonOp(
        "array",
        "GatherV2",
        "16,384 rows of 128 from 100,000",
        lambda: {
            "params": floats(*TABLE),
            "indices": integers(TABLE[0], 128, 128),
            "axis": int32(0),
        },
    ),
    CommonOp(
        "array",
        "Pad",
        "8 × 56 × 56 × 64, by one pixel",
        lambda: {
            "input": floats(*FEATURES),
            "paddings": int32([[0, 0], [1, 1], [1, 1], [0, 0]]),
        },
    ),
    CommonOp(
        "array",
        "Transpose",
        "32 × 128 × 12 × 64, the middle axes",
        lambda: {"x": floats(32, 128, 12, 64), "perm": int32([0, 2, 1, 3])},
    ),
    CommonOp(
        "array",
        "Unique",
        "1M ids below 100,000",
        lambda: {"x": integers(100_000, 1_000_000)},
    ),
    CommonOp(
        "bitwise",
        "BitwiseAnd",
        "two of 1M int32",
        lambda: {
            "x": integers(2**31, 1_000_000),
            "y": integers(2**31, 1_000_000, seed=1),
        },
    ),
    CommonOp(
        "core",
        "ResourceGather",
        "4,096 rows of 768 from a variable of 30,000",
        lambda: {
            "resource": Stored(floats(30_000, 768)),
            "indices": integers(30_000, 32, 128),
            "dtype": np.float32,
        },
    ),
    CommonOp(
        "image",
        "ResizeBilinear",
        "8 × 480 × 640 × 3 to 224 × 224",
        lambda: {
            "images": floats(8, 480, 640, 3),
            "size": int32([224, 224]),
            "half_pixel_centers": True,
        },
    ),
    CommonOp("linalg", "Cholesky", "16 of 256 × 256", _covariances),
    CommonOp(
        "linalg",
        "Einsum",
        "attention scores from two of 32 × 128 × 12 × 64",
        lambda: {
            "inputs": [floats(32, 128, 12, 64), floats(32, 128, 12, 64, seed=1)],
            "equation": "bqhd,bkhd->bhqk",
        },
    ),
    CommonOp(
        "math",
        "AddV2",
        "two of 32 × 128 × 768",
        lambda: {"x": floats(*TOKENS), "y": floats(*TOKENS, seed=1)},
    ),
    CommonOp(
        "math",
        "ArgMax",
        "256 × 30,000, along the rows",
        lambda: {"input": floats(256, 30_000), "dimension": int32(1)},
    ),
    CommonOp(
        "math",
        "BatchMatMulV2",
        "384 of 128 × 128 by 128 × 64",
        lambda: {"x": floats(32, 12, 128, 128), "y": floats(32, 12, 128, 64, seed=1)},
    ),
    CommonOp(
        "math",
        "Cast",
        "32 × 224 × 224 × 3, uint8 to float32",
        lambda: {
            "x": integers(256, 32, 224, 224, 3).astype(np.uint8),
            "DstT": np.float32,
        },
    ),
    CommonOp(
        "math",
        "MatMul",
        "1,024 × 768 by 768 × 3,072",
        lambda: {"a": floats(1024, 768), "b": floats(768, 3072, seed=1)},
    ),
    CommonOp(
        "math",
        "SelectV2",
        "32 × 128 × 768, against a scalar",
        lambda: {
            "condition": floats(*TOKENS, seed=1) > -1.28,
            "t": floats(*TOKENS),
            "e": np.zeros((), np.float32),
        },
    ),
    CommonOp(
        "math",
        "Sum",
        "32 × 128 × 768, over the last axis",
        lambda: {"input": floats(*TOKENS), "axis": int32([2])},
    ),
    CommonOp("math", "Tanh", "32 × 128 × 768", lambda: {"x": floats(*TOKENS)}),
    CommonOp(
        "nn",
        "Conv2D",
        "8 × 56 × 56 × 64, 3 × 3 into 64 channels",
        lambda: {
            "input": floats(*FEATURES),
            "filter": floats(3, 3, 64, 64, seed=1),
            "strides": [1, 1, 1, 1],
            "padding": "SAME",
        },
    ),
    CommonOp(
        "nn",
        "DepthwiseConv2dNative",
        "8 × 56 × 56 × 144, 3 × 3",
        lambda: {
            "input": floats(8, 56, 56, 144),
            "filter": floats(3, 3, 144, 1, seed=1),
            "strides": [1, 1, 1, 1],
            "padding": "SAME",
        },
    ),
    CommonOp(
        "nn",
        "MaxPool",
        "8 × 112 × 112 × 64, 3 × 3 with stride 2",
        lambda: {
            "input": floats(8, 112, 112, 64),
            "ksize": [1, 3, 3, 1],
            "strides": [1, 2, 2, 1],
            "padding": "SAME",
        },
    ),
    CommonOp("nn", "Relu", "8 × 56 × 56 × 64", lambda: {"features": floats(*FEATURES)}),
    CommonOp(
        "nn",
        "Softmax",
        "8 × 12 × 128 × 128",
        lambda: {"logits": floats(8, 12, 128, 128)},
    ),
    CommonOp(
        "nn",
        "TopKV2",
        "the best 10 in 64 rows of 30,000",
        lambda: {"input": floats(64, 30_000), "k": int32(10)},
    ),
    CommonOp(
        "quantization",
        "FakeQuantWithMinMaxArgs",
        "8 × 56 × 56 × 64",
        lambda: {"inputs": floats(*FEATURES), "min": -3.0, "max": 3.0},
    ),
    CommonOp("ragged", "RaggedTensorToTensor", "10,000 rows of up to 128", _sentences),
    CommonOp(
        "random",
        "StatelessRandomUniformV2",
        "32 × 128 × 768",
        lambda: {
            "shape": int32(TOKENS),
            "key": np.array([7], np.uint64),
            "counter": np.array([0, 11], np.uint64),
            "alg": int32(1),
        },
    ),
    CommonOp(
        "signal",
        "RFFT",
        "2,000 frames of 512",
        lambda: {"input": floats(2000, 512), "fft_length": int32([512])},
    ),
    CommonOp(
        "sparse",
        "SparseTensorDenseMatMul",
        "200,000 entries in 10,000 × 10,000, by 10,000 × 64",
        _sparse_product,
    ),
    CommonOp("strings", "StringToHashBucketFast", "100,000 words", _words),
]
