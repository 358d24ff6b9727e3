"""Finds the files that go along when a graph is saved as a SavedModel."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from opwright.runtime.formats.graphdef.resolver import LoadedGraph
from opwright.runtime.formats.meta_graph import ASSETS
from opwright.runtime.graph.graph import Graph
from opwright.runtime.ops.context import open_any_file
from opwright.runtime.values.errors import OpError


class Asset(NamedTuple):
    """A file that goes along, and the tensor that is fed its path at each load."""

    tensor: str
    filename: str
    path: str
    """Where the model that is being saved looks for it."""
    content: bytes | None
    """None if it is missing there."""


def assets_of(graph: Graph) -> list[Asset]:
    """The assets that a loaded model declares, and the other files that tables read."""
    loaded = graph if isinstance(graph, LoadedGraph) else None
    open_file = loaded.resolver.access.open if loaded else open_any_file

    def content(path: str) -> bytes | None:
        try:
            with open_file(path) as file:
                return file.read()
        except OpError:
            return None

    assets: dict[str, Asset] = {}
    if loaded:
        own = loaded.resolver.access.folder.root / ASSETS
        for name, path in loaded.setup.paths.items():
            if Path(path).is_relative_to(own):
                tensor = graph.output(name).name
                filename = Path(path).relative_to(own).as_posix()
                assets[tensor] = Asset(tensor, filename, path, content(path))
    for tensor, path in _vocabulary_paths(graph):
        if tensor not in assets and (found := content(path)) is not None:
            filename = PureWindowsPath(path).name
            taken = {x.filename for x in assets.values() if x.content != found}
            while filename in taken:
                filename = f"_{filename}"
            assets[tensor] = Asset(tensor, filename, path, found)
    return list(assets.values())


def _vocabulary_paths(graph: Graph) -> Iterator[tuple[str, str]]:
    """Yields each constant that names the file of a table, with its value."""
    for node in graph.operations:
        if node.type.startswith("InitializeTableFromTextFile") and node.inputs[1:]:
            source = node.inputs[1].op()
            while source.type == "Identity":
                source = source.inputs[0].op()
            if source.type == "Const" and source.outputs[0].shape == ():
                path = np.asarray(source.attrs["value"]).item()
                yield source.outputs[0].name, os.fsdecode(path)
