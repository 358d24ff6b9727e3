"""Copies part of a graph with values in place of its variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opwright.runtime.building import applying, binding
from opwright.runtime.building.tracing import parameter_of
from opwright.runtime.graph import inference
from opwright.runtime.graph.functions import Body, Function
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.planning.plan import needed_operations
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, OpError
from opwright.runtime.values.shapes import Spec

ValueOf = Callable[[Output[Any]], Array]


def freeze(
    graph: Graph, operations: Sequence[GraphOperation], value_of: ValueOf
) -> Graph:
    """A graph of `operations` under their own names, in which handles are values."""
    copy = _Copy(operations, value_of, as_loaded=True)
    copy.graph._catalog = graph._catalog
    copy.add_all()
    return copy.graph


class _Copy:
    def __init__(
        self, operations: Sequence[GraphOperation], value_of: ValueOf, as_loaded: bool
    ) -> None:
        self.graph = Graph()
        self.copies: dict[Operation, Operation] = {}
        self._operations = operations
        self._value_of = value_of
        self._as_loaded = as_loaded
        for operation in operations:
            self.graph._names.unique(operation.name)

    def tensor(self, original: Output[Any]) -> Output[Any]:
        return self.copies[original.op()].outputs[original.index]

    def add_all(self) -> None:
        for operation in self._operations:
            try:
                self._add(operation)
            except OpError as error:
                place = f"node {operation.name!r} ({operation.type})"
                raise error.within(place) from error.__cause__

    def _add(self, operation: GraphOperation) -> None:
        after = tuple(self.copies[each] for each in operation.control_inputs)
        scope = Scope(self.graph).withDevice(operation.device)
        inputs = list(map(self.tensor, operation.inputs))
        call = operation._call
        if operation.type == "VarHandleOp":
            value = read_only(self._value_of(operation.outputs[0]).copy())
            attrs = {"value": value, "dtype": operation.attrs["dtype"]}
            call = Call(builtin_op("Const"), attrs)
        elif [x.dtype for x in inputs] != [x.dtype for x in operation.inputs]:
            call = self._on_values(operation, scope, inputs)
        copy = GraphOperation(call, scope._replace(_control_inputs=after), inputs)
        self.graph._add(copy, operation.name)
        copy._gradient_name = operation._gradient_name
        if self._as_loaded and call is operation._call:
            copy._loaded = operation._loaded
        self.copies[operation] = copy

    def _on_values(
        self, operation: Operation, scope: Scope, inputs: list[Output[Any]]
    ) -> Call:
        """What does to values what `operation` does to handles. May add to `inputs`."""
        call, types = operation._call, [x.dtype for x in inputs]
        if operation.type in ("ReadVariableOp", "Identity"):
            return binding.call_with(builtin_op("Identity"), {"T": types[0]})
        if operation.type == "ResourceGather":
            axis = call.attrs["batch_dims"]
            inputs.append(applying.constant(scope, axis, np.int32))
            attrs = {"Tparams": types[0], "Tindices": types[1], "Taxis": np.int32}
            return binding.call_with(
                builtin_op("GatherV2"), attrs | {"batch_dims": axis}
            )
        if call.op_type.traces_functions:
            return self._with_frozen_functions(call, call.inputs.group(types)[-1])
        raise InvalidArgumentError(
            "does more than read a variable, so outputs that need it cannot be frozen"
        )

    def _with_frozen_functions(self, call: Call, types: Sequence[DType]) -> Call:
        attrs = dict(call.attrs)
        attrs[call.op_type.signature.inputs[-1].type_list_attr or ""] = tuple(types)
        if (
            "body" in attrs
        ):  # a loop hands its variables on, and they are no scalars now
            attrs["output_shapes"] = tuple(
                None if old is dtypes.resource else shape
                for old, shape in zip(
                    call.attrs["T"], attrs["output_shapes"], strict=False
                )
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
        copy = _Copy(operations, self._value_of, as_loaded=False)
        for x, dtype in zip(parameters, types, strict=True):
            spec = Spec(dtype, x.shape if dtype is x.dtype else None)
            copy.copies[x.op()] = inference.producer(parameter_of(copy.graph, spec))
        copy.add_all()
        body = Body(
            copy.graph,
            list(map(copy.tensor, parameters)),
            list(map(copy.tensor, results)),
            [copy.copies[each] for each in operations if each in effects],
        )
        return Function(function.name, lambda: body)
