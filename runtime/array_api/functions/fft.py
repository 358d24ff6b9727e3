"""The Fourier transforms of `np.fft`, each built from transforms of the last axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import as_size, dim_of, larger
from opwright.runtime.array_api.dispatch import covers, xp
from opwright.runtime.array_api.promotion import (
    as_array,
    axes_of,
    cast,
    real_dtype,
    widened,
)

_OPPOSITE = {None: "forward", "backward": "forward", "forward": None, "ortho": "ortho"}


def _transform(name: str, a: Any, n: Any, axis: int, norm: str | None) -> Any:
    if norm not in _OPPOSITE:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", got {norm!r}')
    x = xp.moveaxis(widened(a), axis, -1)
    if name == "rfft" and x.dtype.kind == "c":
        raise TypeError("rfft takes real numbers; use fft")
    spectral = np.promote_types(x.dtype, np.complex64)
    x, size = x if name == "rfft" else cast(x, spectral), x.shape[-1]
    length = as_size(n) if n is not None else 2 * size - 2 if name == "irfft" else size
    if isinstance(length, int) and length < 1:
        raise ValueError(f"Invalid number of FFT data points ({length}) specified.")
    if n is not None:
        needed = length // 2 + 1 if name == "irfft" else length
        widths = [*[(0, 0)] * (x.ndim - 1), (0, larger(needed - size, 0))]
        x = xp.pad(x, widths)[..., :needed]
    dtype = real_dtype(spectral) if name == "irfft" else spectral
    y = x.like(x.backend.fft(name, x.tensor, dim_of(length)), dtype)
    if norm in ("ortho", "forward"):
        scale = length**0.5 if norm == "ortho" else length
        y = y * scale if name.startswith("i") else y / scale
    return xp.moveaxis(y, -1, axis)


def _cover(name: str) -> None:
    @covers(f"fft.{name}", f"scipy.fft.{name}")
    def one(a: Any, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
        return _transform(name, a, n, axis, norm)

    @covers(f"fft.{name}n")
    def several(
        a: Any, s: Any = None, axes: Any = None, norm: str | None = None
    ) -> Any:
        x = as_array(a)
        if axes is None:
            axes = range(-(x.ndim if s is None else len(s)), 0)
        lengths = [None] * len(axes) if s is None else s
        steps = [
            (
                name.replace("r", ""),
                x.shape[axis] if type(n) is int and n == -1 else n,
                axis,
            )
            for n, axis in zip(lengths, axes, strict=True)
        ]
        # The real transform takes the last axis, and is the step next to real values.
        steps[-1] = name, *steps[-1][1:]
        for kind, n, axis in steps if name == "irfft" else reversed(steps):
            x = _transform(kind, x, n, axis, norm)
        return x

    @covers(f"fft.{name}2")
    def two(
        a: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None
    ) -> Any:
        return several(a, s, axes, norm)


for _name in ("fft", "ifft", "rfft", "irfft"):
    _cover(_name)


@covers("fft.hfft")
def hfft(a: Any, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
    return _transform("irfft", xp.conjugate(a), n, axis, _OPPOSITE.get(norm, norm))


@covers("fft.ihfft")
def ihfft(a: Any, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
    return xp.conjugate(_transform("rfft", a, n, axis, _OPPOSITE.get(norm, norm)))


@covers("fft.fftfreq")
def fftfreq(n: Any, d: Any = 1.0) -> Any:
    return ((xp.arange(n) + n // 2) % n - n // 2) * (1.0 / (n * d))


@covers("fft.rfftfreq")
def rfftfreq(n: Any, d: Any = 1.0) -> Any:
    return xp.arange(n // 2 + 1) * (1.0 / (n * d))


def _shifting(sign: int) -> Callable[..., Any]:
    def shift(x: Any, axes: Any = None) -> Any:
        x = as_array(x)
        for axis in axes_of(axes, x.ndim):
            x = xp.roll(x, sign * (x.shape[axis] // 2), axis)
        return x

    return shift


covers("fft.fftshift")(_shifting(1))
covers("fft.ifftshift")(_shifting(-1))
