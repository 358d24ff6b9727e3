"""Calls the function in a `func` attr on arrays."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from opwright.runtime.graph import recording
from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.operand import as_outputs
from opwright.runtime.graph.operation import call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.ops.context import Context, State
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.cells import dereferenced
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, OpError

MAX_DEPTH = 64  # each call takes about ten of the 1,000 frames that Python allows


class _Calls(threading.local):
    depth = 0


_calls = _Calls()


def call_function(
    run_body: Callable[[Function, Sequence[Array], State], list[Array]],
    function: Any,
    arrays: Sequence[Array],
    state: State,
) -> list[Array]:
    """Runs a traced or loaded function by `run_body`, and a Python one eagerly."""
    if not isinstance(function, Function):
        return _call_python(function, arrays)
    parameters = function.body.parameters
    if len(arrays) != len(parameters) or any(
        array.dtype != x.dtype for array, x in zip(arrays, parameters, strict=False)
    ):
        wanted = ", ".join(dtypes.name_of(x.dtype) for x in parameters)
        got = ", ".join(array.dtype.name for array in arrays)
        raise InvalidArgumentError(f"{function.name} takes ({wanted}), got ({got})")
    if _calls.depth >= MAX_DEPTH:
        raise InvalidArgumentError(
            f"calls of {function.name} nest more than {MAX_DEPTH} deep; "
            "the recursion may be endless"
        )
    _calls.depth += 1
    try:
        return run_body(function, arrays, state)
    finally:
        _calls.depth -= 1


def _call_python(function: Any, arrays: Sequence[Array]) -> list[Array]:
    if not callable(function):
        raise InvalidArgumentError(f"there is no function {function!r} to call")
    scope = Scope()
    tapes = recording.active.set(())  # to a tape, the op that calls it is one step
    try:
        returned = function(*(scope.constant(read_only(array)) for array in arrays))
    finally:
        recording.active.reset(tapes)
    results = as_outputs(returned, "the function's results")
    if any(y.op().graph is not None for y in results):
        raise InvalidArgumentError(
            "a function can use a graph's tensors only if its op declares how it calls "
            "it, with opwright.authoring.traits(..., calls=Calls(...))"
        )
    return [y.numpy() for y in results]


def node_by_node(
    function: Function, arrays: Sequence[Array], state: State
) -> list[Array]:
    """Interprets a function. Eager code does this, as it would not reuse a plan."""
    _, parameters, results, effects = function.body
    values: dict[Any, Any] = dict(zip(parameters, arrays, strict=True))
    for node in needed_operations(results, effects, parameters):
        call = call_of(node)
        try:
            inputs = [
                values[x] if place in call.inputs.refs else dereferenced(values[x])
                for place, x in enumerate(node.inputs)
            ]
            outputs = call.run(inputs, Context(state, node.name, node))
        except OpError as error:
            place = f"node {node.name!r} ({node.type})"
            raise error.within(place) from error.__cause__
        values.update(zip(node.outputs, outputs, strict=True))
    return [dereferenced(values[y]) for y in results]
