"""One use of an op: already run if it is eager, a node if it is in a graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex

import numpy as np

from opwright.runtime.graph import inference
from opwright.runtime.graph.operand import Output
from opwright.runtime.ops.call import Call
from opwright.runtime.values.cells import dereferenced
from opwright.runtime.values.dead import DEAD, NOT_TAKEN
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OperandUsageError
from opwright.runtime.values.public import public
from opwright.runtime.values.shapes import Shape, Spec

if TYPE_CHECKING:
    from opwright.runtime.graph.graph import Graph
    from opwright.runtime.graph.scope import Scope


@public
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
        return MappingProxyType(self._call.annotated_attrs)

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
        """Every input tensor, with lists flattened."""
        raise NotImplementedError

    @property
    def outputs(self) -> tuple[Output[Any], ...]:
        """Every output tensor, with lists flattened."""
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
    """An op that has run. It keeps its results but not its inputs, to free memory."""

    __slots__ = ("values", "is_on_tape", "_input_shapes")

    def __init__(
        self,
        call: Call,
        scope: Scope,
        values: Sequence[Any],
        input_shapes: Sequence[Shape],
    ) -> None:
        self._call = call
        self._scope = scope
        self._name = scope._names.unique(
            scope._prefix + (scope._name or call.op_type.name)
        )
        self.values = values
        """An array for each output, or a `Cell` for a reference."""
        self.is_on_tape = False
        """Whether a tape keeps these very arrays, so that a caller must get copies."""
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
        shape: Shape = self.values[index].shape
        return shape

    def _value(self, index: int) -> Array:
        if self.is_on_tape:
            self.values = [each.copy() for each in self.values]
            self.is_on_tape = False
        value = self.values[index]
        if type(value) is np.ndarray:
            return value
        if value is DEAD:
            raise OperandUsageError(f"{self.name}:{index} {NOT_TAKEN}")
        return dereferenced(value)


class _ReleasedInput(Output[Any]):
    """The dtype and shape of an eager operation's input, whose value is gone."""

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
    """A node. It comes after its inputs in the graph, so `position` orders a run."""

    __slots__ = (
        "_inputs",
        "_outputs",
        "position",
        "specs",
        "known_values",
        "gradient_name",
        "stands_for",
        "assumes",
        "is_extended",
        "__weakref__",
    )

    def __init__(self, call: Call, scope: Scope, inputs: Sequence[Output[Any]]) -> None:
        self._call = call
        self._scope = scope
        self._name = call.op_type.name
        self._inputs = tuple(inputs)
        self._outputs = super().outputs
        self.position = -1
        self.specs: list[Spec] | None = None
        self.known_values: Sequence[Array | None] | None = None
        """Set once a shape rule or a gradient has asked for the outputs' values."""
        self.gradient_name: str | None = None
        self.stands_for: Output[Any] | None = None
        """For a function's parameter, the outer tensor whose value it always has."""
        self.assumes: frozenset[GraphOperation] | None = None
        """For a node of a gradient, the nodes whose values were built into that."""
        self.is_extended = False

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        # The graph comes first and lists its nodes in order, each after its inputs.
        # Were a node to start with its inputs, a long chain would overflow the stack.
        slots = {name: getattr(self, name) for name in _PICKLED_SLOTS}
        return _blank_node, (type(self),), (self.graph, slots)

    def __setstate__(self, state: tuple[Graph, dict[str, Any]]) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)

    def extend(
        self, call: Call, inputs: Sequence[Output[Any]], outputs: Sequence[Spec]
    ) -> None:
        """Changes this node to `call`, which has these additional inputs and outputs.

        A branch or a loop thus exposes the intermediate values that its gradient needs.
        """
        self.specs = [*inference.specs_of(self), *outputs]
        self._call, self._inputs = call, (*self._inputs, *inputs)
        self._outputs += super().outputs[len(self._outputs) :]
        self.known_values, self.is_extended = None, True

    def place(self, name: str, position: int) -> None:
        """Sets the node's name and position in its graph."""
        self._name, self.position = name, position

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


_PICKLED_SLOTS = (*Operation.__slots__, *GraphOperation.__slots__[:-1])


def _blank_node(kind: type[GraphOperation]) -> GraphOperation:
    return object.__new__(kind)


def call_of(operation: Operation) -> Call:
    """The op of `operation`, with its attrs."""
    return operation._call


def scope_of(operation: Operation) -> Scope:
    """The scope in which `operation` was applied."""
    return operation._scope
