"""The state, files and functions that a kernel reaches through `context`."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Callable, Hashable, MutableMapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, TypeVar

import numpy as np

from opwright.runtime.ops import randomness
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError
from opwright.runtime.values.public import public
from opwright.runtime.values.weak import WeakIdentityMap

R = TypeVar("R")
FunctionRunner: TypeAlias = Callable[[Any, Sequence[Array], "State"], list[Array]]

# The `shared_name` by which TensorFlow says that a resource is not shared.
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
# Eager code may use a new seed in each step, so only the latest generators are kept.
MAX_EAGER_GENERATORS = 1024
# How many of the latest seeded draws a framework can recompute.
_MAX_REPLAYS = 8192


def open_any_file(path: str) -> BinaryIO:
    """Opens any file. Ops that a program applies itself have no restriction."""
    try:
        return Path(path).open("rb")
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidArgumentError(f"cannot read {path!r}: {reason}") from None


class State:
    """State that lasts across runs. Each Session and each eager `Scope()` has one.

    Whoever makes it says how to run a function, which arrays an op may write in place,
    and how to open a file.
    """

    def __init__(
        self,
        run_function: FunctionRunner | None = None,
        *,
        may_write: Callable[[Array], bool] | None = None,
        open_file: Callable[[str], BinaryIO] = open_any_file,
    ) -> None:
        self.run_function = run_function
        self.may_write = may_write
        self.open_file = open_file
        self.variables: dict[str, Any] = {}
        self.resources: dict[tuple[str, str], Any] = {}  # by container and name
        self.node_locals: MutableMapping[Any, dict[str, Any]] = WeakIdentityMap()
        self.eager_locals: dict[Hashable, dict[str, Any]] = {}
        self.eager_generators: OrderedDict[Hashable, dict[str, Any]] = OrderedDict()
        self.replays: OrderedDict[Hashable, dict[str, Any]] = OrderedDict()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "node_locals": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, node_locals=WeakIdentityMap())


@public
class Context:
    """A kernel's view of the Session, or of the eager scope, that runs it."""

    __slots__ = ("_state", "_owner", "_inputs", "_copies", "node")

    def __init__(
        self,
        state: State,
        node: str | None = None,
        owner: Hashable = None,
        inputs: Sequence[Any] = (),
    ) -> None:
        self._state = state
        self._owner = owner
        self._inputs = inputs  # of an eager op, as its caller gave them
        self._copies: list[tuple[Array, Array]] = []  # each input, and its copy
        self.node = node
        """The name of the running node; None in eager code."""

    @property
    def variables(self) -> dict[str, Any]:
        """Values by name, shared by every op for as long as the Session lasts."""
        return self._state.variables

    @property
    def local(self) -> dict[str, Any]:
        """Values that only this node sees, kept from one run to the next."""
        state = self._state
        by_owner = state.eager_locals if self.node is None else state.node_locals
        return by_owner.setdefault(self._owner, {})

    def resource(self, container: str, shared_name: str, make: Callable[[], R]) -> R:
        """The object that ops share under a name; with no name, this node's own.

        `make` is called on first need, and by each eager op that has no name to share.
        """
        table: Any
        if shared_name and shared_name != ANONYMOUS:
            table, key = self._state.resources, (container, shared_name)
        elif self.node is not None:
            table, key = self.local, ("", "")
        else:
            return make()
        found: R = table[key] if key in table else table.setdefault(key, make())
        return found

    def random(self, *seeds: int) -> np.random.Generator:
        """This node's generator. It repeats in each Session, unless all seeds are 0."""
        if not any(seeds):
            return randomness.unseeded_generator()
        kept = seeded_state(self, *seeds)
        if "generator" not in kept:
            kept["generator"] = np.random.default_rng([seed % 2**64 for seed in seeds])
        generator: np.random.Generator = kept["generator"]
        return generator

    def call(self, function: Any, *arrays: Array) -> list[Array]:
        """Calls the value of a `func` attr on `arrays`, and gives its results."""
        if self._state.run_function is None:
            raise InvalidArgumentError("no function can be called here")
        return self._state.run_function(function, arrays, self._state)

    def read_file(self, path: str) -> bytes:
        """Reads a file's bytes. A loaded model may read only its assets."""
        with self.open_file(path) as file:
            return file.read()

    def open_file(self, path: str) -> BinaryIO:
        """The file that `read_file` would read, for a kernel that needs only parts."""
        return self._state.open_file(path)

    def writable(self, array: Array) -> Array:
        """`array`'s own memory if the kernel may write into it, else a copy."""
        may_write = self._state.may_write
        for place, (original, copied) in enumerate(self._copies):
            if copied is array:  # from here on, writing into this input is no mistake
                array = self._copies.pop(place)[0] if may_write else original
                break
        if self.node is None and may_write is not None:
            given = next((x for x in self._inputs if _is_same_view(x, array)), array)
            if given.flags.writeable and may_write(given):
                return given
        return array.copy()


def with_originals(context: Context, copies: list[tuple[Array, Array]]) -> Context:
    """`context` for a kernel that runs on copies: pairs of an input and its copy."""
    changed = copy.copy(context)
    changed._copies = copies
    return changed


def seeded_state(context: Context, *seeds: int) -> dict[str, Any]:
    """The dict in which a seeded op keeps the position of its random stream."""
    if context.node is not None:
        return context.local
    latest = context._state.eager_generators
    key = context._owner, seeds
    if key in latest:
        latest.move_to_end(key)
    elif len(latest) >= MAX_EAGER_GENERATORS:
        latest.popitem(last=False)
    kept = latest.setdefault(key, {})
    if draw := randomness.draw_id():
        # Activation checkpointing runs a call twice, and needs the same values.
        replays = context._state.replays
        if (key, draw) in replays:
            return copy.deepcopy(replays[key, draw])
        replays[key, draw] = copy.deepcopy(kept)
        if len(replays) > _MAX_REPLAYS:
            replays.popitem(last=False)
    return kept


def _is_same_view(first: Any, second: Array) -> bool:
    """Whether `second` is `first`, or the read-only view that a kernel got of it."""
    return first is second or (
        isinstance(first, np.ndarray)
        and not second.flags.writeable
        and (first.shape, first.strides) == (second.shape, second.strides)
        and (first.dtype, first.ctypes.data) == (second.dtype, second.ctypes.data)
    )
