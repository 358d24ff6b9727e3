"""Rejection sampling, in which each value takes a varying number of draws."""

from collections.abc import Callable

import numpy as np

from opwright.authoring import Array, DType
from opwright.runtime.kernels.random import _philox as philox
from opwright.runtime.kernels.random._philox import Stream

# From this rate on, transformed rejection is quicker than multiplying fractions.
_LARGE_RATE = 10


class Lanes:
    """Gives each value its own part of the stream, so that values are independent."""

    def __init__(self, stream: Stream, count: int) -> None:
        self._stream = stream
        self._next = np.arange(count) * philox.RESERVED_WORDS

    def source(
        self, convert: Callable[[Array, DType], Array]
    ) -> Callable[[Array], Array]:
        """A function that gives one more float64 for each of the lanes it is given."""
        spares = np.empty((len(self._next), 2))
        left = np.zeros(len(self._next), np.int8)

        def draw(lanes: Array) -> Array:
            spent = lanes[left[lanes] == 0]
            words = self._stream.blocks(self._next[spent]).ravel()
            spares[spent], left[spent] = convert(words, np.float64).reshape(-1, 2), 2
            self._next[spent] += 1
            left[lanes] -= 1
            return np.asarray(spares[lanes, left[lanes]])

        return draw


def gamma(stream: Stream, alpha: Array) -> Array:
    """Marsaglia and Tsang, "A simple method for generating gamma variables", 2000."""
    lanes, values = Lanes(stream, len(alpha)), np.empty(len(alpha))
    normal = lanes.source(philox.box_muller)
    uniform = lanes.source(philox.fractions_of)
    is_exponential = abs(alpha - 1) < np.finfo(np.float64).eps
    simple, pending = np.flatnonzero(is_exponential), np.flatnonzero(~is_exponential)
    values[simple] = -np.log(1 - uniform(simple))
    d = alpha + np.where(alpha < 1, 2 / 3, -1 / 3)
    while pending.size:
        x = normal(pending)
        v = (1 + x / 3 / np.sqrt(d[pending])) ** 3
        is_tried = ~(v <= 0)
        tried, x, v = pending[is_tried], x[is_tried], v[is_tried]
        u, bound = uniform(tried), x**2 / 2 + d[tried] * (1 - v + np.log(v))
        accepted = (u < 1 - 0.0331 * x**4) | (np.log(u) < bound)
        values[tried] = d[tried] * v
        pending = np.concatenate([pending[~is_tried], tried[~accepted]])
    small = np.flatnonzero((alpha < 1) & ~is_exponential)
    values[small] *= uniform(small) ** (1 / alpha[small])
    return values


def poisson(stream: Stream, rate: Array) -> Array:
    """A count, as a float, for each `rate`; none may be NaN."""
    uniform = Lanes(stream, len(rate)).source(philox.fractions_of)
    counts = np.where(rate == np.inf, rate, 0)
    pending = np.flatnonzero(rate < _LARGE_RATE)
    products, limits = np.ones_like(rate), np.exp(-rate)
    while pending.size:
        products[pending] *= uniform(pending)
        pending = pending[products[pending] > limits[pending]]
        counts[pending] += 1
    pending = np.flatnonzero((rate >= _LARGE_RATE) & (rate < np.inf))
    while pending.size:
        u, v = uniform(pending) - 0.5, uniform(pending)
        counts[pending], accepted = _transformed_rejection(rate[pending], u, v)
        pending = pending[~accepted]
    return counts


def _transformed_rejection(rate: Array, u: Array, v: Array) -> tuple[Array, Array]:
    """Hörmann, "The transformed rejection method for Poisson variables", 1993."""
    from scipy.special import gammaln

    b = 0.931 + 2.53 * np.sqrt(rate)
    a, margin = 0.02483 * b - 0.059, 0.5 - abs(u)
    k = np.floor((2 * a / margin + b) * u + rate + 0.43)
    surely = (margin >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
    never = (k < 0) | ((margin < 0.013) & (v > margin))
    height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b))
    return k, surely | (~never & (height <= k * np.log(rate) - rate - gammaln(k + 1)))
