"""The row that trains a small convolutional network for one step, as a graph."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common_ops import Array, floats, integers
from benchmarks.rows import OURS, TENSORFLOW, Row, Run, Target

_FILTERS = (3, 3, 3, 32), (3, 3, 32, 64), (3, 3, 64, 64)
_MATRICES = (4 * 4 * 64, 128), (128, 10)
_RATE = 0.001
_UNIT, _DOUBLE = [1, 1, 1, 1], [1, 2, 2, 1]


def _batch() -> tuple[Array, Array]:
    return floats(64, 32, 32, 3), integers(10, 64)


def _initial() -> list[Array]:
    """Each layer's weights, and then its bias."""
    return [
        each
        for seed, shape in enumerate((*_FILTERS, *_MATRICES), 1)
        for each in (
            floats(*shape, seed=seed) / math.sqrt(math.prod(shape[:-1])),
            np.zeros(shape[-1], np.float32),
        )
    ]


def _tensorflow(folder: Path) -> Run:
    import tensorflow as tf

    variables = list(map(tf.Variable, _initial()))

    def step(x: Any, labels: Any) -> tuple[Any, ...]:
        with tf.GradientTape() as tape:
            for weights, bias in zip(variables[::2], variables[1::2], strict=True):
                if len(weights.shape) == 4:
                    x = tf.nn.bias_add(tf.nn.conv2d(x, weights, _UNIT, "SAME"), bias)
                    x = tf.nn.max_pool(tf.nn.relu(x), _DOUBLE, _DOUBLE, "VALID")
                else:
                    rows = tf.reshape(x, [-1, weights.shape[0]])
                    logits = tf.nn.bias_add(rows @ weights, bias)
                    x = tf.nn.relu(logits)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.reduce_mean(losses)
        for each, grad in zip(variables, tape.gradient(loss, variables), strict=True):
            each.assign_sub(_RATE * grad)
        return loss, variables[0].read_value()

    return functools.partial(tf.function(step), *map(tf.constant, _batch()))


def _ours(folder: Path) -> Run:
    import opwright as ow
    from opwright.generated import Ops

    graph = ow.Graph()
    ops: Any = Ops(ow.Scope(graph))
    images, labels = (ops.placeholder(x.dtype.type, shape=x.shape) for x in _batch())
    variables = list(map(ops.variable, _initial()))
    values = [ops.read_variable_op(each, np.float32) for each in variables]
    x = images
    for weights, bias in zip(values[::2], values[1::2], strict=True):
        if len(weights.shape) == 4:
            x = ops.nn.bias_add(ops.nn.conv2d(x, weights, _UNIT, "SAME"), bias)
            x = ops.nn.max_pool_v1(ops.nn.relu(x), _DOUBLE, _DOUBLE, "VALID")
        else:
            rows = ops.array.reshape(x, [-1, weights.shape[0]])
            logits = ops.nn.bias_add(rows @ weights, bias)
            x = ops.nn.relu(logits)
    losses = ops.nn.sparse_softmax_cross_entropy_with_logits(logits, labels).loss
    loss = ops.math.mean(losses, 0)
    steps = [ops.math.mul(grad, _RATE) for grad in ow.gradients(loss, values)]
    updates = list(map(ops.assign_sub_variable_op, variables, steps))
    updated = ops.withControlDependencies(updates)
    fetches = loss, updated.read_variable_op(variables[0], np.float32)
    feeds = dict(zip((images, labels), _batch(), strict=True))
    return functools.partial(ow.Session(graph).run, fetches, feeds)


TRAINING = Row(
    "training",
    "A training step on 64 images of 32 × 32",
    {OURS: _ours, TENSORFLOW: _tensorflow},
    Target(tensorflow=1.0),
)
