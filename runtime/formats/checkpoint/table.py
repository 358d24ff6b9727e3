"""A checkpoint's index is a sorted table, in LevelDB's format.

Blocks of records come first, then a block that lists them, then a footer that says
where that is. A record's key leaves out what it shares with the key before.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping

from opwright.runtime.formats.checkpoint.encoding import CHECKSUM_BYTES, checksum_bytes
from opwright.runtime.formats.varints import read_varints, varints
from opwright.runtime.values.errors import InvalidArgumentError, require

MAGIC = bytes.fromhex("57fb808b247547db")
_FOOTER_BYTES = 40  # before the magic number
_UNCOMPRESSED, _SNAPPY = b"\0", b"\1"
_MAX_SNAPPY_GROWTH = 22  # three bytes can stand for at most 64
_MAX_KEY_GROWTH = 64  # TensorFlow spells out every 16th key


def read(content: bytes) -> dict[bytes, bytes]:
    """Every record of a table."""
    footer = len(content) - len(MAGIC) - _FOOTER_BYTES
    require(
        footer >= 0 and content.endswith(MAGIC),
        "is cut short, or is not a checkpoint's index",
    )
    (_, _, start, size), _ = read_varints(content, footer, 4)
    records: dict[bytes, bytes] = {}
    end = 0
    for _, place in _records(_block_at(content, start, size)):
        (start, size), _ = read_varints(place, 0, 2)
        require(start >= end, "is damaged: its blocks overlap")
        records.update(_records(_block_at(content, start, size)))
        end = start + size
    return records


def _block_at(content: bytes, start: int, size: int) -> bytes:
    end = start + size
    block, compression = content[start:end], content[end : end + 1]
    require(
        content[end + 1 : end + 1 + CHECKSUM_BYTES]
        == checksum_bytes(block, compression),
        "is damaged: a block does not match its checksum",
    )
    return block if compression == _UNCOMPRESSED else _expanded(block, compression)


def _expanded(block: bytes, compression: bytes) -> bytes:
    import cramjam

    require(compression == _SNAPPY, "is compressed in a way that TensorFlow never uses")
    (size,), _ = read_varints(block, 0, 1)
    require(
        size <= _MAX_SNAPPY_GROWTH * len(block),
        f"is damaged: a block of {len(block):,} bytes declares {size:,}",
    )
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise InvalidArgumentError(f"is damaged: {error}") from None


def _records(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    restarts = int.from_bytes(block[-4:], "little")  # which only a search needs
    end = len(block) - 4 * (restarts + 1)
    key, position, allowance = b"", 0, _MAX_KEY_GROWTH * len(block)
    while position < end:
        (shared, own, size), start = read_varints(block, position, 3)
        position, allowance = start + own + size, allowance - shared
        require(
            shared <= len(key) and position <= end and allowance >= 0,
            "is damaged: a record is larger than its block",
        )
        key = key[:shared] + block[start : start + own]
        yield key, block[start + own : position]


def write(records: Mapping[bytes, bytes]) -> bytes:
    """A table with all of `records` in one block."""
    content = bytearray()

    def add_block(block_records: Mapping[bytes, bytes]) -> bytes:
        block, restarts = bytearray(), []
        for key, value in sorted(block_records.items()):
            restarts.append(len(block))
            block += varints([0, len(key), len(value)]) + key + value
        restarts = restarts or [0]
        block += struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
        place = varints([len(content), len(block)])
        content.extend(block + _UNCOMPRESSED)
        content.extend(checksum_bytes(bytes(block), _UNCOMPRESSED))
        return place

    listing = {max(records): add_block(records)}
    footer = add_block({}) + add_block(listing)
    return bytes(content) + footer.ljust(_FOOTER_BYTES, b"\0") + MAGIC
