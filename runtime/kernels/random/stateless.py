"""Random values that depend only on the inputs, so equal seeds give equal results."""

from functools import partial

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random._philox import Distribution, Stream
from opwright.runtime.values.errors import require

_DISTRIBUTIONS: dict[str, Distribution] = {
    "StatelessRandomUniform": philox.uniform,
    "StatelessRandomUniformFullInt": philox.any_integer,
    "StatelessRandomNormal": philox.normal,
    "StatelessTruncatedNormal": philox.truncated_normal,
}
_SEEDED = [*_DISTRIBUTIONS, "StatelessRandomUniformInt"]
_KEYED = [f"{op}V2" for op in _SEEDED]
_PHILOX, _AUTOMATIC = 1, 3
_SCRAMBLING_KEY = 0x02461E29_3EC8F720

no_gradient(*_SEEDED, *_KEYED, "StatelessRandomGetKeyCounter")


def _number(halves: Array) -> int:
    """Two 64-bit integers, the low one first, as one number."""
    low, high = (half % 2**64 for half in halves[:2].tolist())
    return int(high << 64 | low)


@shape_rule("StatelessRandomGetKeyCounter")
def _key_and_counter_shape(seed: Spec) -> tuple[Shape, Shape]:
    return (1,), seed.with_shape((2,))


@kernel("StatelessRandomGetKeyCounter")
def _key_and_counter(seed: Array) -> tuple[Array, Array]:
    key, high = philox.any_integer(Stream(_SCRAMBLING_KEY, _number(seed)), 2, np.uint64)
    return np.array([key]), np.array([0, high], np.uint64)


def _stream(*source: Array) -> Stream:
    """The stream of a seed, or of a key, a counter and an algorithm."""
    key, counter = _key_and_counter(*source) if len(source) == 1 else source[:2]
    return Stream(int(key[0]), _number(counter))


@shape_rule(*_SEEDED)
def _seeded_shape(shape: Spec, seed: Spec, *bounds: Spec) -> Shape:
    seed.with_shape((2,))
    return philox.drawn_shape(shape, *bounds)


@shape_rule(*_KEYED)
def _keyed_shape(
    shape: Spec, key: Spec, counter: Spec, alg: Spec, *bounds: Spec
) -> Shape:
    key.with_shape((1,))
    if counter.with_rank(1) in ((0,), (1,)):
        counter.refuse("hold 2 numbers")
    require(
        alg.as_int() in (_PHILOX, _AUTOMATIC, None),
        f"alg must be {_PHILOX} (Philox) or {_AUTOMATIC} (automatic), got {alg.value}",
    )
    return philox.drawn_shape(shape, *bounds)


def _draw(
    distribution: Distribution, /, shape: Array, *source: Array, dtype: DType
) -> Array:
    return philox.draw(distribution, _stream(*source), shape, dtype)


for _op, _distribution in _DISTRIBUTIONS.items():
    kernel(_op, f"{_op}V2")(partial(_draw, _distribution))


@kernel("StatelessRandomUniformInt", "StatelessRandomUniformIntV2")
def _draw_between(shape: Array, *rest: Array) -> Array:
    *source, minval, maxval = rest
    return philox.draw_between(_stream(*source), shape, minval, maxval)
