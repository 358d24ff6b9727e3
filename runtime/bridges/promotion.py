"""Chooses the dtypes in which an op gets 16-bit floats and weakly typed tensors."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from opwright.runtime.bridges.arguments import TensorAt
from opwright.runtime.bridges.building import leaves, public_places
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.signature import Arg, Signature
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import DType

_KINDS = "bifc"  # a weakly typed value fits its own kind and the later ones


def promote_inputs(
    signature: Signature,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any],
    given: Sequence[DType],
    are_weak: Sequence[bool],
) -> list[DType]:
    """Returns the dtype that each tensor must be converted to."""
    groups: dict[Hashable, tuple[Arg, list[Any]]] = {}
    for arg, value in zip(signature.inputs, inputs, strict=True):
        is_mixed = arg.type_list_attr and isinstance(value, list)
        for position, member in enumerate(value if is_mixed else [value]):
            key = arg.type_attr or (arg.name, position)
            groups.setdefault(key, (arg, []))[1].extend(leaves(member))
    promoted = list(given)
    for arg, members in groups.values():
        places = [x.place for x in members if isinstance(x, TensorAt)]
        arrays = [dtypes.of_storage(x.dtype) for x in members if is_numeric(x)]
        if places:
            found = _promote(
                [given[place] for place in places] + arrays,
                [are_weak[place] for place in places] + [False] * len(arrays),
                allowed_for(signature, arg, attrs),
            )
            for place, dtype in zip(places, found, strict=False):
                promoted[place] = dtype
    return promoted


def allowed_for(
    signature: Signature, arg: Arg, attrs: Mapping[str, Any]
) -> Sequence[str]:
    """Returns the names of the dtypes that an input takes; none if it takes all."""
    name = arg.type_attr or arg.type_list_attr
    if name is None:
        return [arg.dtype or ""]
    if arg.type_attr and attrs.get(name) is not None:
        return [dtypes.name_of(dtypes.as_dtype(attrs[name]))]
    return signature.attrs[name].allowed


def roundings(
    call: Call, floats: set[tuple[DType, DType]], attrs: Mapping[str, Any]
) -> dict[int, DType]:
    """Returns the dtype that each output is rounded back to, by its index.

    `floats` has each input's dtype before and after promotion. Results are rounded only
    if all inputs had the same 16-bit dtype.
    """
    narrow = {old for old, _ in floats}
    wide = {new for old, new in floats if new is not old}
    if len(narrow) != 1 or not wide:
        return {}
    args = call.op_type.signature.public_outputs
    outputs = list(enumerate(call.outputs.public(call.outputs.dtypes)))
    return {
        index: next(iter(narrow))
        for arg, place in zip(args, public_places(call), strict=True)
        if attrs.get(arg.type_attr or "") is None  # unless the caller chose the dtype
        for index, dtype in (
            outputs[place] if isinstance(place, slice) else [outputs[place]]
        )
        if dtype in wide
    }


def is_numeric(value: Any) -> bool:
    """Returns whether `value` is a NumPy array or scalar of numbers."""
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iufc"


def _promote(
    given: Sequence[DType], are_weak: Sequence[bool], allowed: Sequence[str]
) -> list[DType]:
    """Returns a dtype for each of the tensors that share a type attr.

    16-bit floats widen if the op refuses them or they meet another float. A weakly
    typed tensor follows the others. Any other mismatch stays, for the op to report.
    """

    def is_allowed(dtype: DType) -> bool:
        return not allowed or dtypes.name_of(dtype) in allowed

    strong = [x for x, is_weak in zip(given, are_weak, strict=True) if not is_weak]
    common = max(strong or given, key=lambda x: (_kind(x), np.dtype(x).itemsize))
    is_mixed = len(set(strong)) > 1
    if (dtypes.is_16_bit_float(common) or not strong) and (
        is_mixed or not is_allowed(common)
    ):
        common = next(filter(is_allowed, (np.float32, np.float64)), common)
    return [
        (
            common
            if (is_weak and _kind(dtype) <= _kind(common))
            or (dtypes.is_16_bit_float(dtype) and dtypes.is_floating(common))
            else dtype
        )
        for dtype, is_weak in zip(given, are_weak, strict=True)
    ]


def _kind(dtype: DType) -> int:
    kind = "f" if dtypes.is_floating(dtype) else np.dtype(dtype).kind
    return _KINDS.find(kind.replace("u", "i"))
