"""Reads tensors from a checkpoint, each straight into the memory that it keeps."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from google.protobuf.message import DecodeError

from opwright.opdefs.schema.checkpoint_pb2 import (
    BundleEntryProto,
    BundleHeaderProto,
    TensorSliceProto,
)
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.checkpoint import encoding, table
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array, sealed
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    OpError,
    errors_in,
    require,
    suggestion,
)

Region: TypeAlias = tuple[range, ...]  # a part of a tensor, by dimension
_FORMAT_VERSION = 1


class UnreadVariant(Boxed):
    """The saved state of something that only TensorFlow has, such as an iterator."""


class CheckpointFile(str):
    """The path of an index or a shard. A model may open these only as a checkpoint."""


class _Piece(NamedTuple):
    """A stored tensor, and where it lies in the one of which it is a slice."""

    entry: BundleEntryProto
    region: Region


class Checkpoint:
    """The tensors in the files whose paths start with `prefix`."""

    def __init__(self, prefix: str, open_file: Callable[[str], BinaryIO]) -> None:
        self._prefix = prefix
        self._open_file = open_file
        index = CheckpointFile(f"{prefix}.index")
        with open_file(index) as file, _naming(index):
            records = table.read(files.contents(file))
            self._shard_count = _shard_count(records.pop(b"", b""))
            self._entries = {
                key: BundleEntryProto.FromString(record)
                for key, record in records.items()
            }
            self._require_separate_bytes()

    def describe(self, name: bytes) -> tuple[DType, tuple[int, ...]]:
        """The dtype and shape of the tensor called `name`."""
        if name not in self._entries:
            known = (key.decode(errors="replace") for key in self._entries)
            text = name.decode(errors="replace")
            raise InvalidArgumentError(
                f"the checkpoint has no tensor {text!r}{suggestion(text, known)}"
            )
        entry = self._entries[name]
        return tensors.read_dtype(entry.dtype), tensors.read_sizes(entry.shape)

    def read(self, name: bytes, region: Region | None = None) -> Array:
        """A tensor or a region of it, however it was sliced when it was saved."""
        dtype, shape = self.describe(name)
        region = tuple(map(range, shape)) if region is None else region
        with errors_in(f"tensor {name.decode(errors='replace')!r}"):
            pieces = self._pieces_in(name, shape, region)
            if dtype is dtypes.variant:
                return np.full(_shape_of(region), UnreadVariant())
            storage = tensors.storage_of(dtype)
            return sealed(_shape_of(region), storage, self._filler(pieces, region))

    def _require_separate_bytes(self) -> None:
        """Refuses overlapping tensors, by which a small file could claim any size."""
        reached = (0, 0)
        for shard, offset, size in sorted(
            (each.shard_id, each.offset, each.size) for each in self._entries.values()
        ):
            require(
                0 <= shard < self._shard_count and offset >= 0 and size >= 0,
                "is damaged: a tensor lies in no shard",
            )
            if size:
                require((shard, offset) >= reached, "is damaged: two tensors overlap")
                reached = (shard, offset + size)

    def _pieces_in(
        self, name: bytes, shape: tuple[int, ...], region: Region
    ) -> list[_Piece]:
        """The stored slices that fill `region`, checked before any allocation."""
        whole = self._entries[name]
        stored = {
            encoding.slice_key(name, part): _region_of(part, shape)
            for part in whole.slices
        } or {name: tuple(map(range, shape))}
        pieces = []
        for key, place in stored.items():
            if _size_of(_overlap(place, region)):
                entry = self._entries.get(key, BundleEntryProto())
                require(
                    entry.dtype == whole.dtype
                    and tensors.read_sizes(entry.shape) == _shape_of(place),
                    "is damaged: one of its slices is missing",
                )
                self._require_stored(entry, _size_of(place))
                pieces.append(_Piece(entry, place))
        held = sum(_size_of(_overlap(piece.region, region)) for piece in pieces)
        require(
            held == _size_of(region),
            f"has {_size_of(region):,} elements, but its slices hold {held:,}",
        )
        return pieces

    def _require_stored(self, entry: BundleEntryProto, count: int) -> None:
        storage = tensors.storage_of(tensors.read_dtype(entry.dtype))
        is_sized = storage.kind != "O"
        require(
            entry.size == count * storage.itemsize if is_sized else entry.size >= count,
            f"declares {count:,} elements in {entry.size:,} bytes",
        )
        with self._shard_of(entry) as file:
            size, needed = file.seek(0, os.SEEK_END), entry.offset + entry.size
            require(
                size >= needed, f"is cut short: it has {size:,} of {needed:,} bytes"
            )

    def _filler(self, pieces: list[_Piece], region: Region) -> Callable[[Array], None]:
        def fill(result: Array) -> None:
            if len(pieces) > 1:  # slices that overlap would leave a gap elsewhere
                result[...] = b"" if result.dtype == object else 0
            for entry, place in pieces:
                shared = _overlap(place, region)
                index: tuple[Any, ...] = (*_index_of(shared, region), ...)
                target = result[index]
                if shared == place and target.flags.c_contiguous:
                    self._read_into(target, entry)
                else:
                    piece = np.empty(_shape_of(place), result.dtype)
                    self._read_into(piece, entry)
                    target[...] = piece[_index_of(shared, place)]

        return fill

    def _read_into(self, target: Array, entry: BundleEntryProto) -> None:
        with self._shard_of(entry) as file:
            file.seek(entry.offset)
            if target.dtype == object:
                content = file.read(entry.size)
                strings, checksum = encoding.unpacked_strings(content, target.size)
                target[...] = object_array(strings, target.shape)
            else:
                raw = target.reshape(-1).view(np.uint8)
                file.readinto(raw)  # type: ignore[attr-defined]
                checksum = encoding.checksum(raw)
            require(
                checksum == entry.crc32c, "is damaged: it does not match its checksum"
            )

    @contextmanager
    def _shard_of(self, entry: BundleEntryProto) -> Iterator[BinaryIO]:
        path = encoding.shard_path(self._prefix, entry.shard_id, self._shard_count)
        with self._open_file(CheckpointFile(path)) as file, _naming(path):
            yield file


def _shard_count(record: bytes) -> int:
    header = BundleHeaderProto.FromString(record)
    require(header.num_shards > 0, "is not a checkpoint's index: it has no header")
    require(header.endianness == header.LITTLE, "was written by a big-endian machine")
    files.require_readable(header.version, _FORMAT_VERSION)
    return header.num_shards


def _region_of(part: TensorSliceProto, shape: tuple[int, ...]) -> Region:
    require(len(part.extent) == len(shape), "is damaged: a slice has another rank")
    region = tuple(
        range(each.start, each.start + each.length if each.HasField("length") else size)
        for each, size in zip(part.extent, shape, strict=True)
    )
    require(lies_within(region, shape), "is damaged: a slice lies outside it")
    return region


def lies_within(region: Region, shape: tuple[int, ...]) -> bool:
    """Whether `region` is a part of a tensor of `shape`."""
    return len(region) == len(shape) and all(
        0 <= each.start <= each.stop <= size
        for each, size in zip(region, shape, strict=True)
    )


def _shape_of(region: Region) -> tuple[int, ...]:
    return tuple(map(len, region))


def _size_of(region: Region) -> int:
    return math.prod(_shape_of(region))


def _overlap(first: Region, second: Region) -> Region:
    return tuple(
        range(max(a.start, b.start), min(a.stop, b.stop))
        for a, b in zip(first, second, strict=True)
    )


def _index_of(inner: Region, outer: Region) -> tuple[slice, ...]:
    return tuple(
        slice(a.start - b.start, a.stop - b.start)
        for a, b in zip(inner, outer, strict=True)
    )


@contextmanager
def _naming(path: str) -> Iterator[None]:
    name = os.path.basename(path)
    try:
        yield
    except DecodeError:
        raise InvalidArgumentError(f"{name}: is damaged: a record is garbled") from None
    except OpError as error:
        raise error.within(name) from None
