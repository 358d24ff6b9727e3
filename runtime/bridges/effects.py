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
import itertools
import random
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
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
    used = _context_members(call.implementation.functions["kernel"])
    if used is None:
        return Effect.RANDOM | Effect.STATE
    found = Effect.RANDOM if "random" in used else declared
    has_state = used & {"local", "variables", "resource"} or not node.outputs
    return found | Effect.STATE if has_state else found


def _context_members(kernel: Callable[..., Any]) -> set[str] | None:
    """Returns the members of `context` that a kernel uses; None if it passes it on."""
    code = getattr(_unwrapped(kernel), "__code__", None)
    if code is None or "context" not in set(code.co_varnames) - set(code.co_cellvars):
        return None
    members = set()
    for load, following in itertools.pairwise(dis.get_instructions(code)):
        # From Python 3.13 on, one instruction may load two variables.
        names = load.argval if isinstance(load.argval, tuple) else (load.argval,)
        if "LOAD_FAST" in load.opname and "context" in names:
            is_member = following.opname in ("LOAD_ATTR", "LOAD_METHOD")
            if not is_member or (names[0] == "context" and len(names) > 1):
                return None
            members.add(following.argval)
    return members


def may_draw_secretly(kernel: Callable[..., Any] | None) -> bool:
    """Returns whether a kernel or one of its helpers refers to a random generator."""
    pending = [_unwrapped(kernel)]
    package = _package_of(pending[0])
    for function in pending:
        if not inspect.isfunction(function):
            continue
        names = set(_names_in(function.__code__))
        values = [function.__globals__.get(name) for name in names]
        values += inspect.getclosurevars(function).nonlocals.values()
        if "rvs" in names or any(_is_generator(value, names) for value in values):
            return True
        helpers = (_unwrapped(value) for value in values if callable(value))
        pending += {
            helper
            for helper in helpers
            if inspect.isfunction(helper) and _package_of(helper) == package
        }.difference(filter(inspect.isfunction, pending))
    return False


def _is_generator(value: Any, names: set[str]) -> bool:
    if isinstance(value, ModuleType):
        return value in (random, np.random) or (value is np and "random" in names)
    owner = (
        value.__self__
        if inspect.isroutine(value) and hasattr(value, "__self__")
        else value
    )
    generators = (np.random.Generator, np.random.RandomState, random.Random)
    return value is np.random.default_rng or isinstance(owner, generators)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _unwrapped(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(function)


def _package_of(function: Any) -> str:
    return (getattr(function, "__module__", None) or "").partition(".")[0]


_GLOBAL_GENERATOR = np.random.get_bit_generator()
# MT19937 holds 624 words and its position among them. `get_state` would copy them all.
_GLOBAL_STATE: Any = (
    (ctypes.c_uint32 * 625).from_address(_GLOBAL_GENERATOR.ctypes.state_address)
    if type(_GLOBAL_GENERATOR) is np.random.MT19937
    else [0]
)


def global_position() -> tuple[int, int]:
    """Returns a value that changes with each draw from NumPy's global generator."""
    return _GLOBAL_STATE[0], _GLOBAL_STATE[-1]
