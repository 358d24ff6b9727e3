"""Writes a computation as text, from which another process can build it again.

An operator's arguments must be tensors and plain values, and a saved program keeps only
those. So the text holds the op's constants and attrs, and never a mere reference.
"""

from __future__ import annotations

import base64
import enum
import json
import uuid
from typing import Any

import numpy as np

from opwright.runtime.bridges import derivatives
from opwright.runtime.bridges.batching import batched
from opwright.runtime.bridges.building import build_call
from opwright.runtime.bridges.computation import Computation, Provenance
from opwright.runtime.bridges.state import state_named
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import FailedPreconditionError
from opwright.runtime.values.shapes import Spec


def recipe_of(computation: Computation) -> str:
    """Returns the text of a computation, as JSON."""
    provenance = computation.provenance
    parts = {
        "inputs": _encoded(provenance.inputs),
        "attrs": {name: _encoded(value) for name, value in provenance.attrs.items()},
        "steps": provenance.steps,
        "state": provenance.state.token,
    }
    return json.dumps({name: part for name, part in parts.items() if part})


def computation_of(op_type: OpType, recipe: str) -> Computation:
    """Builds the computation that `recipe` describes. Text after it is ignored."""
    parts, _ = json.JSONDecoder().raw_decode(recipe)
    try:
        inputs = _decoded(parts.get("inputs", []))
        attrs = {name: _decoded(x) for name, x in parts.get("attrs", {}).items()}
    except FailedPreconditionError as error:
        raise error.within(op_type.name) from None
    kept = state_named(parts.get("state", ""))
    found: Any = build_call(Provenance(op_type, inputs, attrs, (), kept)).computation
    for name, *arguments in _tuples(parts.get("steps", [])):
        found = _STEPS[name](found, *arguments).computation
    computation: Computation = found
    return computation


_STEPS: dict[str, Any] = {
    "gradient": derivatives.gradient,
    "tangent": derivatives.tangent,
    "batched": batched,
}


def _encoded(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OSUT":
        dtype = dtypes.of_storage(value.dtype)
        data = np.asarray(value, np.dtype(dtype).newbyteorder("<")).tobytes()
        shape = value.shape if isinstance(value, np.ndarray) else None
        return {"array": [dtypes.name_of(dtype), shape, _encoded(data)]}
    if isinstance(value, np.ndarray):
        return {"objects": [_encoded(value.reshape(-1).tolist()), value.shape]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return list(map(_encoded, value))
    if isinstance(value, Spec):
        return {"tensor": [dtypes.name_of(value.dtype), value.shape]}
    if isinstance(value, type | np.dtype):
        return {"dtype": dtypes.name_of(dtypes.as_dtype(value))}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    return {"local": [type(value).__name__, uuid.uuid4().hex]}


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return list(map(_decoded, value))
        case {"tensor": [dtype, shape]}:
            return Spec(dtypes.named(dtype), _tuples(shape))
        case {"array": [dtype, shape, data]}:
            storage = np.dtype(dtypes.named(dtype))
            flat = np.frombuffer(_decoded(data), storage.newbyteorder("<")).astype(
                storage
            )
            return flat[0] if shape is None else flat.reshape(shape)
        case {"objects": [items, shape]}:
            return object_array(_decoded(items), tuple(shape))
        case {"dtype": name}:
            return dtypes.named(name)
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case {"bytes": text}:
            return base64.b64decode(text)
        case {"local": [kind, _]}:
            raise FailedPreconditionError(
                f"this program was traced with a {kind} that existed only in the "
                "process that saved it; pass tensors, numbers and strings instead"
            )
    return value


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
