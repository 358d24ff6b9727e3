"""Copies part of a graph with values in place of its variables."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from opwright.runtime.building import applying, binding
from opwright.runtime.formats.graphdef.resolver import LoadedGraph, node_def_of
from opwright.runtime.graph import inference
from opwright.runtime.graph.functions import Body, Function, parameter_of
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.loops import LoopHead, opened_inputs
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.graph.scope import Scope, placed
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.ops.traits import Calls
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, errors_in
from opwright.runtime.values.shapes import Spec

ValueOf = Callable[[Output[Any]], Array]


def freeze(
    graph: Graph, operations: Sequence[GraphOperation], value_of: ValueOf
) -> Graph:
    """A graph of `operations` under their own names, in which handles are values."""
    empty, names = Graph(), {}
    if isinstance(graph, LoadedGraph):
        empty = LoadedGraph(graph.resolver)
        paths = map(os.fsencode, graph.setup.paths.values())
        names = {path: os.path.basename(path) for path in paths}

    def without_path(handle: Output[Any]) -> Array:
        """A variable may hold an asset's path on this machine; its name will do."""
        value = value_of(handle)
        is_text = value.dtype == object and not value.ndim
        is_path = is_text and isinstance(value.item(), bytes) and value.item() in names
        return np.array(names[value.item()], object) if is_path else value

    copy = _Copy(empty, operations, without_path)
    copy.add_all()
    return copy.graph


class _Copy:
    def __init__(
        self, graph: Graph, operations: Sequence[GraphOperation], value_of: ValueOf
    ) -> None:
        self.graph = graph
        self.copies: dict[Operation, Operation] = {}
        self._operations = operations
        self._value_of = value_of
        for operation in operations:
            contents_of(graph).names.unique(operation.name)

    def tensor(self, original: Output[Any]) -> Output[Any]:
        return self.copies[original.op()].outputs[original.index]

    def add_all(self) -> None:
        for operation in self._operations:
            with errors_in(f"node {operation.name!r} ({operation.type})"):
                self._add(operation)
        for head in self._operations:
            if isinstance(head, LoopHead):
                later = {p: self.tensor(x) for p, x in head.back_edges.items()}
                cast(LoopHead, self.copies[head]).close(later)
        self._copy_assumptions()

    def _copy_assumptions(self) -> None:
        copies = cast(dict[Operation, GraphOperation], self.copies)
        among_copies = {
            assumed: frozenset(copies[each] for each in assumed if each in copies)
            for assumed in {node.assumes for node in self._operations}
            if assumed
        }
        for node in self._operations:
            copies[node].assumes = node.assumes and among_copies[node.assumes]

    def _add(self, operation: GraphOperation) -> None:
        after = tuple(self.copies[each] for each in operation.control_inputs)
        scope = Scope(self.graph).withDevice(operation.device)
        inputs = list(map(self.tensor, opened_inputs(operation)))
        call = call_of(operation)
        if call.op_type.interfaces.makes_variable:
            value = read_only(self._value_of(operation.outputs[0]).copy())
            attrs = {"value": value, "dtype": operation.attrs["dtype"]}
            call = Call(builtin_op("Const"), attrs)
        elif call.inputs.refs or [x.dtype for x in inputs] != [
            x.dtype for x in operation.inputs
        ]:
            call = self._on_values(operation, scope, inputs)
        copy = type(operation)(call, placed(scope, operation.device, after), inputs)
        contents_of(self.graph).add(copy, operation.name)
        copy.gradient_name = operation.gradient_name
        loaded = node_def_of(operation) if call is call_of(operation) else None
        if loaded and isinstance(self.graph, LoadedGraph):
            self.graph.node_defs[operation.name] = loaded
        self.copies[operation] = copy

    def _on_values(
        self, operation: Operation, scope: Scope, inputs: list[Output[Any]]
    ) -> Call:
        """The call that replaces `operation` on values. It may add to `inputs`."""
        call = call_of(operation)
        traits, interfaces = call.op_type.traits, call.op_type.interfaces
        if interfaces.frozen:
            op, constants, attrs = interfaces.frozen(call.attrs)
            inputs += [applying.constant(scope, value) for value in constants]
            return binding.bind(builtin_op(op), inputs, attrs)[0]
        if traits.calls and traits.calls.arguments:
            return self._with_frozen_functions(call, traits.calls, inputs)
        raise InvalidArgumentError(
            "does more than read a variable, so outputs that need it cannot be frozen"
        )

    def _with_frozen_functions(
        self, call: Call, calls: Calls, inputs: Sequence[Output[Any]]
    ) -> Call:
        declared = zip(
            call.op_type.signature.inputs, call.inputs.group(inputs), strict=True
        )
        arg, arguments = next(x for x in declared if x[0].name == calls.arguments)
        types, attr = tuple(x.dtype for x in arguments), arg.type_list_attr or ""
        attrs = {**call.attrs, attr: types}
        if calls.repeats:  # a loop hands its variables on, and they are no scalars now
            before = zip(call.attrs[attr], attrs.get("output_shapes", ()), strict=False)
            attrs["output_shapes"] = tuple(
                None if old is dtypes.resource else shape for old, shape in before
            )
        for name, value in call.attrs.items():
            if isinstance(value, Function):
                attrs[name] = self._frozen(value, types)
            elif call.op_type.signature.attrs[name].kind == "list(func)":
                attrs[name] = tuple(self._frozen(each, types) for each in value)
        return Call(call.op_type, attrs)

    def _frozen(self, function: Function, types: Sequence[DType]) -> Function:
        _, parameters, results, effects = function.body
        operations = needed_operations(results, effects, parameters)
        copy = _Copy(Graph(), operations, self._value_of)
        leading = [x.dtype for x in parameters[: len(parameters) - len(types)]]
        for x, dtype in zip(parameters, [*leading, *types], strict=True):
            spec = Spec(dtype, x.shape if dtype is x.dtype else None)
            copy.copies[x.op()] = inference.producer(parameter_of(copy.graph, spec))
        copy.add_all()
        body = Body(
            copy.graph,
            list(map(copy.tensor, parameters)),
            list(map(copy.tensor, results)),
            [copy.copies[each] for each in operations if each in effects],
        )
        return Function(function.name, body)
