"""Gradients of ops that only move values.

Applied to the positions 0, 1, 2, ... in place of its input, such an op tells where each
element of its output came from. The gradient is then scattered to those positions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.authoring import Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import reshape_like


def count_of(ops: Ops, x: Tensor) -> Tensor:
    """The number of elements of `x`."""
    return ops.array.size(x, out_type=np.int64)


def numbered(ops: Ops, x: Tensor, start: Any = 0) -> Tensor:
    """A tensor shaped like `x` that holds consecutive numbers from `start`."""
    return reshape_like(ops, ops.math.range(0, count_of(ops, x), 1) + start, x)


def sent_back(ops: Ops, grad: Tensor, numbers: Tensor, x: Tensor) -> Tensor:
    """Scatter-adds `grad` to the positions `numbers` of `x`, except negative ones."""
    sums = ops.math.unsorted_segment_sum(grad, numbers, count_of(ops, x))
    return reshape_like(ops, sums, x)


def of_filled(
    ops: Ops,
    grad: Tensor,
    place: Callable[[Tensor, Tensor], Tensor],
    values: Tensor,
    default: Tensor,
) -> Gradients:
    """The gradients of `place(values, default)`, which fills gaps with `default`."""
    # The default's numbers count down from -1, so one run tells both apart.
    numbers = place(numbered(ops, values), -1 - numbered(ops, default))
    return (
        lambda: sent_back(ops, grad, numbers, values),
        lambda: sent_back(ops, grad, -1 - numbers, default),
    )
