"""Applies an op in a scope: runs it at once, or adds it to the graph."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from opwright.runtime.building import binding
from opwright.runtime.building.binding import Argument, OperandList
from opwright.runtime.building.function_calls import call_function, node_by_node
from opwright.runtime.graph import inference, recording
from opwright.runtime.graph.functions import FunctionGraph
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import (
    EagerOperation,
    GraphOperation,
    Operation,
    call_of,
    scope_of,
)
from opwright.runtime.graph.scope import (
    Scope,
    active,
    asked_name,
    own_operation,
    plain,
    state_of,
    unique_name,
)
from opwright.runtime.ops import profiling
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.context import Context, State
from opwright.runtime.ops.op_type import OpType, builtin_op
from opwright.runtime.values import dtypes, literals
from opwright.runtime.values.arrays import detached
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, OpError
from opwright.runtime.values.literals import Literal, TypedArray


def apply(
    op_type: OpType,
    scope: Scope,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any] | None,
) -> Operation:
    """Applies `op_type` to the arguments of its `create`."""
    if recording.tracing.get():
        scope = active(scope)
    try:
        if (graph := scope.graph) is not None:
            call, tensors = binding.bind(op_type, inputs, attrs or {})
            return _add_to_graph(graph, scope, call, tensors)
        if recording.active.get():
            return _run_and_record(scope, *binding.bind(op_type, inputs, attrs or {}))
        if profiling.active:
            with profiling.timed(op_type.name):
                return _run_eagerly(op_type, scope, inputs, attrs)
        return _run_eagerly(op_type, scope, inputs, attrs)
    except OpError as error:
        raise error.within(op_type.name) from error.__cause__


def apply_call(
    scope: Scope, call: Call, inputs: Sequence[Output[Any]], gradient_name: str | None
) -> Operation:
    """Applies an op whose attrs and inputs have been checked already."""
    if (graph := scope.graph) is None:
        return _run_and_record(scope, call, inputs, gradient_name)
    node = GraphOperation(call, scope, inputs)
    contents_of(graph).add(node, unique_name(scope, call.op_type.name))
    node.gradient_name = gradient_name
    return node


def builtin(scope: Scope, op: str, *inputs: Any, **attrs: Any) -> Output[Any]:
    """Applies the built-in `op`, and gives its first output."""
    return Output(apply(builtin_op(op), scope, inputs, attrs), 0)


def constant(scope: Scope, value: Any, dtype: Any = None) -> Output[Any]:
    """A Const that holds `value`."""
    try:
        wanted = None if dtype is None else dtypes.as_dtype(dtype)
        if isinstance(value, Operand):
            typed = TypedArray(value.numpy(), value.dtype)
            literals.require_dtype(typed.dtype, wanted)
        else:
            typed = literals.to_array(value, wanted)
    except OpError as error:
        raise error.within("Const") from None
    scope = active(scope)
    output = _constant(scope, typed)
    if (graph := scope.graph) is not None:
        _commit_constants(graph, [output])
    return output


def as_output(scope: Scope, value: Any, dtype: DType | None = None) -> Output[Any]:
    """`value` as a tensor of `scope`; a literal becomes `dtype` if that is given."""
    tensor = binding.read(value)
    if isinstance(tensor, Literal):
        dtype = dtype or literals.choose_dtype([tensor], ())
        tensor = TypedArray(tensor.as_dtype(dtype), dtype)
    return materialize(scope, tensor)


def materialize(scope: Scope, tensor: Argument) -> Output[Any]:
    """`tensor` as an output that belongs to `scope`."""
    scope = active(scope)
    output = _prepare(scope, tensor)
    if (graph := scope.graph) is not None:
        _commit_constants(graph, [output])
    return output


def _run_eagerly(
    op_type: OpType,
    scope: Scope,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any] | None,
) -> Operation:
    """Runs an op, skipping binding and checks if such arguments have passed before."""
    arrays, key = [], []
    shapes: list[Any] = []  # holds a key in place of the shape of a literal
    for given in inputs:
        if type(given) is np.ndarray:
            pass
        elif isinstance(given, Operand) and given.op().graph is None:
            if op_type.takes_references:
                return _check_and_run(op_type, scope, inputs, attrs, None)
            given = given.numpy()
        elif (literal := binding.literal_key(given)) is not None:
            arrays.append(given)
            shapes.append(literal)
            continue
        else:
            return _check_and_run(op_type, scope, inputs, attrs, None)
        arrays.append(given)
        shapes.append(given.shape)
        key.append(given.dtype)
    attrs_key = binding.attrs_key(attrs) if attrs else ()
    full_key = None if attrs_key is None else (attrs_key, *key, *shapes)
    checked = op_type.implementation.checked_calls.get(full_key)
    if checked is None:
        # An object array's dtype does not say what it holds, so it cannot be a key.
        is_plain = all(each.kind in "biufcV" and each.isnative for each in key)
        return _check_and_run(op_type, scope, inputs, attrs, is_plain and full_key)
    call, wants_context, converted = checked
    for position, array in converted:
        arrays[position] = array.copy()  # since the result may alias it
        shapes[position] = array.shape
    if call.reads_values:
        call.check(arrays)
    if wants_context:
        return EagerOperation(call, scope, _compute(scope, call, arrays), shapes)
    return EagerOperation(call, scope, call.compute(arrays, None), shapes)


def _check_and_run(
    op_type: OpType,
    scope: Scope,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any] | None,
    key: Hashable,
) -> Operation:
    call, tensors = binding.bind(op_type, inputs, attrs or {})
    if op_type.takes_references:
        arrays = _with_references(scope, call, tensors)
    else:
        arrays = [
            x.array if isinstance(x, TypedArray) else _prepare(scope, x).numpy()
            for x in tensors
        ]
    call.check(arrays)
    if key and call.inputs.is_flat:
        converted = [
            (position, arrays[position].copy())
            for position, given in enumerate(inputs)
            if not isinstance(given, np.ndarray | Operand)
        ]
        checked = call, call.wants_context, converted
        op_type.implementation.checked_calls.put(key, checked)
    values = _compute(scope, call, arrays)
    return EagerOperation(call, scope, values, [array.shape for array in arrays])


def _with_references(
    scope: Scope, call: Call, tensors: Sequence[Argument]
) -> list[Any]:
    """The inputs' arrays, with the variable itself where the op takes a reference."""
    inputs = [_prepare(scope, tensor) for tensor in tensors]
    require_references(call, inputs)
    return [
        (
            cast(EagerOperation, x.op()).values[x.index]
            if place in call.inputs.refs
            else x.numpy()
        )
        for place, x in enumerate(inputs)
    ]


