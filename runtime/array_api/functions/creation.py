"""Functions that make arrays, convert them, or tell what they are."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.runtime.array_api import promotion
from opwright.runtime.array_api.array import (
    FLOAT,
    INT,
    Array,
    Number,
    as_shape,
    as_size,
    backend_of,
    dim_of,
    dims_of,
    larger,
    lifted,
)
from opwright.runtime.array_api.dispatch import covers, detached, viewing, xp
from opwright.runtime.array_api.promotion import as_array, cast


@covers("asarray", "asanyarray", view=True)
def asarray(a: Any, dtype: Any = None) -> Any:
    return as_array(a) if dtype is None else cast(as_array(a), dtype)


@covers("ascontiguousarray", view=True)
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return xp.atleast_1d(asarray(a, dtype))


def _copied_if_asked(result: Any, /, *args: Any, copy: Any = True, **named: Any) -> Any:
    source = args[0] if args else named["object"]
    return detached(result) if copy else viewing(result, source)


@covers("array", view=_copied_if_asked)
def array(object: Any, dtype: Any = None, *, copy: Any = True, ndmin: int = 0) -> Any:
    x = asarray(object, dtype)
    return x[(None,) * (ndmin - x.ndim)] if ndmin and ndmin > x.ndim else x


@covers("copy")
def copy(a: Any, order: str = "K") -> Any:
    return as_array(a)


@covers("astype", view=_copied_if_asked)
def astype(x: Any, dtype: Any, /, *, copy: bool = True) -> Any:
    return cast(as_array(x), dtype)


@covers("full")
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _filled(backend_of((shape, fill_value)), shape, fill_value, dtype)


def _filled(backend: Any, shape: Any, value: Any, dtype: Any) -> Any:
    x = as_array(value) if dtype is None else cast(value, dtype)
    if x.backend is not None or x.ndim:
        return xp.broadcast_to(lifted(x, backend), shape)
    return Array(backend.full(dims_of(as_shape(shape)), x.tensor[()]), x.dtype, backend)


@covers("zeros", "empty")
def zeros(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 0, np.dtype(dtype))


@covers("ones")
def ones(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 1, np.dtype(dtype))


@covers("full_like")
def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    backend, a = backend_of((a, fill_value, shape)), as_array(a)
    dtype = a.dtype if dtype is None else dtype
    if shape is None and a.static_shape is None:
        value = cast(fill_value, dtype)
        return xp.where(a == a, value, value)  # which needs no rank
    return _filled(backend, a.shape if shape is None else shape, fill_value, dtype)


@covers("zeros_like", "empty_like")
def zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 0, dtype, shape=shape)


@covers("ones_like")
def ones_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 1, dtype, shape=shape)


def counting(length: Any, backend: Any) -> Any:
    """`np.arange(length)`, made by `backend`."""
    return Array(backend.arange(dim_of(length)), INT, backend)


@covers("arange")
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    backend, bounds = backend_of((start, stop, step)), (start, stop, step)
    natural: Any
    if all(np.dtype(promotion.kind_of(x)).kind in "iu" for x in bounds):
        start, stop, step = map(as_size, bounds)
        length, natural = -((start - stop) // step), INT
    else:
        length, natural = as_size(cast(xp.ceil((stop - start) / step), INT)), FLOAT
    steps = cast(counting(larger(length, 0), backend), natural)
    steps = steps if type(step) is int and step == 1 else steps * step
    steps = steps if type(start) is int and start == 0 else steps + start
    return cast(steps, natural if dtype is None else dtype)


@covers("linspace")
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    backend, num = backend_of((start, stop, num)), as_size(num)
    natural = promotion.result_type(start, stop, 1.0)
    start, stop = cast(start, natural), cast(stop, natural)
    step = (stop - start) / larger(num - 1 if endpoint else num, 1)
    places = counting(num, backend)[(..., *[None] * np.ndim(step))]
    samples = cast(places, natural) * step + start
    if endpoint:
        samples = xp.where((places == num - 1) & (places > 0), stop, samples)
    samples = xp.moveaxis(samples, 0, axis)
    if dtype is not None:
        is_whole = np.dtype(dtype).kind in "iu"
        samples = cast(xp.floor(samples) if is_whole else samples, dtype)
    return (samples, step) if retstep else samples


@covers("logspace")
def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
) -> Any:
    return asarray(xp.power(base, xp.linspace(start, stop, num, endpoint)), dtype)


@covers("geomspace")
def geomspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None
) -> Any:
    start, stop = promotion.promoted_arrays(start, stop, 1.0)[:2]
    return asarray(
        start * xp.exp(xp.linspace(0, xp.log(stop / start), num, endpoint)), dtype
    )


def _diagonal_numbers(rows: Any, columns: Any, backend: Any) -> Any:
    """For each element of a matrix, the number of its diagonal."""
    columns = rows if columns is None else columns
    down, across = (counting(as_size(n), backend) for n in (rows, columns))
    return across - down[:, None]


@covers("eye")
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return cast(_diagonal_numbers(N, M, backend_of((N, M, k))) == k, np.dtype(dtype))


@covers("identity")
def identity(n: Any, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


@covers("tri")
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return cast(_diagonal_numbers(N, M, backend_of((N, M, k))) <= k, np.dtype(dtype))


def _offsets(m: Any) -> Any:
    rows, columns = m.shape[-2:] if m.ndim > 1 else m.shape * 2
    return _diagonal_numbers(rows, columns, m.backend)


@covers("tril")
def tril(m: Any, k: Any = 0) -> Any:
    m = lifted(as_array(m), backend_of((m, k)))
    return xp.where(_offsets(m) <= k, m, False)


@covers("triu")
def triu(m: Any, k: Any = 0) -> Any:
    m = lifted(as_array(m), backend_of((m, k)))
    return xp.where(_offsets(m) >= k, m, False)


@covers("tril_indices")
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return xp.nonzero(tri(n, m, k, bool))


@covers("triu_indices")
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return xp.nonzero(~tri(n, m, k - 1, bool))


@covers("diag_indices")
def diag_indices(n: Any, ndim: int = 2) -> Any:
    return (arange(n),) * ndim


@covers("triu_indices_from")
def triu_indices_from(arr: Any, k: Any = 0) -> Any:
    return xp.triu_indices(arr.shape[0], k, arr.shape[1])


@covers("tril_indices_from")
def tril_indices_from(arr: Any, k: Any = 0) -> Any:
    return xp.tril_indices(arr.shape[0], k, arr.shape[1])


@covers("diag_indices_from")
def diag_indices_from(arr: Any) -> Any:
    return xp.diag_indices(arr.shape[0], arr.ndim)


@covers("meshgrid")
def meshgrid(*xi: Any, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    grids = tuple(
        xp.ravel(x)[tuple(slice(None) if n == axis else None for n in range(len(xi)))]
        for axis, x in zip(axes, xi, strict=True)
    )
    return grids if sparse else xp.broadcast_arrays(*grids)


@covers("ix_")
def ix_(*args: Any) -> Any:
    vectors = map(as_array, args)
    places = [xp.nonzero(x)[0] if x.dtype.kind == "b" else x for x in vectors]
    return xp.meshgrid(*places, sparse=True, indexing="ij")


@covers("indices")
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    ranges = [xp.arange(size, dtype=dtype) for size in dimensions]
    grids = xp.meshgrid(*ranges, sparse=sparse, indexing="ij")
    return grids if sparse else xp.stack(grids)


@covers("vander")
def vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    x = as_array(x)
    x = cast(x, np.promote_types(x.dtype, int))
    powers = xp.arange(x.shape[0] if N is None else N)
    return x[:, None] ** cast(powers if increasing else powers[::-1], x.dtype)


def _window(*weights: float) -> Callable[[Any], Any]:
    """A window that is a sum of cosines."""

    def window(M: Any) -> Any:
        angles = np.pi * xp.arange(1 - M, M, 2) / larger(as_size(M) - 1, 1)
        return sum(weight * xp.cos(n * angles) for n, weight in enumerate(weights))

    return window


covers("hanning")(_window(0.5, 0.5))
covers("hamming")(_window(0.54, 0.46))
covers("blackman")(_window(0.42, 0.5, 0.08))


@covers("shape")
def shape(a: Any) -> Any:
    return as_array(a).shape


@covers("ndim")
def ndim(a: Any) -> Any:
    return as_array(a).ndim


@covers("size")
def size(a: Any, axis: int | None = None) -> Any:
    a = as_array(a)
    if axis is None and a.static_shape is None:
        return as_size(xp.sum(xp.ones_like(a, INT)))
    return math.prod(a.shape) if axis is None else a.shape[axis]


@covers("isscalar")
def isscalar(element: Any) -> bool:
    is_array = not isinstance(element, Array) or element.is_zero_dimensional
    return not is_array and element.ndim == 0


@covers("iterable")
def iterable(y: Any) -> bool:
    return not isinstance(y, Array) or y.ndim > 0


@covers("iscomplexobj")
def iscomplexobj(x: Any) -> bool:
    return bool(as_array(x).dtype.kind == "c")


@covers("isrealobj")
def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


def _described(x: Any) -> Any:
    """What tells NumPy as much about a dtype as `x` does."""
    if isinstance(x, Number):
        return x.python_type()
    return x.dtype if isinstance(x, Array) else x


@covers("result_type")
def result_type(*arrays_and_dtypes: Any) -> Any:
    return xp.result_type(*map(_described, arrays_and_dtypes))


@covers("can_cast")
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(from_.dtype, to, casting)
