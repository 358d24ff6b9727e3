"""What a reader gives: a graph with its signatures, whatever the file format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.opdefs.schema.saved_model_pb2 import SignatureDef, TensorInfo
from opwright.runtime.values.dtypes import Array

DEFAULT_SIGNATURE = "serving_default"
ASSETS = "assets"  # the subfolder of a SavedModel that its ops may read


@dataclass(frozen=True)
class Setup:
    """The nodes that a Session runs first, to restore a model, and their feeds."""

    required: Sequence[str] = ()
    """Nodes that restore variables and fill tables, in this order."""
    optional: Sequence[str] = ()
    """Nodes that fill tables from files that may never have been saved."""
    paths: Mapping[str, str] = field(default_factory=dict)
    """By tensor name, the present path of the checkpoint and of each asset."""


@dataclass(frozen=True)
class MetaGraph:
    """One graph of a model."""

    graph_def: GraphDef
    tags: tuple[str, ...] = ()
    signatures: Mapping[str, SignatureDef] = field(default_factory=dict)
    setup: Setup = field(default_factory=Setup)
    saver_scope: str = ""
    """The name prefix of the nodes that only save and restore, if they have one."""
    constants: Mapping[str, Array] = field(default_factory=dict)
    """The values of Const nodes that are kept outside `graph_def`, by node."""
    checkpoint: str | None = None
    """The prefix of its checkpoint's files, from the model's folder."""
    has_assets: bool = False
    """Whether its ops may read the subfolder `ASSETS`."""
    has_objects: bool = False
    """Whether it comes with TensorFlow 2's Python objects, which a save cannot keep."""


def tensor_names(info: TensorInfo) -> Iterator[str]:
    """Yields a signature key's tensor, or each part of a sparse or ragged one."""
    if info.HasField("coo_sparse"):
        sparse = info.coo_sparse
        yield sparse.indices_tensor_name
        yield sparse.values_tensor_name
        yield sparse.dense_shape_tensor_name
    elif info.HasField("composite_tensor"):
        for component in info.composite_tensor.components:
            yield from tensor_names(component)
    else:
        yield info.name
