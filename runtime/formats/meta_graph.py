"""What the files of a model say, whichever format they are in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.opdefs.schema.saved_model_pb2 import SignatureDef
from opwright.runtime.values.dtypes import Array

DEFAULT_SIGNATURE = "serving_default"


@dataclass(frozen=True)
class Setup:
    """What a Session runs before anything else, by the names of nodes and tensors."""

    required: Sequence[str] = ()
    """These restore variables and fill tables, in this order."""
    optional: Sequence[str] = ()
    """These fill tables from files that may never have been published."""
    paths: Mapping[str, str] = field(default_factory=dict)
    """What they are fed: where the checkpoint and each asset lie now."""


@dataclass(frozen=True)
class MetaGraph:
    """One graph of a model."""

    graph_def: GraphDef
    tags: tuple[str, ...] = ()
    signatures: Mapping[str, SignatureDef] = field(default_factory=dict)
    setup: Setup = field(default_factory=Setup)
    saver_scope: str = ""
    """How the names of the nodes that only save and restore start, if any do."""
    constants: Mapping[str, Array] = field(default_factory=dict)
    """The values of Const nodes that are kept outside `graph_def`, by node."""
