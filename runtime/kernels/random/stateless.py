"""Random values that depend only on the inputs, so equal seeds give equal results."""

from functools import partial

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random._philox import Distribution
from opwright.runtime.kernels.random._seeding import key_and_counter, stream_of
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

no_gradient(*_SEEDED, *_KEYED, "StatelessRandomGetKeyCounter")
no_gradient("StatelessRandomGetKeyCounterAlg", "StatelessShuffle")


@shape_rule("StatelessRandomGetKeyCounter")
def _key_and_counter_shape(seed: Spec) -> tuple[Shape, Shape]:
    return (1,), seed.with_shape((2,))


kernel("StatelessRandomGetKeyCounter")(key_and_counter)


@shape_rule("StatelessRandomGetKeyCounterAlg")
def _generator_shape(seed: Spec) -> tuple[Shape, ...]:
    return *_key_and_counter_shape(seed), ()


@kernel("StatelessRandomGetKeyCounterAlg")
def _generator(seed: Array) -> tuple[Array, Array, int]:
    return *key_and_counter(seed), _PHILOX


@shape_rule(*_SEEDED)
def _seeded_shape(shape: Spec, seed: Spec, *bounds: Spec) -> Shape:
    seed.with_shape((2,))
    return philox.drawn_shape(shape, *bounds)


def _check_generator(key: Spec, counter: Spec, alg: Spec) -> None:
    key.with_shape((1,))
    if counter.with_rank(1) in ((0,), (1,)):
        counter.refuse("hold 2 numbers")
    require(
        alg.as_int() in (_PHILOX, _AUTOMATIC, None),
        f"alg must be {_PHILOX} (Philox) or {_AUTOMATIC} (automatic), got {alg.value}",
    )


@shape_rule(*_KEYED)
def _keyed_shape(
    shape: Spec, key: Spec, counter: Spec, alg: Spec, *bounds: Spec
) -> Shape:
    _check_generator(key, counter, alg)
    return philox.drawn_shape(shape, *bounds)


def _draw(
    distribution: Distribution, /, shape: Array, *source: Array, dtype: DType
) -> Array:
    return philox.draw(distribution, stream_of(*source), shape, dtype)


for _op, _distribution in _DISTRIBUTIONS.items():
    kernel(_op, f"{_op}V2")(partial(_draw, _distribution))


@kernel("StatelessRandomUniformInt", "StatelessRandomUniformIntV2")
def _draw_between(shape: Array, *rest: Array) -> Array:
    *source, minval, maxval = rest
    return philox.draw_between(stream_of(*source), shape, minval, maxval)


@shape_rule("StatelessShuffle")
def _shuffled_shape(value: Spec, key: Spec, counter: Spec, alg: Spec) -> Spec:
    _check_generator(key, counter, alg)
    return value


@kernel("StatelessShuffle")
def _shuffle(value: Array, *source: Array) -> Array:
    return philox.shuffled(stream_of(*source), value) if value.size > 1 else value
