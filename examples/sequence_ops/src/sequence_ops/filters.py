"""Recursive filters."""

from typing import NamedTuple, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

import opwright as ow

F = TypeVar("F", np.float32, np.float64)


class Filtered(NamedTuple):
    y: NDArray[F]
    zf: NDArray[F]


@ow.op(endpoint="sequence.iir_filter", equivalents=["scipy.signal.lfilter"])
def iir_filter(
    b: NDArray[F], a: NDArray[F], x: NDArray[F], zi: NDArray[F] | None = None
) -> Filtered:
    r"""Applies an infinite impulse response (IIR) filter to a signal.

    .. math:: a_0 y_t = \sum_{k \ge 0} b_k x_{t-k} - \sum_{k \ge 1} a_k y_{t-k}

    Parameters
    ----------
    b : ndarray
        The coefficients of the numerator, of shape `[order + 1]`.
    a : ndarray
        Those of the denominator, of the same shape. `a[0]` must not be 0.
    x : ndarray
        The signal, a vector.
    zi : ndarray, optional
        The initial state, of shape `[order]`. Without it the filter starts at rest.

    Returns
    -------
    y : ndarray
        The filtered signal.
    zf : ndarray
        The final state, which is `zi` for the signal's next block.

    Examples
    --------
    >>> b, a = np.array([1.0, 0.0]), np.array([1.0, -0.5])
    >>> first = iir_filter(b, a, np.array([1.0, 0.0]))
    >>> first.y
    array([1. , 0.5])
    >>> iir_filter(b, a, np.zeros(2), first.zf).y
    array([0.25 , 0.125])
    """
    if a[0] == 0:
        raise ValueError("a[0] must not be 0")
    state = np.zeros(len(a) - 1) if zi is None else zi
    return Filtered(*_forward(b / a[0], a / a[0], x, state))


@ow.shape_rule(iir_filter)
def _(b, a, x, zi):
    (taps,) = a.with_shape(b.with_rank(1))
    if taps == 0:
        a.refuse("have at least one coefficient")
    state = (None if taps is None else taps - 1,)
    return x.with_rank(1), state if zi is None else zi.with_shape(state)


@ow.vjp(iir_filter)
def _(grad_y, grad_zf, *, b, a, x, zi, y):
    grad_b, grad_a, grad_x, grad_zi = _backward(
        b / a[0], a / a[0], x, y, grad_y, grad_zf
    )
    grad_a[0] = -(grad_b @ b + grad_a @ a) / a[0]  # the others are divided by it
    return grad_b / a[0], grad_a / a[0], grad_x, None if zi is None else grad_zi


@numba.njit(cache=True)
def _forward(b, a, x, zi):
    """The transposed direct form II, for `a[0] == 1`."""
    y, z = np.empty(len(x)), np.zeros(len(a))
    z[:-1] = zi
    for t in range(len(x)):
        y[t] = b[0] * x[t] + z[0]
        for k in range(1, len(a)):
            z[k - 1] = z[k] + b[k] * x[t] - a[k] * y[t]
    return y, z[:-1]


@numba.njit(cache=True)
def _backward(b, a, x, y, grad_y, grad_zf):
    """Runs the steps of `_forward` in reverse, with the gradient of the state."""
    grad_b, grad_a, grad_x = np.zeros(len(b)), np.zeros(len(a)), np.zeros(len(x))
    grad_z = np.zeros(len(a))
    grad_z[:-1] = grad_zf
    for t in range(len(x) - 1, -1, -1):
        total = np.float64(grad_y[t])
        for k in range(len(a) - 1, 0, -1):
            grad_z[k] = grad_z[k - 1]
            grad_b[k] += grad_z[k] * x[t]
            grad_a[k] -= grad_z[k] * y[t]
            grad_x[t] += grad_z[k] * b[k]
            total -= grad_z[k] * a[k]
        grad_z[0] = total
        grad_b[0] += total * x[t]
        grad_x[t] += total * b[0]
    return grad_b, grad_a, grad_x, grad_z[:-1]
