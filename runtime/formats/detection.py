"""Finds the model that a path means, and names the formats that cannot be loaded."""

from __future__ import annotations

import os
import re
from enum import Enum
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from opwright.opdefs.schema.checkpoint_pb2 import CheckpointState
from opwright.runtime.formats import files
from opwright.runtime.formats.folder import Folder
from opwright.runtime.values.errors import InvalidArgumentError, require

SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
SAVED_MODEL_PARTS = ("variables", "fingerprint.pb", "keras_metadata.pb")
_CHECKPOINT_STATE = "checkpoint"
_CHECKPOINT_FILE = re.compile(r"(.*)\.(index|meta|data-\d+-of-\d+)", re.DOTALL)

_FROM_KERAS = 'export it with keras.saving.load_model(path).export("folder")'
LAYERS_MODEL = (
    "is a TensorFlow.js layers model; convert it with `tensorflowjs_converter "
    "--input_format=tfjs_layers_model --output_format=keras_saved_model`"
)
_LITE = (
    "is a TensorFlow Lite model; load the SavedModel that it was converted from, "
    'which model.export("folder") writes'
)
_ONNX = (
    "is an ONNX model; export a SavedModel from where it was made, or convert it to "
    "one with onnx2tf"
)
_KERAS = f"is a Keras model; {_FROM_KERAS}"
_HDF5 = f"is a Keras model, or its weights, in HDF5; {_FROM_KERAS}"
_ARCHIVE = "is an archive; unpack it, and load the folder"
_BY_SUFFIX = {
    ".tflite": _LITE,
    ".onnx": _ONNX,
    ".keras": _KERAS,
    ".h5": _HDF5,
    ".hdf5": _HDF5,
}
_BY_START = {
    rb"....TFL3": _LITE,
    rb"\x89HDF": _HDF5,
    rb"\x08[\x02-\x1f][\x12\x1a\x22\x28\x32\x3a]": _ONNX,
    rb"PK\x03\x04.{26}(metadata|config)\.json": _KERAS,
    rb"PK\x03\x04|\x1f\x8b": _ARCHIVE,
    rb"version https://git-lfs": "is a Git LFS pointer; fetch it with `git lfs pull`",
}
_SAVED_MODEL_START = rb"\x08\x01\x12|\s*(saved_model_schema_version|meta_graphs)\b"
_GRAPH_START = rb"\n[\x80-\xff]*[\0-\x7f]\n[^\n]|\s*node\b"
_JSON_START = rb"(\xef\xbb\xbf)?\s*\{"


class Format(Enum):
    """The formats that can be loaded."""

    SAVED_MODEL = "a SavedModel"
    CHECKPOINT = "a checkpoint"
    TFJS = "a TensorFlow.js model"
    GRAPH = "a frozen graph"


class Location(NamedTuple):
    """A model's folder, and the `name` in it of its main file or checkpoint prefix."""

    format: Format
    folder: Folder
    name: str


def locate(path: Path) -> Location:
    """The model that is `path`, is in it, or has it among its files."""
    if whole := _saved_model_around(path):
        return _in_folder(Folder(whole))
    if os.path.isdir(path):
        return _in_folder(Folder(path))
    # Here the user chose the file, so a link to it is theirs and not the model's.
    file = Path(os.path.realpath(path))
    own, beside = Folder(file.parent), Folder(path.parent)
    if path.suffix != ".meta" and own.has(file.name):
        with own.open(file.name) as opened:
            if re.match(_GRAPH_START, opened.read(64)):  # which may have any name
                return Location(Format.GRAPH, own, file.name)
    if os.path.lexists(f"{path}.index") or os.path.lexists(f"{path}.meta"):
        return Location(Format.CHECKPOINT, beside, path.name)
    try:
        path.stat()
    except OSError as error:
        raise InvalidArgumentError(str(error.strerror)) from None
    if path.name == _CHECKPOINT_STATE:
        return _in_checkpoints(beside)
    if part := _CHECKPOINT_FILE.fullmatch(path.name):
        return Location(Format.CHECKPOINT, beside, part[1])
    return _by_content(own, file.name, path)


def _saved_model_around(path: Path) -> Path | None:
    """The folder of the SavedModel, if `path` is one of its lesser parts."""
    is_shard = path.parent.name == "variables" and path.stem == "variables"
    part = path.parent if is_shard else path
    is_part = part.name in SAVED_MODEL_PARTS and any(
        os.path.lexists(part.parent / name) for name in SAVED_MODEL_FILES
    )
    return part.parent if is_part else None


def _by_content(folder: Folder, name: str, given: Path) -> Location:
    with folder.open(name) as file:
        start = file.read(64)
    for pattern, advice in _BY_START.items():
        require(not re.match(pattern, start, re.DOTALL), advice)
    if advice := _BY_SUFFIX.get(given.suffix.lower(), ""):
        raise InvalidArgumentError(advice)
    if given.suffix.lower() == ".json" or re.match(_JSON_START, start):
        return Location(Format.TFJS, folder, name)
    # People also save frozen graphs under a SavedModel's name.
    is_saved_model = re.match(_SAVED_MODEL_START, start)
    return Location(
        Format.SAVED_MODEL if is_saved_model else Format.GRAPH, folder, name
    )


def _in_folder(folder: Folder) -> Location:
    names = _names_in(folder.root)
    for name in SAVED_MODEL_FILES:
        if name in names:
            return Location(Format.SAVED_MODEL, folder, name)
    for version in sorted(filter(str.isdecimal, names), key=int, reverse=True):
        inner = Folder(folder.locate(version))
        if any(os.path.lexists(inner.root / name) for name in SAVED_MODEL_FILES):
            return _in_folder(inner)
    if "model.json" in names:
        return Location(Format.TFJS, folder, "model.json")
    if any(name.endswith(".meta") for name in names):
        return _in_checkpoints(folder)
    for suffixes in ((".pb", ".pbtxt"), tuple(_BY_SUFFIX), (".json",)):
        if found := [name for name in names if name.lower().endswith(suffixes)]:
            if any(name.endswith(".index") for name in names):
                return _in_checkpoints(folder)
            return _by_content(folder, _only(found), Path(found[0]))
    return _in_checkpoints(folder)


def _in_checkpoints(folder: Folder) -> Location:
    names = _names_in(folder.root)
    parts = filter(None, map(_CHECKPOINT_FILE.fullmatch, names))
    prefixes = sorted({part[1] for part in parts})
    require(
        prefixes,
        "holds no model: there is no saved_model.pb, numbered version, checkpoint, "
        "model.json or graph in it",
    )
    if len(prefixes) > 1 and _CHECKPOINT_STATE in names:
        with folder.open(_CHECKPOINT_STATE) as file:
            state = files.parse_text(files.contents(file), CheckpointState())
        # The path may be that of the machine that trained it, of any kind.
        latest = PureWindowsPath(state.model_checkpoint_path).name
        prefixes = [latest] if latest in prefixes else prefixes
    # One .meta file is often written for a whole series of checkpoints.
    indexed = [prefix for prefix in prefixes if f"{prefix}.index" in names]
    return Location(Format.CHECKPOINT, folder, _only(indexed or prefixes))


def _only(names: list[str]) -> str:
    require(len(names) == 1, f"holds several models; name one: {', '.join(names[:10])}")
    return names[0]


def _names_in(folder: Path) -> list[str]:
    try:
        # macOS leaves a "._" file beside each that it archives.
        return sorted(name for name in os.listdir(folder) if not name.startswith("._"))
    except OSError as error:
        raise InvalidArgumentError(str(error.strerror)) from None
