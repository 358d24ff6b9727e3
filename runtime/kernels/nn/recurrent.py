"""Recurrent cells, each a whole step or a whole sequence in one op."""

from functools import partial
from typing import Any

import numpy as np

from opwright import (
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Tensor, no_gradient
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.kernels.nn._gradients import is_used
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dim, Dims

# The order of the gates' columns in `w` and `b`: input, cell input, forget, output.
_ICFO, _IFCO = "icfo", "ifco"
_OUTPUTS = 7

no_gradient("LSTMBlockCell", "GRUBlockCell", "BlockLSTMGrad", "BlockLSTMGradV2")


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _check_gates(w: Spec, b: Spec, inputs: Dim, cells: Dim, gates: int) -> None:
    columns = shapes.product([cells, gates])
    b.with_shape(w.with_shape((shapes.total([inputs, cells]), columns))[1:])


def _lstm_dims(x: Dims, cs_prev: Spec, h_prev: Spec, *weights: Spec) -> Dims:
    """The shape of each output, for an input of shape `x`."""
    w, *peepholes, b = weights
    batch, cells = h_prev.with_shape(cs_prev.with_shape((x[-2], None)))
    if cells is None and (columns := b.with_rank(1)[0]) is not None:
        cells = columns // 4
    _check_gates(w, b, x[-1], cells, 4)
    for each in peepholes:
        each.with_shape((cells,))
    return (*x[:-2], batch, cells)


def _lstm(
    order: str,
    steps: int,
    x: Array,
    cs: Array,
    h: Array,
    *weights: Array,
    use_peephole: bool,
    cell_clip: float,
    forget_bias: float = 0.0,
) -> tuple[Array, ...]:
    w, wci, wcf, wco, b = weights
    require_fits((_OUTPUTS + 4, len(x), *cs.shape), x.dtype)
    outputs = np.zeros((_OUTPUTS, len(x), *cs.shape), x.dtype)
    of_x, of_h = np.split(w, [x.shape[-1]])
    for step, from_x in enumerate(
        np.tensordot(x[: steps * bool(cs.size)], of_x, 1) + b
    ):
        gates = dict(zip(order, np.split(from_x + h @ of_h, 4, 1), strict=True))
        if use_peephole:
            gates["i"] += cs * wci
            gates["f"] += cs * wcf
        i, f = _sigmoid(gates["i"]), _sigmoid(gates["f"] + forget_bias)
        ci = np.tanh(gates["c"])
        cs = ci * i + cs * f
        if cell_clip > 0:
            cs = cs.clip(-cell_clip, cell_clip)
        o = _sigmoid(gates["o"] + cs * wco if use_peephole else gates["o"])
        co = np.tanh(cs)
        h = co * o
        outputs[:, step] = i, cs, f, o, ci, co, h
    return tuple(outputs)


@shape_rule("LSTMBlockCell")
def _cell_shapes(x: Spec, *rest: Spec) -> list[Dims]:
    return [_lstm_dims(x.with_rank(2), *rest)] * _OUTPUTS


@kernel("LSTMBlockCell")
@in_float32
def _cell(x: Array, *rest: Array, T: type, **attrs: Any) -> tuple[Array, ...]:
    return tuple(each[0] for each in _lstm(_ICFO, 1, x[None], *rest, **attrs))


@shape_rule("BlockLSTM", "BlockLSTMV2")
def _sequence_shapes(seq_len_max: Spec, x: Spec, *rest: Spec) -> list[Dims]:
    steps, dims = seq_len_max.as_size(), x.with_rank(3)
    require(
        dims[0] is None or (steps or 0) <= dims[0],
        f"seq_len_max must be at most the {dims[0]} steps of x, got {steps}",
    )
    return [_lstm_dims(dims, *rest)] * _OUTPUTS


def _sequence(
    order: str, /, seq_len_max: Array, *rest: Array, T: type, **attrs: Any
) -> tuple[Array, ...]:
    return in_float32(partial(_lstm, order, int(seq_len_max)))(*rest, **attrs)


kernel("BlockLSTM")(partial(_sequence, _ICFO))
kernel("BlockLSTMV2")(partial(_sequence, _IFCO))


@shape_rule("BlockLSTMGrad", "BlockLSTMGradV2")
def _backprop_shapes(*inputs: Spec) -> list[Dims]:
    dims = _sequence_shapes(*inputs[:9])[0]
    for each in inputs[9:]:
        each.with_shape(dims)
    ranks = (3, 2, 2, 2, 1, 1, 1, 1)
    return list(map(Spec.with_rank, inputs[1:9], ranks))


def _through_time(
    order: str, steps: int, *inputs: Array, use_peephole: bool
) -> tuple[Array, ...]:
    x, cs_prev, h_prev, w, wci, wcf, wco, b = inputs[:8]
    i, cs, f, o, ci, co, h, cs_grad, h_grad = inputs[8:]
    cs_before = np.concatenate([cs_prev[None], cs])[:-1]
    h_before = np.concatenate([h_prev[None], h])[:-1]
    of_x, of_h = np.split(w, [x.shape[-1]])
    dgates = np.zeros((*x.shape[:2], len(b)), x.dtype)
    d = dict(zip(order, np.split(dgates, 4, 2), strict=True))
    dcs, dh = np.zeros_like(cs_prev), np.zeros_like(h_prev)
    for t in reversed(range(steps * bool(cs.size))):
        dh = dh + h_grad[t]
        d["o"][t] = dh * co[t] * o[t] * (1 - o[t])
        dcs = dcs + cs_grad[t] + dh * o[t] * (1 - co[t] ** 2)
        if use_peephole:
            dcs += d["o"][t] * wco
        d["c"][t] = dcs * i[t] * (1 - ci[t] ** 2)
        d["i"][t] = dcs * ci[t] * i[t] * (1 - i[t])
        d["f"][t] = dcs * cs_before[t] * f[t] * (1 - f[t])
        dcs, dh = dcs * f[t], dgates[t] @ of_h.T
        if use_peephole:
            dcs += d["i"][t] * wci + d["f"][t] * wcf
    seen = {"i": cs_before, "f": cs_before, "o": cs}
    peepholes = [
        (d[gate] * state)[: steps * use_peephole].sum((0, 1))
        for gate, state in seen.items()
    ]
    joined = np.concatenate([x, h_before], 2)
    dw = np.tensordot(joined[:steps], dgates[:steps], ([0, 1], [0, 1]))
    return dgates @ of_x.T, dcs, dh, dw, *peepholes, dgates.sum((0, 1))


def _backprop(
    order: str, /, seq_len_max: Array, *rest: Array, use_peephole: bool
) -> tuple[Array, ...]:
    backward = in_float32(partial(_through_time, order, int(seq_len_max)))
    return backward(*rest, use_peephole=use_peephole)


kernel("BlockLSTMGrad")(partial(_backprop, _ICFO))
kernel("BlockLSTMGradV2")(partial(_backprop, _IFCO))


@register_gradient("BlockLSTM", "BlockLSTMV2")
def _sequence_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    of_i, of_cs, *of_gates, of_h = grads
    if any(map(is_used, [of_i, *of_gates])):
        raise UnimplementedError("only the outputs cs and h have a gradient")
    i, cs, f, *rest = op.outputs
    inputs: list[Any] = [*op.inputs, i, cs, f, *rest, of_cs, of_h]
    if (limit := op.attrs["cell_clip"]) > 0:
        # Closed gates let nothing back through a state that was clipped.
        is_free = ops.math.cast(ops.math.abs(cs) < limit, cs.dtype)
        inputs[9], inputs[11] = i * is_free, f * is_free
    nn: Any = ops.nn
    backward = nn.block_lstm_grad if op.type == "BlockLSTM" else nn.block_lstm_grad_v2
    return None, *backward(*inputs, op.attrs["use_peephole"]).outputs()


@shape_rule("GRUBlockCell")
def _gru_shapes(
    x: Spec, h_prev: Spec, w_ru: Spec, w_c: Spec, b_ru: Spec, b_c: Spec
) -> list[Dims]:
    batch, inputs = x.with_rank(2)
    dims = h_prev.with_shape((batch, None))
    _check_gates(w_ru, b_ru, inputs, dims[1], 2)
    _check_gates(w_c, b_c, inputs, dims[1], 1)
    return [dims] * 4


@kernel("GRUBlockCell")
def _gru(
    x: Array, h_prev: Array, w_ru: Array, w_c: Array, b_ru: Array, b_c: Array
) -> tuple[Array, ...]:
    r, u = np.split(_sigmoid(np.hstack([x, h_prev]) @ w_ru + b_ru), 2, 1)
    c = np.tanh(np.hstack([x, h_prev * r]) @ w_c + b_c)
    return r, u, c, u * (h_prev - c) + c
