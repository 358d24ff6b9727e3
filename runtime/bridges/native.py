"""Runs an `@ow.op(composite=True)` as the framework's own operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opwright.runtime.array_api import composite
from opwright.runtime.array_api.array import Array, constant, lifted
from opwright.runtime.array_api.backend import Backend
from opwright.runtime.array_api.dispatch import mapped
from opwright.runtime.array_api.promotion import as_array, cast
from opwright.runtime.bridges.building import public_places
from opwright.runtime.building import binding
from opwright.runtime.graph.functions import parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.literals import TypedArray
from opwright.runtime.values.shapes import Spec


class NativeCall:
    """A call whose dtypes and attrs are checked. It serves tensors of any shape."""

    def __init__(
        self,
        op_type: OpType,
        inputs: Sequence[Any],
        attrs: Mapping[str, Any],
        framework: str,
        bridged: Callable[..., Any],
    ) -> None:
        graph = Graph()
        self._framework, self._bridged = framework, bridged
        self._tensors: dict[Output[Any], int] = {}

        def operand(value: Any) -> Any:
            if not isinstance(value, Spec):
                return value
            parameter = parameter_of(graph, value)
            self._tensors[parameter] = len(self._tensors)
            return parameter

        try:
            self.call, self._arguments = binding.bind(
                op_type, mapped(operand, inputs), attrs
            )
        except OpError as error:
            raise error.within(op_type.name) from None
        self.places = public_places(self.call)
        self._is_direct = list(self._tensors) == [
            x if isinstance(x, Output) else None for x in self._arguments
        ]
        self._backends: dict[Any, Backend] = {}

    def run(self, tensors: Sequence[Any]) -> Sequence[Any]:
        """Returns the public outputs, as a flat list."""
        backend, call = self._backend(tensors), self.call
        if not self._is_direct:
            tensors = [self._input(x, tensors, backend) for x in self._arguments]
        try:
            outputs = composite.run(call, backend, tensors)
        except OpError as error:
            raise error.within(call.op_type.name) from error.__cause__
        return call.outputs.public(outputs)

    def _input(self, argument: Any, tensors: Sequence[Any], backend: Backend) -> Any:
        """Makes one input of the body from a tensor, a constant or a list of those."""

        def array(x: Any) -> Any:
            if not isinstance(x, Output):
                return x
            return Array(tensors[self._tensors[x]], np.dtype(x.dtype), backend)

        if isinstance(argument, TypedArray):
            return lifted(constant(argument.array), backend).tensor
        given = argument.rows if isinstance(argument, binding.OperandList) else argument
        return cast(as_array(mapped(array, given)), argument.dtype).tensor

    def _backend(self, tensors: Sequence[Any]) -> Backend:
        device = None
        if self._framework == "torch":
            device = next((x.device for x in tensors if not x.is_cpu), "cpu")
        if device not in self._backends:
            doubles = not {np.float64, np.complex128}.isdisjoint(
                self.call.outputs.dtypes
            )
            self._backends[device] = backend_for(
                self._framework, device, self._bridged, doubles
            )
        return self._backends[device]


def backend_for(
    framework: str, device: Any, bridged: Callable[..., Any], gives_doubles: bool = True
) -> Backend:
    """Returns a framework's backend. `bridged` applies a built-in op by its name."""
    if framework == "torch":
        from opwright.runtime.array_api.backends.torch import TorchBackend

        return TorchBackend(device, bridged, gives_doubles)
    if framework == "jax":
        from opwright.runtime.array_api.backends.jax import JaxBackend

        return JaxBackend(bridged)
    from opwright.runtime.array_api.backends.tensorflow import TensorFlowBackend

    return TensorFlowBackend()
