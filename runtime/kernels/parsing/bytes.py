"""Tensors to and from strings, and compressed strings."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, stops_gradient
from opwright.opdefs.schema.tensor_pb2 import TensorProto
from opwright.runtime.formats import tensors
from opwright.runtime.kernels.common.expanding import require_bounded
from opwright.runtime.kernels.parsing._messages import parsed
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_WINDOW_BITS = {"ZLIB": zlib.MAX_WBITS, "GZIP": 16 + zlib.MAX_WBITS}
# Deflate expands at most about a thousandfold, so this much gives 16 MiB at most.
_PIECE = 2**14

stops_gradient("SerializeTensor", "ParseTensor", "DecodeCompressed")

shape_rule("SerializeTensor")(lambda tensor: ())


@kernel("SerializeTensor")
def _serialize(tensor: Array, *, T: DType) -> Array:
    if tensor.dtype == object:
        proto = tensors.write_tensor(tensor)
        proto.dtype = tensors.write_dtype(T)
    else:
        proto = TensorProto(
            dtype=tensors.write_dtype(T),
            tensor_shape=tensors.write_shape(tensor.shape),
            tensor_content=tensor.tobytes(),
        )
    return object_array([proto.SerializeToString()], ())


@shape_rule("ParseTensor")
def _parse_shape(serialized: Spec) -> Shape:
    serialized.with_rank(0)
    return None


@kernel("ParseTensor")
def _parse(serialized: Array, *, out_type: DType) -> Array:
    proto = parsed(TensorProto, serialized.item(), "serialized")
    held = tensors.read_dtype(proto.dtype)
    require(
        held is out_type,
        f"out_type is {dtypes.name_of(out_type)}, "
        f"but the tensor is {dtypes.name_of(held)}",
    )
    tensor = tensors.read_tensor(proto)
    if not isinstance(tensor, np.ndarray):
        size = math.prod(tensor.shape) * np.dtype(held).itemsize
        require_bounded(size, f"a tensor of shape {tensor.shape}")
    return np.array(tensor)


@shape_rule("DecodeCompressed")
def _decompress_shape(texts: Spec, *, compression_type: str) -> Shape:
    require(
        compression_type in ("", *_WINDOW_BITS),
        f"compression_type must be '', 'ZLIB' or 'GZIP', got {compression_type!r}",
    )
    return texts.shape


@kernel("DecodeCompressed")
def _decompress(texts: Array, *, compression_type: str) -> Array:
    if not compression_type:
        return texts.copy()
    results, total = [], 0
    for place, text in enumerate(texts.flat):
        pieces = []
        for piece in _inflated(text, compression_type, f"string {place}"):
            total += len(piece)
            require_bounded(total, "the decompressed strings")
            pieces.append(piece)
        results.append(b"".join(pieces))
    return object_array(results, texts.shape)


def _inflated(text: bytes, kind: str, subject: str) -> Iterator[bytes]:
    """The contents of each member of `text`, a bounded piece at a time."""
    start = 0
    while start < len(text):
        stream = zlib.decompressobj(_WINDOW_BITS[kind])
        while not stream.eof:
            piece = text[start : start + _PIECE]
            require(piece, f"{subject} is {kind} data that is cut short")
            try:
                yield stream.decompress(piece)
            except zlib.error as error:
                raise InvalidArgumentError(
                    f"{subject} is damaged, or not {kind} data ({error})"
                ) from None
            start += len(piece) - len(stream.unused_data)
