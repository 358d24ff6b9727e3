"""Turns what a caller passes as `rng` into the seed tensor of a random op."""

from __future__ import annotations

from typing import Any

import numpy as np

from opwright.runtime.building.applying import builtin
from opwright.runtime.graph.operand import Operand
from opwright.runtime.graph.scope import Scope, active, plain
from opwright.runtime.ops import randomness
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import InvalidArgumentError

_WORDS, _LIMIT = 4, np.int64(2**31)  # words that JAX can hold without 64-bit types


def is_used_directly(scope: Scope, rng: Any) -> bool:
    """Whether an op in `scope` can draw from the caller's generator `rng` itself."""
    is_default_kind = type(getattr(rng, "bit_generator", None)) is np.random.PCG64
    return is_default_kind and active(scope).graph is None


def seed_of(scope: Scope, rng: Any) -> Any:
    """An int64 array or operand. For a generator or None, each run gets a new one."""
    scope = plain(active(scope))
    if isinstance(rng, Operand):
        is_narrow = dtypes.is_integer(rng.dtype) and rng.dtype is not np.int64
        return builtin(scope, "Cast", rng, DstT=np.int64) if is_narrow else rng
    if rng is None or isinstance(rng, np.random.Generator | np.random.BitGenerator):
        source = randomness.unseeded_generator() if rng is None else rng
        if scope.graph is None:
            return np.random.default_rng(source).integers(_LIMIT, size=_WORDS)
        seeds = (
            (0, 0) if rng is None else np.random.default_rng(rng).integers(1, _LIMIT, 2)
        )
        return builtin(
            scope,
            "RandomUniformInt",
            [_WORDS],
            0,
            _LIMIT,
            seed=seeds[0],
            seed2=seeds[1],
        )
    if isinstance(rng, np.random.SeedSequence):
        return rng.generate_state(2, np.uint64).view(np.int64)
    if type(rng) is int and rng >= 2**63:  # NumPy splits it into 32-bit words too
        return np.array([rng >> n & 0xFFFFFFFF for n in range(0, rng.bit_length(), 32)])
    seed = np.asarray(rng)
    is_negative = type(rng) is int and rng < 0
    if seed.dtype.kind not in "iu" or seed.ndim > 1 or is_negative:
        raise InvalidArgumentError(
            f"input rng: got {rng!r}; it must be a np.random.Generator, a seed (an "
            "integer that is not negative, or a vector of them), or None"
        )
    return seed.astype(np.int64)
