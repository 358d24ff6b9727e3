"""Sorts nodes into frames: the nodes of one loop, between its Enters and Exits."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator, Sequence
from typing import Any, TypeAlias, cast

from opwright.runtime.graph.inference import producer
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.ops.interfaces import Flow
from opwright.runtime.values.errors import InvalidArgumentError, require

MAX_NESTING = 64


class Frame:
    """One loop, or with no `parent` all that is outside any."""

    def __init__(self, name: str, parent: Frame | None, position: int) -> None:
        self.name = name
        self.parent = parent
        self.position = position  # of its first node
        self.depth: int = parent.depth + 1 if parent else 0
        self.children: dict[str, Frame] = {}
        self.items: list[FrameItem] = []
        """Its nodes and inner loops, each after what it needs."""

    def __str__(self) -> str:
        return f"in the loop {self.name!r}" if self.parent else "outside any loop"


FrameItem: TypeAlias = GraphOperation | Frame


def flow_of(operation: Operation) -> Flow | None:
    """The part that a node has in control flow."""
    return call_of(operation).op_type.interfaces.flow


class Frames:
    """The frames of the nodes that a run needs, given the tensors that are `fed`."""

    def __init__(
        self, nodes: Sequence[GraphOperation], fed: Collection[Output[Any]]
    ) -> None:
        self.root = Frame("", None, -1)
        self._fed = fed
        self._needed = set(nodes)
        self._homes: dict[GraphOperation, Frame] = {}
        for node in nodes:
            home = self._homes[node] = self._home_of(node)
            home.items.append(node)
        for node in nodes:
            for source in self._sources(node):
                if source.position > node.position:
                    self._require_back_edge(source, node)
        self._sort()

    def of_outputs(self, node: GraphOperation) -> Frame:
        """The frame in which the outputs of `node` can be read."""
        home = self._homes[node]
        return cast(Frame, home.parent) if flow_of(node) == "exit" else home

    def _sources(self, node: GraphOperation) -> Iterator[GraphOperation]:
        yield from (producer(x) for x in node.inputs if x not in self._fed)
        after = cast(Sequence[GraphOperation], node.control_inputs)
        yield from (each for each in after if each in self._needed)

    def _home_of(self, node: GraphOperation) -> Frame:
        earlier = (
            each for each in self._sources(node) if each.position < node.position
        )
        frames = list(dict.fromkeys(map(self.of_outputs, earlier))) or [self.root]
        subject, frame, flow = (
            f"node {node.name!r} ({node.type})",
            frames[0],
            flow_of(node),
        )
        if len(frames) > 1:
            raise InvalidArgumentError(
                f"{subject} has one input {frames[0]} and another {frames[1]}"
            )
        if flow == "enter":
            name = node.attrs["frame_name"]
            if name not in frame.children:
                require(
                    frame.depth < MAX_NESTING, f"loops nest over {MAX_NESTING} deep"
                )
                frame.children[name] = Frame(name, frame, node.position)
                frame.items.append(frame.children[name])
            return frame.children[name]
        is_misplaced = flow in ("exit", "next") and frame is self.root
        require(not is_misplaced, f"{subject} must be in a loop, after an Enter")
        return frame

    def _require_back_edge(self, source: GraphOperation, head: GraphOperation) -> None:
        require(
            self._homes[source] is self._homes[head],
            f"node {source.name!r} is {self._homes[source]}, and goes back to "
            f"{head.name!r}, which is {self._homes[head]}",
        )

    def _sort(self) -> None:
        """A loop runs as one step, after all that any of its nodes needs."""
        followers: dict[FrameItem, list[FrameItem]] = {}
        waits: dict[FrameItem, int] = {}
        for node in self._homes:
            for source in self._sources(node):
                if source.position < node.position and flow_of(source) != "next":
                    frame = self.of_outputs(source)
                    first, then = (self._item(x, frame) for x in (source, node))
                    followers.setdefault(first, []).append(then)
                    waits[then] = waits.get(then, 0) + 1
        frames = [self.root]
        for frame in frames:
            frames += frame.children.values()
            ready = [(x.position, x) for x in frame.items if x not in waits]
            count, frame.items = len(frame.items), []
            while ready:
                frame.items.append(item := heapq.heappop(ready)[1])
                for then in followers.get(item, ()):
                    waits[then] -= 1
                    if not waits[then]:
                        heapq.heappush(ready, (then.position, then))
            require(
                len(frame.items) == count,
                f"a loop {frame} waits for its own end, as it does if its gradient was "
                "built under a control dependency on its result",
            )

    def _item(self, node: GraphOperation, frame: Frame) -> FrameItem:
        return node if self._homes[node] is frame else self._homes[node]
