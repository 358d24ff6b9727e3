"""What the special functions share."""

from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.values import dtypes

# These slopes are differences of like terms, or exponentials of large ones.
special_function = partial(elementwise, gradient_dtype=np.float64)


def special() -> ModuleType:
    """`scipy.special`, which is too slow to import before it is needed."""
    import scipy.special

    return scipy.special


def from_scipy(name: str, below_zero: float | None = None) -> Callable[[Array], Any]:
    """A function of `scipy.special`, with another value for negative arguments."""

    def compute(x: Array) -> Any:
        y = getattr(special(), name)(x)
        return y if below_zero is None else np.where(x < 0, below_zero, y)

    return compute


def quotient(ops: Ops, dividend: Tensor, divisor: Tensor, limit: Any) -> Tensor:
    """`dividend / divisor`, or `limit` where both vanish."""
    vanishes = abs(divisor) < dtypes.finfo(divisor.dtype).tiny
    # A NaN in the branch that is not taken would still reach the next derivative.
    safe = ops.math.select(vanishes, 1, divisor)
    return ops.math.select(vanishes, limit, dividend / safe)


def with_tail(
    ops: Ops, x: Tensor, near: Tensor, start: float, tail: Callable[[Tensor], Tensor]
) -> Tensor:
    """Uses the formula `near` for a small `x`, and `tail(abs(x))` from `start` on."""
    is_far = abs(x) >= start
    return ops.math.select(is_far, tail(ops.math.select(is_far, abs(x), start)), near)


def power_series(coefficients: Sequence[float], x: Tensor) -> Tensor:
    """The polynomial with two or more `coefficients`, lowest power first."""
    result = coefficients[-1] * x
    for coefficient in reversed(coefficients[1:-1]):
        result = (result + coefficient) * x
    return result + coefficients[0]
