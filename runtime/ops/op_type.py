"""An op of one library: its signature, and the code that implements it."""

from __future__ import annotations

import keyword
import weakref
from collections.abc import Hashable, Mapping
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from opwright.runtime.ops import attrs as attr_values
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops import registry
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.registry import Function, Role
from opwright.runtime.ops.signature import Signature
from opwright.runtime.values.errors import InternalError, UnimplementedError

if TYPE_CHECKING:
    from opwright.runtime.ops.call import Call
    from opwright.runtime.values.dtypes import Array

_ROLES: tuple[Role, ...] = (
    "kernel",
    "shape rule",
    "value rule",
    "gradient",
    "composite",
)
# The ops whose functions are known to take the op's last input as their arguments.
_TRACING = frozenset(
    {"PartitionedCall", "StatefulPartitionedCall"}
    | {kind + op for kind in ("", "Stateless") for op in ("If", "Case", "While")}
)
_by_name: dict[str, weakref.WeakSet[OpType]] = {}


class Implementation(NamedTuple):
    """An op's functions by role, and the defaults of attrs only a borrowed one has."""

    functions: Mapping[Role, Function]
    extra_attrs: Mapping[str, Any]
    is_builtin: bool


class OpType:
    """Finds an op's implementation on first use, and again after it is replaced."""

    def __init__(self, signature: Signature, library: Library) -> None:
        self.name = signature.name
        self.signature = signature
        self.library = library
        self.traces_functions = self.name in _TRACING and any(
            attr.item_kind == "func" for attr in signature.attrs.values()
        )
        self.calls: dict[Hashable, Call] = {}
        # Eager calls that passed their checks, with their literals by position.
        self.checked_calls: dict[Hashable, tuple[Call, list[tuple[int, Array]]]] = {}
        _by_name.setdefault(self.name, weakref.WeakSet()).add(self)

    @cached_property
    def implementation(self) -> Implementation:
        self.library.import_kernels(self.signature.family)
        own = {
            role: found.function
            for role in _ROLES
            if (found := registry.find(self.library, self.name, role))
            and found.function
        }
        lender = None if "kernel" in own or "composite" in own else self._lender()
        if lender is None:
            return Implementation(own, {}, self.library.is_builtin)
        extra_attrs = {
            name: attr_values.normalize(attr, attr.default)
            for name, attr in lender.signature.attrs.items()
            if name not in self.signature.attrs
        }
        lent = {
            role: _as_if_builtin(function, role, extra_attrs)
            for role, function in lender.implementation.functions.items()
        }
        return Implementation({**lent, **own}, extra_attrs, is_builtin=True)

    def _lender(self) -> OpType | None:
        """The built-in op of the same name, if the signatures agree."""
        if self.library.is_builtin or self.name not in libraries.builtin().ops:
            return None
        candidate = builtin_op(self.name)
        agrees = candidate.signature.can_stand_in_for(self.signature)
        return candidate if agrees else None

    def missing(self, role: Role) -> UnimplementedError:
        """The error for an op that lacks a kernel or a composite's body."""
        module = self.library.kernel_module(self.signature.family)
        place = f"in {module}" if module else f"after importing {self.library.package}"
        what = "kernel" if role == "kernel" else "body"
        return UnimplementedError(
            f'has no {what}; write one {place} with @ow.{role}("{self.name}")'
        )


class _WithAttrs:
    """An operation, as a gradient that reads attrs which it lacks needs to see it."""

    def __init__(self, operation: Any, extra_attrs: Mapping[str, Any]) -> None:
        self._operation = operation
        self.attrs = {**operation.attrs, **extra_attrs}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operation, name)


def _as_if_builtin(
    function: Function, role: Role, extra_attrs: Mapping[str, Any]
) -> Function:
    """A borrowed body or gradient needs the built-in `ops`, whatever a library has."""
    if role not in ("gradient", "composite") or function is registry.nothing_flows:
        return function

    @wraps(function)
    def call(ops: Any, *arguments: Any, **attrs: Any) -> Any:
        if role == "gradient" and extra_attrs:
            arguments = (_WithAttrs(arguments[0], extra_attrs), *arguments[1:])
        return function(libraries.builtin().module.Ops(ops.scope), *arguments, **attrs)

    return call


def keywords_of(
    function: Function, signature: Signature, attrs: Mapping[str, Any], leading: int = 0
) -> tuple[dict[str, Any], bool]:
    """The attrs that `function` names after its inputs, and if it names `context`."""
    import inspect

    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a NumPy ufunc names nothing
        return {}, False
    by_parameter = {parameter_name(name): value for name, value in attrs.items()}
    keywords, wants_context = {}, False
    positional = leading + len(signature.inputs)
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords.update(by_parameter)
        elif parameter.kind is parameter.VAR_POSITIONAL or (
            position < positional and parameter.kind is not parameter.KEYWORD_ONLY
        ):
            continue
        elif parameter.name in by_parameter:
            keywords[parameter.name] = by_parameter[parameter.name]
        elif parameter.name in attrs:
            keywords[parameter.name] = attrs[parameter.name]
        elif parameter.name == "context":
            wants_context = True
        elif parameter.default is parameter.empty:
            raise InternalError(
                f"{getattr(function, '__name__', function)} takes {parameter.name!r}, "
                f"which is neither an input nor one of the attrs {list(by_parameter)}"
            )
    return keywords, wants_context


def parameter_name(name: str) -> str:
    """How an attr is spelled as a Python parameter."""
    taken = keyword.iskeyword(name) or name in ("scope", "self", "cls")
    return f"{name}_" if taken else name


@cache
def builtin_op(name: str) -> OpType:
    """The built-in op called `name`."""
    return libraries.builtin().wrapper(name)._op_type


def _forget_implementation(name: str) -> None:
    for op_type in list(_by_name.get(name, ())):
        op_type.__dict__.pop("implementation", None)
        op_type.checked_calls.clear()


registry.on_change(_forget_implementation)
