"""Runs a Session's functions, each by a plan of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opwright.runtime.building.function_calls import call_function
from opwright.runtime.graph.functions import Function
from opwright.runtime.ops.context import State
from opwright.runtime.planning.plan import Plan
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.weak import WeakIdentityMap


class FunctionRunner:
    """Makes each function's plan on its first call."""

    def __init__(self, optimize: bool) -> None:
        self._optimize = optimize
        self._plans: WeakIdentityMap[Function, Plan] = WeakIdentityMap()

    def __call__(
        self, function: Any, arrays: Sequence[Array], state: State
    ) -> list[Array]:
        return call_function(self._run, function, arrays, state)

    def plan_of(self, function: Function, state: State) -> Plan:
        """The plan that gives a function's results from its arguments."""
        plan = self._plans.get(function)
        if plan is None:
            _, parameters, results, effects = function.body
            plan = Plan(results, effects, parameters, state, self._optimize)
            self._plans[function] = plan
        return plan

    def _run(
        self, function: Function, arrays: Sequence[Array], state: State
    ) -> list[Array]:
        return self.plan_of(function, state).run(arrays)
