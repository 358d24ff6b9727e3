"""The bridge to PyTorch.

Whatever traces or transforms a program sees one custom op for each bridged op. Plain
eager tensors go straight to the kernel, since the dispatcher would take longer.
"""

from __future__ import annotations

import itertools
import re
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from opwright.runtime.bridges import sizes
from opwright.runtime.bridges.bridge import Bridge, Framework
from opwright.runtime.bridges.computation import Computation
from opwright.runtime.bridges.functions import to_torch
from opwright.runtime.building.wrappers import Op
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError, UnimplementedError
from opwright.runtime.values.private import torch as private
from opwright.runtime.values.shapes import Shape

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


class _PyTorch(Framework):
    title = "PyTorch"

    def tensor(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value
        # A Keras variable, for one.
        return torch.clone(value) if hasattr(value, "__torch_function__") else None

    def dtype_of(self, dtype: Any) -> DType:
        return dtypes.as_dtype(str(dtype).removeprefix("torch."))

    def shape_of(self, tensor: Any) -> Shape:
        return _shape_of(tensor)

    def from_array(self, array: Array) -> Any:
        return as_tensor(np.require(array, array.dtype.type, ["C", "W"]))

    def plain(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return self.dtype_of(value)
        if isinstance(value, torch.SymInt):
            return int(value)
        return float(value) if isinstance(value, torch.SymFloat) else value

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Any:
        return _apply(computation, tensors)


class _Function:
    """What users call. `torch.compile` may look into this, but no further."""

    def __init__(self, wrapper: type[Op], scope: Scope) -> None:
        self._wrapper = wrapper
        self._bridge = Bridge(wrapper, _PyTorch(), scope)
        self._call = torch.compiler.allow_in_graph(self._bridge.function())
        self._bridge.described(self)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"to_torch({self._wrapper.__name__})"

    def __reduce__(self) -> tuple[Any, ...]:
        return to_torch, (self._wrapper,)  # a module that holds it can be saved

    def custom_op(self, /, *arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        """The custom op of a call and its arguments, for `torch.library.opcheck`."""
        (computation, _), tensors = self._bridge.bind(arguments, keywords)
        _traced.add(computation)
        return _custom_op(computation), (tensors, _key_of(computation))


def function_of(wrapper: type[Op], scope: Scope) -> Callable[..., Any]:
    """`wrapper`'s op as a function of tensors."""
    return _Function(wrapper, scope)


def _apply(computation: Computation, tensors: Sequence[Any]) -> Any:
    if private.are_transforms_active():
        return _Transformed.apply(computation, *tensors)
    if _are_plain(tensors):
        return _Eager.apply(computation, *tensors)
    return _custom_op(computation)(list(tensors), _key_of(computation))


def _are_plain(tensors: Sequence[Any]) -> bool:
    """Whether these are real tensors on the CPU, and nothing is tracing."""
    for tensor in tensors:
        if not (
            type(tensor) in _PLAIN_TYPES
            and tensor.is_cpu
            and private.has_storage(tensor)
        ):
            return False
    return not private.count_dispatch_modes() and not torch.compiler.is_compiling()


def _shape_of(tensor: Any) -> Shape:
    shape = tensor.shape
    if type(tensor) in _PLAIN_TYPES and not private.count_dispatch_modes():
        return tuple(shape)
    return tuple([size if type(size) is int else None for size in shape])


def as_array(tensor: Any) -> Any:
    """A tensor's values, which are not copied if they are on the CPU."""
    if tensor.dtype is torch.bfloat16:
        bits = tensor.detach().resolve_neg().view(torch.int16)
        return bits.numpy(force=True).view(dtypes.named("bfloat16"))
    return tensor.numpy(force=True)


def as_tensor(array: Array) -> Any:
    """A tensor that shares the memory of `array`."""
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).detach()
    return torch.from_numpy(array)


def _run(computation: Computation, tensors: Sequence[Any]) -> list[Any]:
    return list(map(as_tensor, computation.run(list(map(as_array, tensors)))))


def _save(
    ctx: Any,
    computation: Computation,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    needs: Sequence[bool] = (),
) -> None:
    """Given the `needs`, keeps only what is read: the rest may be freed or changed."""
    ctx.set_materialize_grads(False)
    ctx.computation = computation
    ctx.shapes = () if computation.has_shapes else list(map(_shape_of, outputs))
    known = [*inputs, *outputs]
    ctx.saved = range(len(known))
    if any(needs) and len(given := computation.differentiable) == 1:
        try:
            reads = computation.gradient(_wanted(needs), given, ctx.shapes).reads
            ctx.saved = [place for place in reads if place < len(known)]
        except OpError:
            pass  # it is raised again if the gradient is ever asked for
    ctx.save_for_backward(*[known[place] for place in ctx.saved])


def _wanted(needs: Sequence[bool]) -> tuple[int, ...]:
    return tuple(itertools.compress(itertools.count(), needs))


def _backward(ctx: Any, needs: Sequence[bool], grads: Sequence[Any]) -> list[Any]:
    computation = ctx.computation
    found: list[Any] = [None] * len(computation.inputs)
    given = tuple([p for p in computation.differentiable if grads[p] is not None])
    if given:
        gradient = computation.gradient(_wanted(needs), given, ctx.shapes)
        known = dict(zip(ctx.saved, ctx.saved_tensors, strict=True))
        known.update(enumerate(grads, len(found) + len(grads)))
        tensors = [known[place] for place in gradient.reads]
        if not torch.is_grad_enabled() and _is_eager(tensors):
            results: Sequence[Any] = _run(gradient.computation, tensors)
        else:
            results = _apply(gradient.computation, tensors)
        for place, result in zip(gradient.gives, results, strict=False):
            found[place] = result
    return found


def _is_eager(tensors: Sequence[Any]) -> bool:
    return _are_plain(tensors) and not private.are_transforms_active()


class _Bridged(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        return None, *_backward(ctx, ctx.needs_input_grad[1:], grads)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> None:
        raise UnimplementedError(
            f"{ctx.computation.origin} has no forward-mode derivative; use a reverse-"
            "mode one, such as torch.func.jacrev"
        )


class _Eager(_Bridged):
    @staticmethod
    def forward(ctx: Any, computation: Computation, *tensors: Any) -> tuple[Any, ...]:
        ctx.computation, outputs = computation, _run(computation, tensors)
        if any(needs := ctx.needs_input_grad[1:]):
            _save(ctx, computation, tensors, outputs, needs)
        return tuple(outputs)


class _Transformed(_Bridged):
    """`torch.func.grad` cannot use the gradient that a custom op registers."""

    generate_vmap_rule = True

    @staticmethod
    def forward(computation: Computation, *tensors: Any) -> tuple[Any, ...]:
        return tuple(_custom_op(computation)(list(tensors), _key_of(computation)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        _save(ctx, inputs[0], inputs[1:], output)


# A custom op takes only tensors and plain values, so a key stands for its computation.
_keys: weakref.WeakKeyDictionary[Computation, str] = weakref.WeakKeyDictionary()
_computations: weakref.WeakValueDictionary[str, Computation] = (
    weakref.WeakValueDictionary()
)
_traced: set[Computation] = set()  # compiled code may call these at any time
_numbers = itertools.count()


def _key_of(computation: Computation) -> str:
    key = _keys.get(computation)
    if key is None:
        # PyTorch's cache of compiled code lasts longer than a process and its numbers.
        forms = [f"{dtypes.name_of(y.dtype)}{y.shape}" for y in computation.outputs]
        key = _keys[computation] = f"{next(_numbers)} {' '.join(forms)}"
        _computations[key] = computation
    return key


def _custom_op(computation: Computation) -> Any:
    origin = computation.origin
    name = re.sub(r"\W", "_", origin.op_type.name) + "_backward" * origin.order
    is_stateful = computation.is_stateful
    return _registered(name + "_stateful" * is_stateful, is_stateful)


@cache
def _registered(name: str, is_stateful: bool) -> Any:
    op = torch.library.custom_op(
        f"opwright::{name}",
        _kernel,
        mutates_args=(),
        schema="(Tensor[] inputs, str computation) -> Tensor[]",
        tags=[torch.Tag.nondeterministic_seeded] * is_stateful,
    )
    op.register_fake(_fake)
    op.register_vmap(_batched)
    op.register_autograd(_op_backward, setup_context=_op_setup)
    if is_stateful:
        op.register_effect(torch.library.EffectType.ORDERED)
    return getattr(torch.ops.opwright, name).default


def _kernel(inputs: list[Any], key: str) -> list[Any]:
    outputs = _run(_computations[key], inputs)
    return [y.to(_device_of(inputs)) for y in outputs]


def _device_of(inputs: Sequence[Any]) -> Any:
    return next((x.device for x in inputs if not x.is_cpu), "cpu")


def _op_setup(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
    tensors, key = inputs
    _save(ctx, _computations[key], tensors, output, [x.requires_grad for x in tensors])


def _op_backward(ctx: Any, grads: Sequence[Any]) -> tuple[list[Any], None]:
    return _backward(ctx, ctx.needs_input_grad[0], grads), None


def _fake(inputs: list[Any], key: str) -> list[Any]:
    computation = _computations[key]
    _traced.add(computation)
    outputs = []
    found = sizes.output_shapes(
        computation, [x.shape for x in inputs], private.size_hint
    )
    for y, shape in zip(computation.outputs, found, strict=True):
        is_meta = str(_device_of(inputs)) == "meta"
        if shape is None or (is_meta and any(size is None for size in shape)):
            raise computation.lacks_shapes(
                "a meta tensor" if is_meta else "torch.compile"
            )
        dims = [
            torch.library.get_ctx().new_dynamic_size() if size is None else size
            for size in shape
        ]
        dtype = getattr(torch, dtypes.name_of(y.dtype))
        outputs.append(torch.empty(dims, dtype=dtype, device=_device_of(inputs)))
    return outputs


def _batched(
    info: Any, axes: Sequence[Any], inputs: list[Any], key: str
) -> tuple[list[Any], list[int]]:
    computation = _computations[key]
    batches = [
        x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
        for x, axis in zip(inputs, axes[0], strict=True)
    ]
    if computation.is_elementwise:
        whole = computation.resized(tuple(map(_shape_of, batches)))
        return list(_custom_op(whole)(batches, _key_of(whole))), [0]
    if not info.batch_size:  # no row can be run, so only a shape rule can tell
        if not computation.has_shapes:
            raise computation.lacks_shapes("vmap over no rows")
        empty = _fake([x.new_empty(x.shape[1:]) for x in batches], key)
        return [y.new_empty((0, *y.shape)) for y in empty], [0] * len(empty)
    op = _custom_op(computation)
    rows = [op([x[row] for x in batches], key) for row in range(info.batch_size)]
    outputs = [torch.stack(column) for column in zip(*rows, strict=True)]
    return outputs, [0] * len(outputs)
