"""The private names that we use of PyTorch."""

from typing import Any

import torch

add_legacy_batch = torch._add_batch_dim
are_transforms_active = torch._C._are_functorch_transforms_active
count_dispatch_modes = torch._C._len_torch_dispatch_stack
has_storage = torch._C._has_storage
is_jit_tracing = torch._C._is_tracing
is_legacy_batched = torch._C._functorch.is_legacy_batchedtensor
set_forward_mode = torch.autograd.forward_ad._set_fwd_grad_enabled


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
