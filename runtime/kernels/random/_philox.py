"""The Philox 4x32-10 generator, and the distributions drawn from its words.

Philox encrypts a counter, so any block of a stream can be computed without the ones
before it (Salmon, Moraes, Dror and Shaw, "Parallel random numbers", 2011).
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from opwright import Spec
from opwright.authoring import Array, DType, Shape
from opwright.runtime.compute.compiled import compiled, may_run_generated_code
from opwright.runtime.compute.splitting import in_blocks
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require

# Words set aside for each value of a distribution that rejects some of its draws.
RESERVED_WORDS = 256
# Blocks from which the compiled loop is used. It is several times as fast, but below
# this the NumPy one takes a few milliseconds, and loading Numba would take longer.
COMPILED_FROM = 50_000
_ROUNDS = 10
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.outer(range(_ROUNDS), [0x9E3779B9, 0xBB67AE85]).astype(np.uint64)
_WORD = np.uint64(2**32 - 1)


class Stream(NamedTuple):
    """Blocks of four random 32-bit words, from a 64-bit key and a 128-bit counter."""

    key: int
    counter: int

    def blocks(self, offsets: Array) -> Array:
        """The blocks that lie these distances past the counter, one to a row."""
        words = np.empty((len(offsets), 4), np.uint32)
        halves = np.array([self.counter % 2**64, self.counter >> 64], np.uint64)
        key = np.array([self.key % 2**32, self.key >> 32], np.uint64)
        keys = key + _KEY_STEPS & _WORD
        inputs = offsets.astype(np.uint64, copy=False), halves, keys, words
        if len(offsets) >= COMPILED_FROM and may_run_generated_code():
            in_parallel(_encrypt_compiled, len(offsets), *inputs)
        else:
            _encrypt(*inputs)
        return words

    def words(self, count: int) -> Array:
        """The first `count` words."""
        return self.blocks(np.arange(-(-count // 4), dtype=np.uint64)).ravel()[:count]

    def skipped(self, blocks: int) -> "Stream":
        """The stream that starts `blocks` later."""
        return Stream(self.key, (self.counter + blocks) % 2**128)


def _encrypt(offsets: Array, counter: Array, keys: Array, words: Array) -> None:
    low = counter[0] + offsets
    high = counter[1] + (low < offsets)
    a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
    for first, second in keys:
        a *= _MULTIPLIERS[0]
        c *= _MULTIPLIERS[1]
        a, b, c, d = c >> 32 ^ b ^ first, c & _WORD, a >> 32 ^ d ^ second, a & _WORD
    words.T[:] = a, b, c, d


@compiled()
def _encrypt_compiled(
    start: int, stop: int, offsets: Array, counter: Array, keys: Array, words: Array
) -> None:
    offsets, flat = offsets[start:stop], words[start:stop].reshape(-1)
    for block in range(len(offsets)):
        low = counter[0] + offsets[block]
        high = counter[1] + np.uint64(low < offsets[block])
        a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
        for step in range(_ROUNDS):
            # With the masks the compiler sees that the factors have only 32 bits.
            first, second = keys[step, 0] & _WORD, keys[step, 1] & _WORD
            a *= _MULTIPLIERS[0]
            c *= _MULTIPLIERS[1]
            a, b, c, d = c >> 32 ^ b ^ first, c & _WORD, a >> 32 ^ d ^ second, a & _WORD
        at = 4 * block
        flat[at], flat[at + 1], flat[at + 2], flat[at + 3] = a, b, c, d


Distribution: TypeAlias = Callable[[Stream, int, DType], Array]


def drawn_shape(shape: Spec, *bounds: Spec) -> Shape:
    """The shape rule of an op that fills `shape`, between any scalar `bounds`."""
    for bound in bounds:
        bound.with_rank(0)
    shape.with_rank(1)
    return shape.as_shape()


def draw(
    distribution: Distribution, stream: Stream, shape: Array, dtype: DType
) -> Array:
    """A tensor filled from `distribution` in row-major order."""
    sizes = shape.tolist()
    return distribution(stream, math.prod(sizes), dtype).reshape(sizes)


def draw_between(stream: Stream, shape: Array, minval: Array, maxval: Array) -> Array:
    """A tensor of integers in `[minval, maxval)`."""
    low, high = int(minval), int(maxval)
    require(
        low < high or not shape.all(),
        f"minval must be below maxval, got {low} and {high}",
    )
    unsigned = np.dtype(f"u{minval.itemsize}").type
    bits = draw(any_integer, stream, shape, unsigned)
    return np.asarray(bits % max(high - low, 1) + minval.astype(unsigned)).view(
        minval.dtype
    )


def any_integer(stream: Stream, count: int, dtype: DType) -> Array:
    """Integers of which every bit is random."""
    size = np.dtype(dtype).itemsize
    words = stream.words(count * size // 4).astype("<u4", copy=False)
    return words.view(f"<u{size}").astype(dtype, copy=False)


def uniform(stream: Stream, count: int, dtype: DType) -> Array:
    """Floats in `[0, 1)`."""
    return fractions_of(stream.words(count * _words_per(dtype)), dtype)


def normal(stream: Stream, count: int, dtype: DType) -> Array:
    """Floats with mean 0 and standard deviation 1."""
    pairs = -(-count // 2)
    return box_muller(stream.words(2 * pairs * _words_per(dtype)), dtype)[:count]


def truncated_normal(stream: Stream, count: int, dtype: DType) -> Array:
    """Normal floats, of which those at 2 or more from the mean are drawn again."""
    # A group of values, as many as one block gives, reads its own part of the stream.
    width = 4 // _words_per(dtype)
    groups = np.arange(-(-count // width))
    spacing = width * RESERVED_WORDS // 4
    values = box_muller(stream.blocks(groups * spacing), dtype).reshape(-1, width)
    groups = groups[(np.abs(values) >= 2).any(axis=1)]
    drawn = values[groups]
    while groups.size:
        more = stream.blocks(groups * spacing + drawn.shape[1] // width)
        drawn = np.hstack([drawn, box_muller(more, dtype).reshape(-1, width)])
        accepted = np.abs(drawn) < 2
        so_far = accepted.cumsum(axis=1)
        done = so_far[:, -1] >= width
        first = (accepted & (so_far <= width))[done]
        values[groups[done]] = drawn[done][first].reshape(-1, width)
        groups, drawn = groups[~done], drawn[~done]
    return values.ravel()[:count]


def _words_per(dtype: DType) -> int:
    return 2 if dtype is np.float64 else 1


def _wide(dtype: DType) -> DType:
    return np.float64 if dtype is np.float64 else np.float32


def fractions_of(words: Array, dtype: DType) -> Array:
    """Floats in `[0, 1)`, from as many low bits as the mantissa of `dtype` has.

    They take the place of `words`.
    """
    bits = dtypes.finfo(dtype).nmant
    if dtype is np.float64:
        words = words[::2].astype(np.uint64) << 32 | words[1::2]
    fractions = words.view(_wide(dtype))

    def convert(part: slice) -> None:
        low_bits = (words[part] & 2**bits - 1).view(f"i{words.itemsize}")
        np.multiply(low_bits, 2.0**-bits, fractions[part], dtype=fractions.dtype)

    in_blocks(convert, len(words), len(words))
    return fractions


def box_muller(words: Array, dtype: DType) -> Array:
    """Two normal floats from each two uniform ones, in float32 or wider."""
    wide = _wide(dtype)
    fractions = fractions_of(words.ravel(), wide)
    radii = np.sqrt(-2 * np.log(np.maximum(fractions[::2], 1e-7)))
    angles = (fractions[1::2] * np.float64(2 * np.pi)).astype(wide)
    fractions[::2], fractions[1::2] = np.sin(angles) * radii, np.cos(angles) * radii
    return fractions


def shuffled(stream: Stream, value: Array) -> Array:
    """`value` with its rows in a random order."""
    steps = np.arange(len(value))
    return value[_after_swaps(steps + stream.words(len(value)) % (len(value) - steps))]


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
