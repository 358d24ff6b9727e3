"""Buffers that are not allocated yet, and strided views of them.

Strides and offsets count elements. Any size, stride or offset may be symbolic.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.jit.sizes import exact_quotient, same, same_shape
from opwright.runtime.values.dtypes import Array

Sizes: TypeAlias = tuple[int, ...]

FLOAT32 = np.dtype(np.float32)


class Buffer:
    """Room for `size` elements, which gets an address each time an executable runs."""

    def __init__(
        self,
        size: int,
        dtype: np.dtype[Any] = FLOAT32,
        content: Array | None = None,
        is_invariant: bool = False,
    ) -> None:
        self.size, self.dtype = size, dtype
        self.content = content
        """The elements, if the executable holds them itself."""
        self.is_invariant = is_invariant
        """Whether it is an input that is never written to, and rarely replaced."""


class View(NamedTuple):
    """Elements of a buffer, as in NumPy."""

    buffer: Buffer
    shape: Sizes
    strides: Sizes
    offset: int = 0

    @classmethod
    def new(
        cls, shape: Sizes, is_invariant: bool = False, dtype: np.dtype[Any] = FLOAT32
    ) -> View:
        """All of a new buffer, in row-major order."""
        buffer = Buffer(math.prod(shape), dtype, is_invariant=is_invariant)
        return cls(buffer, shape, _row_major(shape))

    @classmethod
    def of(cls, content: Array) -> View:
        """A view of constants that the executable holds."""
        buffer = Buffer(content.size, content.dtype, content.copy())
        return cls(buffer, content.shape, _row_major(content.shape))

    @property
    def is_contiguous(self) -> bool:
        """Whether its elements are adjacent, in row-major order."""
        sizes, (strides,) = merged(self.shape, [self.strides])
        return len(sizes) == 1 and same(strides[0], 1)

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its buffer, in row-major order."""
        is_all = same(self.offset, 0) and same(math.prod(self.shape), self.buffer.size)
        return is_all and self.is_contiguous

    def checked(self) -> View:
        """This view, which must lie within its buffer: the loops check nothing.

        With symbolic sizes the test becomes a guard, so it is made for every shape.
        """
        lowest = highest = self.offset
        for size, stride in zip(self.shape, self.strides, strict=True):
            if stride >= 0:
                highest += (size - 1) * stride
            else:
                lowest += (size - 1) * stride
        if lowest < 0 or highest >= self.buffer.size or any(n < 1 for n in self.shape):
            raise IndexError(f"{self} leaves its {self.buffer.size} elements")
        return self

    def transposed(self, axes: Iterable[int]) -> View:
        order = tuple(axes)
        shape = tuple(self.shape[axis] for axis in order)
        return self._replace(shape=shape, strides=tuple(self.strides[a] for a in order))

    def broadcast(self, shape: Sizes) -> View:
        if same_shape(shape, self.shape):
            return self
        added = len(shape) - len(self.shape)
        own = zip(self.shape, self.strides, shape[added:], strict=True)
        strides = [
            0 if same(size, 1) or size != wanted else stride
            for size, stride, wanted in own
        ]
        return self._replace(shape=shape, strides=(*[0] * added, *strides))

    def sliced(self, axis: int, start: int, length: int, step: int = 1) -> View:
        shape, strides = list(self.shape), list(self.strides)
        offset = self.offset + start * strides[axis]
        shape[axis], strides[axis] = length, strides[axis] * step
        return View(self.buffer, tuple(shape), tuple(strides), offset)

    def reshaped(self, shape: Sizes) -> View | None:
        """The same elements in another shape, if that takes no copy."""
        sizes, (steps,) = merged(self.shape, [self.strides])
        if len(sizes) == 1:
            strides = [each * steps[0] for each in _row_major(shape)]
            return self._replace(shape=shape, strides=tuple(strides))
        runs, strides = list(zip(sizes, steps, strict=True)), []
        left, step = 1, 1
        for size in reversed(shape):
            if same(left, 1) and not same(size, 1) and runs:
                left, step = runs.pop()
            if (rest := exact_quotient(left, size)) is None:
                return None
            strides.append(step)
            left, step = rest, step * size
        return self._replace(shape=shape, strides=tuple(reversed(strides)))


def merged(shape: Sizes, strides: Sequence[Sizes]) -> tuple[Sizes, list[Sizes]]:
    """The fewest axes, and at least one, that visit several views in the same order."""
    sizes: list[int] = []
    steps: list[Sizes] = []
    for size, step in zip(shape, zip(*strides, strict=True), strict=True):
        if same(size, 1):
            continue
        if sizes and same_shape(steps[-1], [each * size for each in step]):
            sizes[-1], steps[-1] = sizes[-1] * size, step
        else:
            sizes.append(size)
            steps.append(step)
    if not sizes:
        return (1,), [(1,)] * len(strides)
    return tuple(sizes), list(zip(*steps, strict=True))


def _row_major(shape: Sizes) -> Sizes:
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(stride)
        stride = stride * size
    return tuple(reversed(strides))
