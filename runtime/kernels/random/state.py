"""Generators whose state is a variable."""

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common.resources import cell_of, held_by
from opwright.runtime.values.errors import require

_PHILOX, _AUTOMATIC = 1, 3
_STATE_SIZE = 3
# No distribution takes more steps of the counter than this for one value.
_STEPS_PER_VALUE = 256

no_gradient("RngReadAndSkip")


@shape_rule("RngReadAndSkip")
def _shape(resource: Spec, alg: Spec, delta: Spec) -> Shape:
    held_by(resource, np.int64)
    delta.with_rank(0)
    require(
        alg.as_int() in (_PHILOX, _AUTOMATIC, None),
        f"alg must be {_PHILOX} (Philox) or {_AUTOMATIC} (automatic), got {alg.value}",
    )
    return (_STATE_SIZE,)


@kernel("RngReadAndSkip")
def _read_and_skip(resource: Array, alg: Array, delta: Array) -> Array:
    cell, before = cell_of(resource, np.int64), np.empty(_STATE_SIZE, np.int64)

    def skipped() -> Array:
        state = cell.read().copy()
        require(
            state.ndim == 1 and state.size >= _STATE_SIZE,
            f"the state must be a vector of {_STATE_SIZE} or more numbers, "
            f"got shape {state.shape}",
        )
        before[:] = state[:_STATE_SIZE]
        counter, steps = state[:2].view(np.uint64), delta * np.uint64(_STEPS_PER_VALUE)
        counter[0] += steps
        counter[1] += counter[0] < steps
        return state

    cell.update(skipped)
    return before
