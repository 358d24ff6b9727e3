"""The private names that we use of PyTorch."""

from typing import Any

import torch

are_transforms_active = torch._C._are_functorch_transforms_active
count_dispatch_modes = torch._C._len_torch_dispatch_stack
has_storage = torch._C._has_storage
is_jit_tracing = torch._C._is_tracing
set_forward_mode = torch.autograd.forward_ad._set_fwd_grad_enabled


def size_hint(size: Any) -> int | None:
    """Returns a symbolic size's value in the traced call; None if data decides it."""
    hint: int | None = size.node.hint
    return hint
