"""Times each fast path beside the plain one, at the size from which it is used."""

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import opwright as ow
from benchmarks.calls import median_seconds
from benchmarks.common_ops import floats, integers
from benchmarks.rows import Run
from opwright.generated import Ops
from opwright.runtime.ops.op_type import builtin_op

_ops = Ops(ow.Scope())
_UNIT, _DOUBLE = [1, 1, 1, 1], [1, 2, 2, 1]


class Threshold(NamedTuple):
    """`prepare(size)` gives a call of about that size, in the threshold's `unit`."""

    work: str
    setting: str
    unit: str
    prepare: Callable[[int], Run]


class Timing(NamedTuple):
    threshold: Threshold
    size: int
    plain: float
    fast: float


def _image(size: int, channels: int) -> Any:
    side = math.ceil(math.sqrt(size / channels))
    return floats(1, side, side, channels)


def _rows(size: int, width: int) -> Any:
    return floats(math.ceil(size / width), width)


def _definite(size: int, side: int) -> Any:
    samples = floats(math.ceil(size / side**2), side, 2 * side)
    return samples @ samples.mT


def _chain(size: int) -> Run:
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    x = ops.array.placeholder(np.float32)
    y = ops.nn.relu6(x * floats(64) + floats(64))
    return functools.partial(ow.Session(graph).run, y, {x: _rows(size, 64)})


def _resize(size: int) -> Run:
    sides = np.array(_image(size, 3).shape[1:3], np.int32)
    return _call(_ops.image.resize_bilinear, floats(1, 480, 640, 3), sides)


def _segments(size: int) -> Run:
    data = _rows(size, 32)
    return _call(_ops.math.unsorted_segment_sum, data, integers(100, len(data)), 100)


def _inplace(size: int) -> Run:
    updates = _rows(size, 64)
    rows = integers(10_000, len(updates))
    return _call(_ops.array.inplace_sub, floats(10_000, 64), rows, updates)


def _sparse_product(size: int) -> Run:
    indices, shape = integers(1000, size // 64, 2), np.array([1000, 1000])
    indices = indices[np.lexsort(indices.T[::-1])]
    a = indices, floats(len(indices)), shape
    return _call(_ops.sparse.sparse_tensor_dense_mat_mul, *a, floats(1000, 64))


def _padded_rows(size: int) -> Run:
    splits = np.unique([0, *integers(size, size // 64), size])
    ragged = floats(size), np.float32(0), [splits], ["ROW_SPLITS"]
    return _call(_ops.ragged.ragged_tensor_to_tensor, [-1, -1], *ragged)


def _call(method: Callable[..., Any], *arguments: Any) -> Run:
    return functools.partial(method, *arguments)


COMPILED = [
    Threshold(
        "Convolution of float32",
        "Conv2D",
        "inputs × taps × filters / 8",
        lambda size: _call(
            _ops.nn.conv2d, _image(size // 36, 16), floats(3, 3, 16, 32), _UNIT, "SAME"
        ),
    ),
    Threshold(
        "Matrix products of float32",
        "MatMul",
        "multiplications",
        lambda size: _call(
            _ops.math.mat_mul, _rows(size // 128, 128), floats(128, 128)
        ),
    ),
    Threshold(
        "A chain in a Session",
        "planning.passes.fusion.COMPILED_FROM",
        "elements",
        _chain,
    ),
    Threshold(
        "Random ops",
        "kernels.random._philox.COMPILED_FROM",
        "blocks of 128 bits",
        lambda size: _call(_ops.random.random_uniform, [4 * size], np.float32),
    ),
    Threshold(
        "Bilinear sampling", "kernels.image._sampling.COMPILED_FROM", "outputs", _resize
    ),
    Threshold(
        "Segment reductions",
        "kernels.math._segments.COMPILED_FROM",
        "inputs",
        _segments,
    ),
    Threshold(
        "InplaceAdd, InplaceSub",
        "kernels.array.inplace.COMPILED_FROM",
        "updates",
        _inplace,
    ),
    Threshold(
        "Pooling",
        "MaxPool",
        "inputs",
        lambda size: _call(
            _ops.nn.max_pool_v1, _image(size, 32), [1, 3, 3, 1], _DOUBLE, "SAME"
        ),
    ),
    Threshold(
        "Erf of float32",
        "Erf",
        "inputs",
        lambda size: _call(_ops.math.erf, floats(size)),
    ),
    Threshold(
        "RFFT of float32",
        "RFFT",
        "inputs",
        lambda size: _call(_ops.signal.rfft, _rows(size, 256), [256]),
    ),
    Threshold(
        "Cholesky",
        "kernels.linalg._cholesky.COMPILED_FROM",
        "inputs",
        lambda size: _call(_ops.linalg.cholesky, _definite(size, 64)),
    ),
    Threshold(
        "Cumsum",
        "kernels.math.scan.COMPILED_FROM",
        "inputs",
        lambda size: _call(_ops.math.cumsum, _rows(size, 500), 1),
    ),
    Threshold(
        "Unique",
        "kernels.array.search.COMPILED_FROM",
        "inputs",
        lambda size: _call(_ops.array.unique_v1, integers(size // 10, size)),
    ),
    Threshold(
        "TopKV2, k up to 16",
        "kernels.nn.ranking.COMPILED_FROM",
        "inputs",
        lambda size: _call(_ops.nn.top_k, _rows(size, 10_000), 10),
    ),
    Threshold(
        "RaggedTensorToTensor",
        "kernels.ragged._padding.COMPILED_FROM",
        "values",
        _padded_rows,
    ),
    Threshold(
        "Fake quantization",
        "FakeQuantWithMinMaxArgs",
        "inputs",
        lambda size: _call(
            _ops.quantization.fake_quant_with_min_max_args, floats(size)
        ),
    ),
    Threshold(
        "Softmax and LogSoftmax of float32",
        "Softmax",
        "inputs",
        lambda size: _call(_ops.nn.softmax, _rows(size, 128)),
    ),
    Threshold(
        "Cast, float32 to float16",
        "Cast",
        "inputs",
        lambda size: _call(_ops.math.cast, floats(size), np.float16),
    ),
    Threshold(
        "SelectV2",
        "SelectV2",
        "inputs",
        lambda size: _call(_ops.math.select, floats(size) > 0, floats(size), 0.0),
    ),
    Threshold(
        "SparseTensorDenseMatMul",
        "kernels.sparse._product.COMPILED_FROM",
        "multiplications",
        _sparse_product,
    ),
]


def _setting(setting: str) -> tuple[object, str]:
    """What holds the threshold: an op's lowering, or a module."""
    place, _, name = setting.rpartition(".")
    if not place:
        return builtin_op(name).interfaces.lowering, "threshold"
    return importlib.import_module(f"opwright.runtime.{place}"), name


def measure() -> Iterator[Timing]:
    for threshold in COMPILED:
        owner, name = _setting(threshold.setting)
        size = getattr(owner, name)
        run = threshold.prepare(size)
        fast = median_seconds(run)
        with mock.patch.object(owner, name, math.inf):
            plain = median_seconds(run)
        yield Timing(threshold, size, plain, fast)
