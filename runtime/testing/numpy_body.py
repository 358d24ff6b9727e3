"""Holds an `@ow.op(composite=True)` to its body, run by NumPy on plain arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from opwright.runtime.ops.call import Call
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.literals import TypedArray


def check_against_numpy(
    call: Call, inputs: Sequence[TypedArray], outputs: Sequence[Array]
) -> None:
    """Compares the op's public `outputs` with what the plain function returns."""
    body, layout = call.implementation.functions["composite"], call.outputs
    function = call.bind(body.function)  # type: ignore[attr-defined]
    with np.errstate(all="ignore"):
        result = function(*call.inputs.group([read_only(x.array) for x in inputs]))
    expected = layout.public(layout.flatten(result, "the body"))
    for name, got, value in zip(
        layout.public(layout.names), outputs, expected, strict=True
    ):
        wanted = np.asarray(value).astype(got.dtype)
        if got.shape != wanted.shape or not _agree(got, wanted):
            raise AssertionError(
                f"output {name} of {call.op_type.name} is {got!r}; its body, run on "
                f"NumPy arrays, gave {wanted!r}"
            )


def _agree(got: Array, wanted: Array) -> bool:
    """Allows for another order of sums, and for a formula that magnifies that."""
    if not dtypes.is_inexact(got.dtype):
        return np.array_equal(got, wanted)
    error = float(dtypes.finfo(got.dtype).eps) ** (2 / 3)
    got, wanted = got.astype(np.complex128), wanted.astype(np.complex128)
    scale = abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.allclose(
        got, wanted, error, error * min(max(scale, 1e-2), 1), equal_nan=True
    )
