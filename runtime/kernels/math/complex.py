"""Building complex numbers, and taking them apart."""

import numpy as np

from opwright import UnimplementedError
from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.authoring.elementwise import VJP
from opwright.runtime.authoring.symbolic import cast_to
from opwright.runtime.kernels.math._parts import from_parts, part_dtype


def _conjugate(input: Array) -> Array:
    if input.dtype.kind == "O":
        raise UnimplementedError("a variant has no conjugate; conjugate what it holds")
    conjugates: Array = np.conjugate(input)
    return conjugates


def _imaginary(ops: Ops, grad: Tensor, x: Tensor, _: Tensor) -> Tensor:
    """The real `grad` times i, in the dtype of `x`."""
    return ops.math.complex(0, cast_to(ops, grad, part_dtype(x.dtype)), Tout=x.dtype)


elementwise(
    "Complex",
    from_parts,
    VJP(lambda ops, g, real, imag, z: ops.math.real(g, Tout=real.dtype)),
    VJP(lambda ops, g, real, imag, z: ops.math.imag(g, Tout=imag.dtype)),
)
elementwise("Conj", _conjugate, VJP(lambda ops, g, x, y: ops.math.conj(g)))
elementwise(
    "Real",
    lambda input: input.real.copy(),
    VJP(lambda ops, g, x, y: ops.math.cast(g, x.dtype)),
)
elementwise("Imag", lambda input: input.imag.copy(), VJP(_imaginary))
elementwise(
    "ComplexAbs",
    np.absolute,
    VJP(lambda ops, g, x, y: ops.math.cast(g, x.dtype) * ops.math.sign(x)),
)
elementwise(
    "Angle",
    lambda input: np.arctan2(input.imag, input.real),
    VJP(lambda ops, g, x, y: _imaginary(ops, g, x, y) / ops.math.conj(x)),
)
