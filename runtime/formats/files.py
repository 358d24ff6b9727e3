"""Reads and writes protobuf files, binary or text."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO, TypeVar

from google.protobuf import text_format
from google.protobuf.message import DecodeError, EncodeError, Message

from opwright.atomic import atomic_write
from opwright.opdefs.schema.graph_pb2 import GraphDef, VersionDef
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    OperandUsageError,
    UnimplementedError,
    require,
)

MAX_BYTES = 2**31 - 1  # protobuf's own limit
TOO_LARGE = (
    "the graph is over 2 GiB, protobuf's limit; hold its large tensors in variables, "
    "and use Session.save"
)
TEXT_SUFFIXES = (".pbtxt", ".textproto", ".txtpb", ".txt")
_MAX_PATH = 1024
M = TypeVar("M", bound=Message)


def as_path(path: str | PathLike[str]) -> Path:
    """Converts an argument to a `Path`, or refuses it."""
    if isinstance(path, bytes | bytearray | memoryview):
        raise OperandUsageError(
            f"a model is given by its path, got {len(path):,} bytes; write them to a "
            "file, and give its path"
        )
    name = os.fsdecode(path) if isinstance(path, str | PathLike) else "\0"
    if "\0" in name or len(name) > _MAX_PATH:
        got = reprlib.repr(path)
        raise OperandUsageError(f"a model is given by its path, got {got}")
    return Path(path)


def contents(file: BinaryIO) -> bytes:
    """Reads a file that is to be parsed, unless it is empty or too large."""
    size = os.fstat(file.fileno()).st_size
    require(size <= MAX_BYTES, "is over 2 GiB, the most that protobuf can read")
    content = file.read()
    require(content and not content.isspace(), "is empty")
    return content


def parse(content: bytes, message: M, name: str) -> M:
    """Parses binary or text into `message`; TensorFlow writes text under any name."""
    try:
        message.ParseFromString(content)
        if message.ListFields() and not _is_accident(message):
            return message
    except DecodeError:
        pass
    try:
        message.Clear()
        return parse_text(content, message)
    except InvalidArgumentError:
        if name.lower().endswith(TEXT_SUFFIXES):
            raise
    raise InvalidArgumentError(
        f"is not a {type(message).__name__}: it is cut short, damaged or of another "
        "format"
    )


def _is_accident(message: Message) -> bool:
    """Whether text happened to parse as binary, which gives nodes without ops."""
    return isinstance(message, GraphDef) and not (
        all(node.op for node in message.node)
        and (message.node or message.HasField("versions"))
    )


def parse_text(content: bytes, message: M) -> M:
    """Parses into `message` from protobuf's text format."""
    is_whole = isinstance(message, GraphDef)  # the other schemas have only what we use
    try:
        return text_format.Parse(
            _with_own_types(content).decode("utf-8-sig"),
            message,
            allow_unknown_field=not is_whole,
        )
    except (text_format.ParseError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
        raise InvalidArgumentError(
            f"is not a text {type(message).__name__}: {cause[:300]}"
        ) from None


def _with_own_types(content: bytes) -> bytes:
    """Text spells out an `Any` under its type's name, which includes the package."""
    return content.replace(b"/tensorflow.AssetFileDef]", b"/opwright.AssetFileDef]")


def require_readable(versions: VersionDef, own_version: int) -> None:
    """Refuses a file whose version fields exclude this reader."""
    if versions.min_consumer > own_version:
        raise UnimplementedError(
            f"needs a reader of version {versions.min_consumer} or later "
            f"(min_consumer), and opwright reads version {own_version}"
        )
    if own_version in versions.bad_consumers:
        raise UnimplementedError(
            f"lists version {own_version}, which opwright reads, in its bad_consumers"
        )


def serialized(message: Message) -> bytes:
    """Serializes a message deterministically."""
    try:
        return message.SerializeToString(deterministic=True)
    except EncodeError:
        raise InvalidArgumentError(TOO_LARGE) from None


def write(graph_def: GraphDef, path: Path) -> None:
    """Writes text or binary, by the suffix. A failure leaves the old file."""
    content = serialized(graph_def)
    if path.suffix.lower() in TEXT_SUFFIXES:
        known = GraphDef.FromString(content)
        known.DiscardUnknownFields()
        require(
            known.ByteSize() == len(content),
            "the graph has fields that only a binary file can keep; save it as .pb",
        )
        content = text_format.MessageToString(graph_def).encode()
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a file that replaces `path` atomically, once it is safely on disk."""
    try:
        require(path.is_file() or not path.exists(), "is not a regular file")
        with atomic_write(path) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise FailedPreconditionError(f"cannot be written: {error.strerror}") from None
