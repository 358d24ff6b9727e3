"""The primitives in JAX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np

from opwright.runtime.array_api.backend import (
    Backend,
    Combining,
    Dim,
    Dtype,
    Index,
    Tensor,
    UnknownShapeError,
)
from opwright.runtime.array_api.backends.ops import ELEMENTWISE_OPS
from opwright.runtime.values.dtypes import Array as NDArray
from opwright.runtime.values.errors import InvalidArgumentError
from opwright.runtime.values.shapes import Shape

_SPECIAL = """erf erfc erfinv ndtri expit gammaln digamma gammainc gammaincc betainc
    expi spence i0 i1 i0e i1e zeta"""
_OWN = "real imag signbit hypot logaddexp trunc cbrt copysign"
_FUNCTIONS = {
    **{
        x: getattr(jnp, x) for x in [*ELEMENTWISE_OPS, *_OWN.split()] if hasattr(jnp, x)
    },
    **{name: getattr(jax.scipy.special, name) for name in _SPECIAL.split()},
    "complex": jax.lax.complex,
    "fresnel_sin": lambda x: jax.scipy.special.fresnel(x)[0],
    "fresnel_cos": lambda x: jax.scipy.special.fresnel(x)[1],
    # With a slope of 0 at 0, as elsewhere; that of jnp.abs is 1.
    "absolute": lambda x: jnp.where(x == 0, 0, jnp.abs(x)),
}


def _held(dtype: Dtype) -> Any:
    """Unless `jax_enable_x64` is on, a dtype of 32 bits stands for that of 64."""
    return jax.dtypes.canonicalize_dtype(dtype)


def _is_traced(*tensors: Tensor) -> bool:
    return any(isinstance(x, jax.core.Tracer) for x in tensors)


class JaxBackend(Backend):
    """Calls `jax.numpy`. `bridged` applies a built-in op that JAX lacks."""

    title = "JAX"

    def __init__(self, bridged: Callable[..., Tensor]) -> None:
        self._bridged = bridged

    def is_eager(self, x: Tensor) -> bool:
        return not _is_traced(x)

    def dtype(self, x: Tensor) -> Dtype:
        dtype: Dtype = np.dtype(x.dtype)
        return dtype

    def shape(self, x: Tensor) -> Shape:
        return tuple([size if isinstance(size, int) else None for size in x.shape])

    def size(self, x: Tensor, axis: int) -> Dim:
        return x.shape[axis]

    def compare_sizes(
        self, compare: Callable[[Any, Any], Any], a: Dim, b: Dim
    ) -> bool | None:
        # JAX calls two sizes unequal whenever it cannot prove them equal.
        gap = a - b
        if isinstance(gap, int):
            return bool(compare(gap, 0))
        possible = {-1, 0, 1}
        for bound in (0, 1):
            try:
                is_above = gap >= bound
            except jax.errors.InconclusiveDimensionOperation:
                continue
            possible = {sign for sign in possible if (sign >= bound) == is_above}
        answers = {bool(compare(sign, 0)) for sign in possible}
        return answers.pop() if len(answers) == 1 else None

    def larger_size(self, a: Dim, b: Dim) -> Dim:
        return jax.core.max_dim(a, b)

    def from_size(self, size: Dim) -> Tensor:
        return jnp.asarray(size, _held(np.dtype(np.int64)))

    def to_size(self, x: Tensor) -> Dim:
        if _is_traced(x):
            raise _needs_static_shape("a size that is computed from an array's values")
        return int(x)

    def constant(self, array: NDArray) -> Tensor:
        with np.errstate(over="ignore"):
            held = array.astype(_held(array.dtype))
        if array.dtype.kind in "iu" and not np.array_equal(held, array):
            raise InvalidArgumentError(
                f"a value does not fit in {held.dtype}; turn on 64-bit types with "
                'jax.config.update("jax_enable_x64", True)'
            )
        return jnp.asarray(held)

    def full(self, shape: Sequence[Dim], value: np.generic) -> Tensor:
        return jnp.broadcast_to(self.constant(np.array(value)), shape)

    def arange(self, length: Dim) -> Tensor:
        return jnp.arange(length, dtype=_held(np.dtype(np.int64)))

    def cast(self, x: Tensor, dtype: Dtype) -> Tensor:
        return x.astype(_held(dtype))

    def elementwise(self, name: str, dtype: Dtype, args: Sequence[Any]) -> Tensor:
        if name == "power" and type(args[1]) is float and args[1] in (2, 3, 4):
            return args[0] ** int(args[1])  # by multiplication, which is faster
        if name not in _FUNCTIONS:
            if name not in ELEMENTWISE_OPS:
                return None
            return self._bridged(ELEMENTWISE_OPS[name], *args)
        tensors = [
            (
                self.constant(np.array(x, dtype))
                if isinstance(x, int | float | complex)
                else x
            )
            for x in args
        ]
        return _FUNCTIONS[name](*tensors)

    def where(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return jnp.where(condition, x, y)

    def reshape(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return jnp.reshape(x, shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return jnp.transpose(x, axes)

    def broadcast_to(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return jnp.broadcast_to(x, shape)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return jnp.concatenate(parts, axis)

    def slice(self, x: Tensor, index: Index) -> Tensor:
        rest, axis = [], 0
        for item in index:
            if item is ...:
                axis += x.ndim + 1 - sum(each is not None for each in index)
            elif item is not None:
                if _trims(item) and not isinstance(size := x.shape[axis], int):
                    # JAX would not see that x[2:] and x[:-2] are equally long.
                    start = item.start or 0
                    length = jax.core.max_dim(size - start + (item.stop or 0), 0)
                    x = jax.lax.dynamic_slice_in_dim(x, start, length, axis)
                    item = slice(None)
                axis += 1
            rest.append(item)
        return x[tuple(map(self._position, rest))]

    def _position(self, item: Any) -> Any:
        """JAX takes a symbolic size as an index only in an array."""
        return self.from_size(item) if jax.export.is_symbolic_dim(item) else item

    def update(self, x: Tensor, index: Index, value: Tensor) -> Tensor:
        return x.at[index].set(value)

    def _check(self, sizes: Sequence[Dim], indices: Sequence[Tensor]) -> None:
        """JAX itself lets an index be out of range. Under a trace, that reads NaN."""
        for size, each in zip(sizes, indices, strict=False):
            if isinstance(size, int) and not _is_traced(each):
                outside = (places := np.asarray(each))[
                    (places < -size) | (places >= size)
                ]
                if outside.size:
                    raise IndexError(
                        f"index {outside[0]} is out of bounds for size {size}"
                    )

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        self._check(x.shape[axis:], [indices])
        return jnp.take(x, indices, axis, mode="fill")

    def gather(self, x: Tensor, indices: Sequence[Tensor]) -> Tensor:
        self._check(x.shape, indices)
        return x.at[tuple(indices)].get(mode="fill")

    def scatter(
        self, x: Tensor, indices: Sequence[Tensor], values: Tensor, how: Combining
    ) -> Tensor:
        self._check(x.shape, indices)
        return getattr(x.at[tuple(indices)], how)(values)

    def nonzero(self, mask: Tensor) -> Tensor:
        if _is_traced(mask):
            raise _needs_static_shape("this use of the elements that a mask selects")
        return jnp.argwhere(mask)

    def reduce(
        self, name: str, x: Tensor, axes: Sequence[int] | None, keepdims: bool
    ) -> Tensor:
        return getattr(jnp, name)(x, axes, keepdims=keepdims).astype(x.dtype)

    def along_axis(self, name: str, x: Tensor, axis: int) -> Tensor:
        result = getattr(jnp, name)(x, axis)
        return result.astype(x.dtype) if name.startswith("cum") else result

    def argsort(self, x: Tensor) -> Tensor:
        return jnp.argsort(x, stable=True)

    def searchsorted(self, table: Tensor, x: Tensor, side: str) -> Tensor:
        method = "scan" if isinstance(table.shape[0], int) else "compare_all"
        found = jnp.searchsorted(table, x, side, method=method)
        return self.cast(found, np.dtype(np.int64))

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        return jnp.matmul(x, y)

    def einsum(self, equation: str, operands: Sequence[Tensor]) -> Tensor:
        return jnp.einsum(equation, *operands)

    def linalg(self, name: str, *matrices: Tensor, full: bool = False) -> Any:
        if name == "qr":
            return jnp.linalg.qr(*matrices, "complete" if full else "reduced")
        if name == "eig":
            options = {"compute_left_eigenvectors": False, "enable_eigvec_derivs": True}
            return jax.lax.linalg.eig(*matrices, **options)
        if name == "svd":
            return jnp.linalg.svd(*matrices, full)
        return getattr(jnp.linalg, name)(*matrices)

    def fft(self, name: str, x: Tensor, length: Dim) -> Tensor:
        return jax.lax.fft(x, name.upper(), (length,))

    def uniform(
        self, seed: Tensor, draw: int, shape: Sequence[Dim], dtype: Dtype
    ) -> Tensor:
        key = jax.random.key(draw)
        for word in seed.ravel():
            key = jax.random.fold_in(key, word)
        return jax.random.uniform(key, shape, _held(dtype))

    def stop_gradient(self, x: Tensor) -> Tensor:
        return jax.lax.stop_gradient(x)


def _trims(item: Any) -> bool:
    """Whether `item` is a slice that drops a fixed number from either end, or both."""
    if type(item) is not slice or item.step is not None:
        return False
    start, stop = item.start, item.stop
    from_front = start is None or (type(start) is int and start >= 0)
    from_back = stop is None or (type(stop) is int and stop < 0)
    return from_front and from_back and bool(start or stop)


def _needs_static_shape(what: str) -> UnknownShapeError:
    return UnknownShapeError(
        f"JAX cannot trace {what}, because it needs every shape in advance; keep the "
        "shape with np.where(mask, x, 0), or reduce with where=mask"
    )
