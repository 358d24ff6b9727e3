"""Softmax, and the losses that networks are trained with."""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor, unbroadcast
from opwright.runtime.authoring.elementwise import zeroed
from opwright.runtime.authoring.symbolic import shape_of
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.splitting import along_rows
from opwright.runtime.compute.sums import LONG, total
from opwright.runtime.jit.tensors import Lazy, apply
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.nn._gradients import is_used
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims, broadcast_dims, same_size, show

# A logarithm of a probability that at most one class can exceed.
_LIKELY = -0.5


@shape_rule("Softmax", "LogSoftmax")
def _shape(logits: Spec) -> Dims:
    return logits.with_rank_at_least(1)


def _totals(x: Array) -> Any:
    """Each row's sum, with the axis kept. NumPy adds a contiguous one pairwise."""
    if x.flags.c_contiguous:
        return x.sum(-1, keepdims=True)
    return total(x, (x.ndim - 1,))[..., None]


def _softmax(logits: Array, out: Array | None = None) -> Array:
    # With rows that peak at 0, no exponential overflows.
    peaks = logits.max(-1, keepdims=True, initial=-np.inf)
    weights: Array = np.subtract(logits, peaks, out=out)
    np.exp(weights, out=weights)
    weights /= _totals(weights)
    return weights


def _weights(logits: Array, out: Array | None = None) -> tuple[Array, Array, Array]:
    """Rows shifted to peak at 0, their exponentials, and each sum of those less 1.

    The peak's own 1 is left out of the sum, where it would swamp the unlikely classes.
    """
    rows = logits.reshape(-1, logits.shape[-1])
    peaks = np.arange(len(rows)), rows.argmax(-1)
    shifted = np.subtract(rows, rows[peaks][:, None], out=out)
    weights = np.exp(shifted)
    weights[peaks] -= 1
    rest = _totals(weights)
    weights[peaks] += 1
    return shifted, weights, rest


def _log_softmax(logits: Array, out: Array | None = None) -> Array:
    if not logits.size:
        return logits
    shifted, _, rest = _weights(logits, out)
    shifted -= np.log1p(rest)
    return shifted.reshape(logits.shape)


@lowering("Softmax", threshold=100_000)
def _lowered(logits: Lazy) -> Lazy:
    weights = apply("exp", logits - logits.reduce("max", [-1]))
    return weights / weights.reduce("sum", [-1])


@kernel("Softmax")
@in_float32
def _softmax_kernel(logits: Array) -> Any:
    return along_rows(_softmax, logits)


@lowering("LogSoftmax", threshold=100_000)
def _lowered_log(logits: Lazy) -> Lazy:
    """As in `_weights`, the peak's own 1 is kept apart from the others' sum."""
    shifted = logits - logits.reduce("max", [-1])
    is_peak = apply("equal", shifted, 0)
    others = (apply("exp", shifted) - is_peak).reduce("sum", [-1])
    return shifted - apply("log1p", others + (is_peak.reduce("sum", [-1]) - 1))


@kernel("LogSoftmax")
@in_float32
def _log_softmax_kernel(logits: Array) -> Any:
    return along_rows(_log_softmax, logits)


def _row_sums(ops: Ops, x: Tensor) -> Tensor:
    return ops.math.sum(x, -1, keep_dims=True)


def _through_softmax(ops: Ops, softmax: Tensor, grad: Tensor) -> Tensor:
    # Twice: where one class is all but certain, the first pass rounds its term to 0.
    for _ in range(2):
        grad -= _row_sums(ops, grad * softmax)
    return grad * softmax


@register_gradient("Softmax")
@in_wider_dtype
def _softmax_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [_through_softmax(ops, op.outputs[0], grad)]


def _through_log_softmax(ops: Ops, logs: Tensor, grad: Tensor) -> Tensor:
    """`grad - sum(grad) * softmax`, without cancellation for a likely class."""
    is_likely = logs > _LIKELY
    own = ops.math.select(is_likely, grad, 0)
    others = ops.math.select(is_likely, 0, grad)
    rest = _row_sums(ops, others)
    shared = ops.math.select(is_likely, rest, rest + _row_sums(ops, own))
    return others - shared * ops.math.exp(logs) - own * ops.math.expm1(logs)


@register_gradient("LogSoftmax")
@in_wider_dtype
def _log_softmax_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [_through_log_softmax(ops, op.outputs[0], grad)]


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
    terms = labels * logs
    if not np.isfinite(terms).all():  # finite logits may be too far apart to subtract
        terms = zeroed((labels == 0) & np.isfinite(features) & np.isinf(logs), terms)
    backprop, is_likely = np.exp(logs) - labels, logs > _LIKELY
    targets = np.broadcast_to(labels, logs.shape)[is_likely]
    backprop[is_likely] = np.expm1(logs[is_likely]) + (1 - targets)
    return 0 - _totals(terms)[:, 0], backprop


@register_gradient("SoftmaxCrossEntropyWithLogits")
@in_wider_dtype
def _dense_gradient(
    ops: Ops, op: Operation, of_loss: Tensor, of_backprop: Tensor
) -> Gradients:
    (features, labels), backprop = op.inputs, op.outputs[1]
    logits, targets = (
        ops.array.broadcast_to(each, shape_of(ops, backprop)) for each in op.inputs
    )
    weight = ops.array.expand_dims(of_loss, -1)

    def of_features() -> Tensor:
        logs = ops.nn.log_softmax(logits)
        result = weight * _through_log_softmax(ops, logs, -targets)
        if is_used(of_backprop):
            result += _through_softmax(ops, ops.nn.softmax(logits), of_backprop)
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
    shifted, backprop, rest = _weights(features)
    chosen = np.arange(len(labels)), labels
    backprop /= 1 + rest
    losses = np.log1p(rest[:, 0]) - shifted[chosen]
    backprop[chosen] = np.expm1(-losses)
    return losses, backprop


@register_gradient("SparseSoftmaxCrossEntropyWithLogits")
@in_wider_dtype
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
    values, limits = t.reshape(-1), np.finfo(t.dtype)
    whole = len(values) - len(values) % LONG
    rows, rest = values[:whole].reshape(-1, LONG), values[whole:]
    squares = np.vecdot(rows, rows).sum() + np.vdot(rest, rest)
    if limits.tiny * t.size <= squares <= limits.max:
        return squares / 2
    # Some square left the range. A power of two brings them back without rounding.
    _, exponent = np.frexp(abs(values).max())
    return np.ldexp(np.square(np.ldexp(values, -exponent)).sum(), 2 * exponent - 1)


@register_gradient("L2Loss")
def _l2_loss_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [op.inputs[0] * grad]
