"""Loop-invariant code motion: computes once what is the same in every iteration."""

from __future__ import annotations

from collections.abc import Sequence

from opwright.runtime.planning.loops import Loop, loops_in
from opwright.runtime.planning.passes.weight_caching import (
    is_free_of_side_effects,
    reads_variable,
)
from opwright.runtime.planning.steps import Node, Program, Step


def hoist_invariants(program: Program) -> None:
    """Moves a body's invariant steps to the preheader, and a condition's before it."""
    steps: list[Step] = []
    for step in program.steps:
        if isinstance(step, Loop):
            steps += _hoist(step)
        steps.append(step)
    program.steps = steps


def _hoist(loop: Loop) -> list[Step]:
    """Fills the preheader, and gives the steps that now run before the loop."""
    steps = [*loop.cond.steps, *loop.body.steps]
    varying = {each.current for each in loop.carried}
    varying.update(slot for step in steps for slot in _written(step))
    may_read = all(map(_writes_no_variable, steps)) and not _waits(loop, steps)
    before = [] if loop.guards else _take(loop.cond, varying, may_read)
    loop.preheader.steps = _take(loop.body, varying, may_read)
    return before


def _take(block: Program, varying: set[int], may_read: bool) -> list[Step]:
    """Removes the invariant steps of `block`, and their slots from `varying`.

    Nothing passes a side effect, such as an Assert, whose error must come first.
    """
    steps, block.steps = block.steps, []
    taken: list[Step] = []
    is_open = True
    for step in steps:
        is_open = is_open and _writes_no_variable(step)
        if (
            is_open
            and is_free_of_side_effects(step)
            and (may_read or not reads_variable(step))
            and varying.isdisjoint(step.reads)
        ):
            taken.append(step)
            varying.difference_update(step.writes)
        else:
            block.steps.append(step)
    return taken


def _written(step: Step) -> list[int]:
    return [y for _, y in step.outputs] if isinstance(step, Loop) else [*step.writes]


def _writes_no_variable(step: Step) -> bool:
    """Whether `step` has no effect, except perhaps on an item of a TensorArray."""
    return touches_item(step) or is_free_of_side_effects(step)


def touches_item(step: Step) -> bool:
    """Whether `step` reads or writes one item of a tensor list or a TensorArray."""
    return isinstance(step, Node) and bool(
        step.interfaces.reads_item or step.interfaces.writes_item
    )


def _waits(loop: Loop, steps: list[Step]) -> bool:
    """Whether a variable decides when the loop ends, so another thread could end it."""
    needed = needed_by(loop, steps, loop.cond.fetches[0])
    return any(map(reads_variable, needed))


def needed_by(loop: Loop, steps: Sequence[Step], *slots: int) -> set[Step]:
    """The `steps` on which `slots` depend, in the same iteration or an earlier one."""
    writers = {slot: step for step in steps for slot in step.writes}
    earlier = {current: following for _, current, following in loop.carried}
    needed: set[Step] = set()
    pending = list(slots)
    while pending:
        slot = pending.pop()
        if slot in earlier:
            pending.append(earlier.pop(slot))
        elif slot in writers and writers[slot] not in needed:
            needed.add(writers[slot])
            pending += writers[slot].reads
    return needed


def mark_invariants(program: Program) -> None:
    """Tells each loop's blocks which slots keep one array for all the iterations."""
    for loop in loops_in(program):
        fixed = set(loop.reads) - {each.current for each in loop.carried}
        fixed &= loop.cond.readers().keys() | loop.body.readers().keys()
        loop.renewed = list(fixed - program.invariant - program.constants.keys())
        fixed.update(slot for step in loop.preheader.steps for slot in step.writes)
        loop.preheader.invariant |= program.invariant
        loop.cond.invariant |= fixed
        loop.body.invariant |= fixed
