"""Control-flow structuring: finds the condition and the body of a frame's loop."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.planning.dataflow.frames import Frame, FrameItem, flow_of


class Irregular(Exception):
    """The frame is no ordinary while loop. The message says why."""


class WhileLoop(NamedTuple):
    """The nodes of a frame by their part. A head is the Merge of a carried value."""

    enters: Sequence[GraphOperation]
    heads: dict[GraphOperation, tuple[Output[Any], Output[Any]]]
    """For each head, the outputs of its Enter and of its NextIteration."""
    switches: Sequence[GraphOperation]
    exits: Sequence[GraphOperation]
    cond: Sequence[FrameItem]
    body: Sequence[FrameItem]

    @property
    def predicate(self) -> Output[Any]:
        return self.switches[0].inputs[1]


def match_while_loop(frame: Frame, fed: Collection[Output[Any]]) -> WhileLoop:
    """Recognises the pattern that `tf.while_loop` builds, or raises `Irregular`."""
    enters, exits = _nodes(frame, "enter"), _nodes(frame, "exit")
    firsts = {x.outputs[0] for x in enters if not x.attrs["is_constant"]}
    backs = {x.outputs[0] for x in _nodes(frame, "next")}
    heads = {}
    for merge in _nodes(frame, "merge"):
        if not backs.isdisjoint(merge.inputs):
            first, back = sorted(merge.inputs, key=backs.__contains__)[:2]
            _require(len(merge.inputs) == 2 and first in firsts, merge)
            _require(not (merge.control_inputs or call_of(merge).outputs.refs), merge)
            heads[merge] = first, back
    currents = {head.outputs[0] for head in heads}
    switches = list(dict.fromkeys(_source(x) for x in exits))
    if not switches:
        raise Irregular("none of its results is needed")
    _require(flow_of(switches[0]) == "switch", switches[0])
    predicate = switches[0].inputs[1]
    switches += [
        x
        for x in _nodes(frame, "switch")
        if x.inputs[1] is predicate and x not in switches
    ]
    for switch in switches:
        _require(flow_of(switch) == "switch" and len(switch.outputs) == 2, switch)
        data, pred = switch.inputs
        _require(data in currents and pred is predicate and pred.shape == (), switch)
    leaving = {x.outputs[0] for x in switches}
    for node in exits:
        _require(node.inputs[0] in leaving, node)
    for node in (*switches, *exits):
        _require(not node.control_inputs, node)
    own = {*enters, *heads, *switches, *exits}
    for node in (*own, *_nodes(frame, "next")):
        _require(not any(y in fed for y in node.outputs), node)
    # These have a value in some iterations only, so the other nodes must not read them.
    private = {*firsts, *backs, *leaving, *(head.outputs[1] for head in heads)}
    private_ops = {x.op() for x in firsts | backs} | set(exits)
    in_body: set[object] = {x.outputs[1] for x in switches}
    cond: list[FrameItem] = []
    body: list[FrameItem] = []
    for item in frame.items:
        if item in own:
            continue
        takers = _nodes(item, "enter") if isinstance(item, Frame) else [item]
        for node in takers:
            _require(private.isdisjoint(node.inputs), node)
            _require(private_ops.isdisjoint(node.control_inputs), node)
        if _is_in_body(item, takers, in_body):
            body.append(item)
            for node in _nodes(item, "exit") if isinstance(item, Frame) else [item]:
                in_body.update([node, *node.outputs])
        else:
            cond.append(item)
    return WhileLoop(enters, heads, switches, exits, cond, body)


def _is_in_body(
    item: FrameItem, takers: Sequence[GraphOperation], in_body: set[object]
) -> bool:
    """Whether `item` is dead in the last iteration, when the condition is false."""
    waiting = [not in_body.isdisjoint((*x.inputs, *x.control_inputs)) for x in takers]
    for node, waits in zip(takers, waiting, strict=True):
        if isinstance(item, Frame):
            _require(waits or node.attrs["is_constant"] or not any(waiting), node)
        elif flow_of(node) == "merge":
            _require(not waits or in_body.issuperset(node.inputs), node)
        else:
            _require(flow_of(node) != ("trigger" if waits else "next"), node)
    return any(waiting)


def _nodes(frame: Frame, flow: str) -> list[GraphOperation]:
    return [x for x in frame.items if not isinstance(x, Frame) and flow_of(x) == flow]


def _source(node: GraphOperation) -> Any:
    return node.inputs[0].op()


def _require(is_usual: bool, node: GraphOperation) -> None:
    if not is_usual:
        raise Irregular(f"{node.type} {node.name!r} is not wired as in a while loop")