def require_references(call: Call, inputs: Sequence[Output[Any]]) -> None:
    """Refuses a plain value where the op would assign to a variable."""
    for place in call.inputs.refs:
        x = inputs[place]
        if x.index not in call_of(x.op()).outputs.refs:
            raise InvalidArgumentError(
                f"input {call.inputs.names[place]} must be a reference, such as the "
                f"output of VariableV2; got the value {x.name}"
            )


def _compute(scope: Scope, call: Call, arrays: Sequence[Array]) -> Sequence[Array]:
    if not call.wants_context:
        return call.compute(arrays, None)
    # Eager ops have no node, so calls with equal names and attrs count as one.
    owner = call.op_type, asked_name(scope), repr(call.attrs)
    context = Context(state_of(scope, eager_state), None, owner, arrays)
    return call.compute(arrays, context)


def eager_state() -> State:
    """A new state for the stateful ops of an eager scope."""
    return State(partial(call_function, node_by_node), may_write=recording.may_write)


def _run_and_record(
    scope: Scope,
    call: Call,
    tensors: Sequence[Argument],
    gradient_name: str | None = None,
) -> Operation:
    inputs = [_prepare(scope, tensor) for tensor in tensors]
    tapes, call = recording.active.get(), call.with_arrays(_frozen)
    for tape in tapes:
        inputs = [
            x if place in call.inputs.refs else tape.keep(x)
            for place, x in enumerate(inputs)
        ]
    arrays = _with_references(scope, call, inputs)
    call.check(arrays)
    if profiling.active:
        with profiling.timed(call.op_type.name):
            values = _compute(scope, call, arrays)
    else:
        values = _compute(scope, call, arrays)
    operation = EagerOperation(call, scope, values, [array.shape for array in arrays])
    for tape in tapes:
        tape.record(operation, inputs, gradient_name)
    return operation


def _add_to_graph(
    graph: Graph, scope: Scope, call: Call, tensors: Sequence[Argument]
) -> Operation:
    call = call.with_arrays(_frozen)
    operation = GraphOperation(call, scope, [_prepare(scope, x) for x in tensors])
    inference.infer(operation)  # first, so that a refused op leaves no constants behind
    _commit_constants(graph, operation.inputs)
    contents_of(graph).add(operation, unique_name(scope, call.op_type.name))
    return operation


def _prepare(scope: Scope, tensor: Argument) -> Output[Any]:
    """As `materialize`, but a new Const is not yet added to the graph."""
    if isinstance(tensor, OperandList):
        rows = [as_output(scope, row, tensor.dtype) for row in tensor.rows]
        return builtin(plain(scope), "Pack", rows)
    if isinstance(tensor, Output):
        graph, home = scope.graph, tensor.op().graph
        if home is graph:
            return tensor
        if isinstance(graph, FunctionGraph) and graph.lies_within(home):
            return graph.capture(tensor)
        own_operation(scope, tensor)
        tensor = TypedArray(tensor.numpy(), tensor.dtype)
    return _constant(plain(scope), tensor)


def _constant(scope: Scope, typed: TypedArray) -> Output[Any]:
    array, dtype = typed
    if scope.graph is None:
        call = Call(builtin_op("Const"), {"value": array, "dtype": dtype})
        return Output(EagerOperation(call, scope, (array,), ()), 0)
    call = Call(builtin_op("Const"), {"value": _frozen(array), "dtype": dtype})
    return GraphOperation(call, scope, ()).outputs[0]


def _commit_constants(graph: Graph, outputs: Sequence[Output[Any]]) -> None:
    for operation in map(inference.producer, outputs):
        if operation.position < 0:
            contents_of(graph).add(operation, unique_name(scope_of(operation), "Const"))


def _frozen(value: Array) -> Array:
    """A read-only copy of `value`, for a graph or a tape to keep."""
    copy = detached(value)
    copy.flags.writeable = False
    return copy
