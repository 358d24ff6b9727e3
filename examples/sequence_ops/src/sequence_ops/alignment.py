"""Soft dynamic time warping (Cuturi and Blondel, 2017)."""

from typing import NamedTuple, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

import opwright as ow

F = TypeVar("F", np.float32, np.float64)


class Warped(NamedTuple):
    distance: NDArray[F]
    table: ow.Saved[NDArray[np.float64]]


@ow.op(endpoint="sequence.soft_dtw", aliases=["dynamic time warping"])
def soft_dtw(cost: NDArray[F], gamma: float = 1.0) -> Warped:
    r"""Computes the soft dynamic time warping distance of two sequences.

    The cost of the best alignment is made smooth by taking
    :math:`-\gamma \log \sum_i e^{-r_i / \gamma}` in place of each minimum.

    Args:
        cost: The cost of matching each item of one sequence with each of the other,
            of shape `[n, m]`.
        gamma: The smoothing, above 0. Near 0 the distance is that of plain DTW.

    Returns:
        The distance, a scalar.

    Raises:
        InvalidArgumentError: If `gamma` is not above 0.

    Examples:
        >>> round(float(soft_dtw(np.array([[1.0, 9.0], [9.0, 2.0]]), gamma=0.1)), 3)
        3.0
    """
    table = _forward(cost, gamma)
    return Warped(table[-1, -1], table)


@ow.shape_rule(soft_dtw)
def _(cost):
    return (), tuple(None if size is None else size + 1 for size in cost.with_rank(2))


@ow.vjp(soft_dtw)
def _(grad, *, cost, table, gamma):
    return grad * _backward(cost, table, gamma)


@numba.njit(cache=True)
def _forward(cost, gamma):
    """Entry `[i, j]` is the distance between the first `i` and the first `j` items."""
    if not gamma > 0:
        raise ValueError("gamma must be above 0")
    n, m = cost.shape
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    for i in range(n):
        for j in range(m):
            steps = table[i, j], table[i, j + 1], table[i + 1, j]
            least = min(steps)
            if least != np.inf:
                total = 0.0
                for step in steps:
                    total += np.exp((least - step) / gamma)
                table[i + 1, j + 1] = cost[i, j] + least - gamma * np.log(total)
    return table


@numba.njit(cache=True)
def _backward(cost, table, gamma):
    """The probability that the alignment matches each pair of items."""
    n, m = cost.shape
    visits = np.zeros((n + 1, m + 1))
    visits[n, m] = 1
    for i in range(n, 0, -1):
        for j in range(m, 0, -1):
            if table[i, j] != np.inf:
                soft_min = table[i, j] - cost[i - 1, j - 1]
                for p, q in (i - 1, j - 1), (i - 1, j), (i, j - 1):
                    share = np.exp((soft_min - table[p, q]) / gamma)
                    visits[p, q] += visits[i, j] * share
    return visits[1:, 1:]
