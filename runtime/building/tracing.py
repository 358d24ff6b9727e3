"""Turns the Python functions given to an op, such as If or While, into small graphs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from opwright.runtime.building import applying, binding, inlining
from opwright.runtime.graph import recording
from opwright.runtime.graph.assumptions import with_known_values
from opwright.runtime.graph.functions import (
    Body,
    Function,
    FunctionGraph,
    effects_among,
    parameter_of,
    spec_of,
)
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.graph.scope import Scope, active
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import OpType, is_wrapper
from opwright.runtime.ops.traits import Calls
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import (
    InternalError,
    InvalidArgumentError,
    errors_in,
    require,
)
from opwright.runtime.values.shapes import Shape, Spec


@runtime_checkable
class NamesFunctions(Protocol):
    """A graph that was loaded with a library of functions."""

    def function_named(self, name: str) -> Function: ...


class _Trace(NamedTuple):
    name: str
    graph: FunctionGraph
    parameters: list[Output[Any]]
    results: list[Output[Any]]

    def finish(self, captures: Sequence[Output[Any]], carries: bool) -> Function:
        """The function. It takes all `captures`, and a loop's body gives them back."""
        extra = list(map(self.graph.capture, captures))
        body = Body(
            self.graph,
            self.parameters + extra,
            self.results + extra if carries else self.results,
            effects_among(self.graph.operations),
        )
        return Function(self.name, body)


def apply(
    op_type: OpType,
    calls: Calls,
    scope: Scope,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any],
) -> tuple[Operation, tuple[Output[Any], ...]]:
    """Applies an op that `calls` the functions in its attrs.

    Gives the operation, and its outputs without those that only carry captures.
    """
    scope = active(scope)
    with errors_in(op_type.name):
        call, tensors = binding.bind(op_type, inputs, attrs)
        operands = [applying.materialize(scope, tensor) for tensor in tensors]
        grouped = list(call.inputs.group(operands))
        place = _place_of_arguments(op_type, calls)
        arguments = [] if place is None else grouped[place]
        if calls.repeats:
            traces, result_shapes = _trace_loop(scope, call, calls.repeats, arguments)
        else:
            specs = list(map(spec_of, operands if place is None else arguments))
            if calls.leading:
                given = call.inputs.group(list(map(spec_of, operands)))
                specs = [*calls.leading(*given), *map(spec_of, arguments)]
            traces, result_shapes = _trace_branches(scope, call, specs, calls)
        traced = [t for each in traces.values() for t in each if isinstance(t, _Trace)]
        captures = list({x: None for each in traced for x in each.graph.captured})
        if place is not None:
            grouped[place] = arguments + captures
        elif captures:
            raise InvalidArgumentError(
                f"a function uses {captures[0].name}, which is not its argument; that "
                "needs a list(type) input, named in the op's Calls(arguments=...)"
            )
        resolved = dict(attrs)
        for name, found in traces.items():
            carries = name == calls.repeats
            functions = [_finished(each, captures, carries) for each in found]
            is_list = op_type.signature.attrs[name].is_list
            resolved[name] = functions if is_list else functions[0]
    if "output_shapes" in call.attrs and not calls.leading:
        carried = [x.shape for x in captures] if calls.repeats else []
        resolved["output_shapes"] = [*result_shapes, *carried]
    if calls.relays and scope.graph is None and recording.active.get():
        with errors_in(op_type.name):
            whole, tensors = binding.bind(op_type, grouped, resolved)
            operands = [applying.materialize(scope, tensor) for tensor in tensors]
            operation = inlining.unrolled(scope, whole, operands)
    else:
        operation = applying.apply(op_type, scope, grouped, resolved)
    if isinstance(operation, GraphOperation) and any(
        t.graph.has_gradient for t in traced
    ):
        operation.assumes = with_known_values(operation.inputs)
    return operation, operation.outputs[: len(call.outputs.dtypes)]


def _place_of_arguments(op_type: OpType, calls: Calls) -> int | None:
    if calls.arguments is None:
        return None
    for place, arg in enumerate(op_type.signature.inputs):
        if arg.name == calls.arguments and arg.type_list_attr:
            return place
    raise InternalError(
        f"Calls(arguments={calls.arguments!r}) must name a list(type) input"
    )


def _functions_of(call: Call) -> dict[str, Sequence[Any]]:
    return {
        name: call.attrs[name] if attr.is_list else [call.attrs[name]]
        for name, attr in call.op_type.signature.attrs.items()
        if attr.item_kind == "func"
    }


