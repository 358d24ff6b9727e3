"""Lazy tensors, on which an op's lowering says what it computes.

Nothing here runs, or imports LLVM. The op's shape rule has checked the shapes. Compiled
code computes in float32, and converts other dtypes as it loads and stores them.
"""

from __future__ import annotations

import copy
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np

from opwright.runtime.jit.primitives import PRIMITIVES
from opwright.runtime.jit.sizes import (
    Size,
    Unsupported,
    is_static,
    same,
    same_shape,
    typical,
)
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InternalError

__all__ = ["Unsupported"]

Amounts: TypeAlias = tuple[tuple[int, int], ...]
Reducer: TypeAlias = Literal["sum", "mean", "rms", "max"]  # rms: the root mean square

# A fused reduction gives each row to one thread, which suits short or many rows.
_LONG_ROW, _MANY_ROWS = 2**14, 8
_SHORT_ROW = 4  # a reduction of so few elements is done as elementwise arithmetic
_RFFT_LENGTHS = [2**power for power in range(4, 13)]
_MOST_TAPS = 81  # a stencil's loop is unrolled over them
_serials = itertools.count()


def _operator(function: str, flipped: bool = False) -> Callable[..., Lazy]:
    def operate(self: Lazy, other: Lazy | float) -> Lazy:
        return apply(function, *((other, self) if flipped else (self, other)))

    return operate


class Lazy:
    """A tensor that an executable will compute. It is never empty."""

    value: Array | None = None
    """Its elements, if it is a constant."""

    def __init__(self, shape: Sequence[int], *inputs: Lazy) -> None:
        if any(size < 1 for size in shape):
            raise Unsupported("a tensor is empty")
        self.shape = tuple(shape)
        self.inputs = inputs
        self.serial = next(_serials)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def base(self) -> Lazy:
        """The tensor that this is a view of, or else itself."""
        return self.inputs[0].base if isinstance(self, Reshaped | Strided) else self

    def reshape(self, shape: Sequence[int]) -> Lazy:
        if same_shape(shape, self.shape):
            return self
        if isinstance(self, Reshaped):
            return self.inputs[0].reshape(shape)
        is_rounding = isinstance(self, Elementwise) and "round" in self.function
        if is_rounding and isinstance(self.inputs[0].base, Matmul):
            # The rounding then stays in one epilogue with what follows the reshape.
            return apply(
                cast(Elementwise, self).function, self.inputs[0].reshape(shape)
            )
        return Reshaped(shape, self)

    def transpose(self, axes: Iterable[int]) -> Lazy:
        order = [operator.index(axis) % self.ndim for axis in axes]
        shape = [self.shape[axis] for axis in order]
        moved = [axis for axis in order if not same(self.shape[axis], 1)]
        if moved == sorted(moved):
            return self.reshape(shape)
        return Strided(shape, self, lambda view: view.transposed(order))

    def broadcast(self, shape: Sizes) -> Lazy:
        if same_shape(shape, self.shape):
            return self
        return Strided(shape, self, lambda view: view.broadcast(shape))

    def sliced(self, axis: int, start: int, length: int, step: int = 1) -> Lazy:
        """`length` elements along one axis."""
        shape, axis = list(self.shape), axis % self.ndim
        if same(length, shape[axis]) and same(step, 1):
            return self
        shape[axis] = length
        return Strided(shape, self, lambda view: view.sliced(axis, start, length, step))

    def flipped(self, axes: Iterable[int]) -> Lazy:
        x = self
        for axis in axes:
            x = x.sliced(axis, x.shape[axis] - 1, x.shape[axis], -1)
        return x

    def pad(self, amounts: Amounts) -> Lazy:
        """Adds so many zeros before and after each axis."""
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

    def reduce(self, function: Reducer, axes: Iterable[int]) -> Lazy:
        """Reduces `axes` to a size of 1. No sum overflows on the way."""
        chosen = {operator.index(axis) % self.ndim for axis in axes}
        shape = [1 if axis in chosen else n for axis, n in enumerate(self.shape)]
        reduced = sorted(axis for axis in chosen if not same(self.shape[axis], 1))
        if not reduced:
            return apply("abs", self) if function == "rms" else self
        columns = math.prod(self.shape[reduced[-1] + 1 :])
        terms = math.prod(self.shape[axis] for axis in reduced)
        before = [axis for axis in range(reduced[-1]) if axis not in reduced]
        x = self.transpose([*before, *reduced, *range(reduced[-1] + 1, self.ndim)])
        batch = x.shape[: len(before)]
        is_short = typical(terms, _SHORT_ROW + 1) <= _SHORT_ROW and function != "rms"
        if is_short and typical(math.prod(batch) * columns, 64) >= 64:
            x = x.reshape((*batch, terms, columns))
            parts = [x.sliced(-2, place, 1) for place in range(terms)]
            if function == "max":
                return functools.reduce(applying("maximum"), parts).reshape(shape)
            return added(parts, terms if function == "mean" else 1).reshape(shape)
        rows = typical(math.prod(batch), _MANY_ROWS)
        is_long = typical(terms, _LONG_ROW if rows > 1 else 2 * _LONG_ROW) > _LONG_ROW
        if same(columns, 1) and (rows >= _MANY_ROWS or not is_long):
            x = x.reshape((*batch, terms))
            return Elementwise((*batch, 1), function, x).reshape(shape)
        x = x.reshape((math.prod(batch), terms, columns))
        return Reduction(x, function).reshape(shape)

    def rounded(self, dtype: np.dtype[Any]) -> Lazy:
        """The nearest values that the 16-bit float `dtype` can hold."""
        if self._is_rounded(dtype):
            return self
        if not isinstance(self, Reshaped | Strided):
            return apply(f"round_to_{dtype.name}", self)
        view = copy.copy(self)  # rounding beneath the view fuses with what it views
        view.inputs, view.serial = (self.inputs[0].rounded(dtype),), next(_serials)
        return view

    def _is_rounded(self, dtype: np.dtype[Any]) -> bool:
        base = self.base
        if isinstance(base, Padded | Concatenated):
            return all(x._is_rounded(dtype) for x in base.inputs)
        if isinstance(base, Elementwise):
            return base.function == f"round_to_{dtype.name}"
        return isinstance(base, Leaf) and base.view.buffer.dtype in (dtype, bool)


