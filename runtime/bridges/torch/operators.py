"""Defines `torch.ops.<library>.<op>`, and calls it while PyTorch traces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from opwright.runtime.bridges import registry
from opwright.runtime.bridges.bridge import Bridge, bridge_of
from opwright.runtime.bridges.state import FunctionState, state_named
from opwright.runtime.bridges.torch import calling, names
from opwright.runtime.bridges.torch.calling import FRAMEWORK
from opwright.runtime.bridges.torch.names import Name
from opwright.runtime.bridges.torch.schema import NotExpressible, Schema
from opwright.runtime.bridges.torch.tensors import is_tracing
from opwright.runtime.values.errors import FailedPreconditionError
from opwright.runtime.values.private import torch as private


class _Definition(NamedTuple):
    library: Any  # PyTorch removes the operator once this is collected
    schema: str


_definitions: dict[Name, _Definition | None] = {}


def define(name: Name, operator: str) -> None:
    """Defines the public operator of the op `name`, or an internal one."""
    if operator != name.op:
        calling.internal_operator(name, operator)
    elif name not in _definitions:
        _definitions[name] = None  # defining it looks it up, which comes back here
        if not calling.own_operator(*name):  # or else the author registered it by hand
            _definitions[name] = _define(name)


def _define(name: Name) -> _Definition | None:
    bridge = _bridge_named(name)
    schema, library = str(_schema(bridge)), torch.library.Library(
        name.namespace, "FRAGMENT"
    )
    if not schema.isascii():  # PyTorch cannot parse such a parameter's name
        return None
    is_random = bridge.may_have_effects or bridge.has_rng_input
    library.define(
        name.op + schema, tags=[torch.Tag.nondeterministic_seeded] * is_random
    )
    # Under the second key it decomposes before `torch.func` applies its transforms.
    for key in ("CompositeImplicitAutograd", "FuncTorchDynamicLayerFrontMode"):
        library.impl(name.op, partial(_decompose, name, schema), key)
    if bridge.op_type.signature.stateful:
        torch.fx.node.has_side_effect(calling.own_operator(*name))
    return _Definition(library, schema)


def _bridge_named(name: Name) -> Bridge:
    op_type: Any = names.op_named(name)
    return bridge_of(op_type, FRAMEWORK)


def _schema(bridge: Bridge) -> Schema:
    cache = registry.cache_of(bridge.op_type)
    found: Schema = cache.get(Schema) or cache.setdefault(Schema, Schema(bridge))
    return found


def _decompose(name: Name, defined: str, /, *arguments: Any, **keywords: Any) -> Any:
    bridge = _bridge_named(name)
    schema = _schema(bridge)
    if str(schema) != defined:
        raise FailedPreconditionError(
            f"{name} was redefined with other parameters after PyTorch had registered "
            "it; call the function itself, or restart Python"
        )
    token = keywords.pop("state", "") if bridge.op_type.signature.stateful else ""
    results = bridge.apply(*schema.read(arguments, keywords), state_named(token))
    return results[0] if len(results) == 1 else tuple(results) or None


def apply(
    bridge: Bridge,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any],
    rng: Any,
    kept: FunctionState,
) -> list[Any]:
    """As `Bridge.apply`, but a tracer sees the public operator where that fits."""
    if bridge.is_native or not is_tracing() or private.are_transforms_active():
        return bridge.apply(inputs, attrs, rng, kept)
    name, schema = names.name_of(bridge.op_type), _schema(bridge)
    define(name, name.op)
    definition, signature = _definitions[name], bridge.op_type.signature
    if bridge.has_rng_input:
        rng = inputs[-1]
    seed = None if rng is None else bridge.seed(rng, ())
    if bridge.has_rng_input:
        inputs, rng = [*inputs[:-1], seed], None
    bound, tensors = bridge.bind(inputs, attrs)
    computation = bound.built.computation
    needs_state = computation.is_stateful or (
        computation.takes_seed and kept.is_isolated
    )
    try:
        if not definition or definition.schema != str(schema) or not tensors:
            raise NotExpressible
        if needs_state and not signature.stateful:
            raise NotExpressible
        keywords = schema.write(inputs, attrs, bound, tensors)
    except NotExpressible:
        return bridge.apply(inputs, attrs, rng, kept)
    if rng is not None:
        keywords["rng"] = seed
    if needs_state:
        keywords["state"] = kept.token
    results = calling.own_operator(*name)(**keywords)
    return [results] if len(bound.built.places) == 1 else list(results or ())
