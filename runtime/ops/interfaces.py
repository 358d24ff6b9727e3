"""What the runtime's passes must know of a built-in op. Authors declare `Traits`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from opwright.runtime.jit.lowering import Lowering

Flow: TypeAlias = Literal["switch", "merge", "enter", "exit", "next", "trigger"]


class Rewrite(NamedTuple):
    """A built-in op to use in another's place, with constants after its inputs."""

    op: str
    constants: Sequence[Any] = ()
    attrs: Mapping[str, Any] = {}


class Interfaces(NamedTuple):
    """Lets a pass inline, compile or rewrite an op without knowing its name."""

    only_calls: str | None = None
    """The `func` attr that the kernel calls on its inputs, doing nothing else."""
    only_loops: tuple[str, str] | None = None
    """Two `func` attrs: while the first holds, the kernel applies the second."""
    only_forwards: bool = False
    """The outputs are the inputs."""
    reads_item: Callable[..., Any] | None = None
    """For an op of a list and an index, the kernel for many iterations of a loop: it
    takes a vector of indices, stacks the items, and has no effect."""
    writes_item: Callable[..., Any] | None = None
    """Likewise for an op of a list, an index and an item: it takes stacked items.
    If it fails, it has had no effect."""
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
    """The first input is a variable, and the kernel is pure but for reading it."""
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
