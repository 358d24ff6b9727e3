"""One use of an op: already run if it is eager, a node if it is in a graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

from opwright.runtime.graph import inference
from opwright.runtime.graph.operand import Output
from opwright.runtime.ops.call import Call
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OperandUsageError
from opwright.runtime.values.shapes import Shape, Spec

if TYPE_CHECKING:
    from opwright.opdefs.schema.graph_pb2 import NodeDef
    from opwright.runtime.graph.graph import Graph
    from opwright.runtime.graph.scope import Scope


class Operation:
    """One use of an op, with its inputs, attrs and outputs."""

    __slots__ = ("_call", "_scope", "_name")
    _call: Call
    _scope: Scope
    _name: str

    def __repr__(self) -> str:
        return f"<Operation {self.name!r} type={self.type}>"

    @property
    def name(self) -> str:
        """The unique name, such as "layer/Mul"."""
        return self._name

    @property
    def type(self) -> str:
        """The name of the op, such as "Mul"."""
        return self._call.op_type.name

    @property
    def attrs(self) -> Mapping[str, Any]:
        """Every attr by name, with those that the inputs determine."""
        return MappingProxyType(self._call.attrs)

    @property
    def graph(self) -> Graph | None:
        """The graph that holds this operation; None if it ran eagerly."""
        return self._scope._graph

    @property
    def device(self) -> str:
        """The device that the scope asked for, or ""."""
        return self._scope._device

    @property
    def control_inputs(self) -> tuple[Operation, ...]:
        """The operations that must run first, though this one reads none of them."""
        return self._scope._control_inputs

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        """Every input tensor, with lists spread out."""
        raise NotImplementedError

    @property
    def outputs(self) -> tuple[Output[Any], ...]:
        """Every output tensor, with lists spread out."""
        count = len(self._call.outputs.dtypes)
        return tuple([Output(self, index) for index in range(count)])

    def _shape(self, index: int) -> Shape:
        raise NotImplementedError

    def _value(self, index: int) -> Array:
        raise NotImplementedError


class HasOperation(Protocol):
    """A wrapper or an output."""

    def op(self) -> Operation: ...


class EagerOperation(Operation):
    """Holds its results but not its inputs, and is in no cycle: loops free memory."""

    __slots__ = ("_values", "_input_shapes")

    def __init__(
        self,
        call: Call,
        scope: Scope,
        values: Sequence[Array],
        input_shapes: Sequence[Shape],
    ) -> None:
        self._call = call
        self._scope = scope
        self._name = scope._names.unique(
            scope._prefix + (scope._name or call.op_type.name)
        )
        self._values = values
        self._input_shapes = input_shapes

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        """The inputs' dtypes and shapes. Only a tape keeps their values."""
        layout = self._call.inputs
        return tuple(
            _ReleasedInput(self, name, Spec(dtype, shape))
            for name, dtype, shape in zip(
                layout.names, layout.dtypes, self._input_shapes, strict=True
            )
        )

    def _shape(self, index: int) -> Shape:
        return tuple(self._values[index].shape)

    def _value(self, index: int) -> Array:
        return self._values[index]


class _ReleasedInput(Output[Any]):
    """Describes what an eager operation read."""

    __slots__ = ("_argument", "_spec")

    def __init__(self, reader: Operation, argument: str, spec: Spec) -> None:
        super().__init__(reader, -1 - reader._call.inputs.names.index(argument))
        self._argument = argument
        self._spec = spec

    @property
    def name(self) -> str:
        return f"{self._operation.name}/{self._argument}"

    @property
    def dtype(self) -> type[Any]:
        return self._spec.dtype

    @property
    def shape(self) -> Shape:
        return self._spec.shape

    def numpy(self) -> Array:
        raise OperandUsageError(
            f"{self.name} has no value: an eager op does not keep its inputs"
        )


class GraphOperation(Operation):
    """A node. It comes after its inputs in the graph, so `_position` orders a run."""

    __slots__ = (
        "_inputs",
        "_outputs",
        "_position",
        "_specs",
        "_known_values",
        "_gradient_name",
        "_loaded",
    )

    def __init__(self, call: Call, scope: Scope, inputs: Sequence[Output[Any]]) -> None:
        self._call = call
        self._scope = scope
        self._name = call.op_type.name
        self._inputs = tuple(inputs)
        self._outputs = super().outputs
        self._position = -1
        self._specs: list[Spec] | None = None
        self._known_values: Sequence[Array | None] | None = None
        self._gradient_name: str | None = None
        self._loaded: NodeDef | None = None  # saved again as it is

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Output[Any], ...]:
        return self._outputs

    def _shape(self, index: int) -> Shape:
        return inference.specs_of(self)[index].shape

    def _value(self, index: int) -> Array:
        raise OperandUsageError(
            f"{self.name}:{index} is in a graph, so it has no value yet; "
            "fetch it with Session.run"
        )
