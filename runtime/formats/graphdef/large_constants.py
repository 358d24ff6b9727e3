"""Reads a graph's large constants straight from its file into arrays.

Left to protobuf, each would be held three times: in the file's bytes, in the message,
and in the array.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from google.protobuf.message import DecodeError

from opwright.opdefs.schema.graph_pb2 import NodeDef
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.varints import read_varints, varints
from opwright.runtime.values.arrays import sealed
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError, require

# The numbers of the fields that lead from each message to its nodes.
_TO_NODES = {"GraphDef": (1,), "MetaGraphDef": (2, 1), "SavedModel": (2, 2, 1)}
_TO_CONTENT = (5, 2, 8, 4)  # a node's attr, its value, the tensor, tensor_content
_LARGE_FILE = 2**22
_LARGE_FIELD = 2**14
_MAX_FIELDS = 2**20  # so that a file of another kind is given up quickly
_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def read(
    file: BinaryIO, message: files.M, name: str
) -> tuple[files.M, dict[str, Array]]:
    """The message in `file`, and by node the values that were taken out of it."""
    size = os.fstat(file.fileno()).st_size
    if _LARGE_FILE <= size <= files.MAX_BYTES:
        extractor, path = _Extractor(file), _TO_NODES[type(message).__name__]
        with suppress(OpError, DecodeError):  # protobuf will say what is wrong
            message.ParseFromString(extractor.rewritten(0, size, path, extractor.node))
            # The names of nodes are unique only within one graph.
            if extractor.constants and len(getattr(message, "meta_graphs", ())) < 2:
                return message, extractor.constants
        del extractor
    file.seek(0)
    return files.parse(files.contents(file), message, name), {}


class _Extractor:
    def __init__(self, file: BinaryIO) -> None:
        self.constants: dict[str, Array] = {}
        self._file = file

    def rewritten(
        self,
        start: int,
        end: int,
        path: Sequence[int],
        change: Callable[[int, int], bytes],
    ) -> bytes:
        """The message from `start` to `end`, with large fields at `path` changed."""
        parts = []
        for head, body, tail in self._large_fields(start, end, path[0]):
            if path[1:]:
                content = self.rewritten(body, tail, path[1:], change)
            else:
                content = change(body, tail)
            header = varints([path[0] << 3 | _DELIMITED, len(content)])
            parts += [self._bytes(start, head), header, content]
            start = tail
        return b"".join([*parts, self._bytes(start, end)])

    def node(self, start: int, end: int) -> bytes:
        """A node, without its value if it is a plain Const."""
        places: list[range] = []

        def leave_out(begin: int, stop: int) -> bytes:
            places.append(range(begin, stop))
            return b""

        stripped = self.rewritten(start, end, _TO_CONTENT, leave_out)
        node = NodeDef.FromString(stripped)
        holders = [
            name for name, value in node.attr.items() if value.HasField("tensor")
        ]
        if node.op == "Const" and len(places) == 1 and holders == ["value"]:
            tensor = node.attr["value"].tensor
            storage = np.dtype(tensors.read_dtype(tensor.dtype))
            shape = tensors.read_sizes(tensor.tensor_shape)
            size = math.prod(shape) * storage.itemsize
            if storage.kind not in "bO" and size == len(places[0]):
                self._file.seek(places[0].start)
                self.constants[node.name] = sealed(shape, storage, self._read_into)
                return stripped
        return self._bytes(start, end)

    def _large_fields(
        self, position: int, end: int, number: int
    ) -> Iterator[tuple[int, int, int]]:
        """Where each starts, where its content starts, and where it ends."""
        for _ in range(_MAX_FIELDS):
            if position == end:
                return
            head = self._bytes(position, min(position + 20, end))
            (tag,), used = read_varints(head, 0, 1)
            size = _FIXED_SIZES.get(tag & 7, 0)
            if not size:
                require(tag and tag & 7 in (_VARINT, _DELIMITED), "is not protobuf")
                (value,), used = read_varints(head, used, 1)
                size = value if tag & 7 == _DELIMITED else 0
            require(position + used + size <= end, "is cut short")
            if tag >> 3 == number and size >= _LARGE_FIELD:
                yield position, position + used, position + used + size
            position += used + size

    def _bytes(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def _read_into(self, array: Array) -> None:
        self._file.readinto(array.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
