"""Runs a computation under autograd, the `torch.func` transforms and tracing."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch
from torch.autograd import forward_ad

from opwright.runtime.bridges import derivatives, framework_kernels, sizes
from opwright.runtime.bridges.batching import batched
from opwright.runtime.bridges.computation import Computation
from opwright.runtime.bridges.torch import names, recipes
from opwright.runtime.bridges.torch.names import Name
from opwright.runtime.bridges.torch.tensors import (
    Tensors,
    are_plain,
    as_array,
    as_tensor,
    device_of,
    is_tracing,
    shape_of,
    torch_dtype,
)
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import FailedPreconditionError, OpError
from opwright.runtime.values.private import torch as private
from opwright.runtime.values.weak import WeakValueMap


class _PyTorch(Tensors):
    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Any:
        return _apply(computation, tensors)


FRAMEWORK = _PyTorch()


def _apply(computation: Computation, tensors: Sequence[Any]) -> Any:
    if private.are_transforms_active():
        mapped = private.below_vmap(tensors, partial(_mapped, computation))
        return _Transformed.apply(computation, *tensors) if mapped is None else mapped
    if are_plain(tensors):
        if torch.is_grad_enabled() or private.is_forward_mode_active():
            return _record(computation, *tensors)
        return _run(computation, tensors)
    if any(map(private.is_legacy_batched, tensors)):
        return _legacy_vmap(computation, tensors)
    return _dispatch(computation, tensors)


def _legacy_vmap(computation: Computation, tensors: Sequence[Any]) -> list[Any]:
    """Serves `jacobian(vectorize=True)` and `grad(is_grads_batched=True)`."""
    inputs, levels = zip(*map(private.remove_legacy_batch, tensors), strict=True)
    level = max(levels)
    axes = [0 if each else None for each in levels]
    outputs = _mapped(computation, len(inputs[levels.index(level)]), inputs, axes)
    return [private.add_legacy_batch(y, 0, level) for y in outputs]


def _run(computation: Computation, tensors: Sequence[Any]) -> list[Any]:
    """Runs the kernel for the tensors' device, or else the NumPy one."""
    if computation.is_stateful and computation.may_draw_secretly:
        _refuse_recomputation(computation)
    if FRAMEWORK.name in computation.frameworks:
        device = device_of(tensors)
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            outputs = framework_kernels.run_kernel(
                computation, FRAMEWORK, device.type, tensors, lambda x: x.to(device)
            )
        if outputs is not None:
            return _unaliased(outputs, tensors)
    return list(map(as_tensor, computation.run(list(map(as_array, tensors)))))


def _refuse_recomputation(computation: Computation) -> None:
    if private.is_in_backward() and not computation.provenance.is_derivative:
        raise FailedPreconditionError(
            f"{computation.provenance}: checkpointing would draw other random values "
            "in the backward pass; draw from a parameter `rng: np.random.Generator`, "
            "and not from np.random"
        )


def _unaliased(outputs: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
    """Compiled code expects contiguous outputs that share memory with nothing."""
    taken, found = {x.untyped_storage().data_ptr() for x in inputs}, []
    for y in outputs:
        is_own = y.untyped_storage().data_ptr() not in taken and not y.storage_offset()
        found.append(
            y.detach().contiguous()
            if is_own
            else y.clone(memory_format=torch.contiguous_format).detach()
        )
        taken.add(found[-1].untyped_storage().data_ptr())
    return found


def _save(
    ctx: Any,
    computation: Computation,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    needs: tuple[bool, ...] = (),
) -> None:
    """Given the `needs`, keeps only what is read: the rest may be freed or changed."""
    ctx.set_materialize_grads(False)
    ctx.computation = computation
    ctx.shapes = () if computation.has_shapes else list(map(shape_of, outputs))
    known = [*inputs[: len(computation.inputs)], *outputs]
    ctx.saved = range(len(known))
    given = computation.differentiable
    if len(given) < len(outputs):
        ctx.mark_non_differentiable(
            *[y for p, y in enumerate(outputs) if p not in given]
        )
    if any(needs) and len(given) == 1:
        try:
            derivative = derivatives.gradient(
                computation, _true(needs), given, ctx.shapes
            )
            ctx.saved = [place for place in derivative.reads if place < len(known)]
        except OpError:
            pass  # it is raised again if the gradient is ever asked for
    ctx.save_for_backward(*[known[place] for place in ctx.saved])
    if private.is_forward_mode_active():
        ctx.save_for_forward(*known)


@cache
def _true(flags: tuple[bool, ...]) -> tuple[int, ...]:
    return tuple(itertools.compress(itertools.count(), flags))


def _backward(ctx: Any, needs: tuple[bool, ...], grads: Sequence[Any]) -> list[Any]:
    computation = ctx.computation
    found: list[Any] = [None] * len(needs)
    given = tuple([p for p in computation.differentiable if grads[p] is not None])
    if given:
        gradient = derivatives.gradient(computation, _true(needs), given, ctx.shapes)
        known = dict(zip(ctx.saved, ctx.saved_tensors, strict=True))
        known.update(enumerate(grads, len(computation.inputs) + len(grads)))
        tensors = [known[place] for place in gradient.reads]
        results = _apply(gradient.computation, tensors)
        for place, result in zip(gradient.gives, results, strict=False):
            found[place] = result
    return found


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        return None, *_backward(ctx, ctx.needs_input_grad[1:], grads)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Any, ...]:
        computation = ctx.computation
        given = tuple([p for p in computation.varying if tangents[p] is not None])
        wanted = computation.differentiable
        derivative = derivatives.tangent(computation, wanted, given, ctx.shapes)
        # PyTorch turns forward mode off here, so an outer `jvp` would get zero.
        with private.set_forward_mode(True):
            saved = [forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors]
            known = [*saved, *tangents]
            results = _apply(
                derivative.computation, [known[p] for p in derivative.reads]
            )
        found = dict(zip(derivative.gives, results, strict=False))
        return tuple(
            found[p] if p in found else torch.zeros_like(y) if p in wanted else None
            for p, y in enumerate(saved[len(computation.inputs) :])
        )


