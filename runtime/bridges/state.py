"""The state of one bridged function."""

from __future__ import annotations

import copy
import os
from typing import Any, NoReturn

from opwright.runtime.building.applying import eager_state
from opwright.runtime.graph.scope import Scope, state_of
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.errors import FailedPreconditionError
from opwright.runtime.values.weak import WeakValueMap

_SHARED = eager_state()


class FunctionState:
    """Holds `context.local` for one function, so that two layers keep theirs apart.

    Variables, named resources and seeded random streams are shared by all functions,
    except one that `is_isolated`.
    """

    def __init__(self, *, is_isolated: bool = False, token: str | None = None) -> None:
        self.is_isolated = is_isolated
        self.token = os.urandom(16).hex() if token is None else token
        """Names this state in a traced program."""
        self.scope = Scope()
        state = eager_state() if is_isolated else copy.copy(_SHARED)
        self.locals = state.eager_locals = {}
        state_of(self.scope, lambda: state)
        self.computations: Cache[Any, Any] = Cache()
        """The copies of stateful computations that keep their state here."""
        _live[self.token] = self


_live: WeakValueMap[str, FunctionState] = WeakValueMap()
_restored: list[FunctionState] = []

DEFAULT = FunctionState(token="")
"""Serves the calls that go through no function of their own, such as `f(tensor)`."""


class _NoState(dict[Any, Any]):
    def _refuse(self, *_: Any) -> NoReturn:
        raise FailedPreconditionError(
            "the kernel seemed to use its context only for `random`, but other code "
            "keeps state in it; pass that code `context.local`, not the whole context"
        )

    __getitem__ = __setitem__ = __contains__ = get = setdefault = _refuse


def _random_only_scope() -> Scope:
    scope, state = Scope(), copy.copy(_SHARED)
    state.eager_locals = state.variables = state.resources = _NoState()
    state_of(scope, lambda: state)
    return scope


RANDOM_ONLY = _random_only_scope()
"""Runs the ops that a framework may recompute. They can draw, but keep no state."""


def state_named(token: str) -> FunctionState:
    """Returns the state with this token. A loaded program's state starts out empty."""
    found = _live.get(token)
    if found is None:
        _restored.append(found := FunctionState(token=token))
    return found
