"""The rows that time one eager op."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common_ops import COMMON_OPS, Array, Stored, floats, int32, integers
from benchmarks.rows import JAX, OURS, PYTORCH, TENSORFLOW, Prepare, Row, Run, Target

Arguments = Callable[[], dict[str, Any]]
SEGMENTS = 10_000
# Where `tf.raw_ops` does not use the name in the op's definition.
_OUR_NAMES = {("Sum", "axis"): "reduction_indices"}


def _ours(op: str, arguments: Arguments, folder: Path) -> Run:
    import opwright as ow
    from opwright import generated

    scope, create = ow.Scope(), getattr(generated, op).create

    def converted(value: Any) -> Any:
        if isinstance(value, Stored):
            return generated.Variable.create(scope, value.value)
        # An array of numbers is a tensor as it is; one of objects must be read.
        is_text = isinstance(value, np.ndarray) and value.dtype == object
        return scope.constant(value) if is_text else value

    given = {_OUR_NAMES.get((op, k), k): converted(v) for k, v in arguments().items()}
    return functools.partial(create, scope, **given)


def _tensorflow(op: str, arguments: Arguments, folder: Path) -> Run:
    import tensorflow as tf

    def converted(value: Any) -> Any:
        if isinstance(value, Stored):
            return tf.Variable(value.value).handle
        if isinstance(value, list):
            return list(map(converted, value))
        return tf.constant(value) if isinstance(value, np.ndarray) else value

    given = {name: converted(value) for name, value in arguments().items()}
    return functools.partial(getattr(tf.raw_ops, op), **given)


def _both(op: str, arguments: Arguments) -> dict[str, Prepare]:
    return {
        OURS: functools.partial(_ours, op, arguments),
        TENSORFLOW: functools.partial(_tensorflow, op, arguments),
    }


def _segment_product(shape: tuple[int, ...]) -> dict[str, Prepare]:
    def inputs() -> tuple[Array, Array]:
        # Near 1, so that no product overflows or turns subnormal.
        return 1 + floats(*shape) / np.float32(100), integers(SEGMENTS, shape[0])

    def arguments() -> dict[str, Any]:
        data, ids = inputs()
        return {"data": data, "segment_ids": ids, "num_segments": int32(SEGMENTS)}

    def with_jax(folder: Path) -> Run:
        import jax

        data, ids = map(jax.numpy.asarray, inputs())
        product = jax.jit(lambda data, ids: jax.ops.segment_prod(data, ids, SEGMENTS))
        return lambda: product(data, ids).block_until_ready()

    def with_pytorch(folder: Path) -> Run:
        import torch

        data, ids = map(torch.from_numpy, inputs())
        places = ids.long().reshape(-1, *[1] * (data.ndim - 1)).expand(shape)
        size = (SEGMENTS, *shape[1:])
        return lambda: torch.ones(size).scatter_reduce_(0, places, data, "prod")

    peers = {JAX: with_jax, PYTORCH: with_pytorch}
    return _both("UnsortedSegmentProd", arguments) | peers


def _row_updates() -> dict[str, Array]:
    rows = np.random.default_rng(0).choice(1_000_000, 100_000, replace=False)
    return {"x": floats(1_000_000, 64), "i": int32(rows), "v": floats(100_000, 64)}


def _subtract_with_jax(folder: Path) -> Run:
    import jax

    table, rows, updates = map(jax.numpy.array, _row_updates().values())
    # Donating the table lets JAX write into it.
    subtract = jax.jit(lambda x, i, v: x.at[i].subtract(v), donate_argnums=0)

    def run() -> Any:
        nonlocal table
        table = subtract(table, rows, updates).block_until_ready()
        return table

    return run


def _subtract_with_pytorch(folder: Path) -> Run:
    import torch

    table, rows, updates = map(torch.from_numpy, _row_updates().values())
    return lambda: table.index_add_(0, rows, updates, alpha=-1)


TARGETED = [
    Row(
        "eager",
        "Eager AddV2 on four floats, through the wrapper",
        _both("AddV2", lambda: {"x": floats(4), "y": floats(4, seed=1)}),
        Target(tensorflow=0.5),
    ),
    Row(
        "segment-rows",
        "UnsortedSegmentProd, 1M × 32 float32 into 10,000 segments",
        _segment_product((1_000_000, 32)),
        Target(tensorflow=0.05, best_peer=1.0),
    ),
    Row(
        "segment-scalars",
        "UnsortedSegmentProd, 10M scalars",
        _segment_product((10_000_000,)),
        Target(best_peer=1.0),
    ),
    Row(
        "inplace",
        "InplaceSub, 100,000 rows of 64 in a table of 1M",
        _both("InplaceSub", _row_updates)
        | {JAX: _subtract_with_jax, PYTORCH: _subtract_with_pytorch},
        Target(tensorflow=0.17, best_peer=0.7),
    ),
]
COMMON = [
    Row(
        op.name,
        op.work,
        _both(op.name, op.arguments),
        Target(8.0 if op.group == "strings" else 1.5),
    )
    for op in COMMON_OPS
]
