"""Dtypes, shapes and tensors, to and from their protobuf messages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from opwright.opdefs.schema.dtypes import FAMILIES, from_enum_name, to_enum_name
from opwright.opdefs.schema.tensor_pb2 import (
    TensorProto,
    TensorShapeProto,
    VariantTensorDataProto,
)
from opwright.opdefs.schema.types_pb2 import DT_INVALID, DataType
from opwright.runtime.formats.varints import read_varints
from opwright.runtime.values import dtypes, literals, shapes
from opwright.runtime.values.arrays import PaddedTensor, object_array, read_only
from opwright.runtime.values.boxed import RaggedValue
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    UnimplementedError,
    require,
)
from opwright.runtime.values.shapes import Shape

# The list that holds a dtype's elements, and how those are stored.
_LISTS = {
    **{name: ("int_val", name[1:]) for name in FAMILIES["quantized"]},
    "bool": ("bool_val", "?"),
    "int64": ("int64_val", "i8"),
    "uint32": ("uint32_val", "u4"),
    "uint64": ("uint64_val", "u8"),
    "float16": ("half_val", "u2"),
    "bfloat16": ("half_val", "u2"),
    "float32": ("float_val", "f4"),
    "float64": ("double_val", "f8"),
    "complex64": ("scomplex_val", "f4"),
    "complex128": ("dcomplex_val", "f8"),
}
_RAGGED = "RaggedTensorVariant"
_DTYPE_NUMBERS = frozenset(DataType.values()) - {DT_INVALID}


def read_dtype(number: int) -> DType:
    """The dtype of a DataType; `dtypes.unknown` for one that we have never heard of."""
    if number not in _DTYPE_NUMBERS:
        return dtypes.unknown
    return dtypes.named(from_enum_name(DataType.Name(number)))


def write_dtype(dtype: DType) -> Any:
    """The DataType of a dtype."""
    require(dtype is not dtypes.unknown, "a tensor of unknown dtype cannot be saved")
    return DataType.Value(to_enum_name(dtypes.name_of(dtype)))


def read_shape(proto: TensorShapeProto) -> Shape:
    """A shape, with None for what is unknown."""
    if proto.unknown_rank:
        return None
    return tuple(None if dim.size == -1 else dim.size for dim in proto.dim)


def write_shape(shape: Shape) -> TensorShapeProto:
    """The message for a shape."""
    if shape is None:
        return TensorShapeProto(unknown_rank=True)
    sizes = (-1 if size is None else size for size in shape)
    return TensorShapeProto(dim=[TensorShapeProto.Dim(size=size) for size in sizes])


def read_sizes(proto: TensorShapeProto) -> tuple[int, ...]:
    """The shape of a stored tensor."""
    return possible_shape([dim.size for dim in proto.dim])


def possible_shape(sizes: Sequence[int]) -> tuple[int, ...]:
    """`sizes`, if an array could have them."""
    require(
        len(sizes) <= shapes.MAX_RANK
        and all(type(size) is int and size >= 0 for size in sizes)
        and math.prod(filter(None, sizes)) < 2**59,
        f"no tensor can have the shape {sizes[: shapes.MAX_RANK + 1]}",
    )
    return tuple(sizes)


def storage_of(dtype: DType) -> np.dtype[Any]:
    """How arrays hold the elements of a stored tensor."""
    dtypes.require_storable(dtype)
    return np.dtype(dtype)


def read_tensor(proto: TensorProto) -> Array | PaddedTensor:
    """A read-only tensor. No more is allocated than the message itself holds."""
    dtype = read_dtype(proto.dtype)
    dtypes.require_storable(dtype)
    shape = read_sizes(proto.tensor_shape)
    size = math.prod(shape)
    content = proto.tensor_content if size else b""
    given = _packed(content, dtype, size) if content else _listed(proto, dtype)
    if given.size >= size:  # TensorFlow writes a surplus for an empty tensor
        return read_only(given[:size].reshape(shape))
    require(
        dtype is not dtypes.variant,
        f"shape {shape} holds {size} elements, but {given.size} are given",
    )
    padded = PaddedTensor(given, shape)
    return padded if size > shapes.SMALL else padded.array


def _packed(content: bytes, dtype: DType, size: int) -> Array:
    if dtype is dtypes.string:
        return _packed_strings(content, size)
    storage = np.dtype(dtype)
    if storage.kind == "O":
        raise UnimplementedError(f"a packed {dtypes.name_of(dtype)} cannot be read")
    require(
        len(content) == size * storage.itemsize,
        f"its shape needs {size * storage.itemsize} bytes of {dtypes.name_of(dtype)}, "
        f"but its content has {len(content)}",
    )
    if storage.kind == "b":
        return np.frombuffer(content, np.uint8).astype(storage)
    return np.frombuffer(content, storage)


def _packed_strings(content: bytes, count: int) -> Array:
    """Every length as a varint, then the strings end to end."""
    with suppress(InvalidArgumentError):
        lengths, start = read_varints(content, 0, count)
        if start + sum(lengths) == len(content):
            ends = accumulate(lengths, initial=start)
            return object_array((content[a:b] for a, b in pairwise(ends)), (count,))
    raise InvalidArgumentError(
        f"its shape needs {count} strings, which its content does not hold"
    )


def _listed(proto: TensorProto, dtype: DType) -> Array:
    if dtype is dtypes.string:
        return object_array(proto.string_val, (-1,))
    if dtype is dtypes.variant:
        return object_array(map(_read_variant, proto.variant_val), (-1,))
    if dtype is dtypes.resource:
        raise UnimplementedError("a constant resource cannot be read")
    field, storage = _LISTS.get(dtypes.name_of(dtype), ("int_val", dtype))
    is_narrowed = field in ("int_val", "half_val")
    values = np.array(getattr(proto, field)[:], np.int32 if is_narrowed else storage)
    require(
        values.size % 2 == 0 or not dtypes.is_complex(dtype),
        "a complex element lacks its imaginary part",
    )
    return values.astype(storage, copy=False).view(dtype)


def _read_variant(proto: VariantTensorDataProto) -> RaggedValue:
    parts = list(map(read_tensor, proto.tensors)) if proto.type_name == _RAGGED else []
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if not parts or len(arrays) < len(parts):
        raise UnimplementedError(f"a constant {proto.type_name!r} cannot be read")
    return RaggedValue(arrays[-1], tuple(arrays[:-1]))


def write_tensor(value: Array | PaddedTensor) -> TensorProto:
    """The message for a tensor."""
    if isinstance(value, PaddedTensor):
        return _write_padded(value)
    array = np.asarray(value)
    dtype = (
        literals.to_array(array).dtype if array.size else dtypes.of_storage(array.dtype)
    )
    proto = TensorProto(dtype=write_dtype(dtype), tensor_shape=write_shape(array.shape))
    if dtype is dtypes.string:
        proto.string_val.extend(array.flat)
    elif array.dtype == object:
        proto.variant_val.extend(map(_write_variant, array.flat))
    elif array.size == 1:  # as a number, which a person can read in a text file
        _add_numbers(proto, array)
    else:
        proto.tensor_content = array.tobytes()
    return proto


def _write_padded(value: PaddedTensor) -> TensorProto:
    dtype = write_dtype(dtypes.of_storage(value.given.dtype))
    proto = TensorProto(dtype=dtype, tensor_shape=write_shape(value.shape))
    if value.given.dtype == object:
        proto.string_val.extend(value.given)
    else:
        _add_numbers(proto, value.given)
    return proto


def _add_numbers(proto: TensorProto, array: Array) -> None:
    name = dtypes.name_of(dtypes.of_storage(array.dtype))
    field, storage = _LISTS.get(name, ("int_val", array.dtype))
    getattr(proto, field).extend(array.flatten().view(storage).tolist())


def _write_variant(value: object) -> VariantTensorDataProto:
    if not isinstance(value, RaggedValue):
        raise InvalidArgumentError(
            f"a constant {type(value).__name__} cannot be saved; make it with ops of "
            "the graph instead"
        )
    tensors = map(write_tensor, (*value.splits, value.values))
    return VariantTensorDataProto(type_name=_RAGGED, tensors=tensors)
