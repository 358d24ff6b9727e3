"""What a kernel that names `context` can reach."""

from __future__ import annotations

from collections.abc import Hashable, MutableMapping
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from opwright.runtime.graph import recording
from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.ops.call import Call


class State:
    """What outlives a run. Each Session has one, and so has each eager `Scope()`."""

    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self.locals: dict[Hashable, dict[str, Any]] = {}
        self.plans: MutableMapping[Any, Any] = WeakKeyDictionary()  # by function


class Context:
    """A kernel's view of the Session, or of the eager scope, that runs it."""

    __slots__ = ("_state", "_owner", "node")

    def __init__(
        self, state: State, node: str | None = None, owner: Hashable = None
    ) -> None:
        self._state = state
        self._owner = owner or node
        self.node = node
        """The name of the running node; None in eager code."""

    def for_call(self, call: Call) -> Context:
        """Eager ops have no node, so calls with equal attrs count as the same one."""
        if self.node is not None:
            return self
        return Context(self._state, owner=(call.op_type, repr(call.attrs)))

    @property
    def variables(self) -> dict[str, Any]:
        """Values by name, shared by every op for as long as the Session lasts."""
        return self._state.variables

    @property
    def local(self) -> dict[str, Any]:
        """Values that only this node sees, kept from one run to the next."""
        return self._state.locals.setdefault(self._owner, {})

    def random(self, *seeds: int) -> np.random.Generator:
        """This node's generator. It repeats in each Session, unless all seeds are 0."""
        if "generator" not in self.local:
            entropy = [seed % 2**64 for seed in seeds] if any(seeds) else None
            self.local["generator"] = np.random.default_rng(entropy)
        generator: np.random.Generator = self.local["generator"]
        return generator

    def call(self, function: Any, *arrays: Array) -> list[Array]:
        """Calls the value of a `func` attr on `arrays`, and gives its results."""
        from opwright.runtime.planning.function_runner import call

        return call(function, arrays, self._state)

    def writable(self, array: Array) -> Array:
        """`array` if the kernel may write into it, else a copy."""
        is_eager = self.node is None
        if is_eager and array.flags.writeable and not recording.protects(array):
            return array
        return array.copy()
