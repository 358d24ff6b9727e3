"""Converting between dtypes."""

from functools import partial

import numpy as np

from opwright import Spec, UnimplementedError
from opwright.authoring import Array, DType, elementwise
from opwright.runtime.authoring.elementwise import VJP
from opwright.runtime.authoring.symbolic import cast_to
from opwright.runtime.jit.tensors import Lazy, Unsupported, apply
from opwright.runtime.kernels.common.lowering import lowering, on_sizes
from opwright.runtime.kernels.math._parts import by_parts
from opwright.runtime.ops.registry import interfaces, value_rule
from opwright.runtime.values import dtypes
from opwright.runtime.values.shapes import Unknown


def _cast(
    x: Array, out: Array | None = None, *, SrcT: DType, DstT: DType, Truncate: bool
) -> Array:
    if SrcT is DstT:
        return x
    dtypes.require_supported(SrcT)
    dtypes.require_supported(DstT)
    kinds = x.dtype.kind + np.dtype(DstT).kind
    if "O" in kinds:
        hint = "; use AsString or StringToNumber" * (dtypes.string in (SrcT, DstT))
        raise UnimplementedError(
            f"{dtypes.name_of(SrcT)} cannot be cast to {dtypes.name_of(DstT)}{hint}"
        )
    if kinds[0] == "c" != kinds[1]:
        x = x.real
    if Truncate and dtypes.is_inexact(SrcT) and dtypes.is_inexact(DstT):
        x = by_parts(partial(_truncated, kept_bits=dtypes.finfo(DstT).nmant), x)
    if out is None:
        return x.astype(DstT)
    np.copyto(out, x, "unsafe")
    return out


def _truncated(x: Array, kept_bits: int) -> Array:
    """`x` with only the leading `kept_bits` of each mantissa."""
    dropped = max(dtypes.finfo(x.dtype).nmant - kept_bits, 0)
    bits = x.view(f"u{x.itemsize}") >> dropped << dropped
    # A NaN with no mantissa bit left would be an infinity.
    return np.where(np.isnan(x), x, bits.view(x.dtype))


elementwise(
    "Cast",
    _cast,
    VJP(lambda ops, g, x, y: cast_to(ops, g, x.dtype), is_exact=True),
    widens=False,
)


@value_rule("Cast")
def _cast_value(x: Spec, *, DstT: DType) -> Array:
    """Keeps the known sizes of a shape that moves between integer dtypes."""
    if not (dtypes.is_integer(x.dtype) and dtypes.is_integer(DstT)):
        raise Unknown
    values = x.partial
    known = values != np.array(None)
    values[known] = values[known].astype(x.dtype).astype(DstT)
    return values


@lowering("Cast")
def _lowered(x: Lazy, *, SrcT: DType, DstT: DType, Truncate: bool) -> Lazy:
    """Stays in float32: the result is rounded to `DstT` when it is stored or fused."""
    if Truncate and np.bool_ not in (SrcT, DstT) and SrcT is not DstT:
        raise Unsupported("it truncates")
    return 1 - apply("equal", x, 0) if DstT is np.bool_ is not SrcT else x


on_sizes("Cast")(lambda x: x)
interfaces("Cast", exact_literals=True)
