"""Loads a graph from a file of any format."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike

from opwright.runtime.formats import detection, files
from opwright.runtime.formats.graphdef.reading import graph_of
from opwright.runtime.formats.meta_graph import MetaGraph
from opwright.runtime.graph.graph import Graph
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    errors_in,
    require,
)


def load_graph(
    path: str | PathLike[str],
    libraries: Iterable[object],
    assets: str | PathLike[str] | None,
) -> Graph:
    """Loads the GraphDef file at `path`."""
    file = files.as_path(path)
    with errors_in(file):
        found = detection.locate(file)
        require(
            found.format is detection.FROZEN_GRAPH or not found.format.read,
            f"is {found.format.name}, not a frozen graph; use ow.load_model",
        )
        (meta_graph,) = found.read()
        return graph_of(meta_graph, found.folder, found.name, libraries, assets)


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
