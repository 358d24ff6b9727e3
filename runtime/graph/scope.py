"""Where an op goes: run at once or into a graph, and under which name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from opwright.runtime.graph import names, recording
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.names import Names
from opwright.runtime.graph.operation import Operation
from opwright.runtime.ops.context import State
from opwright.runtime.values.errors import InvalidArgumentError, OperandUsageError
from opwright.runtime.values.public import public

if TYPE_CHECKING:
    from opwright.runtime.graph.operand import D, Output, Typed
    from opwright.runtime.graph.operation import HasOperation

# Eager names are only labels, and a loop must not pile them up.
_MAX_LABELS = 256


@public
class Scope:
    """Runs ops at once or, given a graph, adds them to it.

    A scope never changes: each `with*` method returns a new one.
    """

    __slots__ = (
        "_graph",
        "_names",
        "_state",
        "_path",
        "_prefix",
        "_name",
        "_device",
        "_control_inputs",
    )

    def __init__(self, graph: Graph | None = None) -> None:
        if graph is not None and not isinstance(graph, Graph):
            raise OperandUsageError(f"Scope takes a Graph or nothing, got {graph!r}")
        self._graph = graph
        self._names = Names(_MAX_LABELS) if graph is None else contents_of(graph).names
        self._state: list[State] = []  # filled on first need
        self._path = ""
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
        return _changed(self, _name=names.checked(name))

    def withSubScope(self, name: str) -> Scope:
        """A scope whose ops' names start with `name/`, made unique."""
        prefix = self._names.unique(self._prefix + names.checked(name))
        return _changed(
            self,
            _prefix=f"{prefix}/",
            _path=f"{self._path}{name}/",
            _name=None,
            _names=Names(_MAX_LABELS) if self._graph is None else self._names,
        )

    def withControlDependencies(
        self, operations: Iterable[Operation | HasOperation]
    ) -> Scope:
        """A scope whose ops run only after `operations` and any named earlier."""
        if hasattr(operations, "op") or not isinstance(operations, Iterable):
            raise OperandUsageError(
                f"control dependencies are a list of ops, got {operations!r}"
            )
        scope = active(self)
        added = [own_operation(scope, each) for each in operations]
        if scope._graph is None:
            return _changed(scope)  # they have already run
        merged = dict.fromkeys(each for each in added if each.graph is not None)
        return _changed(
            scope, _control_inputs=tuple(dict.fromkeys(scope._control_inputs) | merged)
        )

    def withDevice(self, device: str) -> Scope:
        """A scope whose ops ask for `device`, which only TensorFlow's engine uses."""
        if not isinstance(device, str):
            raise OperandUsageError(f"a device is a string, got {device!r}")
        return _changed(self, _device=device)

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


def _changed(scope: Scope, **changes: Any) -> Scope:
    new = object.__new__(Scope)
    for slot in Scope.__slots__:
        setattr(new, slot, changes.get(slot, getattr(scope, slot)))
    return new


def active(scope: Scope) -> Scope:
    """`scope`, redirected into the function that is being traced, if there is one."""
    body = recording.tracing.get()
    if body is None or not body.lies_within(scope._graph):
        return scope
    names = contents_of(body).names
    return _changed(scope, _graph=body, _names=names, _control_inputs=())


def plain(scope: Scope) -> Scope:
    """`scope` without its name and control inputs, for helper ops such as constants."""
    if scope._name is None and not scope._control_inputs:
        return scope
    return _changed(scope, _name=None, _control_inputs=())


def inside(scope: Scope, op: str) -> Scope:
    """The scope for the body of the composite `op`."""
    return scope.withSubScope(scope._name or op.replace(">", "_"))


def placed(scope: Scope, device: str, after: Iterable[Operation] = ()) -> Scope:
    """`scope` with a device and control inputs that have been checked already."""
    return _changed(scope, _device=device, _control_inputs=tuple(after))


def below(scope: Scope, name: str) -> Scope:
    """As `withSubScope`, for a name that comes from a node and need not be unique."""
    return _changed(scope, _prefix=f"{scope._prefix}{name}/")


def unique_name(scope: Scope, op: str) -> str:
    """The name of the next operation in `scope`, which is an `op`."""
    return scope._names.unique(scope._prefix + (scope._name or op))


def asked_name(scope: Scope) -> str:
    """The names given to `scope` so far, without the numbers that make them unique."""
    return scope._path + (scope._name or "")


def state_of(scope: Scope, make: Callable[[], State]) -> State:
    """The state that the eager ops of `scope` and of its derived scopes share."""
    if not scope._state:
        scope._state.append(make())
    return scope._state[0]


def own_operation(scope: Scope, value: Any) -> Operation:
    """The operation behind `value`, which must be one that `scope` can use."""
    operation = value.op() if hasattr(value, "op") else value
    if not isinstance(operation, Operation):
        raise OperandUsageError(f"a control dependency is an op, got {value!r}")
    # An eager operation is a value, and fits anywhere.
    if operation.graph is not None and operation.graph is not scope._graph:
        here = "an eager scope" if scope._graph is None else "another graph"
        raise InvalidArgumentError(
            f"{operation.name!r} belongs to a graph and cannot be used in {here}; "
            "use a Scope of its own graph"
        )
    return operation
