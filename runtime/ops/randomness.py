"""Where unseeded random draws come from: the operating system, or a caller's seed.

A bridge takes a seed from its framework's generator and runs the op inside `seeded`.
The op is then a pure function of its inputs and that seed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import require

_source: ContextVar[np.random.Generator | None] = ContextVar("source", default=None)
_callers: ContextVar[list[np.random.Generator]] = ContextVar("caller's generator")


@contextmanager
def seeded(seed: Array | np.random.Generator) -> Iterator[None]:
    """Makes the unseeded draws in the block follow from non-negative integers."""
    token = _source.set(np.random.default_rng(seed))
    try:
        yield
    finally:
        _source.reset(token)


def unseeded_generator() -> np.random.Generator:
    """The generator for one draw. None is kept, so a forked process repeats nothing."""
    return _source.get() or np.random.default_rng()


def generator_of(seed: Array) -> np.random.Generator:
    """The generator for the `rng` input of an op: equal seeds give equal draws."""
    if given := _callers.get(None):
        return given.pop()
    words = seed.astype(np.uint64).tolist()
    if seed.shape != (3, 2):
        require(seed.ndim < 2, f"rng must be a scalar or a vector, got {seed.shape}")
        return np.random.default_rng(words)
    state, increment, spare = words
    bits = np.random.PCG64(0)
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": _joined(*state), "inc": _joined(*increment)},
        "has_uint32": spare[0],
        "uinteger": spare[1],
    }
    return np.random.Generator(bits)


@contextmanager
def drawing_from(generator: np.random.Generator) -> Iterator[Array]:
    """Gives the next kernel this very PCG64 generator, and yields its state as a seed.

    The kernel then draws what a plain function would, and a VJP can repeat the draws.
    """
    state = generator.bit_generator.state
    words = [divmod(state["state"][name], 2**64) for name in ("state", "inc")]
    words.append((state["has_uint32"], state["uinteger"]))
    token = _callers.set([generator])
    try:
        yield np.array(words, np.uint64).view(np.int64)
    finally:
        _callers.reset(token)


def _joined(high: int, low: int) -> int:
    return high << 64 | low


def draw_id() -> Hashable:
    """Inside `seeded`, a key that recurs only when the same call is recomputed."""
    source = _source.get()
    return source and source.bytes(16)
