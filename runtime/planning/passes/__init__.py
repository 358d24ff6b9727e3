"""The passes that make a plan faster. Each changes a `Program`, in this order."""

from collections.abc import Callable

from opwright.runtime.planning.passes.constant_folding import fold_constants
from opwright.runtime.planning.passes.fusion import fuse_kernels
from opwright.runtime.planning.passes.inlining import inline_calls
from opwright.runtime.planning.passes.loop_hoisting import loop
from opwright.runtime.planning.passes.weight_caching import cache_weights
from opwright.runtime.planning.steps import Program

PASSES: tuple[Callable[[Program], None], ...] = (
    inline_calls,
    fold_constants,
    cache_weights,
    loop,
    fuse_kernels,
)
