"""A gradient is built from what is known then, such as an axis; a feed may differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError


@contextmanager
def noting_assumptions(graph: Graph, ys: Sequence[Output[Any]]) -> Iterator[None]:
    """Tells the nodes added in this block which values before `ys` were looked at."""
    nodes = contents_of(graph).nodes
    earlier = set(nodes)
    yield
    assumed = {
        tensor: value
        for node in needed_operations(ys, (), ())
        for tensor, value in zip(node.outputs, node.known_values or (), strict=False)
        if value is not None
    }
    for name in nodes.keys() - earlier:
        nodes[name].assumes = assumed


def assumed_of(
    feeds: Iterable[Output[Any]], nodes: Iterable[GraphOperation]
) -> dict[Output[Any], Array]:
    """The value that `nodes` take for granted, for each of `feeds` that has one."""
    tables = {id(node.assumes): node.assumes for node in nodes if node.assumes}
    return {x: table[x] for x in feeds for table in tables.values() if x in table}


def require_assumed(
    assumed: Mapping[Output[Any], Array], fed: Mapping[Output[Any], Array]
) -> None:
    """Refuses a feed that the value would follow and the gradient would not."""
    for tensor, known in assumed.items():
        value = fed[tensor]
        gaps = np.equal(known, np.array(None))
        if known.shape != value.shape or not np.all(gaps | (known == value)):
            raise InvalidArgumentError(
                f"{tensor.name!r} cannot be fed {value}: its value, {known}, is built "
                "into a gradient that this run needs. Make it a Placeholder or a "
                "PlaceholderWithDefault"
            )
