"""Random values that differ on each run, in a sequence that seeds make repeatable."""

import math
import secrets
import threading
from functools import partial

import numpy as np

from opwright import Context, kernel, shape_rule
from opwright.authoring import Array, DType, no_gradient
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random._philox import Distribution, Stream
from opwright.runtime.values import shapes

_DISTRIBUTIONS: dict[str, Distribution] = {
    "RandomUniform": philox.uniform,
    "RandomStandardNormal": philox.normal,
    "TruncatedNormal": philox.truncated_normal,
}
_reserving = threading.Lock()

shape_rule(*_DISTRIBUTIONS, "RandomUniformInt")(philox.drawn_shape)
shape_rule("RandomShuffle")(shapes.unchanged)
no_gradient(*_DISTRIBUTIONS, "RandomUniformInt", "RandomShuffle")


def _reserve(blocks: int, context: Context, seed: int, seed2: int) -> Stream:
    """The next `blocks` of this node's stream, which no other run will read."""
    if not (seed or seed2):
        return Stream(secrets.randbits(64), secrets.randbits(128))
    with _reserving:
        start = Stream(seed % 2**64, seed2 % 2**64 << 64)
        stream: Stream = context.local.get("stream", start)
        context.local["stream"] = stream.skipped(blocks)
    return stream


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
    stream = _reserve(_blocks_for(shape), context, seed, seed2)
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
    stream = _reserve(_blocks_for(shape), context, seed, seed2)
    return philox.draw_between(stream, shape, minval, maxval)


@kernel("RandomShuffle")
def _shuffle(value: Array, *, seed: int, seed2: int, context: Context) -> Array:
    if value.size <= 1 or len(value) <= 1:
        return value
    count = len(value)
    stream = _reserve(-(-(count - 1) // 4), context, seed, seed2)
    steps = np.arange(count)
    return value[_after_swaps(steps + stream.words(count) % (count - steps))]


def _after_swaps(partners: Array) -> Array:
    """`range(n)` after swapping each place, in turn, with a partner at or beyond it."""
    order = np.argsort(partners, kind="stable")
    targets = partners[order]
    # Follow the swaps back to find what each place holds when its own turn comes.
    held = np.arange(len(partners))
    held[targets] = order
    while not np.array_equal(earlier := held[held], held):
        held = earlier
    # A step takes what the last step with the same partner left there, if any did.
    result = partners.copy()
    follows = np.flatnonzero(targets[1:] == targets[:-1])
    result[order[follows + 1]] = held[order[follows]]
    return result
