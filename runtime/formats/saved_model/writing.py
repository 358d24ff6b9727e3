"""Writes a SavedModel: a graph, the nodes that restore its state, and that state."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
from collections.abc import Sequence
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
    TensorInfo,
    VariableDef,
)
from opwright.opdefs.schema.types_pb2 import DT_STRING
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.checkpoint import writing
from opwright.runtime.formats.folder import Folder
from opwright.runtime.formats.meta_graph import ASSETS, DEFAULT_SIGNATURE, tensor_names
from opwright.runtime.formats.saved_model.assets import Asset
from opwright.runtime.formats.saved_model.reading import (
    MAIN_OP,
    SAVED_MODEL_FILES,
    VARIABLES,
    read_saved_model,
)
from opwright.runtime.formats.saved_model.replacing import replacing_folder
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import require

_SCOPE = "opwright_saver/"


class SavedState(NamedTuple):
    """What a node holds: a variable's value, or a table's keys and values."""

    node: str
    op: str
    arrays: Sequence[Array]
    is_trainable: bool


def write(
    folder: Path,
    graph_def: GraphDef,
    signature: SignatureDef,
    state: Sequence[SavedState],
    assets: Sequence[Asset],
    is_source: bool,
) -> None:
    """Writes a SavedModel to `folder`. A failure leaves whatever was there.

    `is_source` says that the graph was loaded from that folder.
    """
    model = SavedModel(saved_model_schema_version=1)
    graph = model.meta_graphs.add()
    graph.meta_info_def.tags.append("serve")
    graph.graph_def.CopyFrom(graph_def)
    nodes = graph.graph_def.node
    for place in reversed(range(len(nodes))):  # of the model that this one came from
        if nodes[place].name.startswith(_SCOPE):
            del nodes[place]
    if is_source:
        _keep_signatures(Folder(folder), graph)
    graph.signature_def[DEFAULT_SIGNATURE].CopyFrom(signature)
    graph.signature_def[DEFAULT_SIGNATURE].method_name = "tensorflow/serving/predict"
    _rename_tables(graph.graph_def)
    saver = _Saver(graph)
    state = saver.add_assets(assets, state)
    values = saver.add_all(state) if state else {}
    content = files.serialized(model)
    with replacing_folder(folder) as new:
        (new / VARIABLES).parent.mkdir(exist_ok=True)
        if values:
            writing.write(new / VARIABLES, values)
        for asset in assets:
            if asset.content is not None:
                path = new / ASSETS / asset.filename
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)  # it may be a link into a shared cache
                path.write_bytes(asset.content)
        with files.replacing(new / SAVED_MODEL_FILES[0]) as file:
            file.write(content)


def _rename_tables(graph_def: GraphDef) -> None:
    """TensorFlow names a table after its file's path, for which a digest will do."""
    bodies = (function.node_def for function in graph_def.library.function)
    for node in itertools.chain(graph_def.node, *bodies):
        if node.op.startswith("HashTable") and "shared_name" in node.attr:
            name = node.attr["shared_name"]
            if re.match(rb"hash_table_.*[/\\]", name.s):
                name.s = b"hash_table_" + hashlib.sha256(name.s).hexdigest().encode()


def _keep_signatures(folder: Folder, graph: MetaGraphDef) -> None:
    """Copies the tags and signatures of the SavedModel that `graph` replaces."""
    name = next(filter(folder.has, SAVED_MODEL_FILES), None)
    if name is None:
        return
    advice = "saving over it would lose; save to another folder"
    old, *others = read_saved_model(folder, name)
    require(not others, f"holds other graphs, which {advice}")
    require(
        not old.has_objects,
        f"holds TensorFlow's own objects and functions, which {advice}",
    )
    graph.meta_info_def.tags[:] = old.tags
    nodes = {node.name for node in graph.graph_def.node}
    for key, signature in old.signatures.items():
        infos = [*signature.inputs.values(), *signature.outputs.values()]
        needed = {x.partition(":")[0] for info in infos for x in tensor_names(info)}
        require(
            needed <= nodes or key == DEFAULT_SIGNATURE,
            f"has the signature {key!r}, which {advice}",
        )
        graph.signature_def[key].CopyFrom(signature)


class _Saver:
    """Adds the nodes with which TensorFlow, or opwright, saves and restores."""

    def __init__(self, graph: MetaGraphDef) -> None:
        self._graph = graph

    def add_assets(
        self, assets: Sequence[Asset], state: Sequence[SavedState]
    ) -> list[SavedState]:
        """Declares the assets, and takes their paths out of constants and variables."""
        nodes = {node.name: node for node in self._graph.graph_def.node}
        by_path = {os.fsencode(asset.path): asset for asset in assets}
        for asset in assets:
            self._graph.asset_file_def.add(
                filename=asset.filename, tensor_info=TensorInfo(name=asset.tensor)
            )
            if (node := nodes[asset.tensor.partition(":")[0]]).op == "Const":
                node.attr["value"].tensor.CopyFrom(tensors.write_tensor(_name(asset)))
        cleaned, writes = [], []
        for saved in state:
            value, *others = saved.arrays
            is_text = value.dtype == object and not value.ndim and not others
            if is_text and (held := by_path.get(value.item())):
                saved = saved._replace(arrays=[_name(held)])
                writes.append(self._assign("locate", saved, held.tensor))
            cleaned.append(saved)
        if writes:
            init = self._add("locate_all", "NoOp", [f"^{each}" for each in writes])
            self._graph.collection_def[MAIN_OP].node_list.value.append(init)
        return cleaned

    def add_all(self, state: Sequence[SavedState]) -> dict[str, Array]:
        """Adds the nodes, and gives the checkpoint's tensors by name."""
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
        for each in state:
            read, write = self._access(each, [next(restored) for _ in each.arrays])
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
        else:
            read = self._add(reader, "Identity", [node], T=first)
        write = self._assign("write", saved, *restored)
        variable = VariableDef(
            variable_name=f"{node}:0",
            initializer_name=write,
            snapshot_name=f"{read}:0",
            is_resource=is_resource,
            trainable=saved.is_trainable,
        )
        for name in ("variables", *["trainable_variables"] * variable.trainable):
            collection = self._graph.collection_def[name].bytes_list
            collection.value.append(variable.SerializeToString())
        return [read], write

    def _assign(self, role: str, saved: SavedState, value: str) -> str:
        name, inputs = f"{role}/{saved.node}", [saved.node, value]
        dtype = AttrValue(type=_type_of(saved.arrays[0]))
        if saved.op == "VarHandleOp":
            return self._add(name, "AssignVariableOp", inputs, dtype=dtype)
        unchecked = AttrValue(b=False)
        return self._add(name, "Assign", inputs, T=dtype, validate_shape=unchecked)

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


def _name(asset: Asset) -> Array:
    return np.array(os.fsencode(asset.filename), object)


def _suffixes(saved: SavedState) -> tuple[str, ...]:
    return ("",) if len(saved.arrays) == 1 else ("-keys", "-values")


def _type_of(array: Array) -> Any:
    return tensors.write_dtype(dtypes.of_storage(array.dtype))
