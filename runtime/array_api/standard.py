"""The functions of the array API standard, each in terms of NumPy's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.array_api import composite, operands
from opwright.runtime.array_api.array import Array, backend_of, lifted
from opwright.runtime.array_api.backends.ops import OpsBackend
from opwright.runtime.array_api.dispatch import function_for, mapped, xp
from opwright.runtime.array_api.promotion import as_array
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import shapes

Table = Mapping[str, Callable[..., Any]]

_DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64
    complex64 complex128"""
DTYPES = {name: np.dtype(name) for name in _DTYPES.split()}
_EAGER = OpsBackend(Scope(), is_readable=True)


def _unary(name: str) -> Callable[..., Any]:
    return lambda x, /: function_for(getattr(np, name))(x)


def _binary(name: str) -> Callable[..., Any]:
    return lambda x1, x2, /: function_for(getattr(np, name))(x1, x2)


def _reduction(name: str) -> Callable[..., Any]:
    function = getattr(xp, name)
    if name in ("sum", "prod"):
        return lambda x, /, *, axis=None, dtype=None, keepdims=False: function(
            x, axis, dtype, keepdims=keepdims
        )
    if name in ("std", "var"):
        return lambda x, /, *, axis=None, correction=0.0, keepdims=False: function(
            x, axis, correction=correction, keepdims=keepdims
        )
    return lambda x, /, *, axis=None, keepdims=False: function(
        x, axis, keepdims=keepdims
    )


def _scan(name: str) -> Callable[..., Any]:
    return lambda x, /, *, axis=None, dtype=None, include_initial=False: getattr(
        xp, name
    )(x, axis=axis, dtype=dtype, include_initial=include_initial)


def _blank(name: str) -> Callable[..., Any]:
    return lambda shape, *, dtype=None, device=None: getattr(xp, name)(shape, dtype)


def _blank_like(name: str) -> Callable[..., Any]:
    return lambda x, /, *, dtype=None, device=None: getattr(xp, name)(x, dtype)


def _asarray(
    obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
) -> Any:
    x = xp.asarray(obj, dtype)
    if copy is False and x is not obj:
        raise ValueError("this conversion needs a copy, and copy is False")
    return x.copy() if copy or x.read_only else x


