"""Runs a whole `vmap` in one call, for ops that are elementwise or batched."""

from __future__ import annotations

from typing import Any, NamedTuple

from opwright.runtime.bridges import derivatives
from opwright.runtime.bridges.computation import Computation, Places, copy_node
from opwright.runtime.building.applying import builtin
from opwright.runtime.graph.functions import parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.inference import refine
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.shapes import Dims, Spec


class Batched(NamedTuple):
    """A computation whose inputs and outputs have leading batch axes."""

    computation: Computation
    shared: frozenset[int]
    """The inputs that have no batch axes, such as a layer's weights."""
    reads: Places
    """Its inputs, as indices into those of the computation for one row."""


class _NotBatchable(Exception):
    pass


def batched(computation: Computation, batch: Dims) -> Batched | None:
    """Returns `computation` with these batch axes; None if it needs a call per row."""
    if computation.is_stateful or computation.takes_seed:
        return None
    return computation.cached(("batched", batch), _batched, batch)[0]


def _batched(computation: Computation, batch: Dims) -> tuple[Batched | None]:
    for attempt in (_node_by_node, _through_parent):
        try:
            return (attempt(computation, batch),)
        except (_NotBatchable, OpError):
            pass
    return (None,)


def _node_by_node(computation: Computation, batch: Dims) -> Batched:
    graph = Graph()
    scope = Scope(graph)
    unbatched = {x for node in computation.nodes for x in _unbatched_inputs(node)}
    tensors: dict[Output[Any], Output[Any]] = {}
    for x in computation.inputs:
        axes = () if x in unbatched else batch
        tensors[x] = parameter_of(graph, Spec(x.dtype, axes + _dims(x)))
    moving = set(computation.inputs) - unbatched
    for node in computation.nodes:
        inputs = [tensors[x] for x in node.inputs]
        outputs = [y for y in node.outputs if y not in tensors]
        if not moving.isdisjoint(node.inputs):
            _add_axes(scope, node, inputs, moving, batch)
            moving.update(outputs)
        copied = copy_node(scope, node, inputs).outputs
        tensors |= {y: copied[y.index] for y in outputs}
    for y in computation.outputs:
        wanted = batch + _dims(y)
        if y not in moving or not shapes.compatible(tensors[y].shape, wanted):
            raise _NotBatchable
        refine(tensors[y], wanted)
    whole = Computation(
        computation.provenance.then("batched", batch),
        [tensors[x] for x in computation.inputs],
        [tensors[y] for y in computation.outputs],
    )
    whole.parent, whole.blocked = computation, computation.blocked
    shared = (place for place, x in enumerate(computation.inputs) if x in unbatched)
    return Batched(whole, frozenset(shared), tuple(range(len(whole.inputs))))


def _unbatched_inputs(node: GraphOperation) -> list[Output[Any]]:
    """Returns the inputs that an op leaves out when it names its batched ones."""
    call = call_of(node)
    named = call.op_type.traits.batched
    if isinstance(named, bool):
        return []
    pairs = zip(call.inputs.names, node.inputs, strict=True)
    return [x for name, x in pairs if name.partition("[")[0] not in named]


def _add_axes(
    scope: Scope,
    node: GraphOperation,
    inputs: list[Output[Any]],
    moving: set[Output[Any]],
    batch: Dims,
) -> None:
    """Changes `inputs` so that `node` finds the batch axes in front of all others."""
    call, unbatched = call_of(node), _unbatched_inputs(node)
    traits = call.op_type.traits
    if call.op_type.signature.is_random or not (traits.elementwise or traits.batched):
        raise _NotBatchable
    rank = max(len(_dims(x)) for x in node.inputs)
    for place, x in enumerate(node.inputs):
        if x in unbatched:
            if x in moving:
                raise _NotBatchable
        elif traits.elementwise:
            for _ in range(rank - len(_dims(x)) if x in moving else 0):
                inputs[place] = builtin(scope, "ExpandDims", inputs[place], len(batch))
        elif x not in moving:
            if not shapes.is_known(batch + _dims(x)):
                raise _NotBatchable
            shape = [*batch, *_dims(x)]
            inputs[place] = builtin(scope, "BroadcastTo", inputs[place], shape)


def _through_parent(computation: Computation, batch: Dims) -> Batched:
    """Batches the op itself, and then applies the same transformations to that."""
    if computation.parent is None:
        raise _NotBatchable
    kind, *arguments = computation.provenance.steps[-1]
    if kind == "batched":
        found = batched(computation.parent, batch + arguments[0])
        if found is None:
            raise _NotBatchable
        return found
    forward, (wanted, given, sizes) = batched(computation.parent, batch), arguments
    is_reverse = kind == "gradient"
    if forward is None or forward.shared & set(wanted if is_reverse else given):
        raise _NotBatchable  # each row has a gradient of its own for a shared input
    derive = derivatives.gradient if is_reverse else derivatives.tangent
    one = derive(computation.parent, wanted, given, sizes)
    whole = derive(forward.computation, wanted, given, [batch + x for x in sizes])
    if one.gives != whole.gives or not set(whole.reads) <= set(one.reads):
        raise _NotBatchable
    shared = (i for i, place in enumerate(one.reads) if place in forward.shared)
    taken = tuple(map(one.reads.index, whole.reads))
    return Batched(whole.computation, frozenset(shared), taken)


def _dims(x: Output[Any]) -> Dims:
    if x.shape is None:
        raise _NotBatchable
    return x.shape
