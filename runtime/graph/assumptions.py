"""Refuses feeds that contradict a constant, such as an axis, built into a gradient."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from opwright.runtime.graph.functions import FunctionGraph
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.inference import known_value
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError


@contextmanager
def noting_assumptions(graph: Graph, ys: Sequence[Output[Any]]) -> Iterator[None]:
    """Marks the nodes added in this block with the constants that they may rely on."""
    nodes = contents_of(graph).nodes
    earlier = set(nodes)
    yield
    assumed = with_known_values(ys)
    for node in map(nodes.__getitem__, nodes.keys() - earlier):
        node.assumes = assumed | node.assumes if node.assumes else assumed
    around: Graph | None = graph
    while isinstance(around, FunctionGraph):
        around.has_gradient, around = True, around.outer


def with_known_values(tensors: Sequence[Output[Any]]) -> frozenset[GraphOperation]:
    """The ancestors of `tensors` whose values have been evaluated at build time."""
    return frozenset(
        node
        for node in needed_operations(tensors, (), ())
        if any(value is not None for value in node.known_values or ())
    )


def assumed_of(
    feeds: Iterable[Output[Any]], nodes: Iterable[GraphOperation]
) -> dict[Output[Any], Array]:
    """The constant that `nodes` rely on, for each of `feeds` that has one."""
    sets = {id(node.assumes): node.assumes for node in nodes if node.assumes}.values()
    values = {x: known_value(x) for x in feeds if any(x.op() in s for s in sets)}
    return {x: value for x, value in values.items() if value is not None}


def require_assumed(
    assumed: Mapping[Output[Any], Array], fed: Mapping[Output[Any], Array]
) -> None:
    """Refuses a feed that differs from the constant that a gradient was built with."""
    for tensor, known in assumed.items():
        value = fed[tensor]
        gaps = np.equal(known, np.array(None))
        if known.shape != value.shape or not np.all(gaps | (known == value)):
            raise InvalidArgumentError(
                f"{tensor.name!r} cannot be fed {value}: its value, {known}, is built "
                "into a gradient that this run needs. Make it a Placeholder or a "
                "PlaceholderWithDefault"
            )
