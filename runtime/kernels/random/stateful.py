"""Random values that differ on each run, in a sequence that seeds make repeatable."""

import math
from functools import partial

from opwright import Context, kernel, shape_rule
from opwright.authoring import Array, DType, no_gradient
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random._philox import Distribution
from opwright.runtime.kernels.random._seeding import reserve
from opwright.runtime.values import shapes

_DISTRIBUTIONS: dict[str, Distribution] = {
    "RandomUniform": philox.uniform,
    "RandomStandardNormal": philox.normal,
    "TruncatedNormal": philox.truncated_normal,
}

shape_rule(*_DISTRIBUTIONS, "RandomUniformInt")(philox.drawn_shape)
shape_rule("RandomShuffle")(shapes.unchanged)
no_gradient(*_DISTRIBUTIONS, "RandomUniformInt", "RandomShuffle")


def _blocks_for(shape: Array) -> int:
    return int(math.prod(shape.tolist())) * philox.RESERVED_WORDS


def _draw(
    distribution: Distribution,
    /,
    shape: Array,
    *,
    dtype: DType,
    seed: int,
    seed2: int,
    context: Context,
) -> Array:
    stream = reserve(_blocks_for(shape), context, seed, seed2)
    return philox.draw(distribution, stream, shape, dtype)


for _op, _distribution in _DISTRIBUTIONS.items():
    kernel(_op)(partial(_draw, _distribution))


@kernel("RandomUniformInt")
def _draw_between(
    shape: Array,
    minval: Array,
    maxval: Array,
    *,
    seed: int,
    seed2: int,
    context: Context,
) -> Array:
    stream = reserve(_blocks_for(shape), context, seed, seed2)
    return philox.draw_between(stream, shape, minval, maxval)


@kernel("RandomShuffle")
def _shuffle(value: Array, *, seed: int, seed2: int, context: Context) -> Array:
    if value.size <= 1 or len(value) <= 1:
        return value
    count = len(value)
    stream = reserve(-(-(count - 1) // 4), context, seed, seed2)
    return philox.shuffled(stream, value)
