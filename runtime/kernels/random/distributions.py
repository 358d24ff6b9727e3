"""Draws from distributions whose parameters are tensors."""

import math
from collections.abc import Callable

import numpy as np

from opwright import Context, Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
    no_gradient,
    unbroadcast,
)
from opwright.runtime.authoring.symbolic import cast_to
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random import _rejection as rejection
from opwright.runtime.kernels.random._philox import Stream
from opwright.runtime.kernels.random._seeding import reserve, stream_of
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

no_gradient("Multinomial", "StatelessMultinomial", "RandomPoissonV2")


@shape_rule("Multinomial", "StatelessMultinomial")
def _classes_shape(logits: Spec, num_samples: Spec, *seed: Spec) -> Shape:
    for each in seed:
        each.with_shape((2,))
    batch, classes = logits.with_rank(2)
    if classes == 0:
        logits.refuse("have a class or more")
    return batch, num_samples.as_size()


def _classes(stream: Stream, logits: Array, count: int) -> Array:
    require_fits((len(logits), count, 4), np.float64)
    finite = np.where(np.isfinite(logits), logits.astype(np.float64), -np.inf)
    weights = np.nan_to_num(np.exp(finite - finite.max(1, keepdims=True)))
    totals = weights.cumsum(1)
    fractions = philox.uniform(stream, len(logits) * count, np.float64)
    targets = fractions.reshape(len(logits), count) * totals[:, -1:]
    # Complex numbers sort by their real part first, so one search serves every row.
    rows = np.arange(len(logits))[:, None]
    places = np.searchsorted((rows + 1j * totals).ravel(), rows + 1j * targets, "right")
    return np.asarray(places - rows * logits.shape[1])


@kernel("Multinomial")
def _multinomial(
    logits: Array, num_samples: Array, *, seed: int, seed2: int, context: Context
) -> Array:
    count = int(num_samples)
    blocks = len(logits) * -(-count // 4) * 8 * philox.RESERVED_WORDS
    return _classes(reserve(blocks, context, seed, seed2), logits, count)


@kernel("StatelessMultinomial")
def _stateless_multinomial(logits: Array, num_samples: Array, seed: Array) -> Array:
    return _classes(stream_of(seed), logits, int(num_samples))


@shape_rule("RandomGamma", "RandomPoissonV2")
def _samples_shape(shape: Spec, parameter: Spec) -> Shape:
    shape.with_rank(1)
    return *shape.as_shape(), *parameter.dims


def _samples(
    distribution: Callable[[Stream, Array], Array],
    shape: Array,
    parameter: Array,
    context: Context,
    *seeds: int,
) -> Array:
    """`shape` values for each element of `parameter`, whose axes come last."""
    count = math.prod(shape.tolist())
    require_fits((count, parameter.size, 16), np.float64)
    stream = reserve(count * parameter.size * philox.RESERVED_WORDS, context, *seeds)
    values = distribution(stream, np.repeat(parameter.astype(np.float64), count))
    by_sample = values.reshape(parameter.size, count).T
    return by_sample.reshape((*shape.tolist(), *parameter.shape))


@kernel("RandomGamma")
def _gamma(
    shape: Array, alpha: Array, *, seed: int, seed2: int, context: Context
) -> Array:
    require(
        not (alpha < 0).any(), f"alpha must not be negative, got {alpha.min(initial=0)}"
    )
    return _samples(rejection.gamma, shape, alpha, context, seed, seed2)


@register_gradient("RandomGamma")
def _gamma_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """Implicit reparameterisation: a sample moves so as to keep its quantile."""
    alpha = op.inputs[1]
    a, x = (cast_to(ops, each, np.float64) for each in (alpha, op.outputs[0]))
    inverse_density = ops.math.exp(x + ops.math.lgamma(a) - ops.math.xlogy(a - 1, x))
    slope = -ops.math.mul_no_nan(inverse_density, ops.math.igamma_grad_a(a, x))
    return None, unbroadcast(ops, grad * cast_to(ops, slope, alpha.dtype), alpha)


@kernel("RandomPoissonV2")
def _poisson(
    shape: Array, rate: Array, *, dtype: DType, seed: int, seed2: int, context: Context
) -> Array:
    require(not np.isnan(rate).any(), "rate must hold no NaN")
    counts = _samples(rejection.poisson, shape, rate, context, seed, seed2)
    if dtypes.is_integer(dtype):
        require(
            float(counts.max(initial=0)) <= np.iinfo(dtype).max,
            f"rate must give counts that fit {dtypes.name_of(dtype)}, "
            f"got {rate.max(initial=0)}",
        )
    return counts.astype(dtype)
