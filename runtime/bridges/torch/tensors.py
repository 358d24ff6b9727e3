"""Converts between PyTorch's tensors and arrays, and tells when PyTorch is tracing."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from opwright.runtime.bridges.framework import SEED_LIMIT, SEED_WORDS, FrameworkAdapter
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.private import torch as private
from opwright.runtime.values.shapes import Shape

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


class Tensors(FrameworkAdapter):
    """All of the framework's interface but `apply`."""

    name, title = "torch", "PyTorch"

    def tensor(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            # Such as a Keras variable.
            return torch.clone(value) if hasattr(value, "__torch_function__") else None
        if value.is_nested:
            raise self.refuse_sparse("a nested tensor", "to_padded_tensor")
        if value.layout is not torch.strided:
            raise self.refuse_sparse(f"a tensor of layout {value.layout}", "to_dense()")
        return value

    def dtype_of(self, dtype: Any) -> DType:
        return dtypes.as_dtype(str(dtype).removeprefix("torch."))

    def shape_of(self, tensor: Any) -> Shape:
        return shape_of(tensor)

    def from_array(self, array: Array) -> Any:
        return as_tensor(np.require(array, array.dtype.type, ["C", "W"]))

    def cast(self, tensor: Any, dtype: DType) -> Any:
        return tensor.to(torch_dtype(dtype))

    def is_autocasting(self, tensor: Any) -> bool:
        kind = tensor.device.type
        return bool(
            torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        )

    def plain(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return self.dtype_of(value)
        if isinstance(value, torch.SymInt):
            return int(value)
        return float(value) if isinstance(value, torch.SymFloat) else value

    def is_tracing(self) -> bool:
        return is_tracing()

    def draw_seed(self, generator: Any, tensors: Sequence[Any]) -> Any:
        if generator is None:
            return torch.randint(SEED_LIMIT, (SEED_WORDS,), device="cpu")
        if not isinstance(generator, torch.Generator):
            return None
        options = {"generator": generator, "device": generator.device}
        return torch.randint(SEED_LIMIT, (SEED_WORDS,), **options)

    def generator_of(self, seed: Any) -> Any:
        number = np.random.default_rng(seed.tolist()).integers(2**63)
        return torch.Generator(seed.device).manual_seed(int(number))


def torch_dtype(dtype: DType) -> Any:
    """Converts one of our dtypes to PyTorch's."""
    return getattr(torch, dtypes.name_of(dtype))


def is_tracing() -> bool:
    """Returns whether PyTorch is recording operators, or running them on fakes."""
    return bool(private.count_dispatch_modes() or private.is_jit_tracing())


def are_plain(tensors: Sequence[Any]) -> bool:
    """Returns whether these are real tensors on the CPU, and nothing is tracing."""
    for tensor in tensors:
        if not (
            type(tensor) in _PLAIN_TYPES
            and tensor.is_cpu
            and private.has_storage(tensor)
        ):
            return False
    return not is_tracing()


def shape_of(tensor: Any) -> Shape:
    """Returns a tensor's shape, with None for each symbolic size."""
    return tuple(
        [
            (
                size
                if type(size) is int
                else None if isinstance(size, torch.SymInt) else _traced(size)
            )
            for size in tensor.shape
        ]
    )


def _traced(size: Any) -> int:
    """Under `torch.jit.trace` a size is a tensor, and reading it gives a warning."""
    with warnings.catch_warnings(action="ignore", category=torch.jit.TracerWarning):
        return int(size)


def device_of(tensors: Sequence[Any]) -> Any:
    """Returns the device of a call's outputs."""
    return next((x.device for x in tensors if not x.is_cpu), torch.device("cpu"))


def as_array(tensor: Any) -> Any:
    """Returns a tensor's values, without a copy if they are on the CPU."""
    if tensor.dtype is torch.bfloat16:
        bits = tensor.detach().resolve_neg().view(torch.int16)
        return bits.numpy(force=True).view(dtypes.named("bfloat16"))
    return tensor.numpy(force=True)


def as_tensor(array: Array) -> Any:
    """Returns a tensor that shares the memory of `array`."""
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).detach()
    return torch.from_numpy(array)
