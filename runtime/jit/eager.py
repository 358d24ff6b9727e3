"""Lets a kernel run its op's lowering on arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opwright.runtime.jit.tensors import Lazy, Source, Unsupported
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable


def natively(
    lowering: Callable[..., Lazy], *arrays: Array, **attrs: Any
) -> Array | None:
    """`lowering(*arrays, **attrs)`; None unless all are float32 and it has a loop."""
    if any(array.dtype != np.float32 for array in arrays):
        return None
    stored, orders = zip(*map(_as_stored, arrays), strict=True)
    program = _program(lowering, tuple([x.shape for x in stored]), orders, **attrs)
    return program.run(stored)[0] if program else None


def _as_stored(array: Array) -> tuple[Array, Sizes | None]:
    """The array that this is a transpose of, and by which axes; so it is not copied."""
    if not array.flags.c_contiguous:
        order = np.argsort(array.strides)[::-1]
        if (stored := array.transpose(order)).flags.c_contiguous:
            return stored, tuple(order.argsort().tolist())
    return array, None


@functools.lru_cache(maxsize=256)
def _program(
    lowering: Callable[..., Lazy],
    shapes: Sequence[Sizes],
    orders: Sequence[Sizes | None],
    /,
    **attrs: Any,
) -> "Executable | None":
    from opwright.runtime.jit.scheduling import schedule  # loads LLVM

    try:
        stored = [Source(View.new(shape)) for shape in shapes]
        pairs = zip(stored, orders, strict=True)
        inputs = [x.transpose(order) if order else x for x, order in pairs]
        return schedule(stored, [lowering(*inputs, **attrs)])
    except Unsupported:
        return None
