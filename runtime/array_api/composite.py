"""Runs the body of an `@ow.op(composite=True)` on a backend's tensors."""

from __future__ import annotations

import inspect
import linecache
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from opwright.runtime.array_api import rebinding
from opwright.runtime.array_api.array import Array, backend_of, lifted
from opwright.runtime.array_api.backend import Backend, Tensor
from opwright.runtime.array_api.backends.ops import OpsBackend
from opwright.runtime.array_api.dispatch import StandIn, mapped
from opwright.runtime.array_api.generator import Generator
from opwright.runtime.array_api.promotion import as_array, cast
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.parameters import with_inputs_first
from opwright.runtime.ops.signature import Signature
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import InternalError, OpError, as_op_error

is_running: ContextVar[bool] = ContextVar("in a body", default=False)


class NumPyBody:
    """A composite's body that is written with NumPy. Calling it takes `Array`s."""

    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        self.function = function
        names = [arg.name for arg in signature.inputs if not arg.rng]
        rebound = rebinding.rebound(function)
        vars(rebound)["__signature__"] = inspect.signature(function)
        self._rebound = with_inputs_first(rebound, names)
        # Like any composite's body, it takes one argument before the inputs.
        first = inspect.Parameter("_", inspect.Parameter.POSITIONAL_ONLY)
        rest = inspect.signature(self._rebound).parameters.values()
        self.__signature__ = inspect.Signature([first, *rest])

    def __call__(self, backend: Backend, /, *inputs: Any, **attrs: Any) -> Any:
        for name, value in attrs.items():
            if type(value) is np.ndarray:
                attrs[name] = rebinding.read_only(value, f"the attr {name}")
            elif isinstance(value, Array):  # the seed, the one input passed by name
                attrs[name] = Generator(value.tensor, backend)
        return self._rebound(*inputs, **attrs)

    def expand(self, call: Call, scope: Scope, operands: Sequence[Any]) -> Any:
        """Adds the body's ops to `scope`, and gives its result as operands."""
        grouped = call.outputs.group(
            run(call, OpsBackend(scope), operands, may_draw=False)
        )
        return grouped[0] if len(grouped) == 1 else tuple(grouped) or None


def run(
    call: Call, backend: Backend, tensors: Sequence[Tensor], may_draw: bool = True
) -> list[Tensor]:
    """The flat outputs of a traced op for its flat inputs, in the declared dtypes."""
    token = is_running.set(True)
    try:
        # Where the body runs for each call, any draw is as fresh as NumPy's.
        if may_draw and tensors and all(map(backend.is_eager, tensors)):
            result = _result(call, backend, tensors)
        else:
            result = _result_without_draws(call, backend, tensors)
        values = call.outputs.flatten(result, "the body")
        return [_output(call, place, x, backend) for place, x in enumerate(values)]
    except Exception as error:
        raise _located(error) from error
    finally:
        is_running.reset(token)


def _result(call: Call, backend: Backend, tensors: Sequence[Tensor]) -> Any:
    arrays, layout = [], call.inputs
    for tensor, dtype, name in zip(tensors, layout.dtypes, layout.names, strict=True):
        arrays.append(x := Array(tensor, np.dtype(dtype), backend))
        x.read_only = f"the input {name}"
    body: Any = call.function("composite")
    return body(backend, *layout.group(arrays))


def _result_without_draws(
    call: Call, backend: Backend, tensors: Sequence[Tensor]
) -> Any:
    """Also catches a draw in code that is not rebound, such as SciPy's."""
    for _ in range(2):  # the first time, another thread may have drawn
        state = _global_state()
        result = _result(call, backend, tensors)
        if state == _global_state():
            return result
    rebinding.refuse_draw()


def _global_state() -> Any:
    """What a draw from NumPy's global generator would change."""
    state: Any = np.random.get_state(legacy=False)
    if "pos" not in state["state"]:  # another bit generator than the default
        return repr(state)
    return state["state"]["pos"], state["state"]["key"][0], state["has_gauss"]


def _output(call: Call, place: int, value: Any, backend: Backend) -> Tensor:
    """A result cast to its declared dtype, as a kernel's is."""
    dtype, name = np.dtype(call.outputs.dtypes[place]), call.outputs.names[place]
    x = value if type(value) is Array else as_array(value)
    if x.dtype is not dtype and x.dtype != dtype:
        kinds = [_generality(each) for each in (x.dtype, dtype)]
        if kinds[0] > kinds[1]:
            raise InternalError(
                f"the body gave {x.dtype} for {name}, which is {dtype}; convert it "
                "with .astype(), or change the annotation"
            )
        x = cast(x, dtype)
    tensor = lifted(x, backend).tensor
    is_constant = place in call.outputs.non_differentiable
    return backend.stop_gradient(tensor) if is_constant else tensor


def _generality(dtype: np.dtype[Any]) -> int:
    if dtypes.is_inexact(dtype):
        return 2 if dtype.kind == "c" else 1
    return 0 if dtype.kind in "biu" else 3


def _located(error: Exception) -> OpError:
    """`error` as one of ours, with the line of the user's code that raised it."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, OpError):
        cause = cause.__cause__  # NumPy wraps the errors of a conversion
    ours = cause or as_op_error(error, "the body")
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if rebinding.is_users(frame.f_globals)
    ]
    if not frames:
        return type(ours)(*ours.args)
    file, line = frames[-1]
    source = linecache.getline(file, line).strip()
    return type(ours)(f"{file}:{line}: {ours}" + (source and f"\n    {source}"))


def call_op(
    op: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """Calls another op from a body, on the tensors behind its arrays."""
    backends: list[Backend] = []

    def unwrap(value: Any) -> Any:
        if isinstance(value, Generator):
            value = value.integers(2**31 - 1, size=4)
        if isinstance(value, Array):
            backends.extend(filter(None, [backend_of([value])]))
            return value.tensor
        return value.original if isinstance(value, StandIn) else value

    def wrap(tensor: Any) -> Any:
        if tensor is None or not backends:
            return tensor if tensor is None else as_array(tensor)
        return Array(tensor, backends[0].dtype(tensor), backends[0])

    named = {name: mapped(unwrap, value) for name, value in keywords.items()}
    return mapped(wrap, op(*mapped(unwrap, tuple(args)), **named))
