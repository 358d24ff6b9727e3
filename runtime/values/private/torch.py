"""The private names that we use of PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch import pyfunctorch

add_legacy_batch = torch._add_batch_dim
are_transforms_active = torch._C._are_functorch_transforms_active
below_autograd = torch._C._AutoDispatchBelowAutograd
count_dispatch_modes = torch._C._len_torch_dispatch_stack
has_storage = torch._C._has_storage
is_jit_tracing = torch._C._is_tracing
is_legacy_batched = torch._C._functorch.is_legacy_batchedtensor
set_forward_mode = torch.autograd.forward_ad._set_fwd_grad_enabled


def is_forward_mode_active() -> bool:
    """Returns whether a `dual_level` is open, so that tensors may have tangents."""
    return bool(torch.autograd.forward_ad._current_level >= 0)


def below_vmap(
    tensors: Sequence[Any], rule: Callable[[Any, Any, Any], Sequence[Any]]
) -> list[Any] | None:
    """If the innermost transform is a `vmap`, applies a batching rule; else gives None.

    The rule takes the batch size, the tensors and their batch axes. Its results have
    the batch as their first axis.
    """
    interpreter = pyfunctorch.retrieve_current_functorch_interpreter()
    if not (tensors and isinstance(interpreter, pyfunctorch.VmapInterpreter)):
        return None
    level, functorch = interpreter.level(), torch._C._functorch
    live = map(functorch.unwrap_if_dead, tensors)  # such as those that a `vjp` saved
    pairs = [functorch._unwrap_batched(x, level) for x in live]
    inputs, axes = zip(*pairs, strict=True)
    if all(axis is None for axis in axes):
        return None
    with interpreter.lower():
        outputs = rule(interpreter.batch_size(), inputs, axes)
    return [functorch._add_batch_dim(y, 0, level) for y in outputs]


def hide_from_dynamo(function: Any) -> None:
    """Keeps Dynamo out of `function` and all that it calls, after a graph break too.

    `torch.compiler.disable` would do, but it slows each call and bars `allow_in_graph`.
    """
    from torch._dynamo import eval_frame, types

    skip = types.FrameAction.SKIP
    strategy = types.FrameExecStrategy(skip, skip)
    eval_frame.set_code_exec_strategy(function.__code__, strategy)


def keep_in_order(library: Any, operator: str) -> None:
    """Declares that calls of an operator must not be dropped, merged or reordered."""
    library._register_effectful_op(operator, torch.library.EffectType.ORDERED)


def is_in_backward() -> bool:
    """Returns whether autograd is running a backward pass on this thread."""
    return bool(torch._C._current_graph_task_id() != -1)


def remove_legacy_batch(tensor: Any) -> tuple[Any, int]:
    """Returns a tensor of the old `vmap` with its batch axis first, and its level.

    Any other tensor has level 0.
    """
    if not is_legacy_batched(tensor):
        return tensor, 0
    for level in range(1, 64):
        plain = torch._remove_batch_dim(tensor, level, 1, 0)
        if not is_legacy_batched(plain):
            return plain, level
    raise NotImplementedError("vectorize=True cannot be nested; use torch.func.jacrev")


def size_hint(size: Any) -> int | None:
    """Returns a symbolic size's value in the traced call; None if data decides it."""
    hint: int | None = size.node.hint
    return hint
