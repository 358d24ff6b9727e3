"""Reads AttrValue messages."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from google.protobuf import text_format

from opwright.codegen.model.origin import Origin
from opwright.codegen.model.values import NOTHING, Tensor, TypedValue, shortest_float32
from opwright.opdefs.schema import dtypes
from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.tensor_pb2 import TensorProto, TensorShapeProto
from opwright.opdefs.schema.types_pb2 import DataType


def read_value(value: AttrValue, at: Origin, is_float32: bool) -> TypedValue:
    """What `value` holds. A list that mixes kinds gets a kind that no attr has.

    Protobuf rounds an `f` to float32, so that is read again from the text `at` it.
    That is slow, so for an attr that `is_float32` it is done only for 0 and infinity.
    """
    field = value.WhichOneof("value")
    if field is None:
        return TypedValue(NOTHING, ())
    if field == "f":
        return TypedValue("double", _double(value.f, at.field("f"), is_float32))
    if field != "list":
        kind, read = _READERS[field]
        return TypedValue(kind, read(getattr(value, field)))
    filled = [(*_READERS[each.name], items) for each, items in value.list.ListFields()]
    kinds = " and ".join(kind for kind, _, _ in filled)
    data = tuple(read(item) for _, read, items in filled for item in items)
    if data and len(data) == len(value.list.f):
        places = (at.field("list").field("f", index) for index in range(len(data)))
        data = tuple(map(partial(_double, is_float32=is_float32), data, places))
    return TypedValue(f"list({kinds})", data)


def _double(rounded: float, at: Origin, is_float32: bool) -> float:
    text = "" if is_float32 and 0 < abs(rounded) < math.inf else at.literal
    return text_format.ParseFloat(text) if text else shortest_float32(rounded)


def dtype_name(number: int) -> str:
    """The name of a DataType. One that no tensor can have keeps its `DT_` spelling."""
    return _DTYPE_NAMES.get(number) or f"DT_{number}"


def _shape(shape: TensorShapeProto) -> tuple[int | None, ...] | None:
    if shape.unknown_rank:
        return None
    return tuple(None if dim.size == -1 else dim.size for dim in shape.dim)


def _tensor(tensor: TensorProto) -> Tensor:
    dtype = dtype_name(tensor.dtype)
    return Tensor(dtype, _shape(tensor.tensor_shape), _elements(tensor, dtype))


def _elements(tensor: TensorProto, dtype: str) -> tuple[Any, ...] | None:
    if dtype == "string":
        return tuple(tensor.string_val)
    if dtype not in STORAGE:
        return None
    field, code = STORAGE[dtype]
    listed: Sequence[Any] = getattr(tensor, field)
    listed_code = "H" if field == "half_val" else code
    try:
        data = tensor.tensor_content or struct.pack(
            f"<{len(listed)}{listed_code}", *listed
        )
        numbers = [number for (number,) in struct.iter_unpack(f"<{code}", data)]
    except struct.error:
        return None
    if dtype == "bfloat16":  # the upper half of a float32
        numbers = [struct.unpack("f", struct.pack("I", n << 16))[0] for n in numbers]
    if code == "f":
        numbers = [shortest_float32(number) for number in numbers]
    if dtype in dtypes.FAMILIES["complex"]:
        return tuple(map(complex, numbers[::2], numbers[1::2]))
    return tuple(numbers)


_DTYPE_NAMES = {
    number: dtypes.from_enum_name(name) if number and "_REF" not in name else name
    for name, number in DataType.items()
}
# For each dtype: its field in a TensorProto, and the struct code of one number.
STORAGE = {
    "bool": ("bool_val", "?"),
    "int8": ("int_val", "b"),
    "int16": ("int_val", "h"),
    "int32": ("int_val", "i"),
    "int64": ("int64_val", "q"),
    "uint8": ("int_val", "B"),
    "uint16": ("int_val", "H"),
    "uint32": ("uint32_val", "I"),
    "uint64": ("uint64_val", "Q"),
    "float16": ("half_val", "e"),
    "bfloat16": ("half_val", "H"),
    "float32": ("float_val", "f"),
    "float64": ("double_val", "d"),
    "complex64": ("scomplex_val", "f"),
    "complex128": ("dcomplex_val", "d"),
}
_READERS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "s": ("string", lambda data: data.decode(errors="surrogateescape")),
    "i": ("int", int),
    "f": ("double", float),
    "d": ("double", float),
    "c": ("complex", lambda number: complex(number.real, number.imag)),
    "b": ("bool", bool),
    "type": ("type", dtype_name),
    "shape": ("shape", _shape),
    "tensor": ("tensor", _tensor),
    "func": ("func", lambda function: function.name),
    "placeholder": ("placeholder", str),
}
