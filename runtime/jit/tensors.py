"""Lazy float32 tensors of known shape, on which an op says what it computes.

Nothing here runs, or imports LLVM. The caller has checked the shapes by the op's rule.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.jit.primitives import PRIMITIVES
from opwright.runtime.jit.views import Sizes, View, largest_divisor
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InternalError

Amounts: TypeAlias = tuple[tuple[int, int], ...]

# Longer sums would drift. Columns are summed on the matrix tile, which adds in runs.
_LONGEST_ROW, _LONGEST_COLUMN = 2**12, 2**16
_RUN = 2**9  # of a long sum, whose runs threads can share
_SPECTRUM_LENGTHS = [2**power for power in range(4, 13)]
MOST_TAPS = 81  # a stencil's loop has code for each
_serials = itertools.count()


class Unsupported(Exception):
    """There is no loop for this case, so the op's kernel must run."""


def _operator(function: str, flipped: bool = False) -> Callable[..., Lazy]:
    def operate(self: Lazy, other: Lazy | float) -> Lazy:
        return apply(function, *((other, self) if flipped else (self, other)))

    return operate


class Lazy:
    """A tensor that a program will compute. It is never empty."""

    value: Array | None = None
    """Its elements, if it is a constant."""

    def __init__(self, shape: Sequence[int], *inputs: Lazy) -> None:
        if 0 in shape:
            raise Unsupported
        self.shape = tuple(shape)
        self.inputs = inputs
        self.serial = next(_serials)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)

    @property
    def is_known(self) -> bool:
        """Whether it is an input whose elements rarely change, or a view of one."""
        if isinstance(self, Reshaped | Strided):
            return self.inputs[0].is_known
        return isinstance(self, Source) and self.view.buffer.is_invariant

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshape(self, shape: Sequence[int]) -> Lazy:
        if tuple(shape) == self.shape:
            return self
        return Reshaped(shape, self.inputs[0] if isinstance(self, Reshaped) else self)

    def transpose(self, axes: Iterable[int]) -> Lazy:
        order = [axis % self.ndim for axis in axes]
        shape = [self.shape[axis] for axis in order]
        moved = [axis for axis in order if self.shape[axis] > 1]
        if moved == sorted(moved):
            return self.reshape(shape)
        return Strided(shape, self, lambda view: view.transposed(order))

    def broadcast(self, shape: Sizes) -> Lazy:
        if shape == self.shape:
            return self
        return Strided(shape, self, lambda view: view.broadcast(shape))

    def select(self, index: Callable[[Array], Array]) -> Lazy:
        """The part that `index` takes of an array, which must be a view of it."""
        shape = index(np.broadcast_to(np.uint8(0), self.shape)).shape
        return Strided(shape, self, lambda view: view.selected(index))

    def sliced(self, axis: int, start: int, length: int) -> Lazy:
        """`length` places along one axis."""
        shape, axis = list(self.shape), axis % self.ndim
        if length == shape[axis]:
            return self
        shape[axis] = length
        return Strided(shape, self, lambda view: view.sliced(axis, start, length))

    def flipped(self, axes: Sequence[int]) -> Lazy:
        return self.select(lambda x: np.flip(x, tuple(axes))) if axes else self

    def pad(self, amounts: Amounts) -> Lazy:
        """With so many zeros before and after each axis."""
        if not any(map(any, amounts)):
            return self
        if isinstance(self, Padded):
            both = zip(amounts, self.amounts, strict=True)
            return self.inputs[0].pad(tuple((a + c, b + d) for (a, b), (c, d) in both))
        return Padded(self, amounts)

    def windows(self, lengths: Sizes, taps: Sizes, strides: Sizes, gaps: Sizes) -> Lazy:
        """Windows over the middle axes: `(first, *lengths, *taps, last)`."""
        shape = (self.shape[0], *lengths, *taps, self.shape[-1])

        def restride(view: View) -> View:
            first, *middle, last = view.strides
            steps = map(operator.mul, middle * 2, strides + gaps)
            return view._replace(shape=shape, strides=(first, *steps, last))

        return Strided(shape, self, restride)

    def reduce(self, function: Literal["sum", "max"], axes: Iterable[int]) -> Lazy:
        """The reduced axes remain, with a size of 1."""
        chosen = {axis % self.ndim for axis in axes}
        shape = [1 if axis in chosen else n for axis, n in enumerate(self.shape)]
        reduced = sorted(axis for axis in chosen if self.shape[axis] > 1)
        if not reduced:
            return self
        kept = [axis for axis in range(reduced[0], reduced[-1]) if shape[axis] > 1]
        columns = math.prod(self.shape[reduced[-1] + 1 :])
        terms = math.prod(self.shape[axis] for axis in reduced)
        if kept and function == "sum":  # the first stretch of axes needs no transpose
            first = [axis for axis in reduced if axis < kept[0]]
            return self.reduce(function, first).reduce(function, reduced)
        before = [axis for axis in range(reduced[-1]) if axis not in reduced]
        x = self.transpose([*before, *reduced, *range(reduced[-1] + 1, self.ndim)])
        batch = x.shape[: len(before)]
        if columns == 1 and (terms <= _LONGEST_ROW or function == "max"):
            rows = x.reshape((*batch, terms))
            return Elementwise((*batch, 1), function, rows).reshape(shape)
        if function != "sum":
            raise Unsupported
        if terms > _LONGEST_ROW and (run := largest_divisor(terms, _RUN)) >= 32:
            runs = x.reshape((*batch, terms // run, run, columns))
            return runs.reduce(function, [-2]).reduce(function, [-3]).reshape(shape)
        if columns == 1 or terms > _LONGEST_COLUMN:
            raise Unsupported
        ones = number(1).broadcast((*batch, terms))
        matrices = x.reshape((*batch, terms, columns))
        return Matmul(ones, matrices, len(batch), 1).reshape(shape)


class Source(Lazy):
    """An input of the program, or a number that it holds."""

    def __init__(self, view: View, value: Array | None = None) -> None:
        super().__init__(view.shape)
        self.view = view
        self.value = value


class Reshaped(Lazy):
    """Its input's elements, in their order."""


class Strided(Lazy):
    """Another view of its input's memory."""

    def __init__(
        self, shape: Sequence[int], x: Lazy, restride: Callable[[View], View]
    ) -> None:
        super().__init__(shape, x)
        self.restride = restride


class Elementwise(Lazy):
    """One of `functions`: element by element, or reducing the last axis."""

    def __init__(self, shape: Sequence[int], function: str, *inputs: Lazy) -> None:
        super().__init__(shape, *inputs)
        self.function = function


class Padded(Lazy):
    def __init__(self, x: Lazy, amounts: Amounts) -> None:
        pairs = zip(x.shape, amounts, strict=True)
        super().__init__([size + sum(both) for size, both in pairs], x)
        self.amounts = amounts


class Concatenated(Lazy):
    def __init__(self, parts: Sequence[Lazy], axis: int) -> None:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        super().__init__(shape, *parts)
        self.axis = axis


class Matmul(Lazy):
    """`(*batch, *rows, *terms)` times `(*batch, *terms, *columns)`.

    `batch` and `summed` count axes. The batches broadcast.
    """

    def __init__(self, left: Lazy, right: Lazy, batch: int, summed: int) -> None:
        leading = np.broadcast_shapes(left.shape[:batch], right.shape[:batch])
        rows = left.shape[batch : left.ndim - summed]
        columns = right.shape[batch + summed :]
        if left.shape[left.ndim - summed :] != right.shape[batch : batch + summed]:
            raise Unsupported
        left = left.broadcast((*leading, *left.shape[batch:]))
        super().__init__((*leading, *rows, *columns), left, right)
        self.batch, self.summed, self.columns = batch, summed, math.prod(columns)


class Stencil(NamedTuple):
    """The rows and the columns that each window reads, with -1 for `padding`.

    A maximum starts from the lowest float, and passes over NaN.
    """

    combining: Literal["weigh", "sum", "max"]
    rows: Array
    columns: Array
    padding: float = 0.0


class StencilResult(Lazy):
    """A stencil over each channel of NHWC images, with weights if it weighs."""

    def __init__(self, x: Lazy, stencil: Stencil, *weights: Lazy) -> None:
        reads = stencil.rows, stencil.columns
        if reads[0].shape[1] * reads[1].shape[1] > MOST_TAPS:
            raise Unsupported
        pads_with_zeros = stencil.padding == 0 or all((r >= 0).all() for r in reads)
        if (
            isinstance(x, Padded)
            and pads_with_zeros
            and x.amounts[::3] == ((0, 0),) * 2
        ):
            amounts, (x,) = x.amounts, x.inputs
            inner = [each - amounts[i + 1][0] for i, each in enumerate(reads)]
            rows, columns = (
                np.where((each >= 0) & (each < x.shape[i + 1]), each, -1)
                for i, each in enumerate(inner)
            )
            stencil = Stencil(stencil.combining, rows, columns)
        shape = x.shape[0], len(stencil.rows), len(stencil.columns), x.shape[3]
        super().__init__(shape, x, *weights)
        self.stencil, self.columns = stencil, x.shape[3]


class WinogradConvolution(Lazy):
    """NHWC images under a 3 x 3 filter that moves by 1, by Winograd's transform.

    The first window starts `before` rows and columns early.
    """

    def __init__(self, x: Lazy, filter: Lazy, before: Sizes, lengths: Sizes) -> None:
        if filter.shape[:3] != (3, 3, x.shape[3]):
            raise Unsupported
        super().__init__((x.shape[0], *lengths, filter.shape[3]), x, filter)
        self.before, self.columns = before, filter.shape[3]


class RFFT(Lazy):
    """The real and the imaginary part of each frequency, for each row of a matrix."""

    def __init__(self, rows: Lazy) -> None:
        count, length = rows.shape
        if length not in _SPECTRUM_LENGTHS or count < 32:
            raise Unsupported
        super().__init__((count, length + 2), rows)


Producer: TypeAlias = Matmul | StencilResult | WinogradConvolution
"""Its loop makes a matrix with so many `columns`, and can apply a formula to that."""


def number(value: Lazy | Array | float) -> Lazy:
    """Numbers as a tensor. They are data to the loop, never part of its code."""
    if isinstance(value, Lazy):
        return value
    array = np.array(value, np.float32)
    return Source(View.of(array), array)


def apply(function: str, *inputs: Lazy | float) -> Lazy:
    """One of `functions`, on inputs that broadcast."""
    if function not in PRIMITIVES:
        raise InternalError(
            f"the compiler has no primitive {function!r}; build it from "
            f"{', '.join(PRIMITIVES)}, or add it to runtime/jit/primitives.py"
        )
    tensors = list(map(number, inputs))
    try:
        shape = np.broadcast_shapes(*(each.shape for each in tensors))
    except ValueError:  # which Equal allows
        raise Unsupported from None
    return Elementwise(shape, function, *tensors)


def applying(function: str) -> Callable[..., Lazy]:
    """The native form of an op that is one of `functions`."""
    return lambda *inputs: apply(function, *inputs)
