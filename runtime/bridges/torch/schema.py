"""An op's PyTorch schema, and the conversion of arguments to it and back."""

from __future__ import annotations

import enum
import inspect
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from opwright.runtime.bridges.bridge import Bound, Bridge
from opwright.runtime.bridges.torch.tensors import as_array, device_of, torch_dtype
from opwright.runtime.building.wrappers import arguments_of
from opwright.runtime.ops.signature import Arg, Attr
from opwright.runtime.values import dtypes, literals

_TYPES = {
    "string": "str",
    "int": "int",
    "float": "float",
    "double": "float",
    "complex": "Scalar",
    "bool": "bool",
    "type": "ScalarType",
    "shape": "int[]",
    "tensor": "Tensor",
    "func": "str",
}


class NotExpressible(Exception):
    """An argument is a constant that the schema has no type for."""


class _Parameter(NamedTuple):
    declared: inspect.Parameter
    source: Arg | Attr
    default: str | None
    """As the schema writes it; "None" also stands for one that it cannot write."""


class Schema:
    """The parameters of `create`, then `rng` and `state` where they apply."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._signature = signature = bridge.op_type.signature
        declared = bridge.parameters
        inputs, attrs = arguments_of(
            bridge.op_type.wrapper, (), {each.name: each for each in declared}
        )
        sources: dict[str, Arg | Attr] = {
            **{x.name: arg for x, arg in zip(inputs, signature.inputs, strict=True)},
            **{x.name: signature.attrs[name] for name, x in attrs.items()},
        }
        self._parameters = [
            _Parameter(each, sources[each.name], _default(each, sources[each.name]))
            for each in declared
        ]
        self._extras = ["Tensor? rng=None"] * bridge.adds_rng * bridge.may_have_effects
        # A parameter has one type, so a flag tells a single item from a list of one.
        self._extras += [
            f"bool {each.declared.name}_is_scalar=False"
            for each in self._parameters
            if isinstance(each.source, Attr) and each.source.allows_scalar
        ]
        self._extras += ['str state=""'] * signature.stateful

    def __str__(self) -> str:
        positional: list[str] = []
        keywords: list[str] = []
        for declared, source, default in self._parameters:
            text = f"{_type(source, default)} {declared.name}"
            is_keyword = declared.kind is declared.KEYWORD_ONLY
            (keywords if is_keyword else positional).append(
                text if default is None else f"{text}={default}"
            )
        keywords += self._extras
        results = [f"Tensor{'[]' * x.is_list}" for x in self._signature.public_outputs]
        parameters = ", ".join([*positional, *["*"] * bool(keywords), *keywords])
        result = results[0] if len(results) == 1 else f"({', '.join(results)})"
        return f"({parameters}) -> {result}"

    def write(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], bound: Bound, like: Any
    ) -> dict[str, Any]:
        """Returns the operator's arguments by name. `like` are the call's tensors."""
        layout, args = bound.built.call.inputs, self._signature.inputs
        found: dict[str, Any] = {}
        for declared, source, default in self._parameters:
            if isinstance(source, Attr):
                if source.name not in attrs:
                    continue
                value = _written_attr(
                    source, attrs[source.name], bound.built.call.attrs
                )
                is_ambiguous = default == "None" and declared.default is not None
                if value is None and is_ambiguous:
                    raise NotExpressible
                if source.allows_scalar and not isinstance(value, list | None):
                    value, found[f"{declared.name}_is_scalar"] = [value], True
            else:
                place = args.index(source)
                kinds = layout.group(layout.dtypes)[place]
                value = self._written_input(inputs[place], kinds, bound, like)
            found[declared.name] = value
        return found

    def _written_input(self, value: Any, dtype: Any, bound: Bound, like: Any) -> Any:
        framework = self._bridge.framework
        if value is None:
            return None
        if isinstance(dtype, list):
            if not isinstance(value, list | tuple):
                raise NotExpressible
            pairs = zip(value, dtype, strict=True)
            return [self._written_input(*pair, bound, like) for pair in pairs]
        if (tensor := framework.tensor(value)) is not None:
            return tensor
        # A shape rule may read an integer constant, and a number follows a cast input.
        is_number = isinstance(value, int | float | complex | np.ndarray | np.generic)
        if bound.casts or not (is_number and dtypes.is_inexact(dtype)):
            raise NotExpressible
        array = literals.to_array(value, dtype).array
        return framework.from_array(array.copy()).to(device_of(like))

    def read(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any], Any]:
        """Returns the inputs, attrs and `rng` of a call of the operator."""
        names = (each.declared.name for each in self._parameters)
        given = {**dict(zip(names, arguments, strict=False)), **keywords}
        for declared, source, default in self._parameters:
            value: Any = given.get(declared.name)
            allows_scalar = isinstance(source, Attr) and source.allows_scalar
            if allows_scalar and given.pop(f"{declared.name}_is_scalar", False):
                (value,) = value
            if isinstance(source, Attr) and value is not None:
                given[declared.name] = _read_attr(value)
            elif value is None and default == "None":
                given.pop(declared.name, None)
        return self._bridge.read((), given)


def _type(source: Arg | Attr, default: str | None) -> str:
    is_optional = source.optional or default == "None"
    if isinstance(source, Arg):
        text = f"Tensor{'[]' * source.is_list}"
    else:
        item = _TYPES[source.item_kind]
        text = f"{item}[]" if source.is_list else item
    return text + "?" * (is_optional or getattr(source, "kind", "") == "shape")


def _default(declared: inspect.Parameter, source: Arg | Attr) -> str | None:
    value = declared.default
    if value is declared.empty:
        return None
    if isinstance(source, Arg) or source.allows_scalar:
        return "None"
    if isinstance(value, enum.Enum):
        value = value.name
    if source.item_kind in ("float", "double") and isinstance(value, int | float):
        return repr(float(value)) if math.isfinite(value) else "None"
    if source.kind == "string" and isinstance(value, str):
        return json.dumps(value) if value.isascii() and value.isprintable() else "None"
    if source.kind == "list(int)" and isinstance(value, tuple):
        return str(list(value))
    return str(value) if source.kind in ("int", "bool") else "None"


def _written_attr(attr: Attr, given: Any, resolved: Mapping[str, Any]) -> Any:
    """Returns an attr's checked value in the schema's type."""
    if given is None:
        return None
    if attr.item_kind in ("tensor", "func"):
        raise NotExpressible

    def written(item: Any) -> Any:
        if isinstance(item, tuple):
            return [-1 if each is None else written(each) for each in item]
        if isinstance(item, type):
            if not hasattr(torch, dtypes.name_of(item)):
                raise NotExpressible
            return torch_dtype(item)
        return item

    return written(resolved[attr.name])


def _read_attr(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_read_attr, value))
    return as_array(value).copy() if isinstance(value, torch.Tensor) else value
