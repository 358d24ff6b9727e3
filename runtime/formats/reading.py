"""Reads a model's files, in whichever format they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.runtime.formats.detection import Format, Location
from opwright.runtime.formats.folder import Folder
from opwright.runtime.formats.graphdef import lifting
from opwright.runtime.formats.meta_graph import MetaGraph
from opwright.runtime.formats.saved_model import reading as saved_model
from opwright.runtime.formats.tfjs import reading as tfjs
from opwright.runtime.values.errors import InvalidArgumentError, require


def _read_graph(folder: Folder, name: str) -> list[MetaGraph]:
    with folder.open(name) as file:
        graph_def, constants = lifting.read(file, GraphDef(), name)
    return [MetaGraph(graph_def, constants=constants)]


_READERS: dict[Format, Callable[[Folder, str], list[MetaGraph]]] = {
    Format.SAVED_MODEL: saved_model.read_saved_model,
    Format.CHECKPOINT: saved_model.read_checkpoint,
    Format.TFJS: tfjs.read,
    Format.GRAPH: _read_graph,
}


def read(location: Location) -> list[MetaGraph]:
    """The graphs of a model. Only a SavedModel can have more than one."""
    return _READERS[location.format](location.folder, location.name)


def tagged(graphs: Sequence[MetaGraph], tags: Iterable[str] | None) -> MetaGraph:
    """The graph with just these `tags`, or else the only one that has them all."""
    choices = " or ".join(str(list(graph.tags)) for graph in graphs)
    if tags is None:
        require(len(graphs) == 1, f"has several graphs; give the tags {choices}")
        return graphs[0]
    wanted = [tags] if isinstance(tags, str) or not isinstance(tags, Iterable) else tags
    wanted = list(map(str, wanted))
    having = [graph for graph in graphs if set(graph.tags) >= set(wanted)]
    exact = [graph for graph in having if set(graph.tags) == set(wanted)]
    if not exact and len(having) != 1:
        raise InvalidArgumentError(f"has no graph tagged {wanted}, but {choices}")
    return (exact or having)[0]
