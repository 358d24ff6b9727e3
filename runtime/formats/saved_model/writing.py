"""Writes a SavedModel: a graph, the nodes that restore its state, and that state."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.opdefs.schema.saved_model_pb2 import (
    MetaGraphDef,
    SavedModel,
    SaverDef,
    SignatureDef,
    VariableDef,
)
from opwright.opdefs.schema.types_pb2 import DT_STRING
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.checkpoint import writing
from opwright.runtime.formats.meta_graph import DEFAULT_SIGNATURE
from opwright.runtime.formats.saved_model.reading import (
    SAVED_MODEL_FILES,
    SAVED_MODEL_PARTS,
    VARIABLES,
)
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import FailedPreconditionError, require

_SCOPE = "opwright_saver/"
# What describes the model that is replaced. Any other file in its folder is kept.
_REPLACED = (*SAVED_MODEL_FILES, *SAVED_MODEL_PARTS)


class SavedState(NamedTuple):
    """What a node holds: a variable's value, or a table's keys and values."""

    node: str
    op: str
    arrays: Sequence[Array]


def write(
    folder: Path,
    graph_def: GraphDef,
    signature: SignatureDef,
    state: Sequence[SavedState],
) -> None:
    """Makes `folder` a SavedModel. A failure leaves whatever was there."""
    model = SavedModel(saved_model_schema_version=1)
    graph = model.meta_graphs.add(signature_def={DEFAULT_SIGNATURE: signature})
    graph.meta_info_def.tags.append("serve")
    graph.graph_def.CopyFrom(graph_def)
    nodes = graph.graph_def.node
    for place in reversed(range(len(nodes))):  # of the model that this one came from
        if nodes[place].name.startswith(_SCOPE):
            del nodes[place]
    values = _Saver(graph).add_all(state) if state else {}
    graph.signature_def[DEFAULT_SIGNATURE].method_name = "tensorflow/serving/predict"
    content = files.serialized(model)
    with _replacing_folder(folder) as new:
        (new / VARIABLES).parent.mkdir()
        if values:
            writing.write(new / VARIABLES, values)
        with files.replacing(new / SAVED_MODEL_FILES[0]) as file:
            file.write(content)


class _Saver:
    """Adds the nodes with which TensorFlow, or opwright, saves and restores."""

    def __init__(self, graph: MetaGraphDef) -> None:
        self._graph = graph

    def add_all(self, state: Sequence[SavedState]) -> dict[str, Array]:
        """Gives the tensors of the checkpoint, by name."""
        values = {
            saved.node + suffix: array
            for saved in state
            for suffix, array in zip(_suffixes(saved), saved.arrays, strict=True)
        }
        types = AttrValue(list=AttrValue.ListValue(type=map(_type_of, values.values())))
        prefix = self._add(
            "filename",
            "PlaceholderWithDefault",
            [self._strings("default_filename", b"model")],
            dtype=AttrValue(type=DT_STRING),
            shape=AttrValue(shape=tensors.write_shape(())),
        )
        listed = [
            prefix,
            self._strings("names", [name.encode() for name in values]),
            self._strings("slices", [b""] * len(values)),
        ]
        restore = self._add("restore", "RestoreV2", listed, dtypes=types)
        restored = (f"{restore}:{index}" for index in range(len(values)))
        reads, writes = [], []
        for saved in state:
            read, write = self._access(saved, [next(restored) for _ in saved.arrays])
            reads += read
            writes.append(f"^{write}")
        save = self._add("save", "SaveV2", [*listed, *reads], dtypes=types)
        string = AttrValue(type=DT_STRING)
        saved = self._add("saved", "Identity", [prefix, f"^{save}"], T=string)
        self._graph.saver_def.CopyFrom(
            SaverDef(
                filename_tensor_name=f"{prefix}:0",
                save_tensor_name=f"{saved}:0",
                restore_op_name=self._add("restore_all", "NoOp", writes),
                version=SaverDef.V2,
            )
        )
        return values

    def _access(self, saved: SavedState, restored: list[str]) -> tuple[list[str], str]:
        """The tensors that read what a node holds, and the node that sets it."""
        node, inputs = saved.node, [saved.node, *restored]
        first, *others = (AttrValue(type=_type_of(array)) for array in saved.arrays)
        reader, writer = f"read/{node}", f"write/{node}"
        if others:
            exported = {"Tkeys": first, "Tvalues": others[0]}
            read = self._add(reader, "LookupTableExportV2", [node], **exported)
            imported = {"Tin": first, "Tout": others[0]}
            write = self._add(writer, "LookupTableImportV2", inputs, **imported)
            return [read, f"{read}:1"], write
        is_resource = saved.op == "VarHandleOp"
        if is_resource:
            read = self._add(reader, "ReadVariableOp", [node], dtype=first)
            write = self._add(writer, "AssignVariableOp", inputs, dtype=first)
        else:
            read = self._add(reader, "Identity", [node], T=first)
            unchecked = AttrValue(b=False)
            write = self._add(
                writer, "Assign", inputs, T=first, validate_shape=unchecked
            )
        variable = VariableDef(
            variable_name=f"{node}:0",
            initializer_name=write,
            snapshot_name=f"{read}:0",
            is_resource=is_resource,
            trainable=dtypes.is_inexact(saved.arrays[0].dtype),
        )
        for name in ("variables", *["trainable_variables"] * variable.trainable):
            collection = self._graph.collection_def[name].bytes_list
            collection.value.append(variable.SerializeToString())
        return [read], write

    def _strings(self, name: str, value: bytes | list[bytes]) -> str:
        tensor = AttrValue(tensor=tensors.write_tensor(np.array(value, object)))
        return self._add(
            name, "Const", [], value=tensor, dtype=AttrValue(type=DT_STRING)
        )

    def _add(self, name: str, op: str, inputs: list[str], **attrs: AttrValue) -> str:
        self._graph.graph_def.node.add(
            name=_SCOPE + name, op=op, input=inputs, attr=attrs
        )
        return _SCOPE + name


def _suffixes(saved: SavedState) -> tuple[str, ...]:
    return ("",) if len(saved.arrays) == 1 else ("-keys", "-values")


def _type_of(array: Array) -> Any:
    return tensors.write_dtype(dtypes.of_storage(array.dtype))


@contextmanager
def _replacing_folder(folder: Path) -> Iterator[Path]:
    """A folder that is renamed to `folder` once it is complete."""
    target = Path(os.path.realpath(folder))
    new, old = (target.parent / f".{uuid.uuid4().hex}.tmp" for _ in range(2))
    try:
        _require_replaceable(target)
        try:
            if target.exists():
                shutil.copytree(
                    target,
                    new,
                    symlinks=True,
                    ignore=lambda place, _: _REPLACED if place == str(target) else (),
                )
            new.mkdir(parents=True, exist_ok=True)
            yield new
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
    except OSError as error:
        cause = error.strerror or error
        raise FailedPreconditionError(f"cannot be written: {cause}") from None


def _require_replaceable(target: Path) -> None:
    if target.exists():
        require(target.is_dir(), "is a file; a SavedModel is a folder")
        names = os.listdir(target)
        require(
            not names or any(name in names for name in SAVED_MODEL_FILES),
            "holds other files and no SavedModel; name a new or empty folder",
        )
        require(
            not Path.cwd().is_relative_to(target),
            "holds the working directory, so cannot be replaced in one step",
        )
