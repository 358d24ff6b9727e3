"""Discrete Fourier transforms over the last one, two or three axes."""

from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import cast_to, shape_of
from opwright.runtime.compute.float_mode import in_ieee_mode
from opwright.runtime.compute.threads import thread_count
from opwright.runtime.jit.tensors import RFFT, Lazy
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.values.shapes import Dims

_SUFFIXES = {1: "", 2: "2D", 3: "3D"}
_THREADED_FROM = 50_000


def _spectrum_sizes(lengths: Dims) -> Dims:
    """Of a real signal's frequencies along the last axis, half mirror the rest."""
    *outer, last = lengths
    return (*outer, last and last // 2 + 1)


def _real_shape(rank: int, inverse: bool, /, input: Spec, fft_length: Spec) -> Shape:
    fft_length.with_shape((rank,))
    dims = input.with_rank_at_least(rank)
    lengths = (None,) * rank if fft_length.size is None else fft_length.as_shape()
    spectrum = _spectrum_sizes(lengths)
    needed, produced = (spectrum, lengths) if inverse else (lengths, spectrum)
    for size, least in zip(dims[-rank:], needed, strict=True):
        if size and least and size < least:
            input.refuse(f"end in sizes of at least {needed} for fft_length {lengths}")
    return dims[:-rank] + produced


def _transform(name: str, rank: int, input: Array, lengths: Any = None) -> Any:
    import scipy.fft

    workers = thread_count() if input.size >= _THREADED_FROM else 1
    transform = partial(getattr(scipy.fft, name), workers=workers)
    # SciPy's threads keep the floating-point mode of the call that starts them.
    return in_ieee_mode(transform, input, lengths, range(-rank, 0))


def _complex(name: str, rank: int, /, input: Array) -> Any:
    return _transform(name, rank, input) if input.size else input


@lowering("RFFT", threshold=50_000, raw_dtypes=[np.complex64])
def _lowered(input: Lazy, fft_length: Array) -> Lazy:
    *batch, size = input.shape
    rows = input.reshape((input.size // size, size))
    spectra = RFFT(rows.sliced(1, 0, fft_length.item()))
    return spectra.reshape((*batch, spectra.shape[1]))


def _real(rank: int, inverse: bool, /, input: Array, fft_length: Array) -> Any:
    lengths = tuple(fft_length.tolist())
    if input.size and all(lengths):
        return _transform("irfftn" if inverse else "rfftn", rank, input, lengths)
    sizes: Any = lengths if inverse else _spectrum_sizes(lengths)
    return np.zeros(input.shape[:-rank] + sizes, np.float32)


def _opposite(ops: Ops, op: Operation) -> Any:
    """The method that builds the inverse of `op`."""
    name = op.type.lower()
    return getattr(ops.signal, name[1:] if name.startswith("i") else f"i{name}")


def _complex_gradient(
    rank: int, inverse: bool, ops: Ops, op: Operation, grad: Tensor
) -> Gradients:
    count = ops.math.cast(ops.math.prod(shape_of(ops, grad)[-rank:], 0), grad.dtype)
    back = _opposite(ops, op)(grad)
    return [back / count if inverse else back * count]


def _real_gradient(inverse: bool, ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, lengths = op.inputs
    # Each frequency but the first and an even length's last stands for its mirror too.
    length = lengths[-1]
    frequencies = ops.math.range(0, length // 2 + 1, 1)
    is_alone = ops.math.equal(2 * frequencies % ops.math.maximum(length, 1), 0)
    dtype = x.dtype if inverse else grad.dtype
    copies = cast_to(ops, ops.math.select(is_alone, 1, 2), dtype)
    weights = copies / cast_to(ops, ops.math.prod(lengths, 0), dtype)
    if inverse:
        back = _opposite(ops, op)(grad, lengths, Tcomplex=x.dtype) * weights
    else:
        back = _opposite(ops, op)(grad / weights, lengths, Treal=x.dtype)
    # The input was cropped to the transform's size, or else was empty.
    shape = shape_of(ops, x)
    origin = ops.array.zeros_like(shape)
    used = ops.math.minimum(shape, shape_of(ops, back))
    paddings = ops.array.pack([origin, shape - used], axis=1)
    return ops.array.pad_v1(ops.array.slice(back, origin, used), paddings), None


def _register(rank: int, inverse: bool) -> None:
    prefix, suffix = "I" * inverse, _SUFFIXES[rank]
    complex_op, real_op = f"{prefix}FFT{suffix}", f"{prefix}RFFT{suffix}"
    shape_rule(complex_op)(lambda input: input.with_rank_at_least(rank))
    kernel(complex_op)(partial(_complex, "ifftn" if inverse else "fftn", rank))
    register_gradient(complex_op)(partial(_complex_gradient, rank, inverse))
    shape_rule(real_op)(partial(_real_shape, rank, inverse))
    kernel(real_op)(partial(_real, rank, inverse))
    register_gradient(real_op)(partial(_real_gradient, inverse))


for _rank in _SUFFIXES:
    _register(_rank, inverse=False)
    _register(_rank, inverse=True)
