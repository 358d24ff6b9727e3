"""Finds out whether an op draws random values or keeps state.

A definition says only that an op is stateful. Frameworks treat the two cases
differently: they can recompute a random op from its seed, but must run any other
stateful op exactly once, in order.
"""

from __future__ import annotations

import ctypes
import dis
import enum
import functools
import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np

from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.traversal import with_function_bodies


class Effect(enum.Flag):
    """What an op depends on or changes, besides its inputs and outputs."""

    NONE = 0
    RANDOM = enum.auto()
    STATE = enum.auto()


def effects_of(node: Operation) -> Effect:
    """Returns the effects of a node, with those of the functions that it calls."""
    found = Effect.NONE
    for each in with_function_bodies([node]):
        found |= _own_effects(each)
    return found


def _own_effects(node: Operation) -> Effect:
    call = call_of(node)
    declared = Effect.STATE if call.op_type.signature.stateful else Effect.NONE
    if call.implementation.has_builtin_kernel:
        is_random = declared and {"seed", "seed2"} <= call.attrs.keys()
        return Effect.RANDOM if is_random else declared
    if not call.wants_context:
        return declared
    functions = _with_helpers(call.implementation.functions["kernel"])
    used = {name for each in functions for name in _names_in(each.__code__)}
    has_state = used & {"local", "variables", "resource"} or not node.outputs
    if "random" in used:
        is_only_random = not has_state and not any(map(_draws_secretly, functions))
        return Effect.RANDOM if is_only_random else Effect.RANDOM | Effect.STATE
    if has_state or not declared:
        return Effect.STATE if has_state else declared
    return Effect.RANDOM | Effect.STATE  # other code gets the context


def may_draw_secretly(kernel: Callable[..., Any] | None) -> bool:
    """Returns whether a kernel or one of its helpers refers to a random generator."""
    return any(map(_draws_secretly, _with_helpers(kernel)))


def _with_helpers(kernel: Callable[..., Any] | None) -> list[Any]:
    """Returns a kernel's function, and those of its own package that it refers to."""
    first = _unwrapped(kernel)
    found = [first] if inspect.isfunction(first) else []
    for function in found:
        helpers = (_unwrapped(x) for x in _values_in(function) if callable(x))
        found += {
            helper
            for helper in helpers
            if inspect.isfunction(helper) and _package_of(helper) == _package_of(first)
        }.difference(found)
    return found


def _values_in(function: Any) -> Iterator[Any]:
    """Yields the closure's values, and each global or module member that it reads."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable is not assigned yet
            yield cell.cell_contents
    for code in _codes_in(function.__code__):
        value = None
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_GLOBAL":
                value = function.__globals__.get(step.argval)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and inspect.ismodule(
                value
            ):
                value = vars(value).get(step.argval)
            else:
                value = None
            yield value


def _draws_secretly(function: Any) -> bool:
    generators = (np.random.Generator, np.random.RandomState, random.Random)
    return "rvs" in _names_in(function.__code__) or any(
        any(value is each for each in (random, np.random, np.random.default_rng))
        or isinstance(value, generators)
        or (
            inspect.isroutine(value)
            and isinstance(getattr(value, "__self__", 0), generators)
        )
        for value in _values_in(function)
    )


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _names_in(code: CodeType) -> set[str]:
    return {name for each in _codes_in(code) for name in each.co_names}


def _unwrapped(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(function)


def _package_of(function: Any) -> str:
    return (getattr(function, "__module__", None) or "").partition(".")[0]


_GLOBAL_GENERATOR = np.random.get_bit_generator()  # type: ignore[attr-defined]
# MT19937 holds 624 words and its position among them. `get_state` would copy them all.
_GLOBAL_STATE: Any = (
    (ctypes.c_uint32 * 625).from_address(_GLOBAL_GENERATOR.ctypes.state_address)
    if type(_GLOBAL_GENERATOR) is np.random.MT19937
    else [0]
)


def global_position() -> tuple[int, int]:
    """Returns a value that changes with each draw from NumPy's global generator."""
    return _GLOBAL_STATE[0], _GLOBAL_STATE[-1]
