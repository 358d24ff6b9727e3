"""Memory that does not exist yet, and strided views of it. Strides count floats."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.values.dtypes import Array

Sizes: TypeAlias = tuple[int, ...]


class Buffer:
    """Room for `size` floats, which gets an address each time that a program runs.

    A invariant one is an input that is usually the same, unchanging array in every run.
    """

    def __init__(
        self, size: int, content: Array | None = None, is_invariant: bool = False
    ) -> None:
        self.size = size
        self.content = content
        self.is_invariant = is_invariant


class View(NamedTuple):
    """Elements of a buffer, as in NumPy."""

    buffer: Buffer
    shape: Sizes
    strides: Sizes
    offset: int = 0

    @classmethod
    def new(cls, shape: Sizes, is_invariant: bool = False) -> View:
        buffer = Buffer(math.prod(shape), is_invariant=is_invariant)
        return cls(buffer, shape, _row_major(shape))

    @classmethod
    def of(cls, content: Array) -> View:
        """A view of what the program keeps: a number, or a table of words."""
        buffer = Buffer(content.size, content.copy())
        return cls(buffer, content.shape, _row_major(content.shape))

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its buffer, in row-major order."""
        runs = merged(self.shape, [self.strides])
        return not self.offset and runs == ((self.buffer.size,), [(1,)])

    def checked(self) -> View:
        """This view, which must lie within its buffer: the loops check nothing."""
        spans = [
            (n - 1) * step for n, step in zip(self.shape, self.strides, strict=True)
        ]
        lowest = self.offset + sum(span for span in spans if span < 0)
        highest = self.offset + sum(span for span in spans if span > 0)
        if 0 in self.shape or lowest < 0 or highest >= self.buffer.size:
            raise IndexError(f"{self} leaves its {self.buffer.size} floats")
        return self

    def transposed(self, axes: Iterable[int]) -> View:
        order = tuple(axes)
        shape = tuple(self.shape[axis] for axis in order)
        return self._replace(shape=shape, strides=tuple(self.strides[a] for a in order))

    def broadcast(self, shape: Sizes) -> View:
        if shape == self.shape:
            return self
        own = zip(self.shape, self.strides, strict=True)
        added = (0,) * (len(shape) - len(self.shape))
        strides = added + tuple(step if size > 1 else 0 for size, step in own)
        return self._replace(shape=shape, strides=strides)

    def sliced(self, axis: int, start: int, length: int) -> View:
        shape = (*self.shape[:axis], length, *self.shape[axis:][1:])
        return self._replace(
            shape=shape, offset=self.offset + start * self.strides[axis]
        )

    def selected(self, index: Callable[[Array], Array]) -> View:
        """NumPy works out the strides, on an array of bytes that is never read."""
        whole = np.lib.stride_tricks.as_strided(
            np.zeros(1, np.uint8), self.shape, self.strides
        )
        part = index(whole)
        offset = self.offset + part.ctypes.data - whole.ctypes.data
        return View(self.buffer, part.shape, part.strides, offset)

    def reshaped(self, shape: Sizes) -> View | None:
        """The same elements in another shape, if that takes no copy."""
        sizes, (steps,) = merged(self.shape, [self.strides])
        runs, strides = list(zip(sizes, steps, strict=True)), []
        left, step = 1, 1
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, step = runs.pop()
            if left % size:
                return None
            strides.append(step)
            left, step = left // size, step * size
        return self._replace(shape=shape, strides=tuple(reversed(strides)))


def merged(shape: Sizes, strides: Sequence[Sizes]) -> tuple[Sizes, list[Sizes]]:
    """The fewest axes, and at least one, that visit several views in the same order."""
    sizes: list[int] = []
    steps: list[Sizes] = []
    for size, step in zip(shape, zip(*strides, strict=True), strict=True):
        if sizes and steps[-1] == tuple([each * size for each in step]):
            sizes[-1], steps[-1] = sizes[-1] * size, step
        elif size > 1:
            sizes.append(size)
            steps.append(step)
    if not sizes:
        return (1,), [(1,)] * len(strides)
    return tuple(sizes), list(zip(*steps, strict=True))


def offsets(shape: Sizes, strides: Sizes) -> Array:
    """The offset of each element, in row-major order."""
    table = np.zeros(1, np.int64)
    for size, stride in zip(shape, strides, strict=True):
        if size > 1:
            table = np.add.outer(table, np.arange(size) * stride).reshape(-1)
    return table


def largest_divisor(size: int, most: int) -> int:
    """Of those up to `most`, and at least 1."""
    return next((n for n in range(min(size, most), 0, -1) if size % n == 0), 1)


def _row_major(shape: Sizes) -> Sizes:
    return tuple([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