class _Recorded(_Differentiable):
    @staticmethod
    def forward(ctx: Any, computation: Computation, *tensors: Any) -> tuple[Any, ...]:
        outputs = (_run if are_plain(tensors) else _dispatch)(computation, tensors)
        _save(ctx, computation, tensors, outputs, ctx.needs_input_grad[1:])
        return tuple(outputs)


# `Function.apply` first looks for `torch.func` transforms, which its callers have done.
_record = super(torch.autograd.Function, _Recorded).apply


class _Transformed(_Differentiable):
    """The form that the `torch.func` transforms need, which is slower."""

    @staticmethod
    def forward(computation: Computation, *tensors: Any) -> tuple[Any, ...]:
        return tuple(_dispatch(computation, tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        _save(ctx, inputs[0], inputs[1:], output)

    @staticmethod
    def vmap(info: Any, axes: Any, computation: Computation, *tensors: Any) -> Any:
        outputs = _mapped(computation, info.batch_size, tensors, axes[1:])
        return tuple(outputs), (0,) * len(outputs)


_computations: WeakValueMap[tuple[Name, str], Computation] = WeakValueMap()
_traced: set[Computation] = set()  # a traced program may call these at any time


def operator_call(computation: Computation, tensors: Sequence[Any]) -> tuple[Any, Any]:
    """Returns the internal operator that runs `computation`, and its arguments."""
    provenance = computation.provenance
    name = names.name_of(provenance.op_type)
    recipe = computation.cached("recipe", recipes.recipe_of)
    if revision := names.revision_of(provenance.op_type):
        recipe += f" revision {revision}"  # code compiled earlier keeps the earlier op
    if torch.compiler.is_compiling():
        # The cache of compiled code must notice that a shape rule has been edited.
        found = _output_shapes(computation, tensors)
        pairs = zip(computation.outputs, found, strict=True)
        recipe += " -> " + ", ".join(f"{dtypes.name_of(y.dtype)}{x}" for y, x in pairs)
    _computations[name, recipe] = computation
    operator = names.internal_name(
        name.op, provenance.is_derivative, computation.is_stateful
    )
    return internal_operator(name, operator), (list(tensors), recipe)


def _dispatch(computation: Computation, tensors: Sequence[Any]) -> Any:
    operator, arguments = operator_call(computation, tensors)
    if is_tracing():
        _traced.add(computation)
    return operator(*arguments)


def _computation_of(name: Name, recipe: str) -> Computation:
    found = _computations.get((name, recipe))
    if found is None:
        op_type: Any = names.op_named(name)
        found = _computations[name, recipe] = recipes.computation_of(op_type, recipe)
        _traced.add(found)
    return found


_operators: dict[tuple[Name, str], Any] = {}


def internal_operator(name: Name, operator: str) -> Any:
    """Returns an operator that takes tensors and the recipe of their computation."""
    if (name, operator) not in _operators:
        _operators[name, operator] = None  # defining it looks it up, which comes here
        _operators[name, operator] = _define(name, operator)
    return _operators[name, operator]


def _define(name: Name, operator: str) -> Any:
    """`custom_op` would do, but its checks take as long as a small kernel."""
    library, qualified = _library(name.namespace), f"{name.namespace}::{operator}"
    is_stateful = operator.endswith("__stateful")
    library.define(
        f"{operator}(Tensor[] inputs, str recipe) -> Tensor[]",
        tags=[torch.Tag.pt2_compliant_tag]
        + [torch.Tag.nondeterministic_seeded] * is_stateful,
    )
    op = own_operator(name.namespace, operator)
    library.impl(op, partial(_kernel, name), "CompositeExplicitAutograd")
    library.impl(op, partial(_autograd, name, op), "Autograd")
    torch.library.register_fake(op, partial(_fake, name), lib=library)
    torch.library.register_vmap(op, partial(_batched, name), lib=library)
    if is_stateful:
        private.keep_in_order(library, qualified)
    return op


@cache
def _library(namespace: str) -> Any:
    """PyTorch removes a library's operators once it is collected."""
    return torch.library.Library(namespace, "FRAGMENT")


def own_operator(namespace: str, operator: str) -> Any:
    """Looks an operator up without defining it on demand; None if there is none."""
    ops = getattr(torch.ops, namespace)
    try:
        return (vars(ops).get(operator) or type(ops).__getattr__(ops, operator)).default
    except AttributeError:
        return None


def _kernel(name: Name, inputs: list[Any], recipe: str) -> list[Any]:
    device = device_of(inputs)
    return [y.to(device) for y in _run(_computation_of(name, recipe), inputs)]


def _autograd(name: Name, op: Any, inputs: list[Any], recipe: str) -> list[Any]:
    if (torch.is_grad_enabled() and any(x.requires_grad for x in inputs)) or (
        private.is_forward_mode_active()
        and any(forward_ad.unpack_dual(x).tangent is not None for x in inputs)
    ):
        return list(_record(_computation_of(name, recipe), *inputs))
    if are_plain(inputs):
        return _run(_computation_of(name, recipe), inputs)
    with private.below_autograd():
        return op(inputs, recipe)  # type: ignore[no-any-return]


def _output_shapes(computation: Computation, inputs: Sequence[Any]) -> list[Any]:
    return sizes.output_shapes(
        computation, [x.shape for x in inputs], private.size_hint
    )


def _fake(name: Name, inputs: list[Any], recipe: str) -> list[Any]:
    return _empty_outputs(_computation_of(name, recipe), inputs)


def _empty_outputs(computation: Computation, inputs: Sequence[Any]) -> list[Any]:
    device = device_of(inputs)
    is_meta, outputs = device.type == "meta", []
    found = _output_shapes(computation, inputs)
    for y, shape in zip(computation.outputs, found, strict=True):
        if shape is None or (is_meta and any(size is None for size in shape)):
            raise computation.lacks_shapes(
                "a meta tensor" if is_meta else "torch.compile"
            )
        dims = [
            torch.library.get_ctx().new_dynamic_size() if size is None else size
            for size in shape
        ]
        outputs.append(torch.empty(dims, dtype=torch_dtype(y.dtype), device=device))
    return outputs


def _batched(
    name: Name, info: Any, axes: Sequence[Any], inputs: list[Any], recipe: str
) -> tuple[list[Any], list[int]]:
    computation = _computation_of(name, recipe)
    outputs = _mapped(computation, info.batch_size, inputs, axes[0])
    return outputs, [0] * len(outputs)


def _mapped(
    computation: Computation,
    size: Any,
    inputs: Sequence[Any],
    axes: Sequence[int | None],
) -> list[Any]:
    """Maps over the inputs' `axes`. Each output has the batch as its first axis."""
    batches = [
        x.expand(size, *x.shape) if axis is None else x.movedim(axis, 0)
        for x, axis in zip(inputs, axes, strict=True)
    ]
    whole = batched(computation, (size if type(size) is int else None,))
    if whole and all(axes[place] is None for place in whole.shared):
        tensors = [(inputs if p in whole.shared else batches)[p] for p in whole.reads]
        outputs = _apply(whole.computation, tensors)
    elif not size:  # no row can be run, so only a shape rule can tell
        if not computation.has_shapes:
            raise computation.lacks_shapes("vmap over no rows")
        empty = _empty_outputs(computation, [x.new_empty(x.shape[1:]) for x in batches])
        outputs = [y.new_empty((0, *y.shape)) for y in empty]
    else:
        rows = [
            _apply(computation, row)
            for row in zip(*(x.unbind() for x in batches), strict=True)
        ]
        outputs = [torch.stack(column) for column in zip(*rows, strict=True)]
    return list(outputs)
