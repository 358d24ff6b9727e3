"""Turns the Python functions given to If, While, Case and calls into small graphs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from opwright.runtime.building import applying, binding
from opwright.runtime.graph import inference, recording
from opwright.runtime.graph.functions import Body, Function, effects_among
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.op_type import OpType, builtin_op
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require
from opwright.runtime.values.shapes import Shape, Spec


class FunctionGraph(Graph):
    """A function's graph. A tensor from around it becomes one more parameter."""

    def __init__(self, outer: Graph | None) -> None:
        super().__init__()
        self._outer = outer
        self._catalog = outer._catalog if outer else None
        self.captured: dict[Output[Any], Output[Any]] = {}

    def _lies_within(self, graph: Graph | None) -> bool:
        outer = self._outer
        return graph is outer or (outer is not None and outer._lies_within(graph))

    def _capture(self, tensor: Output[Any]) -> Output[Any]:
        if tensor not in self.captured:
            parameter = self.captured[tensor] = parameter_of(self, _spec_of(tensor))
            if tensor.op().graph is not None:  # an axis stays known to shape rules
                known = inference.known_value(tensor)
                inference.producer(parameter)._known_values = [known]
        return self.captured[tensor]


def parameter_of(graph: Graph, spec: Spec, name: str = "argument") -> Output[Any]:
    """Adds to a function's graph a tensor that each call feeds."""
    attrs = {"dtype": spec.dtype, "shape": spec.shape}
    call = binding.call_with(builtin_op("Placeholder"), attrs)
    operation = GraphOperation(call, Scope(graph), ())
    operation._specs = [Spec(spec.dtype, spec.shape, spec.element)]
    graph._add(operation, graph._names.unique(name))
    return operation.outputs[0]


class _Trace(NamedTuple):
    name: str
    graph: FunctionGraph
    parameters: list[Output[Any]]
    results: list[Output[Any]]

    def finish(self, captures: Sequence[Output[Any]], carries: bool) -> Function:
        """The function. It takes all `captures`, and a loop's body gives them back."""
        extra = list(map(self.graph._capture, captures))
        body = Body(
            self.graph,
            self.parameters + extra,
            self.results + extra if carries else self.results,
            effects_among(self.graph.operations),
        )
        return Function(self.name, lambda: body)


def apply(
    op_type: OpType, scope: Scope, inputs: Sequence[Any], attrs: Mapping[str, Any]
) -> tuple[Operation, tuple[Output[Any], ...]]:
    """Applies an op whose functions take its last input, a list, as their arguments.

    Gives the operation, and its outputs without those that only carry captures.
    """
    scope = scope._active()
    try:
        call, tensors = binding.bind(op_type, inputs, attrs)
        operands = [applying.materialize(scope, tensor) for tensor in tensors]
        *leading, arguments = call.inputs.group(operands)
        is_loop = "body" in call.attrs
        trace_all = _trace_loop if is_loop else _trace_branches
        traces, result_shapes = trace_all(scope, call.attrs, arguments)
        traced = [t for each in traces.values() for t in each if isinstance(t, _Trace)]
        captures = list({x: None for each in traced for x in each.graph.captured})
        settled = dict(attrs)
        for name, found in traces.items():
            functions = [_finished(each, captures, name == "body") for each in found]
            is_list = op_type.signature.attrs[name].is_list
            settled[name] = functions if is_list else functions[0]
    except OpError as error:
        raise error.within(op_type.name) from error.__cause__
    if "output_shapes" in call.attrs:
        carried = [x.shape for x in captures] if is_loop else []
        settled["output_shapes"] = [*result_shapes, *carried]
    operation = applying.apply(
        op_type, scope, [*leading, arguments + captures], settled
    )
    return operation, operation.outputs[: len(call.outputs.dtypes)]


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
    scope: Scope, attrs: Mapping[str, Any], arguments: Sequence[Output[Any]]
) -> tuple[_Traces, list[Shape]]:
    specs, wanted = list(map(_spec_of, arguments)), attrs["Tout"]
    traces: _Traces = {}
    for name in ("f", "then_branch", "else_branch", "branches"):
        if name in attrs:
            given = attrs[name] if name == "branches" else [attrs[name]]
            traces[name] = [_trace(scope, name, each, specs, wanted) for each in given]
    found = [_result_shapes(t, len(wanted)) for each in traces.values() for t in each]
    inferred = [shapes.most_general(each) for each in zip(*found, strict=True)]
    return traces, list(attrs.get("output_shapes") or inferred)


def _trace_loop(
    scope: Scope, attrs: Mapping[str, Any], arguments: Sequence[Output[Any]]
) -> tuple[_Traces, list[Shape]]:
    """Traces the body again with looser shapes, until they hold in every iteration."""
    assumed = list(attrs["output_shapes"]) or [x.shape for x in arguments]
    require(
        len(assumed) == len(arguments), "output_shapes needs a shape for each input"
    )
    while True:
        specs = [
            Spec(
                x.dtype,
                shape,
                _spec_of(x).element if x.dtype is dtypes.resource else None,
            )
            for x, shape in zip(arguments, assumed, strict=True)
        ]
        body = _trace(scope, "body", attrs["body"], specs, attrs["T"])
        found = zip(assumed, _result_shapes(body, len(specs)), strict=True)
        loosened = list(map(shapes.most_general, found))
        if loosened == assumed or attrs["output_shapes"]:
            condition = _trace(scope, "cond", attrs["cond"], specs, [None])
            return {"cond": [condition], "body": [body]}, assumed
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
    wanted: Sequence[DType | None],
) -> _Trace | Function:
    if isinstance(given, Function):
        return given
    if isinstance(given, str):
        catalog = scope.graph._catalog if scope.graph else None
        if catalog is None:
            raise InvalidArgumentError(
                f"attr {attr}: only a loaded graph has functions by name, got {given!r}"
            )
        return catalog.function_named(given)
    _require_arity(attr, given, len(specs))
    graph = FunctionGraph(scope.graph)
    parameters = [parameter_of(graph, spec) for spec in specs]
    token = recording.tracing.set(graph)
    try:
        results = _results(Scope(graph), given(*parameters), wanted)
    except OpError as error:
        raise error.within(f"attr {attr}") from error.__cause__
    finally:
        recording.tracing.reset(token)
    return _Trace(attr, graph, parameters, results)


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
    scope: Scope, returned: Any, wanted: Sequence[DType | None]
) -> list[Output[Any]]:
    if hasattr(returned, "_op_type") and not isinstance(returned, Operand):
        returned = returned.outputs()
    if not isinstance(returned, list | tuple):
        returned = [] if returned is None else [returned]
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


def _spec_of(tensor: Output[Any]) -> Spec:
    if tensor.op().graph is None:
        return Spec(tensor.dtype, tensor.shape)
    return inference.specs_of(inference.producer(tensor))[tensor.index]
