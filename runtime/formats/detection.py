"""Detects which model a path refers to, and in which format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from opwright.opdefs.schema.checkpoint_pb2 import CheckpointState
from opwright.runtime.formats import files, keras_files
from opwright.runtime.formats.folder import (
    MAX_LINKS,
    Folder,
    is_on_network,
    link_target,
)
from opwright.runtime.formats.graphdef import reading as graphdef
from opwright.runtime.formats.meta_graph import MetaGraph
from opwright.runtime.formats.saved_model import reading as saved_model
from opwright.runtime.formats.saved_model.reading import (
    SAVED_MODEL_FILES,
)
from opwright.runtime.formats.tfjs import reading as tfjs
from opwright.runtime.values.errors import InvalidArgumentError, require

_SAVED_MODEL_PARTS = ("variables", "fingerprint.pb", "keras_metadata.pb")
_MAX_STATE_BYTES = 2**24
_CHECKPOINT_STATE = "checkpoint"
_CHECKPOINT_FILE = re.compile(r"(.*)\.(index|meta|data-\d+-of-\d+)", re.DOTALL)


class Format(NamedTuple):
    """A file format: how to recognise it, and how to read it or what to do instead."""

    name: str
    start: bytes = b"(?!)"
    """A pattern for the first bytes of its main file."""
    suffixes: tuple[str, ...] = ()
    read: Callable[[Folder, str], list[MetaGraph]] | None = None
    advice: str | Callable[[BinaryIO], str] = ""


SAVED_MODEL = Format(
    "a SavedModel",
    rb"\x08\x01\x12|\s*(saved_model_schema_version|meta_graphs)\b",
    read=saved_model.read_saved_model,
)
CHECKPOINT = Format("a checkpoint", read=saved_model.read_checkpoint)
TFJS = Format("a TensorFlow.js model", rb"(\xef\xbb\xbf)?\s*\{", (".json",), tfjs.read)
FROZEN_GRAPH = Format(
    "a frozen graph", rb"\n[\x80-\xff]*[\0-\x7f]\n[^\n]|\s*node\b", read=graphdef.read
)
# The first that matches a file's first bytes or its suffix is taken.
_FORMATS = (
    Format(
        "a Git LFS pointer",
        rb"version https://git-lfs",
        advice="fetch it with `git lfs pull`",
    ),
    Format(
        "a TensorFlow Lite model",
        rb"....TFL3",
        (".tflite",),
        advice="load the SavedModel that it was converted from, or run it with LiteRT",
    ),
    Format(
        "a Keras model, or its weights, in HDF5",
        rb"\x89HDF",
        (".h5", ".hdf5"),
        advice=keras_files.advice,
    ),
    Format(
        "an ONNX model",
        rb"\x08[\x02-\x1f][\x12\x1a\x22\x28\x32\x3a]",
        (".onnx",),
        advice="export a SavedModel from its source, or run it with ONNX Runtime",
    ),
    Format(
        "a Keras model",
        rb"PK\x03\x04.{26}(metadata|config)\.json",
        (".keras",),
        advice=keras_files.advice,
    ),
    Format(
        "an archive", rb"PK\x03\x04|\x1f\x8b", advice="unpack it, and load the folder"
    ),
    TFJS,
    SAVED_MODEL,
)


class ModelPath(NamedTuple):
    """A model's folder, and the `name` in it of its main file or checkpoint prefix."""

    format: Format
    folder: Folder
    name: str

    def read(self) -> list[MetaGraph]:
        """Reads the model's graphs. Only a SavedModel can have more than one."""
        if self.format.read:
            return self.format.read(self.folder, self.name)
        advice = self.format.advice
        with self.folder.open(self.name) as file:
            text = advice(file) if callable(advice) else advice
        raise InvalidArgumentError(f"is {self.format.name}; {text}")


def locate(path: Path) -> ModelPath:
    """Finds the model of which `path` is the folder or one of the files."""
    if whole := _saved_model_around(path):
        return _in_folder(Folder(whole))
    if os.path.isdir(path):
        return _in_folder(Folder(path))
    beside = Folder(path.parent)
    own, file = _chosen_file(path)
    if path.suffix != ".meta" and own.has(file.name):
        with own.open(file.name) as opened:
            if re.match(FROZEN_GRAPH.start, opened.read(64)):  # which may have any name
                return ModelPath(FROZEN_GRAPH, own, file.name)
    if os.path.lexists(f"{path}.index") or os.path.lexists(f"{path}.meta"):
        return ModelPath(CHECKPOINT, beside, path.name)
    try:
        path.stat()
    except OSError as error:
        raise InvalidArgumentError(str(error.strerror)) from None
    if path.name == _CHECKPOINT_STATE:
        return _in_checkpoints(beside)
    if part := _CHECKPOINT_FILE.fullmatch(path.name):
        return ModelPath(CHECKPOINT, beside, part[1])
    return _by_content(own, file.name, path)


