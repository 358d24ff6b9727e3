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

_source: ContextVar[np.random.Generator | None] = ContextVar("source", default=None)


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


def draw_id() -> Hashable:
    """Inside `seeded`, a key that recurs only when the same call is recomputed."""
    source = _source.get()
    return source and source.bytes(16)
