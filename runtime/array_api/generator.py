"""The `rng` of a composite: NumPy's `Generator`, built from a backend's draws."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import (
    FLOAT,
    INT,
    NOT_COVERED,
    Array,
    UncoveredAttribute,
    as_shape,
    dims_of,
)
from opwright.runtime.array_api.backend import Backend, Tensor
from opwright.runtime.array_api.dispatch import xp
from opwright.runtime.array_api.promotion import as_array, cast


class Generator:
    """Draws from NumPy's distributions, though not the numbers that NumPy would."""

    def __init__(self, seed: Tensor, backend: Backend) -> None:
        self._seed = seed
        self._backend = backend
        self._draws = itertools.count()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"a generator has no attribute {name!r}")
        raise UncoveredAttribute(f"the method rng.{name} {NOT_COVERED}")

    def random(self, size: Any = None, dtype: Any = FLOAT) -> Any:
        """Uniform numbers in [0, 1)."""
        shape, dtype = dims_of(as_shape(() if size is None else size)), np.dtype(dtype)
        tensor = self._backend.uniform(self._seed, next(self._draws), shape, dtype)
        return Array(tensor, dtype, self._backend)

    def _open(self, size: Any) -> Any:
        """Uniform numbers that are neither 0 nor 1."""
        u = self.random(size)
        return xp.where(u == 0, 0.5, u)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        """Uniform numbers from `low` up to `high`."""
        return low + xp.subtract(high, low) * self.random(_size(size, low, high))

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = INT,
        endpoint: bool = False,
    ) -> Any:
        """Uniform integers from `low` up to `high`."""
        low, high = (0, low) if high is None else (low, high)
        count = xp.subtract(high, low) + endpoint
        steps = cast(self.random(_size(size, low, high)) * count, INT)
        return cast(xp.minimum(steps, count - 1) + low, dtype)

    def standard_normal(self, size: Any = None, dtype: Any = FLOAT) -> Any:
        """Normal numbers, by the Box-Muller transform."""
        radius = xp.sqrt(2 * self.standard_exponential(size, dtype))
        return radius * xp.cos(2 * math.pi * self.random(size, dtype))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Normal numbers with a mean and a standard deviation."""
        return self.standard_normal(_size(size, loc, scale)) * scale + loc

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        """Numbers whose logarithm is normal."""
        return xp.exp(self.normal(mean, sigma, size))

    def standard_exponential(self, size: Any = None, dtype: Any = FLOAT) -> Any:
        """Exponential numbers with a mean of 1."""
        return -xp.log1p(-self.random(size, dtype))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        """Exponential numbers with a mean of `scale`."""
        return self.standard_exponential(_size(size, scale)) * scale

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Numbers from the Gumbel distribution."""
        return -xp.log(-xp.log(self._open(_size(size, loc, scale)))) * scale + loc

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Numbers from the logistic distribution."""
        u = self._open(_size(size, loc, scale))
        return xp.log(u / (1 - u)) * scale + loc

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Numbers from the Laplace distribution."""
        u = self._open(_size(size, loc, scale))
        return xp.where(u < 0.5, xp.log(2 * u), -xp.log(2 - 2 * u)) * scale + loc

    def binomial(self, n: int, p: Any, size: Any = None) -> Any:
        """The number of successes in `n` trials, each of which takes a draw."""
        return xp.sum(self.random((n, *_size(size, p))) < p, 0)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """`x` shuffled along `axis`, or for an integer, that many positions."""
        x = as_array(x) if xp.iterable(x) else xp.arange(x)
        return xp.take(x, xp.argsort(self.random(x.shape[axis])), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffles `x` in place."""
        x[...] = self.permutation(x, axis)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None
    ) -> Any:
        """Rows of `a`, or for an integer, positions below it."""
        a, shape = as_array(a) if xp.iterable(a) else xp.arange(a), _size(size)
        if not replace:
            keys = self.gumbel(0.0 if p is None else xp.log(p), size=a.shape[0])
            return a[xp.reshape(xp.argsort(-keys)[: math.prod(shape)], shape)]
        if p is None:
            return a[self.integers(a.shape[0], size=shape)]
        totals = xp.cumsum(p)
        return a[xp.searchsorted(totals[:-1], self.random(shape) * totals[-1], "right")]


def _size(size: Any, *parameters: Any) -> tuple[Any, ...]:
    """`size` as a shape; by default, the one to which the parameters broadcast."""
    if size is not None:
        return as_shape(size)
    return tuple(xp.broadcast_shapes(*map(xp.shape, parameters)))
