"""Matches the parameters of a kernel or a rule to what its op can pass."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping, Sequence
from inspect import Parameter
from typing import Any

from opwright.runtime.ops.registrations import Routine
from opwright.runtime.ops.signature import Signature, parameter_name
from opwright.runtime.values.errors import InternalError

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def parameters_of(function: Routine) -> list[Parameter]:
    """The parameters of `function`; none for compiled code that does not tell."""
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def names_taken(
    function: Routine,
    positional: int,
    offered: Collection[str],
    only_by_name: Collection[str] = (),
) -> dict[str, str]:
    """Which `offered` names it takes after `positional` arguments, by parameter.

    A `**` parameter takes them all, but for those that are offered `only_by_name`.
    """
    by_parameter = {parameter_name(name): name for name in offered}
    taken: dict[str, str] = {}
    for position, parameter in enumerate(parameters_of(function)):
        name, kind = parameter.name, parameter.kind
        if kind is Parameter.VAR_KEYWORD:
            taken |= {k: v for k, v in by_parameter.items() if k not in only_by_name}
        elif kind is Parameter.VAR_POSITIONAL or (
            position < positional and kind in _BY_POSITION
        ):
            continue
        elif name in by_parameter or name in offered:
            taken[name] = by_parameter.get(name, name)
        elif parameter.default is Parameter.empty:
            raise InternalError(
                f"{getattr(function, '__name__', function)} takes {name!r}, which is "
                f"neither an input nor one of {list(by_parameter)}"
            )
    return taken


def keywords_of(
    function: Routine, signature: Signature, attrs: Mapping[str, Any], leading: int = 0
) -> tuple[dict[str, Any], set[str]]:
    """The attrs that `function` names, and which of `context` and the rng it names."""
    extras = {"context", *(x.name for x in signature.inputs if x.rng)} - attrs.keys()
    positional = leading + len(signature.inputs) - signature.is_random
    taken = names_taken(function, positional, [*attrs, *sorted(extras)], extras)
    keywords = {key: attrs[name] for key, name in taken.items() if name in attrs}
    return keywords, extras.intersection(taken)


def with_inputs_first(function: Routine, inputs: Sequence[str]) -> Routine:
    """`function`, taking `inputs` by position wherever they are in its parameters.

    They are not the first in `def f(x, gamma=1.0, weight=None)`, or in a rule like it.
    """
    parameters = {each.name: each for each in parameters_of(function)}
    first = [name for name, each in parameters.items() if each.kind in _BY_POSITION]
    in_order = [name for name in first if parameters[name].kind is _BY_POSITION[0]]
    if not set(inputs) <= parameters.keys() or (
        set(first[: len(inputs)]) == set(inputs) and set(in_order) <= set(inputs)
    ):
        return function

    def call(*arrays: Any, **keywords: Any) -> Any:
        keywords.update(zip(inputs, arrays, strict=True))
        return function(*[keywords.pop(name) for name in in_order], **keywords)

    others = [
        (
            each
            if each.kind is Parameter.VAR_KEYWORD
            else each.replace(kind=each.KEYWORD_ONLY)
        )
        for each in parameters.values()
        if each.name not in inputs and each.kind is not Parameter.VAR_POSITIONAL
    ]
    leading = [Parameter(name, Parameter.POSITIONAL_ONLY) for name in inputs]
    vars(call).update(
        __signature__=inspect.Signature([*leading, *others]), __wrapped__=function
    )
    return call
