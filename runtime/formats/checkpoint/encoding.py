"""How a checkpoint encodes numbers, checksums, strings and the keys of slices."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

import google_crc32c
import numpy as np

from opwright.opdefs.schema.checkpoint_pb2 import TensorSliceProto
from opwright.runtime.formats.varints import read_varints, varints
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import require

CHECKSUM_BYTES = 4


def checksum(*parts: bytes | Array) -> int:
    """The CRC32C of `parts` end to end, rotated and offset as the format stores it."""
    crc = 0
    for part in parts:
        crc = google_crc32c.extend(crc, part)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def checksum_bytes(*parts: bytes | Array) -> bytes:
    """`checksum`, as it is written after what it covers."""
    return checksum(*parts).to_bytes(CHECKSUM_BYTES, "little")


def packed_strings(strings: Sequence[bytes]) -> tuple[bytes, int]:
    """Encodes a string tensor, and gives the bytes with their checksum."""
    lengths = list(map(len, strings))
    counted = _as_checked(lengths)
    rest = b"".join([checksum_bytes(counted), *strings])
    return varints(lengths) + rest, checksum(counted, rest)


def unpacked_strings(content: bytes, count: int) -> tuple[list[bytes], int]:
    """The reverse of `packed_strings`."""
    lengths, start = read_varints(content, 0, count)
    ends = list(accumulate(lengths, initial=start + CHECKSUM_BYTES))
    require(ends[-1] == len(content), "is damaged: its strings have other lengths")
    strings = [content[begin:end] for begin, end in pairwise(ends)]
    return strings, checksum(_as_checked(lengths), content[start:])


def _as_checked(lengths: Sequence[int]) -> bytes:
    return np.array(lengths, "<u8").astype("<u4").tobytes()


def slice_key(name: bytes, part: TensorSliceProto) -> bytes:
    """The key of one slice of a tensor. Keys sort as their names and numbers do."""
    escapes = {0x00: b"\x00\xff", 0xFF: b"\xff\x00"}
    escaped = b"".join(escapes.get(byte, bytes([byte])) for byte in name)
    rank = len(part.extent).to_bytes(8, "big").lstrip(b"\0")
    extents = (
        _sortable(each.start)
        + _sortable(each.length if each.HasField("length") else -1)
        for each in part.extent
    )
    return b"".join([b"\0", escaped, b"\0\1", bytes([len(rank)]), rank, *extents])


def _sortable(number: int) -> bytes:
    """Encodes a signed number so that its bytes sort in numeric order."""
    length = max(number, ~number).bit_length() // 7 + 1
    flipped = ((1 << length) - 1) << 7 * length
    return (number % (1 << 8 * length) ^ flipped).to_bytes(length, "big")


def shard_path(prefix: str, shard: int, count: int) -> str:
    """The file of one of a checkpoint's `count` shards."""
    return f"{prefix}.data-{shard:05}-of-{count:05}"
