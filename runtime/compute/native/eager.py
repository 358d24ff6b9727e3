"""Lets a kernel run its op's lowering on arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opwright.runtime.compute.native.tensors import Lazy, Source, Unsupported
from opwright.runtime.compute.native.views import Sizes, View
from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.compute.native.executable import Executable


def natively(
    lowering: Callable[..., Lazy], *arrays: Array, **attrs: Any
) -> Array | None:
    """`lowering(*arrays, **attrs)`; None unless all are float32 and it has a loop."""
    if any(array.dtype != np.float32 for array in arrays):
        return None
    program = _program(lowering, tuple([x.shape for x in arrays]), **attrs)
    return program.run(arrays)[0] if program else None


@functools.lru_cache(maxsize=256)
def _program(
    lowering: Callable[..., Lazy], shapes: Sequence[Sizes], /, **attrs: Any
) -> "Executable | None":
    from opwright.runtime.compute.native.scheduling import schedule  # loads LLVM

    try:
        inputs = [Source(View.new(shape)) for shape in shapes]
        return schedule(inputs, [lowering(*inputs, **attrs)])
    except Unsupported:
        return None
