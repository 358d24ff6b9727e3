"""The passes that make a plan faster. Each changes a `Program`, in this order."""

from collections.abc import Callable

from opwright.runtime.planning.passes.constant_folding import fold
from opwright.runtime.planning.passes.fusion import fuse
from opwright.runtime.planning.passes.inlining import inline
from opwright.runtime.planning.passes.looping import loop
from opwright.runtime.planning.passes.weight_caching import settle
from opwright.runtime.planning.steps import Program

PASSES: tuple[Callable[[Program], None], ...] = (inline, fold, settle, loop, fuse)
