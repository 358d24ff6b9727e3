"""The few primitives from which every NumPy function is built."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from opwright.runtime.values.dtypes import Array as NDArray
from opwright.runtime.values.errors import OperandUsageError
from opwright.runtime.values.shapes import Shape

Tensor: TypeAlias = Any
"""An operand, or a framework's tensor."""
Dim: TypeAlias = Any
"""An int, or a backend's symbolic size, which has `+`, `-`, `*`, `//` and `%`."""
Dtype: TypeAlias = np.dtype[Any]
Index: TypeAlias = tuple[Any, ...]
"""A basic index: `Dim`s, slices of them, None and `...`."""
Combining: TypeAlias = Literal["set", "add", "max", "min"]


class UnknownShapeError(OperandUsageError):
    """Python needs a size or a rank that is known only when the op runs."""


class Backend(ABC):
    """Computes with one kind of tensor.

    The callers have applied NumPy's rules: tensors that meet have one dtype, axes are
    valid, and indices are int64.
    """

    title: str
    checks_subscripts = False
    """Whether `slice` itself raises IndexError wherever NumPy does."""

    def can_read(self, x: Tensor) -> bool:
        """Whether Python may have the value of `x`. A composite's body may not."""
        return False

    def read(self, x: Tensor) -> NDArray:
        """The value of `x`, if the backend `can_read` it."""
        raise NotImplementedError

    def is_eager(self, x: Tensor) -> bool:
        """Whether `x` is anything but a tensor that a framework traces or maps."""
        return True

    @abstractmethod
    def dtype(self, x: Tensor) -> Dtype:
        """The dtype of `x`, as NumPy spells it."""

    @abstractmethod
    def shape(self, x: Tensor) -> Shape:
        """The static shape, with None for each symbolic size."""

    @abstractmethod
    def size(self, x: Tensor, axis: int) -> Dim:
        """One size of `x`."""

    @abstractmethod
    def compare_sizes(
        self, compare: Callable[[Any, Any], Any], a: Dim, b: Dim
    ) -> bool | None:
        """`compare(a, b)`, or None if only a run can tell."""

    @abstractmethod
    def larger_size(self, a: Dim, b: Dim) -> Dim:
        """The larger of two sizes."""

    def fixed_size(self, size: Dim) -> int | None:
        """`size` as an int, if the framework can trace again for other values."""
        return None

    @abstractmethod
    def from_size(self, size: Dim) -> Tensor:
        """`size` as an int64 scalar."""

    @abstractmethod
    def to_size(self, x: Tensor) -> Dim:
        """An int64 scalar as a size."""

    @abstractmethod
    def constant(self, array: NDArray) -> Tensor:
        """A copy of `array`."""

    @abstractmethod
    def full(self, shape: Sequence[Dim], value: np.generic) -> Tensor:
        """A tensor of `value`, in its dtype."""

    @abstractmethod
    def arange(self, length: Dim) -> Tensor:
        """The int64 numbers from 0 up to `length`."""

    @abstractmethod
    def cast(self, x: Tensor, dtype: Dtype) -> Tensor:
        """`x` as `dtype`. A complex `x` is only cast to a complex dtype."""

    @abstractmethod
    def elementwise(self, name: str, dtype: Dtype, args: Sequence[Any]) -> Tensor:
        """The ufunc `name` on tensors and Python numbers; None if the backend lacks it.

        Also "real", "imag", "complex", "zeta", "fresnel_sin" and "fresnel_cos".
        """

    @abstractmethod
    def where(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """`x` where `condition` holds, and else `y`. The three broadcast."""

    @abstractmethod
    def reshape(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        """`x` in `shape`, of which one size may be -1."""

    @abstractmethod
    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        """`x` with its axes in the order of `axes`."""

    @abstractmethod
    def broadcast_to(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        """`x` repeated to fill `shape`."""

    @abstractmethod
    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        """Two or more tensors, joined along `axis`."""

    @abstractmethod
    def slice(self, x: Tensor, index: Index) -> Tensor:
        """`x[index]`."""

    @abstractmethod
    def update(self, x: Tensor, index: Index, value: Tensor) -> Tensor:
        """A copy of `x` with `value` at `index`, which has a slice for each axis."""

    @abstractmethod
    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """`np.take`, for `indices` of rank 1 or more."""

    @abstractmethod
    def gather(self, x: Tensor, indices: Sequence[Tensor]) -> Tensor:
        """`x[*indices]`, for indices of one shape, of rank 1 or more."""

    @abstractmethod
    def scatter(
        self, x: Tensor, indices: Sequence[Tensor], values: Tensor, how: Combining
    ) -> Tensor:
        """A copy of `x` with `values` combined into the places that `gather` reads."""

    @abstractmethod
    def nonzero(self, mask: Tensor) -> Tensor:
        """A row of indices for each true element."""

    @abstractmethod
    def reduce(
        self, name: str, x: Tensor, axes: Sequence[int] | None, keepdims: bool
    ) -> Tensor:
        """The "sum", "prod", "mean", "max", "min", "all" or "any", in the same dtype.

        An axis is negative only if the rank is unknown.
        """

    @abstractmethod
    def along_axis(self, name: str, x: Tensor, axis: int) -> Tensor:
        """The "cumsum" or "cumprod" in the same dtype, or "argmax" or "argmin"."""

    @abstractmethod
    def argsort(self, x: Tensor) -> Tensor:
        """The stable ascending order of the last axis, with NaN last."""

    @abstractmethod
    def searchsorted(self, table: Tensor, x: Tensor, side: str) -> Tensor:
        """`np.searchsorted`, for two vectors."""

    @abstractmethod
    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        """The product of two stacks of matrices."""

    @abstractmethod
    def einsum(self, equation: str, operands: Sequence[Tensor]) -> Tensor:
        """A contraction of two tensors; no label repeats in a term, none broadcasts."""

    @abstractmethod
    def linalg(self, name: str, *matrices: Tensor, full: bool = False) -> Any:
        """A function of `np.linalg`; `full` asks "qr" or "svd" for square factors."""

    @abstractmethod
    def fft(self, name: str, x: Tensor, length: Dim) -> Tensor:
        """The "fft", "ifft", "rfft" or "irfft" of a last axis that fits `length`."""

    @abstractmethod
    def uniform(
        self, seed: Tensor, draw: int, shape: Sequence[Dim], dtype: Dtype
    ) -> Tensor:
        """Random numbers in [0, 1), which `seed` and the number of the draw decide."""

    @abstractmethod
    def stop_gradient(self, x: Tensor) -> Tensor:
        """`x`, as a constant for derivatives."""