class Leaf(Lazy):
    """An input of the executable, or a constant that it holds."""

    def __init__(
        self, view: View, value: Array | None = None, sample: Array | None = None
    ) -> None:
        super().__init__(view.shape)
        self.view = view
        self.value = value
        self._sample = value if sample is None else sample
        self.assumptions: dict[Callable[[Array], bool], bool] = {}
        """What each test gave for the sample, and must give for any other input."""

    def satisfies(self, test: Callable[[Array], bool]) -> bool:
        """Whether the elements pass `test`. It is False if they cannot be seen."""
        if self._sample is None:
            return False
        if test not in self.assumptions:
            self.assumptions[test] = test(self._sample)
        return self.assumptions[test]


class SizeValue(Lazy):
    """A symbolic size, as a float scalar."""

    def __init__(self, number: Any) -> None:
        super().__init__(())
        self.number = number


class Reshaped(Lazy):
    """Its input's elements, in the same order."""


class Strided(Lazy):
    """Another view of its input's memory."""

    def __init__(
        self, shape: Sequence[int], x: Lazy, restride: Callable[[View], View]
    ) -> None:
        super().__init__(shape, x)
        self.restride = restride


class Elementwise(Lazy):
    """A primitive applied to each element, or a fusable reduction of the last axis."""

    def __init__(self, shape: Sequence[int], function: str, *inputs: Lazy) -> None:
        super().__init__(shape, *inputs)
        self.function = function


class Reduction(Lazy):
    """A tensor of rank 3, reduced over its middle axis."""

    def __init__(self, x: Lazy, function: Reducer) -> None:
        super().__init__((x.shape[0], x.shape[2]), x)
        self.function = function


class Padded(Lazy):
    """Its input inside a border of zeros."""

    def __init__(self, x: Lazy, amounts: Amounts) -> None:
        pairs = zip(x.shape, amounts, strict=True)
        super().__init__([size + sum(both) for size, both in pairs], x)
        self.amounts = amounts


class Concatenated(Lazy):
    """Its inputs, joined along `axis`."""

    def __init__(self, parts: Sequence[Lazy], axis: int) -> None:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        super().__init__(shape, *parts)
        self.axis = operator.index(axis)


class Matmul(Lazy):
    """`(*batch, *rows, *terms)` times `(*batch, *terms, *columns)`.

    `batch` and `summed` count axes. The batches broadcast.
    """

    def __init__(self, left: Lazy, right: Lazy, batch: int, summed: int) -> None:
        leading = broadcast_shapes(left.shape[:batch], right.shape[:batch])
        rows = left.shape[batch : left.ndim - summed]
        columns = right.shape[batch + summed :]
        if left.shape[left.ndim - summed :] != right.shape[batch : batch + summed]:
            raise Unsupported("the summed axes broadcast")
        left = left.broadcast((*leading, *left.shape[batch:]))
        super().__init__((*leading, *rows, *columns), left, right)
        self.batch, self.summed, self.columns = batch, summed, math.prod(columns)


