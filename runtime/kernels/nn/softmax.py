"""Softmax, and the losses that networks are trained with."""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor, unbroadcast
from opwright.runtime.authoring.symbolic import shape_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.splitting import along_rows
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.nn import _softmax_loop
from opwright.runtime.kernels.nn._gradients import is_used
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims, broadcast_dims, same_size, show


@shape_rule("Softmax", "LogSoftmax")
def _shape(logits: Spec) -> Dims:
    return logits.with_rank_at_least(1)


def _shifted(logits: Array, out: Array | None = None) -> Array:
    """A copy whose rows peak at 0, so that no exponential overflows."""
    peaks = logits.max(-1, keepdims=True, initial=-np.inf)
    shifted: Array = np.subtract(logits, peaks, out=out)
    return shifted


def _softmax(logits: Array, out: Array | None = None) -> Array:
    weights = _shifted(logits, out)
    np.exp(weights, out=weights)
    weights /= weights.sum(-1, keepdims=True)
    return weights


def _log_softmax(logits: Array, out: Array | None = None) -> Array:
    shifted = _shifted(logits, out)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted


@kernel("Softmax")
@in_float32
def _softmax_kernel(logits: Array) -> Any:
    if _softmax_loop.suits(logits):
        return _softmax_loop.softmax(logits)
    return along_rows(_softmax, logits)


kernel("LogSoftmax")(in_float32(lambda logits: along_rows(_log_softmax, logits)))


def _row_sums(ops: Ops, x: Tensor) -> Tensor:
    return ops.math.sum(x, -1, keep_dims=True)


def _through_softmax(ops: Ops, softmax: Tensor, grad: Tensor) -> Tensor:
    # Twice: where one class is all but certain, the first pass rounds its term to 0.
    for _ in range(2):
        grad -= _row_sums(ops, grad * softmax)
    return grad * softmax


@register_gradient("Softmax")
def _softmax_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [_through_softmax(ops, op.outputs[0], grad)]


@register_gradient("LogSoftmax")
def _log_softmax_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [grad - _row_sums(ops, grad) * ops.math.exp(op.outputs[0])]


@shape_rule("SoftmaxCrossEntropyWithLogits")
def _dense_shape(features: Spec, labels: Spec) -> tuple[Dims, Dims]:
    first, second = (
        (None, None) if each.shape is None else each.shape
        for each in (features, labels)
    )
    dims = broadcast_dims(first, second, "features and labels")
    require(
        len(dims) == 2,
        f"features and labels must broadcast to a matrix, got shape {show(dims)}",
    )
    return dims[:1], dims


@kernel("SoftmaxCrossEntropyWithLogits")
@in_float32
def _dense_cross_entropy(features: Array, labels: Array) -> tuple[Array, Array]:
    logs = _log_softmax(np.broadcast_arrays(features, labels)[0])
    return 0 - (labels * logs).sum(-1), np.exp(logs) - labels


@register_gradient("SoftmaxCrossEntropyWithLogits")
def _dense_gradient(
    ops: Ops, op: Operation, of_loss: Tensor, of_backprop: Tensor
) -> Gradients:
    (features, labels), backprop = op.inputs, op.outputs[1]
    logits, targets = (
        ops.array.broadcast_to(each, shape_of(ops, backprop)) for each in op.inputs
    )
    weight = ops.array.expand_dims(of_loss, -1)

    def of_features() -> Tensor:
        softmax = ops.nn.softmax(logits)
        result = weight * (softmax * _row_sums(ops, targets) - targets)
        if is_used(of_backprop):
            result += _through_softmax(ops, softmax, of_backprop)
        return unbroadcast(ops, result, features)

    def of_labels() -> Tensor:
        result = -(weight * ops.nn.log_softmax(logits) + of_backprop)
        return unbroadcast(ops, result, labels)

    return of_features, of_labels


@shape_rule("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_shape(features: Spec, labels: Spec) -> tuple[Dims, Dims]:
    batch, classes = features.with_rank(2)
    batch = same_size("the rows of features and labels", batch, *labels.with_rank(1))
    if classes == 0:
        features.refuse("have a class or more")
    return (batch,), (batch, classes)


@kernel("SparseSoftmaxCrossEntropyWithLogits")
@in_float32
def _sparse_cross_entropy(features: Array, labels: Array) -> tuple[Array, Array]:
    require_in_range(labels, features.shape[1], "labels")
    backprop, chosen = _shifted(features), (np.arange(len(labels)), labels)
    logits = backprop[chosen]
    totals = np.exp(backprop, out=backprop).sum(-1)
    backprop /= totals[:, None]
    backprop[chosen] -= 1
    return np.log(totals) - logits, backprop


@register_gradient("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_gradient(
    ops: Ops, op: Operation, of_loss: Tensor, of_backprop: Tensor
) -> Gradients:
    result = ops.array.expand_dims(of_loss, -1) * op.outputs[1]
    if is_used(of_backprop):
        result += _through_softmax(ops, ops.nn.softmax(op.inputs[0]), of_backprop)
    return result, None


shape_rule("L2Loss")(lambda t: ())


@kernel("L2Loss")
@in_float32
def _l2_loss(t: Array) -> Any:
    return np.vdot(t, t) / 2


@register_gradient("L2Loss")
def _l2_loss_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [op.inputs[0] * grad]
