"""From seeds to streams, for the stateful ops and the stateless ones."""

import threading

import numpy as np

from opwright import Context
from opwright.authoring import Array
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random._philox import Stream
from opwright.runtime.ops.context import seeded_state
from opwright.runtime.ops.randomness import unseeded_generator

_SCRAMBLING_KEY = 0x02461E29_3EC8F720
_reserving = threading.Lock()


def reserve(blocks: int, context: Context, seed: int, seed2: int) -> Stream:
    """The next `blocks` of this node's stream, which no other run will read."""
    if not (seed or seed2):
        words = unseeded_generator().integers(2**64, size=3, dtype=np.uint64)
        return Stream(int(words[0]), _number(words[1:]))
    with _reserving:
        start = Stream(seed % 2**64, seed2 % 2**64 << 64)
        kept = seeded_state(context, seed, seed2)
        stream: Stream = kept.get("stream", start)
        kept["stream"] = stream.skipped(blocks)
    return stream


def key_and_counter(seed: Array) -> tuple[Array, Array]:
    """Where the stream of a stateless seed starts."""
    key, high = philox.any_integer(Stream(_SCRAMBLING_KEY, _number(seed)), 2, np.uint64)
    return np.array([key]), np.array([0, high], np.uint64)


def stream_of(*source: Array) -> Stream:
    """The stream of a seed, or of a key, a counter and an algorithm."""
    key, counter = key_and_counter(*source) if len(source) == 1 else source[:2]
    return Stream(int(key[0]), _number(counter))


def _number(halves: Array) -> int:
    """Two 64-bit integers, the low one first, as one number."""
    low, high = (half % 2**64 for half in halves[:2].tolist())
    return int(high << 64 | low)