def _argsort(
    x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Any:
    if not descending:
        return xp.argsort(x, axis, stable=True)
    return (
        x.shape[axis]
        - 1
        - xp.flip(xp.argsort(xp.flip(x, axis), axis, stable=True), axis)
    )


def _sort(
    x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Any:
    return xp.take_along_axis(x, _argsort(x, axis=axis, descending=descending), axis)


def _diff(
    x: Any, /, *, axis: int = -1, n: int = 1, prepend: Any = None, append: Any = None
) -> Any:
    given = {"prepend": prepend, "append": append}
    return xp.diff(x, n, axis, **{k: v for k, v in given.items() if v is not None})


def _clip(x: Any, /, min: Any = None, max: Any = None) -> Any:
    return xp.astype(xp.clip(x, min, max), x.dtype)


class FloatLimits(NamedTuple):
    """What `finfo` gives."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: Any


def _finfo(type: Any, /) -> FloatLimits:
    limits = np.finfo(_dtype(type))
    numbers = limits.eps, limits.max, limits.min, limits.smallest_normal
    return FloatLimits._make([limits.bits, *map(float, numbers), limits.dtype])


def _dtype(value: Any) -> Any:
    return value.dtype if isinstance(value, Array) else value


class Info:
    """What `__array_namespace_info__` gives: the devices, dtypes and capabilities."""

    def capabilities(self) -> dict[str, Any]:
        """Which optional parts of the standard work."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": shapes.MAX_RANK,
        }

    def default_device(self) -> str:
        """The only device, "cpu"."""
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        """Every device."""
        return ("cpu",)

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        """The dtypes of Python's numbers and of indices, which are NumPy's."""
        kinds = "real floating", "complex floating", "integral", "indexing"
        return dict(zip(kinds, map(np.dtype, (float, complex, int, int)), strict=True))

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes by name, or only those of `kind`."""
        return {k: v for k, v in DTYPES.items() if kind is None or np.isdtype(v, kind)}


_UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp
    expm1 floor imag isfinite isinf isnan log log1p log2 log10 logical_not negative
    positive real reciprocal round sign signbit sin sinh square sqrt tan tanh trunc
    matrix_transpose nonzero unique_all unique_counts unique_inverse unique_values"""
_BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift
    bitwise_xor copysign divide equal floor_divide greater greater_equal hypot less
    less_equal logaddexp logical_and logical_or logical_xor maximum minimum multiply
    nextafter not_equal pow remainder subtract matmul"""
_OF_MATRICES = "det eig eigh eigvals eigvalsh inv slogdet svdvals"
_REDUCTIONS = "all any argmax argmin count_nonzero max mean min prod std sum var"

# fmt: off
_SHARED: Table = {
    "tensordot": lambda x1, x2, /, *, axes=2: xp.tensordot(x1, x2, axes),
    "vecdot": lambda x1, x2, /, *, axis=-1: xp.vecdot(x1, x2, axis=axis),
    "matmul": _binary("matmul"),
    "matrix_transpose": _unary("matrix_transpose"),
}
MAIN: Table = {
    **{name: _unary(name) for name in _UNARY.split()},
    **{name: _binary(name) for name in _BINARY.split()},
    **{name: _reduction(name) for name in _REDUCTIONS.split()},
    **{name: _scan(name) for name in ("cumulative_sum", "cumulative_prod")},
    **{name: _blank(name) for name in ("empty", "ones", "zeros")},
    **{name: _blank_like(name) for name in ("empty_like", "ones_like", "zeros_like")},
    **_SHARED,
    "arange": lambda start, /, stop=None, step=1, *, dtype=None, device=None:
        xp.arange(start, stop, step, dtype=dtype),
    "argsort": _argsort,
    "asarray": _asarray,
    "astype": lambda x, dtype, /, *, copy=True, device=None: x.astype(dtype, copy=copy),
    "broadcast_arrays": lambda *arrays: xp.broadcast_arrays(*arrays),
    "broadcast_shapes": lambda *shapes: xp.broadcast_shapes(*shapes),
    "broadcast_to": lambda x, /, shape: xp.broadcast_to(x, shape),
    "can_cast": lambda from_, to, /: np.can_cast(_dtype(from_), to),
    "clip": _clip,
    "concat": lambda arrays, /, *, axis=0: xp.concatenate(arrays, axis),
    "diff": _diff,
    "expand_dims": lambda x, /, axis=0: xp.expand_dims(x, axis),
    "eye": lambda n_rows, n_cols=None, /, *, k=0, dtype=None, device=None:
        xp.eye(n_rows, n_cols, k, np.dtype(dtype)),
    "finfo": _finfo,
    "flip": lambda x, /, *, axis=None: xp.flip(x, axis),
    "from_dlpack": lambda x, /, *, device=None, copy=None:
        as_array(np.from_dlpack(x, copy=copy)),
    "full": lambda shape, fill_value, *, dtype=None, device=None:
        xp.full(shape, fill_value, dtype),
    "full_like": lambda x, /, fill_value, *, dtype=None, device=None:
        xp.full_like(x, fill_value, dtype),
    "iinfo": lambda type, /: np.iinfo(_dtype(type)),
    "isdtype": lambda dtype, kind: np.isdtype(dtype, kind),
    "isin": lambda x1, x2, /, *, invert=False: xp.isin(x1, x2, invert=invert),
    "linspace": lambda start, stop, /, num, *, dtype=None, device=None, endpoint=True:
        xp.linspace(start, stop, num, endpoint, dtype=dtype),
    "meshgrid": lambda *arrays, indexing="xy": xp.meshgrid(*arrays, indexing=indexing),
    "moveaxis": lambda x, source, destination, /: xp.moveaxis(x, source, destination),
    "permute_dims": lambda x, /, axes: xp.transpose(x, axes),
    "repeat": lambda x, repeats, /, *, axis=None: xp.repeat(x, repeats, axis),
    "reshape": lambda x, /, shape, *, copy=None:
        xp.reshape(x.copy() if copy else x, shape),
    "result_type": lambda *arrays_and_dtypes: xp.result_type(*arrays_and_dtypes),
    "roll": lambda x, /, shift, *, axis=None: xp.roll(x, shift, axis),
    "searchsorted": lambda x1, x2, /, *, side="left", sorter=None:
        xp.searchsorted(x1, x2, side, sorter),
    "sort": _sort,
    "squeeze": lambda x, /, axis: xp.squeeze(x, axis),
    "stack": lambda arrays, /, *, axis=0: xp.stack(arrays, axis),
    "take": lambda x, indices, /, *, axis=None: xp.take(x, indices, axis),
    "take_along_axis": lambda x, indices, /, *, axis=-1:
        xp.take_along_axis(x, indices, axis),
    "tile": lambda x, repetitions, /: xp.tile(x, repetitions),
    "tril": lambda x, /, *, k=0: xp.tril(x, k),
    "triu": lambda x, /, *, k=0: xp.triu(x, k),
    "unstack": lambda x, /, *, axis=0: xp.unstack(x, axis=axis),
    "where": lambda condition, x1, x2, /: xp.where(condition, x1, x2),
}


def _of_matrices(name: str) -> Callable[..., Any]:
    return lambda x, /: getattr(xp.linalg, name)(x)


LINALG: Table = {
    **_SHARED,
    **{name: _of_matrices(name) for name in _OF_MATRICES.split()},
    "cholesky": lambda x, /, *, upper=False: xp.linalg.cholesky(x, upper=upper),
    "cross": lambda x1, x2, /, *, axis=-1: xp.linalg.cross(x1, x2, axis=axis),
    "diagonal": lambda x, /, *, offset=0: xp.linalg.diagonal(x, offset=offset),
    "matrix_norm": lambda x, /, *, keepdims=False, ord="fro":
        xp.linalg.matrix_norm(x, keepdims=keepdims, ord=ord),
    "matrix_power": lambda x, n, /: xp.linalg.matrix_power(x, n),
    "matrix_rank": lambda x, /, *, rtol=None: xp.linalg.matrix_rank(x, rtol=rtol),
    "outer": _binary("outer"),
    "pinv": lambda x, /, *, rtol=None: xp.linalg.pinv(x, rtol=rtol),
    "qr": lambda x, /, *, mode="reduced": xp.linalg.qr(x, mode),
    "solve": lambda x1, x2, /: xp.linalg.solve(x1, x2),
    "svd": lambda x, /, *, full_matrices=True: xp.linalg.svd(x, full_matrices),
    "trace": lambda x, /, *, offset=0, dtype=None:
        xp.linalg.trace(x, offset=offset, dtype=dtype),
    "vector_norm": lambda x, /, *, axis=None, keepdims=False, ord=2:
        xp.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord),
}
# fmt: on


def _fourier(name: str) -> Callable[..., Any]:
    function = getattr(xp.fft, name)
    if name.endswith("shift"):
        return lambda x, /, *, axes=None: function(x, axes)
    if name.endswith("freq"):
        return lambda n, /, *, d=1.0, dtype=None, device=None: xp.asarray(
            function(n, d), dtype
        )
    if name.endswith("n"):
        return lambda x, /, *, s=None, axes=None, norm="backward": function(
            x, s, axes, norm
        )
    return lambda x, /, *, n=None, axis=-1, norm="backward": function(x, n, axis, norm)


_FOURIER = """fft ifft fftn ifftn rfft irfft rfftn irfftn hfft ihfft fftfreq rfftfreq
    fftshift ifftshift"""
FFT: Table = {name: _fourier(name) for name in _FOURIER.split()}


def published(table: Table, module: str) -> dict[str, Callable[..., Any]]:
    """The functions of `table` as members of the public `module`."""
    return {name: _public(table[name], module, name) for name in sorted(table)}


def _public(function: Callable[..., Any], module: str, name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if keywords.get("device") not in (None, "cpu"):
            raise ValueError(f'the only device is "cpu", got {keywords["device"]!r}')
        if composite.is_running.get():  # where a constant must stay one
            return function(*args, **keywords)
        given = [*args, *keywords.values()]
        gives_operands = name != "asarray" and backend_of(given) is None
        if operands.operands_in(given):
            return operands.on_operands(
                function, _EAGER, args, keywords, gives_operands
            )
        return mapped(_on_ops, function(*mapped(_on_ops, args), **keywords))

    path = module.replace("opwright.array_api", "numpy")
    call.__name__ = call.__qualname__ = name
    call.__module__ = module
    call.__doc__ = f"The standard's `{name}`, which computes as `{path}.{name}` does."
    return call


def _on_ops(value: Any) -> Any:
    """One of NumPy's arrays or scalars, or a constant, as an array that ops make."""
    is_array = isinstance(value, np.ndarray | np.generic | Array)
    return lifted(as_array(value), _EAGER) if is_array else value
