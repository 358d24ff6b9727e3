"""What a bridge needs from PyTorch, JAX or TensorFlow."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from opwright.runtime.bridges.computation import Computation
from opwright.runtime.building import seeds
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, UnimplementedError
from opwright.runtime.values.shapes import Shape

# A seed is this many integers below the limit, so that JAX holds it in 32 bits.
SEED_WORDS, SEED_LIMIT = 4, 2**31 - 1


class FrameworkAdapter:
    """Reads a framework's tensors, and calls a computation on them."""

    name: str
    title: str

    @property
    def mode(self) -> Hashable:
        """The framework's settings that change how arguments are read."""
        return None

    def tensor(self, value: Any) -> Any:
        """Returns a tensor or a variable as a tensor, and None for anything else."""
        raise NotImplementedError

    def dtype_of(self, dtype: Any) -> DType:
        """Converts one of the framework's dtypes to ours."""
        raise NotImplementedError

    def shape_of(self, tensor: Any) -> Shape:
        """Returns a tensor's static shape, with None for each symbolic size."""
        raise NotImplementedError

    def is_weak(self, tensor: Any) -> bool:
        """Returns whether a tensor takes its dtype from others, as a number does."""
        return False

    def holds(self, dtype: DType) -> bool:
        """Returns whether a tensor can have `dtype`."""
        return np.dtype(dtype).kind in "biufc" or dtypes.is_floating(dtype)

    def from_array(self, array: Array) -> Any:
        """Returns a tensor with the values of `array`."""
        raise NotImplementedError

    def cast(self, tensor: Any, dtype: DType) -> Any:
        """Converts a tensor with the framework's own, differentiable op."""
        raise NotImplementedError

    def is_autocasting(self, tensor: Any) -> bool:
        """Returns whether a result computed in float32 should stay float32."""
        return False

    def plain(self, value: Any) -> Any:
        """Converts a dtype or size of the framework to ours; all else is unchanged."""
        return value

    def read_as(self, dtype: DType, allowed: Sequence[str]) -> DType:
        """Returns the dtype as which an op that takes those `allowed` reads `dtype`."""
        return dtype

    def known_values(self, tensors: Sequence[Any]) -> Sequence[Array | None]:
        """While the framework traces, returns the value of each constant tensor."""
        return ()

    def is_tracing(self) -> bool:
        """Returns whether this call is being recorded, to run many times."""
        raise NotImplementedError

    def draw_seed(self, generator: Any, tensors: Sequence[Any]) -> Any:
        """Draws a seed for a call on `tensors`; None if `generator` is not its own.

        If `generator` is None, the seed comes from the framework's default one.
        """
        raise NotImplementedError

    def generator_of(self, seed: Any) -> Any:
        """Returns what a kernel written for this framework gets as `rng`."""
        raise NotImplementedError

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
        """Returns the outputs of `computation`, with their derivatives attached."""
        raise NotImplementedError

    def seed(self, rng: Any, tensors: Sequence[Any]) -> Any:
        """Converts the argument `rng` of a call on `tensors` to a seed."""
        if (seed := self.draw_seed(rng, tensors)) is not None:
            return seed
        is_generator = isinstance(rng, np.random.Generator | np.random.BitGenerator)
        if is_generator and self.is_tracing():
            raise InvalidArgumentError(
                f"rng: a NumPy generator would be read only once, while {self.title} "
                f"traces; leave it out, or pass a seed or {self.title}'s own generator"
            )
        if (tensor := self.tensor(rng)) is not None:
            is_integer = np.dtype(self.dtype_of(tensor.dtype)).kind in "iu"
            return self.cast(tensor, np.int64) if is_integer else tensor
        is_state = isinstance(rng, np.ndarray) and rng.shape == (3, 2)  # of a PCG64
        array = rng if is_state else np.asarray(seeds.seed_of(Scope(), rng))
        # As a tensor, a new seed in each step builds no new computation.
        is_small = np.array_equal(array, array.astype(self.read_as(np.int64, ())))
        return self.from_array(array) if is_small else array

    def refuse_sparse(self, value: Any, remedy: str) -> UnimplementedError:
        """Returns the error for a sparse or ragged tensor."""
        return UnimplementedError(
            f"got {value}, and an op takes only dense tensors; convert it with "
            f"{remedy}, or pass its indices and values as separate inputs"
        )


def converted(array: Array, dtype: DType) -> Array:
    """Returns `array` in the wider or narrower dtype that `read_as` chose."""
    if array.dtype == dtype:
        return array
    result = array.astype(dtype)
    if array.dtype.kind in "iu" and not np.array_equal(result, array):
        raise InvalidArgumentError(
            f"a value does not fit in {dtypes.name_of(dtype)}; turn on 64-bit types "
            'with jax.config.update("jax_enable_x64", True)'
        )
    return result
