"""A signature is a named way to call a model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from opwright.opdefs.schema.saved_model_pb2 import SignatureDef, TensorInfo
from opwright.runtime.formats import tensors
from opwright.runtime.formats.meta_graph import tensor_names
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.session.session import Session
from opwright.runtime.values import literals
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    OpError,
    require,
    suggestion,
)


class ModelSignature:
    """Takes arrays by input key, and gives a dict of arrays by output key.

    A sparse tensor is a tuple of its indices, values and dense shape, and a ragged one
    of its values and then its row splits.
    """

    def __init__(self, name: str, declared: SignatureDef, session: Session) -> None:
        self.name = name
        self.inputs = _by_key(declared.inputs, session.graph)
        """The tensor of the graph that each input key feeds."""
        self.outputs = _by_key(declared.outputs, session.graph)
        """The tensor of the graph that each output key fetches."""
        self._session = session
        self._defaults = {
            key: np.asarray(tensors.read_tensor(value))
            for key, value in declared.defaults.items()
        }

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.inputs), ", ".join(self.outputs)
        return f"<Signature {self.name}({inputs}) -> {outputs}>"

    def __call__(self, /, *only: Any, **inputs: Any) -> dict[str, Any]:
        """Runs the signature. If it has only one input, that needs no key."""
        try:
            if only:
                require(
                    len(only) == len(self.inputs) == 1 and not inputs,
                    f"takes its inputs by key: {', '.join(self.inputs) or 'none'}",
                )
                inputs = dict(zip(self.inputs, only, strict=True))
            feeds = self._feeds(self._defaults | inputs)
            results = self._session.run(list(self.outputs.values()), feeds)
        except OpError as error:
            raise error.within(f"signature {self.name!r}") from error.__cause__
        return {
            key: tuple(result) if isinstance(result, list) else result
            for key, result in zip(self.outputs, results, strict=True)
        }

    def _feeds(self, inputs: Mapping[str, Any]) -> dict[Output[Any], Any]:
        feeds: dict[Output[Any], Any] = {}
        for key, value in inputs.items():
            if key not in self.inputs:
                hint = suggestion(key, self.inputs) or f"; it has {list(self.inputs)}"
                raise InvalidArgumentError(f"has no input {key!r}{hint}")
            parts = parts_of(self.inputs[key])
            values = value if isinstance(self.inputs[key], tuple) else [value]
            require(
                isinstance(values, literals.SEQUENCES) and len(values) == len(parts),
                f"input {key!r} is sparse or ragged, and takes {len(parts)} arrays",
            )
            feeds.update(zip(parts, values, strict=True))
        if missing := [key for key in self._required if key not in inputs]:
            raise InvalidArgumentError(
                f"needs the input {', '.join(map(repr, missing))}"
            )
        return feeds

    @cached_property
    def _required(self) -> list[str]:
        """The inputs that an output depends on, and that the graph cannot supply."""
        read = {x for each in operations_of(self) for x in each.inputs}
        read.update(y for each in self.outputs.values() for y in parts_of(each))
        return [
            key
            for key, given in self.inputs.items()
            if any(x in read and _needs_feed(x) for x in parts_of(given))
        ]


def operations_of(signature: ModelSignature) -> list[Operation]:
    """What a call with every input runs."""
    fetches = [y for each in signature.outputs.values() for y in parts_of(each)]
    targets = [y for y in signature.outputs.values() if isinstance(y, Operation)]
    feeds = [x for each in signature.inputs.values() for x in parts_of(each)]
    return list(needed_operations(fetches, targets, feeds))


def parts_of(member: Any) -> tuple[Output[Any], ...]:
    """The tensors behind an input or output key. An op run for its effect has none."""
    if isinstance(member, tuple):
        return member
    return (member,) if isinstance(member, Output) else ()


def flattened(members: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a sparse or ragged "key" become "key.0", "key.1" and so on."""
    flat = {}
    for key, member in members.items():
        if isinstance(member, tuple):
            flat.update({f"{key}.{place}": part for place, part in enumerate(member)})
        else:
            flat[key] = member
    return flat


def _needs_feed(tensor: Output[Any]) -> bool:
    sources = needed_operations([tensor], (), ())
    return any(each.type == "Placeholder" for each in sources)


def _by_key(declared: Mapping[str, TensorInfo], graph: Graph) -> Mapping[str, Any]:
    return MappingProxyType(
        {key: _member(declared[key], graph) for key in sorted(declared)}
    )


def _member(info: TensorInfo, graph: Graph) -> Any:
    if info.WhichOneof("encoding") != "name":
        return tuple(map(graph.output, tensor_names(info)))
    if ":" not in info.name and not graph.operation(info.name).outputs:
        return graph.operation(info.name)
    return graph.output(info.name)
