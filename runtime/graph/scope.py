"""Where an op goes: run at once or into a graph, and under which name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from opwright.runtime.graph import names, recording
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.names import Names
from opwright.runtime.graph.operation import Operation
from opwright.runtime.ops.context import Context, State
from opwright.runtime.values.errors import InvalidArgumentError, OperandUsageError

if TYPE_CHECKING:
    from opwright.runtime.graph.operand import D, Output, Typed
    from opwright.runtime.graph.operation import HasOperation


class Scope:
    """Runs ops at once or, given a graph, adds them to it.

    A scope never changes: each `with*` method returns a new one.
    """

    __slots__ = (
        "_graph",
        "_names",
        "_context",
        "_prefix",
        "_name",
        "_device",
        "_control_inputs",
    )

    def __init__(self, graph: Graph | None = None) -> None:
        if graph is not None and not isinstance(graph, Graph):
            raise OperandUsageError(f"Scope takes a Graph or nothing, got {graph!r}")
        self._graph = graph
        self._names = Names() if graph is None else graph._names
        self._context = Context(State())
        self._prefix = ""
        self._name: str | None = None
        self._device = ""
        self._control_inputs: tuple[Operation, ...] = ()

    def __repr__(self) -> str:
        mode = "eager" if self._graph is None else "graph"
        path = self._prefix + (self._name or "")
        return f"<Scope {mode} {path!r}>" if path else f"<Scope {mode}>"

    @property
    def graph(self) -> Graph | None:
        """The graph that ops are added to; None if they run at once."""
        return self._graph

    def withName(self, name: str) -> Scope:
        """A scope whose ops are called `name`, made unique, not after their type."""
        return self._replace(_name=names.checked(name))

    def withSubScope(self, name: str) -> Scope:
        """A scope whose ops' names start with `name/`, made unique."""
        prefix = self._names.unique(self._prefix + names.checked(name))
        return self._replace(_prefix=f"{prefix}/", _name=None)

    def withControlDependencies(
        self, operations: Iterable[Operation | HasOperation]
    ) -> Scope:
        """A scope whose ops run only after `operations` and any named earlier."""
        if hasattr(operations, "op") or not isinstance(operations, Iterable):
            raise OperandUsageError(
                f"control dependencies are a list of ops, got {operations!r}"
            )
        scope = self._active()
        added = [scope._own_operation(each) for each in operations]
        if scope._graph is None:
            return scope._replace()  # they have already run
        merged = dict.fromkeys(each for each in added if each.graph is not None)
        return scope._replace(
            _control_inputs=tuple(dict.fromkeys(scope._control_inputs) | merged)
        )

    def withDevice(self, device: str) -> Scope:
        """A scope whose ops ask for `device`, which only TensorFlow's engine heeds."""
        if not isinstance(device, str):
            raise OperandUsageError(f"a device is a string, got {device!r}")
        return self._replace(_device=device)

    with_name = withName
    with_sub_scope = withSubScope
    with_control_dependencies = withControlDependencies
    with_device = withDevice

    @overload
    def constant(self, value: Typed[D], dtype: None = None) -> Output[D]: ...
    @overload
    def constant(self, value: object, dtype: type[D] | np.dtype[D]) -> Output[D]: ...
    @overload
    def constant(self, value: object, dtype: None = None) -> Output[Any]: ...
    def constant(self, value: object, dtype: Any = None) -> Output[Any]:
        """An operand that holds `value`."""
        from opwright.runtime.building.applying import constant

        return constant(self, value, dtype)

    def _replace(self, **changes: Any) -> Scope:
        scope = object.__new__(Scope)
        for slot in Scope.__slots__:
            setattr(scope, slot, changes.get(slot, getattr(self, slot)))
        return scope

    def _active(self) -> Scope:
        """While a function is traced, the scopes around it add their ops to it."""
        body = recording.tracing.get()
        if body is None or not body._lies_within(self._graph):
            return self
        return self._replace(_graph=body, _names=body._names, _control_inputs=())

    def _plain(self) -> Scope:
        """This scope for the ops that are added on an op's behalf, such as literals."""
        if self._name is None and not self._control_inputs:
            return self
        return self._replace(_name=None, _control_inputs=())

    def _inside(self, op: str) -> Scope:
        """The scope for the body of the composite `op`."""
        inner = self.withSubScope(self._name or op.replace(">", "_"))
        # Eager names are only labels, and a loop must not pile them up.
        return inner._replace(_names=Names()) if self._graph is None else inner

    def _unique_name(self, op: str) -> str:
        return self._names.unique(self._prefix + (self._name or op))

    def _own_operation(self, value: Any) -> Operation:
        operation = value.op() if hasattr(value, "op") else value
        if not isinstance(operation, Operation):
            raise OperandUsageError(f"a control dependency is an op, got {value!r}")
        self._require_own(operation)
        return operation

    def _require_own(self, operation: Operation) -> None:
        """Refuses an operation of another graph. An eager one is a value and fits."""
        if operation.graph is not None and operation.graph is not self._graph:
            here = "an eager scope" if self._graph is None else "another graph"
            raise InvalidArgumentError(
                f"{operation.name!r} belongs to a graph and cannot be used in {here}; "
                "use a Scope of its own graph"
            )
