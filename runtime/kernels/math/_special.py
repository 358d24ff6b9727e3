"""What the special functions share."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from opwright.authoring import Array, Ops, Tensor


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
    vanishes = ops.math.equal(divisor, 0)
    # A NaN in the branch that is not taken would still reach the next derivative.
    safe = ops.math.select(vanishes, 1, divisor)
    return ops.math.select(vanishes, limit, dividend / safe)
