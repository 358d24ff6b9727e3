"""Writes tensors as a checkpoint of one shard."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from opwright.opdefs.schema.checkpoint_pb2 import BundleEntryProto, BundleHeaderProto
from opwright.opdefs.schema.graph_pb2 import VersionDef
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.checkpoint import encoding, table
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import require


def write(prefix: Path, values: Mapping[str, Array]) -> None:
    """Writes the index and the shard whose names start with `prefix`."""
    header = BundleHeaderProto(num_shards=1, version=VersionDef(producer=1))
    records = {b"": header.SerializeToString()}
    with files.replacing(Path(encoding.shard_path(str(prefix), 0, 1))) as shard:
        for name, value in values.items():
            content, checksum = _stored(name, value)
            records[name.encode()] = BundleEntryProto(
                dtype=tensors.write_dtype(dtypes.of_storage(value.dtype)),
                shape=tensors.write_shape(value.shape),
                offset=shard.tell(),
                size=len(content),
                crc32c=checksum,
            ).SerializeToString()
            shard.write(content)
    with files.replacing(Path(f"{prefix}.index")) as index:
        index.write(table.write(records))


def _stored(name: str, value: Array) -> tuple[bytes | memoryview, int]:
    if value.dtype == object:
        strings = list(value.flat)
        require(
            all(isinstance(each, bytes) for each in strings),
            f"{name!r} holds a variant, which a checkpoint cannot keep",
        )
        return encoding.packed_strings(strings)
    content = value.ravel().view(np.uint8)
    return content.data, encoding.checksum(content)
