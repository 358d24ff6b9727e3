"""Runs the function in a `func` attr on arrays."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

from opwright.runtime.autodiff.backward import as_outputs
from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.context import State
from opwright.runtime.planning.plan import Plan
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError

MAX_DEPTH = 64  # each call takes about ten of the 1,000 frames that Python allows


class _Calls(threading.local):
    depth = 0


_calls = _Calls()


def call(function: Any, arrays: Sequence[Array], state: State) -> list[Array]:
    """Runs a traced or loaded function by its plan, and a Python one eagerly."""
    if isinstance(function, Function):
        return _call_graph(function, arrays, state)
    if not callable(function):
        raise InvalidArgumentError(f"there is no function {function!r} to call")
    scope = Scope()
    returned = function(*(scope.constant(read_only(array)) for array in arrays))
    return [y.numpy() for y in as_outputs(returned, "the function's results")]


def _call_graph(
    function: Function, arrays: Sequence[Array], state: State
) -> list[Array]:
    _, parameters, results, effects = function.body
    plan: Plan | None = state.plans.get(function)
    if plan is None:
        plan = state.plans[function] = Plan(results, effects, parameters, state)
    if len(arrays) != len(parameters) or any(
        array.dtype != x.dtype for array, x in zip(arrays, parameters, strict=False)
    ):
        wanted = ", ".join(dtypes.name_of(x.dtype) for x in parameters)
        got = ", ".join(array.dtype.name for array in arrays)
        raise InvalidArgumentError(f"{function.name} takes ({wanted}), got ({got})")
    if _calls.depth >= MAX_DEPTH:
        raise InvalidArgumentError(
            f"calls of {function.name} nest more than {MAX_DEPTH} deep; "
            "the recursion may be endless"
        )
    _calls.depth += 1
    try:
        return plan.run(arrays)
    finally:
        _calls.depth -= 1