class StencilAxis(NamedTuple):
    """`length` windows along one axis. The first starts `before` elements early."""

    window: int
    stride: int
    dilation: int
    before: int
    length: int


class Stencil(Lazy):
    """A window that slides over the middle axes, for each channel separately.

    "weigh" is a depthwise convolution, and takes the weights. "mean" leaves out the
    padding. "max" ignores NaN, and starts from -inf.
    """

    def __init__(
        self,
        x: Lazy,
        combining: Literal["weigh", "sum", "mean", "max"],
        axes: Sequence[StencilAxis],
        padding: float | None,
        *weights: Lazy,
    ) -> None:
        """`padding` is the value outside `x`, or None if no window leaves it."""
        if math.prod(axis.window for axis in axes) > _MOST_TAPS:
            raise Unsupported(f"a window has over {_MOST_TAPS} elements")
        if isinstance(x, Padded) and not padding and combining != "mean":
            images, *sides, channels = x.amounts
            if not any(images + channels):  # the loop can supply these zeros too
                both = zip(axes, sides, strict=True)
                axes = [a._replace(before=a.before + added) for a, (added, _) in both]
                x = x.inputs[0]
        lengths = (axis.length for axis in axes)
        super().__init__((x.shape[0], *lengths, x.shape[-1]), x, *weights)
        self.combining, self.axes, self.padding = combining, axes, padding or 0.0
        self.columns = x.shape[-1]


class WinogradConvolution(Lazy):
    """NHWC images under a 3 x 3 filter with a stride of 1.

    The first window starts `before` rows and columns early.
    """

    def __init__(self, x: Lazy, filter: Lazy, before: Sizes, lengths: Sizes) -> None:
        super().__init__((x.shape[0], *lengths, filter.shape[-1]), x, filter)
        self.before, self.columns = before, filter.shape[-1]


class RFFT(Lazy):
    """The real and the imaginary part of each frequency, for each row of a matrix."""

    def __init__(self, rows: Lazy) -> None:
        count, length = rows.shape
        if length not in _RFFT_LENGTHS or count < 32:
            raise Unsupported("there are few rows, or their length is no power of 2")
        super().__init__((count, length + 2), rows)


Producer: TypeAlias = Matmul | Stencil | WinogradConvolution
"""Its loop makes a matrix with so many `columns`, and can apply an epilogue to it."""


def broadcast_shapes(*shapes: Sizes) -> Sizes:
    """As in NumPy, for sizes that may be symbolic."""
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            known = result[axis]
            if same(known, 1) or same(known, size):
                result[axis] = size
            elif same(size, 1) or size == known:
                result[axis] = size if is_static(size) and not same(size, 1) else known
            elif known == 1:
                result[axis] = size
            elif size != 1:  # which Equal allows
                raise Unsupported("the shapes do not broadcast")
    return tuple(result)


def number(value: Lazy | Array | float) -> Lazy:
    """Numbers as a tensor. They are arguments of a loop, never part of its code."""
    if isinstance(value, Lazy):
        return value
    if isinstance(value, Size):
        return SizeValue(value)
    array = np.array(value, np.float32)
    return Leaf(View.of(array), array)


def apply(function: str, *inputs: Lazy | float) -> Lazy:
    """Applies one of the `primitives` to inputs that broadcast."""
    if function not in PRIMITIVES:
        raise InternalError(
            f"the compiler has no primitive {function!r}; build it from "
            f"{', '.join(PRIMITIVES)}, or add it to runtime/jit/primitives.py"
        )
    tensors = list(map(number, inputs))
    return Elementwise(
        broadcast_shapes(*(x.shape for x in tensors)), function, *tensors
    )


def added(terms: Sequence[Lazy], divisor: int = 1) -> Lazy:
    """The sum of a few `terms` over `divisor`, scaled down where it overflows."""
    plain, scale = functools.reduce(operator.add, terms), 2.0 ** len(terms).bit_length()
    if len(terms) <= 2 and divisor == 1:
        return plain
    scaled = functools.reduce(operator.add, [term * (1 / scale) for term in terms])
    is_finite = apply("less", apply("abs", plain), np.inf)
    return apply("select", is_finite, plain / divisor, scaled / (divisor / scale))


def applying(function: str) -> Callable[..., Lazy]:
    """The lowering of an op that is one of the `primitives`."""
    return lambda *inputs: apply(function, *inputs)
