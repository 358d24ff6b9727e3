"""Inlines a function: applies its ops one by one in another scope."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from opwright.runtime.building.applying import apply_call, materialize
from opwright.runtime.graph import recording
from opwright.runtime.graph.functions import Function, called_by
from opwright.runtime.graph.loops import LoopHead
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import EagerOperation, Operation, call_of
from opwright.runtime.graph.scope import Scope, active, placed, plain
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.ops.call import Call
from opwright.runtime.values.errors import (
    UnimplementedError,
    errors_in,
    require,
)
from opwright.runtime.values.shapes import Spec

MAX_DEPTH = 32

_depth = ContextVar("inlined calls", default=0)


def inline(
    scope: Scope, function: Function, arguments: Sequence[Output[Any]]
) -> list[Output[Any]]:
    """The results of `function`, whose plain calls are inlined as well."""
    _, parameters, results, effects = function.body
    require(
        [x.dtype for x in arguments] == [x.dtype for x in parameters],
        f"{function.name} takes other arguments than it is given",
    )
    require(_depth.get() < MAX_DEPTH, f"calls nest more than {MAX_DEPTH} deep")
    scope, outer = active(scope), _depth.set(_depth.get() + 1)
    given = (materialize(scope, x) for x in arguments)
    tensors = dict(zip(parameters, given, strict=True))
    copies: dict[Operation, Operation] = {}
    try:
        for node in needed_operations(results, effects, parameters):
            with errors_in(f"node {node.name!r} ({node.type})"):
                inputs = [tensors[x] for x in _acyclic_inputs(node)]
                if callee := _plainly_called(node):
                    outputs: Sequence[Output[Any]] = inline(scope, callee, inputs)
                else:
                    after = [copies[x] for x in node.control_inputs if x in copies]
                    here = (
                        scope
                        if scope.graph is None
                        else placed(scope, node.device, after)
                    )
                    copy = copies[node] = _again(
                        here, call_of(node), inputs, node.gradient_name
                    )
                    outputs = copy.outputs
            tensors.update(zip(node.outputs, outputs, strict=True))
    finally:
        _depth.reset(outer)
    return [tensors[y] for y in results]


def _acyclic_inputs(node: Operation) -> Sequence[Output[Any]]:
    if call_of(node).op_type.interfaces.flow == "next" or isinstance(node, LoopHead):
        raise UnimplementedError("no gradient flows through a loop of TensorFlow 1")
    return node.inputs


def _plainly_called(node: Operation) -> Function | None:
    """The function of a node that does nothing but call it on all its inputs."""
    call = call_of(node)
    calls, functions = call.op_type.traits.calls, list(called_by(node))
    if not (calls and calls.relays and not calls.repeats and len(functions) == 1):
        return None
    takes_all = len(functions[0].body.parameters) == len(node.inputs)
    return (
        functions[0] if takes_all and call.implementation.has_builtin_kernel else None
    )


def _again(
    scope: Scope, call: Call, inputs: Sequence[Output[Any]], gradient_name: str | None
) -> Operation:
    calls = call.op_type.traits.calls
    if scope.graph is None and calls and calls.relays:
        return unrolled(scope, call, inputs)
    return apply_call(scope, call, inputs, gradient_name)


class _Relay:
    """The `context` of a control-flow kernel that runs on operands, not arrays."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def call(self, function: Function, *arguments: Output[Any]) -> list[Output[Any]]:
        return inline(self._scope, function, arguments)


def unrolled(scope: Scope, call: Call, inputs: Sequence[Output[Any]]) -> Operation:
    """Runs a branch, loop or call eagerly, so that tapes record each op within it."""
    call.infer(
        [
            Spec(x.dtype, x.shape, name=n)
            for x, n in zip(inputs, call.inputs.names, strict=True)
        ]
    )
    kernel = call.function("kernel")
    if kernel is None:
        raise call.missing_kernel()
    result = kernel(*call.inputs.group(inputs), context=_Relay(plain(scope)))
    found = call.outputs.flatten(result, "the kernel")
    require(
        [y.dtype for y in found] == call.outputs.dtypes,
        "the function's results must have the dtypes of the op's outputs",
    )
    tapes = recording.active.get()
    for tape in tapes:
        found = list(map(tape.keep, found))
    values = [y.numpy() for y in found]
    operation = EagerOperation(call, scope, values, [x.shape for x in inputs])
    for tape in tapes:
        tape.record(operation, found, "IdentityN")
    return operation
