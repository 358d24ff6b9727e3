"""The passes that make a plan faster. Each says in a `remark` why it left a step."""

from opwright.runtime.planning.loops import blocks_of, link_loops, nodes_in
from opwright.runtime.planning.passes.constant_folding import fold_constants
from opwright.runtime.planning.passes.fusion import fuse_kernels
from opwright.runtime.planning.passes.inlining import inline_calls
from opwright.runtime.planning.passes.loop_compilation import compile_loops
from opwright.runtime.planning.passes.loop_hoisting import (
    hoist_invariants,
    mark_invariants,
)
from opwright.runtime.planning.passes.weight_caching import cache_weights
from opwright.runtime.planning.steps import Program

# Compiling a node can take as long as a hundred runs of it.
MAX_COMPILED_NODES = 10_000


def optimize(program: Program) -> None:
    """Applies every pass to `program` and to the blocks of its loops."""
    inline_calls(program)
    for block in blocks_of(program):
        fold_constants(block)
    for block in blocks_of(program):
        hoist_invariants(block)
    link_loops(program)
    nodes = [x for x in nodes_in(program.steps) if x.interfaces.lowering]
    if is_too_long := len(nodes) > MAX_COMPILED_NODES:
        for node in nodes:
            node.remark = "the plan is so long that compiling it would take too long"
    for block in blocks_of(program):
        compile_loops(block)
        cache_weights(block)
        mark_invariants(block)
        if not is_too_long:
            fuse_kernels(block)
