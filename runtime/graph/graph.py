"""A graph records operations so that a Session can run them later."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import Any

from opwright.runtime.graph.names import Names
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.values.errors import InvalidArgumentError, suggestion
from opwright.runtime.values.public import public


class Contents:
    """A graph's nodes and bookkeeping, for the runtime's own use."""

    def __init__(self) -> None:
        self.nodes: dict[str, GraphOperation] = {}
        self.names = Names()
        self.gradient_overrides: Mapping[str, str] = {}
        self.initializers: dict[Operation, Operation] = {}
        """For each variable's handle, the operation that gives it its first value."""
        self.back_edges: dict[Operation, Mapping[int, Output[Any]]] = {}
        """For the Merge of a TensorFlow 1 loop, its back edges by input index."""

    def add(self, node: GraphOperation, name: str) -> None:
        """Adds `node` under a name that `names` has given out."""
        node.place(name, len(self.nodes))
        node.gradient_name = self.gradient_overrides.get(node.type)
        self.nodes[name] = node

    def move_before(self, node: GraphOperation, count: int) -> None:
        """Puts the last `count` nodes before `node`, which is about to read them."""
        order = list(self.nodes.values())
        order[node.position : node.position] = [order.pop() for _ in range(count)][::-1]
        self.nodes.clear()
        for position, each in enumerate(order):
            each.position, self.nodes[each.name] = position, each


@public
class Graph:
    """Operations in the order they were added; each comes after its inputs."""

    def __init__(self) -> None:
        self._contents = Contents()

    def __repr__(self) -> str:
        return f"<Graph of {len(self._contents.nodes)} operations>"

    @staticmethod
    def load(
        path: str | PathLike[str],
        libraries: Iterable[object] = (),
        *,
        assets: str | PathLike[str] | None = None,
    ) -> Graph:
        """Reads a GraphDef file, binary or text.

        An op's name is looked up in `libraries` (generated packages, or their names) in
        order, then among the built-in ops, then in the installed libraries. An op that
        none has is kept, and stops only a run that needs it. Its ops read no file,
        except in the folder that `assets` names.
        """
        from opwright.runtime.formats.loading import load_graph

        return load_graph(path, libraries, assets)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a GraphDef file: text if `path` ends in `.pbtxt`, otherwise binary."""
        from opwright.runtime.formats.graphdef.saving import save

        save(self, path)

    @property
    def operations(self) -> tuple[Operation, ...]:
        """Every operation, each after its inputs."""
        return tuple(self._contents.nodes.values())

    def operation(self, name: str) -> Operation:
        """The operation called `name`."""
        if name not in self._contents.nodes:
            hint = suggestion(str(name), self._contents.nodes)
            raise InvalidArgumentError(f"the graph has no operation {name!r}{hint}")
        return self._contents.nodes[name]

    def output(self, name: str) -> Output[Any]:
        """The tensor called `name`: "node:1", or "node" for its first output."""
        node, colon, index = name.rpartition(":")
        if not (colon and index.isdecimal() and len(index) < 10):
            node, index = name, "0"
        outputs = self.operation(node).outputs
        if int(index) >= len(outputs):
            raise InvalidArgumentError(
                f"the graph has no tensor {name!r}: {node!r} has {len(outputs)} outputs"
            )
        return outputs[int(index)]

    @contextmanager
    def gradient_override_map(self, overrides: Mapping[str, str]) -> Iterator[None]:
        """Gives the ops added in this block another gradient: {op: registered name}."""
        outer = self._contents.gradient_overrides
        self._contents.gradient_overrides = {**outer, **checked_overrides(overrides)}
        try:
            yield
        finally:
            self._contents.gradient_overrides = outer


def contents_of(graph: Graph) -> Contents:
    """The nodes and bookkeeping of `graph`."""
    return graph._contents


def checked_overrides(overrides: Any) -> Mapping[str, str]:
    """`overrides`, if it maps names to names."""
    if not isinstance(overrides, Mapping) or not all(
        isinstance(name, str) for pair in overrides.items() for name in pair
    ):
        raise InvalidArgumentError(
            "gradient_override_map takes {op name: name given to register_gradient}, "
            f"got {overrides!r}"
        )
    return overrides
