"""Checks a function's parameters against what the runtime will pass to it."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from inspect import Parameter

from opwright.codegen.findings import choices
from opwright.codegen.model.definitions import Definition
from opwright.runtime.ops.parameters import with_inputs_first
from opwright.runtime.ops.registrations import Role, Routine
from opwright.runtime.ops.signature import parameter_name

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def mismatches(function: Routine, role: Role, op: Definition) -> Iterator[str]:
    """Each problem, as the end of a sentence about the function."""
    parameters = _parameters_of(_as_called(function, role, op))
    if parameters is None:
        return
    positional = [each for each in parameters if each.kind in _BY_POSITION]
    takes_more = any(each.kind is Parameter.VAR_POSITIONAL for each in parameters)
    given = _given_by_position(role, op)
    if len(positional) < len(given) and not takes_more:
        names = ", ".join(each.name for each in positional)
        yield f"takes ({names}) by position, and is given ({', '.join(given)})"
    if role == "gradient" and any(arg.is_list for arg in op.public_outputs):
        return  # it is given a gradient for each tensor of the list
    by_name = _given_by_name(role, op)
    for parameter in parameters:
        if parameter.kind in _VARIADIC or parameter in positional[: len(given)]:
            continue
        if parameter.name in by_name and parameter.kind is Parameter.POSITIONAL_ONLY:
            yield f"takes {parameter.name!r} only by position, and is given it by name"
        elif parameter.name not in by_name and parameter.default is Parameter.empty:
            hint = choices(parameter.name, [*given, *by_name], "it is given")
            yield f"takes {parameter.name!r}, which it is not given; {hint}"


def out_of_order(function: Routine, role: Role, op: Definition) -> Iterator[str]:
    """Reports a parameter that gets one input, and has another argument's name."""
    function = _as_called(function, role, op)
    given = [] if role == "gradient" else _given_by_position(role, op)
    others = (*given, *_given_by_name(role, op))
    positional = (p for p in _parameters_of(function) or () if p.kind in _BY_POSITION)
    for parameter, name in zip(positional, given, strict=False):
        if parameter.name != name and parameter.name in others:
            yield f"takes {parameter.name!r} where it is given {name!r}"


def attrs_taken(function: Routine, op: Definition) -> set[str]:
    """The attrs of `op` that `function` names, or gathers with `**`."""
    names, parameters = _attr_names(op), _parameters_of(function) or []
    if any(each.kind is Parameter.VAR_KEYWORD for each in parameters):
        return set(names.values())
    return {names[each.name] for each in parameters if each.name in names}


def _as_called(function: Routine, role: Role, op: Definition) -> Routine:
    """`function` as the runtime calls it, with its inputs moved to the front."""
    if role in ("gradient", "composite"):
        return function
    return with_inputs_first(function, _given_by_position(role, op))


def _parameters_of(function: Routine) -> list[Parameter] | None:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # some compiled functions do not tell
        return None


def _given_by_position(role: Role, op: Definition) -> list[str]:
    if role == "gradient":
        outputs = (arg for arg in op.public_outputs if not arg.is_list)
        return ["ops", "op", *(f"{arg.name}_grad" for arg in outputs)]
    inputs = [parameter_name(arg.name) for arg in op.inputs if not arg.is_rng]
    return ["ops", *inputs] if role == "composite" else inputs


def _given_by_name(role: Role, op: Definition) -> list[str]:
    if role == "gradient":
        return []
    names = [*_attr_names(op), *(arg.name for arg in op.inputs if arg.is_rng)]
    return [*names, "context"] if role == "kernel" else names


def _attr_names(op: Definition) -> dict[str, str]:
    """Each attr's name, by the spellings that a parameter may have."""
    names = [attr.name for attr in op.attrs]
    return {each: name for name in names for each in (name, parameter_name(name))}
