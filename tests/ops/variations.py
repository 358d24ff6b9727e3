"""A case in other dtypes, and how close two answers must be."""

import numpy as np

from opwright.opdefs.schema.dtypes import FAMILIES, NAMES, UNSUPPORTED
from opwright.runtime.testing.op import sample_of
from opwright.runtime.values import dtypes

# The relative error of an element, and the roundings that a cancelling sum may lose.
_TOLERANCE = {
    "float64": (1e-9, 256),
    "float32": (1e-4, 32),
    "float16": (1e-2, 4),
    "bfloat16": (4e-2, 4),
}
NUMERIC = [n for n in NAMES if n not in (*UNSUPPORTED, "string", "variant", "resource")]


def assert_matches(got, expected, cancels=False):
    """Compares each element with its own expected value.

    A sum of terms of either sign is only as exact as those terms, so where `cancels`,
    an element may also be off by a few roundings of the largest one.
    """
    expected = np.asarray(expected, object if got.dtype == object else None)
    assert got.shape == expected.shape
    if not dtypes.is_inexact(got.dtype):
        assert got.tolist() == expected.tolist()
        return
    info = dtypes.finfo(got.dtype)
    relative, roundings = _TOLERANCE[info.dtype.name]
    wide = np.complex128 if "c" in (got.dtype.kind, expected.dtype.kind) else np.float64
    got, expected = got.astype(wide), expected.astype(wide)
    absolute = float(info.smallest_subnormal)
    if cancels:
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        absolute += roundings * float(info.eps) * largest
    np.testing.assert_allclose(got, expected, rtol=relative, atol=absolute)


def in_every_dtype(sample):
    """`sample` with one type attr changed at a time, by the attr and the dtype."""
    for attr in sample.call.op_type.signature.attrs.values():
        current = sample.call.attrs[attr.name]
        if attr.kind == "type" and dtypes.name_of(current) in NUMERIC:
            for name in NUMERIC:
                if name in (attr.allowed or NAMES) and name != dtypes.name_of(current):
                    yield attr.name, name, retyped(sample, attr.name, name)


def retyped(sample, attr, name):
    """A function that gives `sample` with the type attr `attr` set to `name`."""
    dtype = dtypes.named(name)
    args = sample.call.op_type.signature.inputs
    given = sample.call.inputs.group([tensor.array for tensor in sample.inputs])

    def converted(arg, value):
        if arg.type_attr != attr:
            return value
        return [_cast(x, dtype) for x in value] if arg.is_list else _cast(value, dtype)

    is_inferred = any(arg.type_attr == attr for arg in args)
    attrs = sample.attrs if is_inferred else {**sample.attrs, attr: dtype}
    return lambda: sample_of(sample.wrapper, list(map(converted, args, given)), attrs)


def _cast(array, dtype):
    if array.dtype.kind == "c" and not dtypes.is_complex(dtype):
        array = array.real
    if dtypes.is_integer(dtype) and dtypes.is_floating(array.dtype):
        # Away from zero, so that nothing is divided by it.
        array = np.nan_to_num(array.astype(np.float64), posinf=99, neginf=-99)
        array = np.clip(np.copysign(np.ceil(abs(array)), array), -99, 99)
    if dtypes.name_of(dtype) in FAMILIES["unsigned"]:
        array = abs(array)
    with np.errstate(all="ignore"):
        return np.asarray(array).astype(dtype)
