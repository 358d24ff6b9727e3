"""Describes a graph to someone who has only its file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.planning.plan import lacking_kernels
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import OpError

_MAX_LISTED = 40
_INPUTS = ("Placeholder", "PlaceholderWithDefault")


def summary(graph: Graph) -> str:
    """The inputs, the likely outputs, how often each op occurs, and what cannot run."""
    operations = graph.operations
    read = {x.op() for operation in operations for x in operation.inputs}
    inputs = [each for each in operations if each.type in _INPUTS]
    ends = [o for o in operations if o not in read and o.inputs and o not in inputs]
    counts = Counter(sorted(operation.type for operation in operations))
    sections = {
        "Inputs": _shortened([_line(x) for each in inputs for x in each.outputs]),
        "Likely outputs": _shortened([_line(y) for each in ends for y in each.outputs]),
        f"Ops ({len(operations):,} nodes)": [
            f"{count:>6,}  {op}" for op, count in counts.most_common()
        ],
        "Cannot run": lacking_kernels(operations),
    }
    return "\n".join(
        f"{title}:" + "".join(f"\n  {line}" for line in lines or ["none"])
        for title, lines in sections.items()
    )


def _line(tensor: Output[Any]) -> str:
    try:
        shape = shapes.show(tensor.shape)
    except OpError as error:
        shape = f"in doubt ({error})"
    optional = "  (optional)" if tensor.op().type == "PlaceholderWithDefault" else ""
    return f"{tensor.name}  {dtypes.name_of(tensor.dtype)}  shape {shape}{optional}"


def _shortened(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], *[f"and {more:,} more"] * (more > 0)]
