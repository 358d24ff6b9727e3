"""Reads and writes GraphDef files, and recognises what users mistake for one."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from google.protobuf import text_format
from google.protobuf.message import DecodeError, EncodeError

from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    OperandUsageError,
    require,
)

MAX_BYTES = 2**31 - 1  # protobuf's own limit
TEXT_SUFFIXES = (".pbtxt", ".textproto", ".txtpb", ".txt")
HOW_TO_FREEZE = (
    "freeze it in TensorFlow with convert_variables_to_constants_v2(function, "
    "lower_control_flow=False), as the manual's page on saved graphs shows"
)
_CHECKPOINT = re.compile(r"checkpoint|.*\.(ckpt(-\d+)?|index|meta|data-\d+-of-\d+)")
_SIGNATURES = {
    b"\x08\x01\x12": "a SavedModel",
    b"\x89HDF": "a Keras model or its weights",
}


def as_path(path: str | PathLike[str]) -> Path:
    """`path`, if it is one."""
    if not isinstance(path, str | PathLike) or "\0" in os.fsdecode(path):
        raise OperandUsageError(f"a graph's file is given by its path, got {path!r}")
    return Path(path)


def read(path: Path) -> GraphDef:
    """The graph in a file. TensorFlow writes text under any name, so both are tried."""
    try:
        return _read(path)
    except OSError as error:
        problem = InvalidArgumentError(error.strerror or str(error))
    except InvalidArgumentError as error:
        problem = error
    if kind := _mistaken_for_graph(path):
        raise InvalidArgumentError(f"is {kind}, not a frozen graph; {HOW_TO_FREEZE}")
    raise problem


def _read(path: Path) -> GraphDef:
    require(not path.is_dir(), "is a folder; a graph is one .pb or .pbtxt file")
    require(path.stat().st_size <= MAX_BYTES, "is over 2 GiB, the most a graph can be")
    require(path.is_file(), "is not a regular file")
    content = path.read_bytes()
    require(content.strip(), "is empty")
    try:
        graph_def = GraphDef.FromString(content)
        if all(n.op for n in graph_def.node) and (
            graph_def.node or graph_def.HasField("versions")
        ):
            return graph_def
    except DecodeError:
        pass
    try:
        return text_format.Parse(content.decode("utf-8-sig"), GraphDef())
    except (text_format.ParseError, ValueError, RecursionError) as error:
        if path.suffix.lower() not in TEXT_SUFFIXES:
            raise InvalidArgumentError(
                "is not a GraphDef: it is cut short, damaged or of another format"
            ) from None
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
        raise InvalidArgumentError(f"is not a text GraphDef: {cause[:300]}") from None


def _mistaken_for_graph(path: Path) -> str | None:
    if os.path.isdir(path):
        if any(path.glob("saved_model.pb*")):
            return "a SavedModel folder"
        return "a folder of checkpoints" if any(path.glob("*.index")) else None
    if os.path.isfile(f"{path}.index"):
        return "a checkpoint"
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    if _CHECKPOINT.fullmatch(path.name):
        return "part of a checkpoint"
    if path.stem == "saved_model":
        return "a SavedModel"
    if path.suffix == ".keras":
        return "a Keras model"
    with path.open("rb") as file:
        start = file.read(4)
    return next((v for k, v in _SIGNATURES.items() if start.startswith(k)), None)


def write(graph_def: GraphDef, path: Path) -> None:
    """Writes text or binary, by the suffix. A failure leaves the old file."""
    try:
        content = graph_def.SerializeToString(deterministic=True)
    except EncodeError:
        raise InvalidArgumentError(
            "the graph is over 2 GiB, protobuf's limit"
        ) from None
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
    """A file that takes the place of `path` in one step, once it is complete."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        require(target.is_file() or not target.exists(), "is not a regular file")
        try:
            with temporary.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FailedPreconditionError(f"cannot be written: {error.strerror}") from None
