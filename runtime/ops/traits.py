"""What an op declares about itself, for whoever traces, freezes or plans a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from opwright.runtime.jit.lowering import Lowering
from opwright.runtime.values.shapes import Spec

Flow: TypeAlias = Literal["switch", "merge", "enter", "exit", "next", "trigger"]


class Calls(NamedTuple):
    """How an op calls the functions in its `func` attrs, so that they can be traced."""

    arguments: str | None = None
    """The `list(type)` input whose tensors the kernel passes last to each function.
    The graph tensors that a function uses are appended to it."""
    leading: Callable[..., Sequence[Spec]] | None = None
    """Gives a `Spec` for each array that the kernel passes before those, from a `Spec`
    for each input. Without it, the functions' results are the op's outputs."""
    repeats: str | None = None
    """In a loop, the attr whose results are the next round's arguments. Any other
    function gives one tensor."""
    relays: bool = False
    """Whether the kernel only hands tensors on, and so works on operands as on arrays.
    A tape then records the functions' own ops."""


class Rewrite(NamedTuple):
    """A built-in op to use in another's place, with constants after its inputs."""

    op: str
    constants: Sequence[Any] = ()
    attrs: Mapping[str, Any] = {}


class Traits(NamedTuple):
    """The promises of one kernel. The default promises nothing."""

    pure: bool = False
    """The inputs and attrs decide the outputs, so constants may be folded."""
    elementwise: bool = False
    """Each output element depends only on the broadcast inputs at its place."""
    batched: bool | tuple[str, ...] = False
    """The leading axes of all inputs, or of the named ones, are batch axes."""
    calls: Calls | None = None
    only_calls: str | None = None
    """The `func` attr that the kernel calls on its inputs, doing nothing else."""
    only_loops: tuple[str, str] | None = None
    """Two `func` attrs: while the first holds, the kernel applies the second."""
    only_forwards: bool = False
    """The outputs are the inputs."""
    reads_item: Callable[..., Any] | None = None
    """For an op of a list and an index, the kernel for all rounds of a loop at once:
    it takes a vector of indices, and stacks the items."""
    writes_item: Callable[..., Any] | None = None
    """Likewise for an op of a list, an index and an item: it takes stacked items."""
    lowering: Lowering | None = None
    """The kernel written on lazy tensors, from which it is compiled."""
    on_sizes: Callable[..., Any] | None = None
    """The kernel on object arrays of symbolic sizes, for an op with no value rule."""
    reshapes: bool = False
    """Each output holds the elements of the input at its place, in their order."""
    forwards: bool = False
    """The output is the only input itself."""
    reads_only_shapes: bool = False
    """No element of an input is read."""
    reads_variable: bool = False
    """The output is the present array of the variable that is the only input."""
    flow: Flow | None = None
    """The op's part in TensorFlow 1's control flow, in which not every node runs."""
    exact_literals: bool = False
    """No output has the inputs' dtype, so Python floats are not rounded to float32."""
    fed: bool = False
    """The output has no value but its feed."""
    writes_input: bool = False
    """TensorFlow's kernel overwrites the first input, even in a graph."""
    makes_variable: bool = False
    """The output is a variable, which freezing replaces with its value."""
    frozen: Callable[[Mapping[str, Any]], Rewrite] | None = None
    """From the attrs, what does to a value what this op does to a variable."""
