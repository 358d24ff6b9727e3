"""Reads SavedModels and checkpoints, which both keep their graph in a MetaGraphDef."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from google.protobuf.message import DecodeError

from opwright.opdefs.schema.saved_model_pb2 import (
    AssetFileDef,
    MetaGraphDef,
    SavedModel,
    SaverDef,
)
from opwright.runtime.formats import files
from opwright.runtime.formats.folder import Folder
from opwright.runtime.formats.graphdef import custom_gradients, large_constants
from opwright.runtime.formats.meta_graph import ASSETS, MetaGraph, Setup
from opwright.runtime.formats.saved_model import trainable
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    UnimplementedError,
    errors_in,
    require,
)

SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
VARIABLES = "variables/variables"  # a SavedModel's checkpoint
_INIT_SIGNATURE = "__saved_model_init_op"
_INTERNAL_SIGNATURES = (_INIT_SIGNATURE, "__saved_model_train_op")
MAIN_OP = "saved_model_main_op"
_INIT_COLLECTIONS = (MAIN_OP, "legacy_init_op")


def read_saved_model(folder: Folder, name: str) -> list[MetaGraph]:
    """Each graph of the SavedModel whose main file is `name`."""
    model, constants = _read(folder, name, SavedModel())
    graphs = model.meta_graphs
    require(graphs, f"{name} holds no graph: it is cut short or of another format")
    return [
        _meta_graph(graph, constants, folder, VARIABLES, has_assets=True)
        for graph in graphs
    ]


def read_checkpoint(folder: Folder, prefix: str) -> list[MetaGraph]:
    """The graph in the .meta file of the checkpoint `prefix`."""
    # The graph may have been written once, for every step of the training.
    stem = re.sub(r"-\d+$", "", prefix)
    metas = [name for name in (f"{prefix}.meta", f"{stem}.meta") if folder.has(name)]
    require(
        metas,
        f"is a checkpoint with no {prefix}.meta, so it has values but no graph; build "
        'the model in TensorFlow, restore it, and call model.export("folder")',
    )
    graph, constants = _read(folder, metas[0], MetaGraphDef())
    require(graph.graph_def.node, f"{metas[0]} holds no graph")
    require(
        graph.saver_def.restore_op_name,
        f"{metas[0]} has no saver: it is cut short, or was not written by one",
    )
    return [_meta_graph(graph, constants, folder, prefix, has_assets=False)]


def _read(
    folder: Folder, name: str, message: files.M
) -> tuple[files.M, dict[str, Array]]:
    with folder.open(name) as file, errors_in(name):
        return large_constants.read(file, message, name)


def _meta_graph(
    graph: MetaGraphDef,
    constants: dict[str, Array],
    folder: Folder,
    prefix: str,
    has_assets: bool,
) -> MetaGraph:
    paths = {}
    for asset in _assets(graph) if has_assets else ():
        path = os.path.join(ASSETS, asset.filename)
        folder.locate(path, ASSETS)  # refuses one that leads out
        paths[asset.tensor_info.name] = os.path.normpath(folder.root / path)
    trainable.mark_variables(graph)
    custom_gradients.note_all(graph)
    required = []
    # A checkpoint names no init op, though its tables need filling too.
    optional = () if _init_ops(graph) else _collection(graph, "table_initializer")
    if _has_values(graph, folder, prefix):
        paths[graph.saver_def.filename_tensor_name] = f"{folder.root}/{prefix}"
        required.append(graph.saver_def.restore_op_name)
    return MetaGraph(
        graph.graph_def,
        tuple(graph.meta_info_def.tags),
        {
            name: graph.signature_def[name]
            for name in sorted(graph.signature_def)
            if name not in _INTERNAL_SIGNATURES
        },
        Setup([*required, *_init_ops(graph)], optional, paths),
        "".join(graph.saver_def.restore_op_name.rpartition("/")[:2]),
        constants,
        prefix,
        has_assets,
        bool(graph.object_graph_def.nodes),
    )


def _has_values(graph: MetaGraphDef, folder: Folder, prefix: str) -> bool:
    saver = graph.saver_def
    if not saver.restore_op_name:
        return False
    if folder.has(f"{prefix}.index"):
        return True
    if saver.version != SaverDef.V2:
        raise UnimplementedError(
            "its variables are in the format from before TensorFlow 0.12, which has no "
            ".index file; restore them there, and save them again"
        )
    stateful = re.compile(r"Variable(V2)?|VarHandleOp|Mutable\w+")
    require(
        not any(stateful.fullmatch(node.op) for node in graph.graph_def.node),
        f"{prefix}.index is missing, and with it the variables' values",
    )
    return False


def _init_ops(graph: MetaGraphDef) -> Sequence[str]:
    if _INIT_SIGNATURE in graph.signature_def:
        outputs = graph.signature_def[_INIT_SIGNATURE].outputs
        return [each.name for each in outputs.values()]
    named = (_collection(graph, name) for name in _INIT_COLLECTIONS)
    return next(filter(None, named), ())


def _assets(graph: MetaGraphDef) -> Sequence[AssetFileDef]:
    if graph.asset_file_def or "saved_model_assets" not in graph.collection_def:
        return graph.asset_file_def
    packed = graph.collection_def["saved_model_assets"].any_list.value
    try:
        return [AssetFileDef.FromString(each.value) for each in packed]
    except DecodeError:
        raise InvalidArgumentError("its list of assets is damaged") from None


def _collection(graph: MetaGraphDef, name: str) -> Sequence[str]:
    if name not in graph.collection_def:
        return ()
    return graph.collection_def[name].node_list.value