def _chosen_file(path: Path) -> tuple[Folder, Path]:
    """Follows links to a file's own folder: the user chose them, and not the model."""
    for _ in range(MAX_LINKS):
        folder, target = Folder(path.parent), link_target(path)
        # The rest of a cached model lies beside the link, and not beside its blob.
        if target is None or folder.is_blob(target):
            return folder, path
        require(not is_on_network(target), "links to another host")
        path = folder.root / target
    raise InvalidArgumentError("leads through too many links")


def _saved_model_around(path: Path) -> Path | None:
    """The folder of the SavedModel, if `path` is one of its lesser parts."""
    is_shard = path.parent.name == "variables" and path.stem == "variables"
    part = path.parent if is_shard else path
    is_part = part.name in _SAVED_MODEL_PARTS and any(
        os.path.lexists(part.parent / name) for name in SAVED_MODEL_FILES
    )
    return part.parent if is_part else None


def _by_content(folder: Folder, name: str, given: Path) -> ModelPath:
    with folder.open(name) as file:
        start = file.read(64)
    for kind in _FORMATS:
        if re.match(kind.start, start, re.S) or given.suffix.lower() in kind.suffixes:
            return ModelPath(kind, folder, name)
    return ModelPath(FROZEN_GRAPH, folder, name)  # even under a SavedModel's name


def _in_folder(folder: Folder) -> ModelPath:
    names = _names_in(folder.root)
    for name in SAVED_MODEL_FILES:
        if name in names:
            return ModelPath(SAVED_MODEL, folder, name)
    if version := _highest_version(folder, names):
        return _in_folder(version)
    if "model.json" in names:
        return ModelPath(TFJS, folder, "model.json")
    if any(name.endswith(".meta") for name in names):
        return _in_checkpoints(folder)
    for suffixes in ((".pb", ".pbtxt"), *(kind.suffixes for kind in _FORMATS)):
        if found := [name for name in names if name.lower().endswith(suffixes)]:
            if any(name.endswith(".index") for name in names):
                return _in_checkpoints(folder)
            return _by_content(folder, _only(found), Path(found[0]))
    return _in_checkpoints(folder)


def _highest_version(folder: Folder, names: list[str]) -> Folder | None:
    """The highest numbered subfolder, or link to one, that holds a SavedModel."""
    broken: list[str] = []
    for version in sorted(filter(str.isdecimal, names), key=int, reverse=True):
        path = folder.root / version
        for _ in range(MAX_LINKS):
            if target := link_target(path):
                require(not is_on_network(target), f"{version} links to another host")
                path = path.parent / target
        if any(os.path.lexists(path / name) for name in SAVED_MODEL_FILES):
            require(
                not broken,
                f"version {', '.join(broken)} has no saved_model.pb; to load an older "
                f"one, name its folder, such as {version}",
            )
            return Folder(path)
        if not os.path.exists(path) or os.path.lexists(path / "variables"):
            broken.append(version)
    return None


def _in_checkpoints(folder: Folder) -> ModelPath:
    names = _names_in(folder.root)
    parts = filter(None, map(_CHECKPOINT_FILE.fullmatch, names))
    prefixes = sorted({part[1] for part in parts})
    require(
        prefixes,
        "holds no model: there is no saved_model.pb, numbered version, checkpoint, "
        "model.json or graph in it",
    )
    if (latest := _latest_checkpoint(folder)) is not None:
        require(
            latest in prefixes,
            f"the file checkpoint names {latest!r}, which is missing; to load another, "
            f"add its name to the path: {', '.join(prefixes[:10])}",
        )
        prefixes = [latest]
    # One .meta file is often written for a whole series of checkpoints.
    indexed = [prefix for prefix in prefixes if f"{prefix}.index" in names]
    return ModelPath(CHECKPOINT, folder, _only(indexed or prefixes))


def _latest_checkpoint(folder: Folder) -> str | None:
    """The prefix that the file `checkpoint` names, if there is one."""
    if not folder.has(_CHECKPOINT_STATE):
        return None
    with folder.open(_CHECKPOINT_STATE) as file:
        state = files.parse_text(file.read(_MAX_STATE_BYTES), CheckpointState())
    if not state.model_checkpoint_path:
        return None
    # The path may be that of the machine that trained it, of any kind.
    name = re.split(r"[/\\]", state.model_checkpoint_path)[-1]
    return "" if name == "." else name


def _only(names: list[str]) -> str:
    require(len(names) == 1, f"holds several models; name one: {', '.join(names[:10])}")
    return names[0]


def _names_in(folder: Path) -> list[str]:
    try:
        # macOS leaves a "._" file beside each that it archives.
        return sorted(name for name in os.listdir(folder) if not name.startswith("._"))
    except OSError as error:
        raise InvalidArgumentError(str(error.strerror)) from None
