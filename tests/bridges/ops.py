"""Ops of every form, and with every part missing, as an author would write them."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

import opwright as ow

F = TypeVar("F", np.float32, np.float64)

seen = []  # the inputs that the kernel of SoftClip got


@ow.op
def soft_clip(x: NDArray[F], *, limit: float = 1.0) -> NDArray[F]:
    """Squeezes `x` smoothly into the range from `-limit` to `limit`."""
    seen.append(x)
    if np.isnan(x).any():
        raise ValueError("x holds a NaN")
    return limit * np.tanh(x / limit)


@ow.shape_rule(soft_clip)
def _(x):
    return x.shape


@ow.register_gradient(soft_clip)
def _(ops, op, grad):
    ratio = op.outputs[0] / op.attrs["limit"]
    return [grad * (1 - ratio * ratio)]


@ow.op
def bare(x: NDArray[F]) -> NDArray[F]:
    """Doubles `x`, with no shape rule and no gradient."""
    return 2 * x


@ow.op
def misshapen(x: NDArray[F]) -> NDArray[F]:
    """Gives fewer elements than its shape rule says."""
    return x[1:] * 2


@ow.shape_rule(misshapen)
def _(x):
    return x.shape


class Scanned(NamedTuple):
    total: NDArray[F]
    peak: ow.NonDifferentiable[NDArray[F]]
    terms: ow.Saved[NDArray[F]]


@ow.op(batched=True)
def sum_exp(x: NDArray[F], scale: float = 1.0) -> Scanned:
    """Sums `exp(scale * x)` along the last axis, with derivatives on arrays."""
    seen.append(x)
    terms = np.exp(scale * x)
    return Scanned(terms.sum(-1), x.max(-1), terms)


@ow.shape_rule(sum_exp)
def _(x):
    return x.dims[:-1], x.dims[:-1], x.dims


@ow.vjp(sum_exp)
def _(grad, _, *, terms, scale):
    return grad[..., None] * terms * scale


@ow.jvp(sum_exp)
def _(dx, *, terms, scale):
    return (dx * terms).sum(-1) * scale, None


@ow.op
def jitter(x: NDArray[F], rng: np.random.Generator) -> NDArray[F]:
    """Multiplies by noise from `rng`."""
    return x * rng.random(x.shape)


@ow.vjp(jitter)
def _(grad, *, rng):
    return grad * rng.random(grad.shape)


@ow.op
def noisy(x: NDArray[F], *, seed: int = 0, context: ow.Context) -> NDArray[F]:
    """Multiplies by noise from the context."""
    return x * context.random(seed).random(x.shape)


@ow.register_gradient(noisy)
def _(ops, op, grad):
    return [grad * op.outputs[0] / op.inputs[0]]


ow.shape_rule(jitter, noisy)(lambda x: x.shape)

library = ow.load_ops("""
    op {
      name: "Count" is_stateful: true
      input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }
    }
    op { name: "Log" is_stateful: true input_arg { name: "x" type: DT_FLOAT } }
    op {
      name: "Dropout" composite: true
      input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }
    }
    op {
      name: "Parts" composite: true
      input_arg { name: "xs" type: DT_FLOAT number_attr: "N" }
      output_arg { name: "total" type: DT_FLOAT }
      output_arg { name: "same" type: DT_FLOAT number_attr: "N" }
      output_arg { name: "largest" type: DT_INT64 }
      attr { name: "N" type: "int" has_minimum: true minimum: 1 }
    }
    """)
logged = []


@ow.kernel(library.Count)
def _(x, *, context):
    context.local["calls"] = context.local.get("calls", 0) + 1
    return x * context.local["calls"]


@ow.shape_rule(library.Count)
def _(x):
    return x.shape


@ow.kernel(library.Log)
def _(x):
    logged.append(x)


@ow.composite(library.Dropout)
def _(ops, x):
    noise = ops.random.random_uniform(ops.array.shape(x), dtype=np.float32)
    return x * ops.math.cast(noise > 0.5, np.float32)


@ow.composite(library.Parts)
def _(ops, xs):
    total = ops.math.add_n(xs)
    return total, xs, ops.math.arg_max(total, 0)


X = np.float32([0.1, -0.7, 2.0, 9.0])
CLIPPED = 2 * np.tanh(X / 2)
SLOPE = 1 - np.tanh(X / 2) ** 2
CURVATURE = -np.tanh(X / 2) * SLOPE


def assert_close(got, wanted):
    got = got.detach() if hasattr(got, "detach") else got
    assert np.shape(got) == np.shape(wanted)
    np.testing.assert_allclose(np.asarray(got), wanted, rtol=1e-5, atol=1e-6)


def compiled(function, **options):
    import torch

    return torch.compile(function, fullgraph=True, **{"backend": "aot_eager"} | options)
