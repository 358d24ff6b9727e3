"""The primitives in PyTorch. None writes in place, so that `vmap` can map any input."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from opwright.runtime.array_api.backend import (
    Backend,
    Combining,
    Dim,
    Dtype,
    Index,
    Tensor,
)
from opwright.runtime.array_api.backends.ops import ELEMENTWISE_OPS
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array as NDArray
from opwright.runtime.values.private import torch as private
from opwright.runtime.values.shapes import Shape

_SAME_NAME = """negative sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh
    arcsin arccos arctan arctan2 arcsinh arccosh arctanh floor ceil trunc maximum
    minimum isnan isinf isfinite logical_and logical_or logical_xor logical_not
    bitwise_and bitwise_or bitwise_xor remainder fmod nextafter signbit
    real imag complex erf erfc erfinv digamma"""
_SPECIAL = "ndtri gammaln gammainc gammaincc i0 i1 i0e i1e zeta"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in _SAME_NAME.split()},
    **{name: getattr(torch.special, name) for name in _SPECIAL.split()},
    "absolute": torch.abs,
    "rint": torch.round,
    "conjugate": torch.conj_physical,
    "invert": torch.bitwise_not,
    "left_shift": torch.bitwise_left_shift,
    "right_shift": torch.bitwise_right_shift,
    "expit": torch.sigmoid,
    "floor_divide": lambda x, y: torch.floor_divide(x.detach(), y.detach()),
    "sign": lambda x: (
        torch.sgn(x) if x.is_complex() else torch.where(x != x, x.detach(), x.sign())
    ),
}
# These take a Python number on either side.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": torch.sub,
    "multiply": operator.mul,
    "divide": torch.div,
    "power": torch.pow,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
_UNARY = "negative absolute sqrt exp expm1 log log1p sin cos tanh"
# The commonest calls, which need none of the care that the others get.
_OF_FLOATS = {**_OPERATORS, **{name: _FUNCTIONS[name] for name in _UNARY.split()}}
# ONNX Runtime has these for float32 alone.
_SINGLE_IN_ONNX = {"erf", "erfc", "tan", "sinh", "cosh"} | {
    name for name in _FUNCTIONS if name.startswith("arc")
}
_BOUNDS = {"maximum": torch.clamp_min, "minimum": torch.clamp_max}
_NUMBERS = frozenset((bool, int, float, complex))
_ACTUAL = (torch.Tensor, torch.nn.Parameter)
_WIDE_UNSIGNED = frozenset((torch.uint16, torch.uint32, torch.uint64))
_LOW_WORD = 2**32 - 1


@cache
def _torch_dtype(dtype: Dtype) -> Any:
    return getattr(torch, dtype.name)


@cache
def _numpy_dtype(dtype: Any) -> Dtype:
    return np.dtype(dtypes.named(str(dtype).removeprefix("torch.")))


class TorchBackend(Backend):
    """Computes on `device`. `bridged` applies a built-in op that PyTorch lacks."""

    title = "PyTorch"
    checks_subscripts = True

    def __init__(
        self, device: Any, bridged: Callable[..., Tensor], gives_doubles: bool
    ) -> None:
        self._gives_doubles = gives_doubles
        self._device = device
        self._bridged = bridged

    def is_eager(self, x: Tensor) -> bool:
        is_real = type(x) in _ACTUAL and not x.is_meta
        return is_real and not private.are_transforms_active()

    def dtype(self, x: Tensor) -> Dtype:
        return _numpy_dtype(x.dtype)

    def shape(self, x: Tensor) -> Shape:
        return tuple([size if type(size) is int else None for size in x.shape])

    def size(self, x: Tensor, axis: int) -> Dim:
        return x.shape[axis]

    def compare_sizes(
        self, compare: Callable[[Any, Any], Any], a: Dim, b: Dim
    ) -> bool | None:
        try:
            return bool(compare(a, b))  # which the compiled code then checks
        except GuardOnDataDependentSymNode:
            return None

    def larger_size(self, a: Dim, b: Dim) -> Dim:
        if isinstance(a, torch.Tensor) or isinstance(b, torch.Tensor):  # in jit.trace
            return torch.maximum(self.from_size(a), self.from_size(b))
        return torch.sym_max(a, b)

    def fixed_size(self, size: Dim) -> int | None:
        try:
            return int(size)
        except GuardOnDataDependentSymNode:
            return None

    def from_size(self, size: Dim) -> Tensor:
        if isinstance(size, torch.Tensor):
            return size.to(self._device)
        return torch.full((), size, dtype=torch.int64, device=self._device)

    def to_size(self, x: Tensor) -> Dim:
        return x.item()

    def constant(self, array: NDArray) -> Tensor:
        held = array.astype(np.float32) if array.dtype.kind == "V" else array.copy()
        return torch.tensor(held, dtype=_torch_dtype(array.dtype), device=self._device)

    def full(self, shape: Sequence[Dim], value: np.generic) -> Tensor:
        dtype = _torch_dtype(value.dtype)
        return torch.full(shape, value.item(), dtype=dtype, device=self._device)

    def arange(self, length: Dim) -> Tensor:
        return torch.arange(length, device=self._device)

    def cast(self, x: Tensor, dtype: Dtype) -> Tensor:
        return x.to(_torch_dtype(dtype))

    def elementwise(self, name: str, dtype: Dtype, args: Sequence[Any]) -> Tensor:
        if dtype.char in "fd" and (function := _OF_FLOATS.get(name)):
            return function(*args)
        if dtype.char == "d" and name in _SINGLE_IN_ONNX and self._may_narrow():
            singles = [x if type(x) in _NUMBERS else x.float() for x in args]
            return self.elementwise(name, np.dtype(np.float32), singles).double()
        if dtype.kind == "u" and dtype.itemsize > 1:
            return self._unsigned(name, dtype, args)
        if function := _OPERATORS.get(name):
            return _kept(function(*args), args) if name == "power" else function(*args)
        if name in _BOUNDS:
            x, bound = args if type(args[1]) in _NUMBERS else args[::-1]
            if type(bound) in _NUMBERS and not math.isnan(bound):
                return _BOUNDS[name](x, bound)
        if name not in _FUNCTIONS:
            is_op = name in ELEMENTWISE_OPS or name.startswith("fresnel")
            return (
                self._bridged(ELEMENTWISE_OPS[name], *args)
                if is_op and name != "square"
                else None
            )
        tensors = [
            self.full((), dtype.type(x)) if type(x) in _NUMBERS else x for x in args
        ]
        return _kept(_FUNCTIONS[name](*tensors), tensors)

    def _may_narrow(self) -> bool:
        """In `erf(x / np.sqrt(2))`, float64 is only a step to a float32 result."""
        return not self._gives_doubles and torch.compiler.is_exporting()

    def _unsigned(self, name: str, dtype: Dtype, args: Sequence[Any]) -> Tensor:
        """PyTorch only stores the wider unsigned integers, so int64 stands in."""
        wide = np.dtype(np.int64)
        tensors = [x if type(x) in _NUMBERS else self.cast(x, wide) for x in args]
        result = self.elementwise(name, wide, tensors)
        is_same = result is not None and result.dtype is torch.int64
        return self.cast(result, dtype) if is_same else result

    def where(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if x.dtype is torch.bool:  # which ONNX Runtime cannot select
            return (condition & x) | (~condition & y)
        return torch.where(condition, x, y)

    def reshape(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return x.reshape(shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return x.permute(axes)

    def broadcast_to(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return x.expand(shape)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return torch.cat(parts, axis)

    def slice(self, x: Tensor, index: Index) -> Tensor:
        for item in index:
            if type(item) is slice and item.step is not None:
                forwards, flipped = _forwards(x, index)
                return (x.flip(flipped) if flipped else x)[forwards]
        return x[index]

    def update(self, x: Tensor, index: Index, value: Tensor) -> Tensor:
        forwards, flipped = _forwards(x, index)
        if flipped:
            return self.update(x.flip(flipped), forwards, value).flip(flipped)
        for axis, part in reversed(list(enumerate(index))):
            if not (part.start is part.stop is part.step is None):
                outer, step = x[index[:axis]], 1 if part.step is None else part.step
                # Under vmap, slice_scatter takes only bounds that lie within the axis.
                size = x.shape[axis]
                start = _within(size, 0 if part.start is None else part.start)
                stop = _within(size, size if part.stop is None else part.stop)
                stop = torch.sym_max(start, stop)
                value = outer.slice_scatter(value, axis, start, stop, step)
        return value

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        return x[(*[slice(None)] * axis, indices)]

    def gather(self, x: Tensor, indices: Sequence[Tensor]) -> Tensor:
        return x[tuple(indices)]

    def scatter(
        self, x: Tensor, indices: Sequence[Tensor], values: Tensor, how: Combining
    ) -> Tensor:
        if how in ("set", "add"):
            return x.index_put(tuple(indices), values, accumulate=how == "add")
        lead, rest = x.shape[: len(indices)], x.shape[len(indices) :]
        rows = self.arange(math.prod(lead)).reshape(lead)[tuple(indices)]
        values = values.reshape(-1, *rest)
        places = rows.reshape(-1, *[1] * len(rest)).expand(values.shape)
        return (
            x.reshape(-1, *rest)
            .scatter_reduce(0, places, values, f"a{how}")
            .reshape(x.shape)
        )

    def nonzero(self, mask: Tensor) -> Tensor:
        return torch.nonzero(mask)

    def reduce(
        self, name: str, x: Tensor, axes: Sequence[int] | None, keepdims: bool
    ) -> Tensor:
        if x.dtype in _WIDE_UNSIGNED:
            return self.reduce(name, x.long(), axes, keepdims).to(x.dtype)
        result = x
        if name == "prod":
            for axis in sorted(range(x.ndim) if axes is None else axes, reverse=True):
                result = result.prod(axis, keepdims)
        elif axes is None and not keepdims and name in ("sum", "mean"):
            result = getattr(x, name)()
        else:
            method = getattr(x, f"a{name}" if name in ("max", "min") else name)
            result = method(tuple(range(x.ndim) if axes is None else axes), keepdims)
        return _as(result, x)

    def along_axis(self, name: str, x: Tensor, axis: int) -> Tensor:
        if name.startswith("arg"):
            return getattr(x, name)(axis)
        if name == "cumprod" and torch.onnx.is_in_onnx_export():  # which lacks it
            places, rows = self.arange(x.shape[axis]), x.movedim(axis, -1)[..., None, :]
            return rows.where(places <= places[:, None], 1).prod(-1).movedim(-1, axis)
        wide = x.long() if x.dtype is torch.uint64 else x
        return _as(getattr(wide, name)(axis), x)

    def argsort(self, x: Tensor) -> Tensor:
        # ONNX takes only the plain sort, which is stable there and on the CPU.
        if (
            x.is_cpu and torch.compiler.is_exporting()
        ) or torch.onnx.is_in_onnx_export():
            return torch.sort(x).indices
        return torch.argsort(x, stable=True)

    def searchsorted(self, table: Tensor, x: Tensor, side: str) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # which has no such operator
            return (table < x[:, None] if side == "left" else table <= x[:, None]).sum(
                1
            )
        if not x.is_floating_point():
            return torch.searchsorted(table.contiguous(), x.contiguous(), side=side)
        # NaN sorts last, and would mislead the search.
        numbers, ordered = (table == table).sum(), table.where(table == table, math.inf)
        found = torch.searchsorted(ordered, x.contiguous(), side=side).minimum(numbers)
        return found.where(x == x, numbers if side == "left" else table.shape[0])

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        return _as(torch.matmul(x, y), x)

    def einsum(self, equation: str, operands: Sequence[Tensor]) -> Tensor:
        return _as(torch.einsum(equation, *operands), operands[0])

    def linalg(self, name: str, *matrices: Tensor, full: bool = False) -> Any:
        if name == "qr":
            return torch.linalg.qr(*matrices, "complete" if full else "reduced")
        if name == "svd":
            return torch.linalg.svd(*matrices, full)
        return getattr(torch.linalg, name)(*matrices)

    def fft(self, name: str, x: Tensor, length: Dim) -> Tensor:
        return getattr(torch.fft, name)(x, length).resolve_conj()

    def uniform(
        self, seed: Tensor, draw: int, shape: Sequence[Dim], dtype: Dtype
    ) -> Tensor:
        # PyTorch has no generator that a tensor seeds, so this hashes a counter.
        keys = self.arange(4) + 4 * draw
        for word in seed.to(self._device, torch.int64).reshape(-1):
            keys = _hashed(_hashed(keys + word) + (word >> 32))
        counts = self.arange(math.prod(shape)).reshape(shape)
        high = _hashed(_hashed(counts + keys[0]) + keys[1])
        if dtype != np.float64:
            return (high >> 8).to(torch.float32) * 2.0**-24
        low = _hashed(_hashed(counts + keys[2]) + keys[3])
        return (high * 2**21 + (low >> 11)).to(torch.float64) * 2.0**-53

    def stop_gradient(self, x: Tensor) -> Tensor:
        return x.detach()


def _as(result: Tensor, x: Tensor) -> Tensor:
    """`result` in the dtype of `x`, from which autocast or a sum may have moved it."""
    return result if result.dtype is x.dtype else result.to(x.dtype)


def _kept(result: Tensor, args: Sequence[Any]) -> Tensor:
    """Undoes autocast's widening of an elementwise function of 16-bit floats."""
    x = args[-1] if type(args[0]) in _NUMBERS else args[0]
    return (
        _as(result, x) if result.dtype is torch.float32 and x.itemsize == 2 else result
    )


def _within(size: Any, bound: Any) -> Any:
    """A slice's bound, counted from the front and clamped to the axis."""
    return torch.sym_max(bound + size, 0) if bound < 0 else torch.sym_min(bound, size)


def _forwards(x: Tensor, index: Index) -> tuple[Index, list[int]]:
    """PyTorch has no negative steps, so this gives axes to flip and a new index."""
    items, flipped, axis = [], [], 0
    for item in index:
        if item is ...:
            axis += x.ndim - sum(x is not None and x is not ... for x in index)
        elif item is not None:
            if type(item) is slice and item.step is not None and item.step < 0:
                start, stop = (
                    n if n is None else -1 - n for n in (item.start, item.stop)
                )
                item = slice(start, stop, -item.step)
                flipped.append(axis)
            axis += 1
        items.append(item)
    return tuple(items), flipped


def _hashed(x: Tensor) -> Tensor:
    """Mixes the low 32 bits of each int64. No product overflows."""
    x = x & _LOW_WORD
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & _LOW_WORD
    x = ((x ^ (x >> 15)) * 0x735A2D97) & _LOW_WORD
    return x ^ (x >> 15)
