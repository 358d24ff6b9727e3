"""What an author can promise about an op's kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from opwright.runtime.values.shapes import Spec


class Calls(NamedTuple):
    """How an op calls the functions in its `func` attrs, so that they can be traced."""

    arguments: str | None = None
    """The `list(type)` input whose tensors the kernel passes last to each function.
    The graph tensors that a function uses are appended to it."""
    leading: Callable[..., Sequence[Spec]] | None = None
    """Gives a `Spec` for each array that the kernel passes before those, from a `Spec`
    for each input. Without it, the functions' results are the op's outputs."""
    repeats: str | None = None
    """In a loop, the attr whose results are the next iteration's arguments. Any other
    function gives one tensor."""
    relays: bool = False
    """Whether the kernel only hands tensors on, and so works on operands as on arrays.
    A tape then records the functions' own ops."""


class Traits(NamedTuple):
    """The promises of one kernel. The default promises nothing."""

    pure: bool = False
    """The inputs and attrs decide the outputs, so constants may be folded."""
    elementwise: bool = False
    """Each output element depends only on the broadcast inputs at its place."""
    batched: bool | tuple[str, ...] = False
    """The leading axes of all inputs, or of the named ones, are batch axes."""
    calls: Calls | None = None
