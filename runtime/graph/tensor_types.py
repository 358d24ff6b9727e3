"""How type checkers know the arrays and tensors that are no operands."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

D_co = TypeVar("D_co", bound=np.generic, covariant=True)


class Typed(Protocol[D_co]):
    """An array or a NumPy scalar."""

    @property
    def dtype(self) -> np.dtype[D_co]: ...


# `__array__` alone would also let in an array or operand of the wrong dtype, so each
# framework is known by one more member. JAX's arrays are `Typed`.
class _TorchTensor(Protocol):
    def __array__(self) -> Any: ...
    def detach(self) -> Any: ...


class _TensorFlowTensor(Protocol):
    def __array__(self) -> Any: ...
    def get_shape(self) -> Any: ...


FrameworkTensor: TypeAlias = _TorchTensor | _TensorFlowTensor
