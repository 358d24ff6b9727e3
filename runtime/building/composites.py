"""Builds a composite op by running its hand-written body in a sub-scope."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.building import applying, binding
from opwright.runtime.building.facade import OpGroup
from opwright.runtime.graph import recording
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.graph.scope import Scope, active, inside, own_operation
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.op_type import OpType, builtin_op, is_wrapper
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import InternalError, OpError, as_op_error


class Expansion(NamedTuple):
    """What a composite's body built."""

    call: Call
    operation: Operation
    outputs: tuple[Output[Any], ...]


class _Joined:
    """A library's `Ops`, or one of its groups, that falls back to the built-in one."""

    def __init__(self, own: Any, builtin: Any) -> None:
        self._own = own
        self._builtin = builtin

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self._own, name):
            return getattr(self._builtin, name)
        own, builtin = getattr(self._own, name), getattr(self._builtin, name, None)
        if isinstance(own, OpGroup) and isinstance(builtin, OpGroup):
            return _Joined(own, builtin)
        if name.startswith("with") and hasattr(Scope, name):
            return lambda *args: _Joined(
                own(*args), getattr(self._builtin, name)(*args)
            )
        return own


def ops_for(library: Library, scope: Scope) -> Any:
    """The `ops` that a library's composites and gradients receive."""
    builtin = libraries.builtin().facade(scope)
    return builtin if library.is_builtin else _Joined(library.facade(scope), builtin)


def expand(
    op_type: OpType, scope: Scope, inputs: Sequence[Any], attrs: Mapping[str, Any]
) -> Expansion:
    """Applies the composite `op_type` to the arguments of its `create`."""
    scope = active(scope)
    try:
        if not op_type.signature.outputs:
            scope, inputs = _after_operations(scope, op_type, inputs)
        call, tensors = binding.bind(op_type, inputs, attrs)
        body = call.function("composite")
        if body is None:
            raise op_type.missing("composite")
        operands = [applying.materialize(scope, tensor) for tensor in tensors]
        inner = inside(scope, op_type.name)
        try:
            with recording.operators_in(inner):
                written: Any = call.implementation.functions["composite"]
                if hasattr(written, "expand"):  # a body that is written with NumPy
                    result = written.expand(call, inner, operands)
                else:
                    ops = ops_for(op_type.library, inner)
                    result = body(ops, *call.inputs.group(operands))
        except OpError:
            raise
        except Exception as error:
            raise as_op_error(error, "the body") from error
        return _collect(call, inner, result)
    except OpError as error:
        raise error.within(op_type.name) from error.__cause__


def _after_operations(
    scope: Scope, op_type: OpType, inputs: Sequence[Any]
) -> tuple[Scope, list[Any]]:
    """Turns the operations among a composite's inputs into control dependencies."""
    remaining = []
    operations: list[Any] = []
    for arg, given in zip(op_type.signature.inputs, inputs, strict=True):
        if arg.type_list_attr and np.iterable(given) and not hasattr(given, "dtype"):
            items = list(given)
            operations += filter(_is_operation, items)
            given = [item for item in items if not _is_operation(item)]
        remaining.append(given)
    return scope.withControlDependencies(operations), remaining


def _is_operation(value: object) -> bool:
    is_effect = is_wrapper(value) and not isinstance(value, Operand)
    return is_effect or isinstance(value, Operation)


def _collect(call: Call, scope: Scope, result: Any) -> Expansion:
    if is_wrapper(result) and not isinstance(result, Operand):
        result = list(result) if result.outputs() else result
    outputs = tuple(
        _checked(scope, value, dtype, name)
        for value, dtype, name in zip(
            call.outputs.flatten(result, "the body"),
            call.outputs.dtypes,
            call.outputs.names,
            strict=True,
        )
    )
    outputs = tuple(
        (
            applying.builtin(scope, "StopGradient", y)
            if index in call.outputs.non_differentiable
            else y
        )
        for index, y in enumerate(outputs)
    )
    built = outputs or (result if isinstance(result, list | tuple) else [result])
    operations = list(
        dict.fromkeys(own_operation(scope, each) for each in built if each is not None)
    )
    if len(operations) == 1:
        return Expansion(call, operations[0], outputs)
    after_all = scope.withControlDependencies(operations)
    group = applying.apply(builtin_op("NoOp"), after_all, (), None)
    return Expansion(call, group, outputs)


def _checked(scope: Scope, value: Any, dtype: dtypes.DType, name: str) -> Output[Any]:
    if not isinstance(value, Operand):
        raise InternalError(
            f"the body gave {value!r} for {name}; it must be an operand"
        )
    if value.dtype is not dtype:
        got, declared = dtypes.name_of(value.dtype), dtypes.name_of(dtype)
        raise InternalError(f"the body gave {got} for {name}, which is {declared}")
    return applying.materialize(scope, value.asOutput())