_Traces = dict[str, list[_Trace | Function]]


def _finished(
    found: _Trace | Function, captures: Sequence[Output[Any]], carries: bool
) -> Function:
    if isinstance(found, _Trace):
        return found.finish(captures, carries)
    require(
        not captures, f"beside {found.name!r}, a function may use only its arguments"
    )
    return found


def _trace_branches(
    scope: Scope, call: Call, specs: Sequence[Spec], calls: Calls
) -> tuple[_Traces, list[Shape]]:
    wanted = None if calls.leading else call.outputs.dtypes
    traces: _Traces = {
        name: [_trace(scope, name, each, specs, wanted) for each in given]
        for name, given in _functions_of(call).items()
    }
    if wanted is None:
        return traces, []
    found = [_result_shapes(t, len(wanted)) for each in traces.values() for t in each]
    inferred = [shapes.most_general(each) for each in zip(*found, strict=True)]
    return traces, list(call.attrs.get("output_shapes") or inferred)


def _trace_loop(
    scope: Scope, call: Call, repeated: str, arguments: Sequence[Output[Any]]
) -> tuple[_Traces, list[Shape]]:
    """Traces the body again with looser shapes, until they hold in every iteration."""
    declared, wanted = call.attrs.get("output_shapes"), [x.dtype for x in arguments]
    assumed = list(declared or [x.shape for x in arguments])
    require(
        len(assumed) == len(arguments), "output_shapes needs a shape for each input"
    )
    while True:
        specs = [
            Spec(
                x.dtype,
                shape,
                spec_of(x).element if x.dtype is dtypes.resource else None,
            )
            for x, shape in zip(arguments, assumed, strict=True)
        ]
        body = _trace(scope, repeated, call.attrs[repeated], specs, wanted)
        found = zip(assumed, _result_shapes(body, len(specs)), strict=True)
        loosened = list(map(shapes.most_general, found))
        if loosened == assumed or declared:
            conditions = {
                name: [_trace(scope, name, each, specs, [None]) for each in given]
                for name, given in _functions_of(call).items()
                if name != repeated
            }
            return {**conditions, repeated: [body]}, assumed
        assumed = loosened


def _result_shapes(found: _Trace | Function, count: int) -> list[Shape]:
    if isinstance(found, Function):
        return [None] * count
    return [y.shape for y in found.results]


def _trace(
    scope: Scope,
    attr: str,
    given: Callable[..., Any] | Function | str,
    specs: Sequence[Spec],
    wanted: Sequence[DType | None] | None,
) -> _Trace | Function:
    if isinstance(given, Function):
        return given
    if isinstance(given, str):
        return _function_named(scope.graph, attr, given)
    _require_arity(attr, given, len(specs))
    graph = FunctionGraph(scope.graph)
    parameters = [parameter_of(graph, spec) for spec in specs]
    with errors_in(f"attr {attr}"), recording.tracing_into(graph):
        results = _results(Scope(graph), given(*parameters), wanted)
    return _Trace(attr, graph, parameters, results)


def _function_named(graph: Graph | None, attr: str, name: str) -> Function:
    while isinstance(graph, FunctionGraph):
        graph = graph.outer
    if not isinstance(graph, NamesFunctions):
        raise InvalidArgumentError(
            f"attr {attr}: only a loaded graph has functions by name, got {name!r}"
        )
    return graph.function_named(name)


def _require_arity(attr: str, function: Callable[..., Any], count: int) -> None:
    import inspect

    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError as error:
        raise InvalidArgumentError(
            f"attr {attr}: the function must take {count} operands ({error})"
        ) from None
    except ValueError:  # a builtin with no signature
        pass


def _results(
    scope: Scope, returned: Any, wanted: Sequence[DType | None] | None
) -> list[Output[Any]]:
    if is_wrapper(returned) and not isinstance(returned, Operand):
        returned = returned.outputs()
    if not isinstance(returned, list | tuple):
        returned = [] if returned is None else [returned]
    wanted = [None] * len(returned) if wanted is None else wanted
    require(
        len(returned) == len(wanted),
        f"the function must return {len(wanted)} tensors, got {len(returned)}",
    )
    results = []
    for position, (value, dtype) in enumerate(zip(returned, wanted, strict=True)):
        results.append(result := applying.as_output(scope, value, dtype))
        if dtype not in (None, result.dtype):
            raise InvalidArgumentError(
                f"result {position} of the function must be {dtypes.name_of(dtype)}, "
                f"got {dtypes.name_of(result.dtype)}"
            )
    return results
