"""What the bridges keep for each op. None of it keeps an op alive."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from opwright.runtime.bridges import state
from opwright.runtime.ops.op_type import OpType

_ops: dict[str, weakref.ref[OpType]] = {}
_numbers = itertools.count()


def cache_of(op_type: OpType) -> dict[Hashable, Any]:
    """Returns a dict that lives as long as the op."""
    cache: dict[Hashable, Any] = vars(op_type).setdefault("bridges", {})
    return cache


def default_function(
    op_type: OpType, framework: str, make: Callable[..., Callable[..., Any]]
) -> Callable[..., Any]:
    """Returns the one function of an op that has no state of its own."""
    cache = cache_of(op_type)
    if framework not in cache:
        cache[framework] = make(op_type, state.DEFAULT)
    function: Callable[..., Any] = cache[framework]
    return function


def key_of(op_type: OpType) -> str:
    """Returns a string that stands for an op where only plain values may, as in Dynamo.

    It holds only in this process, and never reaches a saved program.
    """
    cache = cache_of(op_type)
    if "key" not in cache:
        cache["key"] = f"{op_type.name}#{next(_numbers)}"
        _ops[cache["key"]] = weakref.ref(op_type)
        op_type.signature.pack(op_type.signature.public_outputs)  # makes its NamedTuple
    key: str = cache["key"]
    return key


def op_with(key: str) -> Any:
    """Returns the op that `key_of` gave this key for."""
    return _ops[key]()
