"""Describes a model to someone who has only its files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from opwright.opdefs.schema.saved_model_pb2 import SignatureDef, TensorInfo
from opwright.runtime.formats import tensors
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.session.signature import (
    ModelSignature,
    flattened,
)
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import OpError

_MAX_LISTED = 40
_INPUTS = ("Placeholder", "PlaceholderWithDefault")
_SWITCHES = ("Switch", "RefSwitch", "_SwitchN")
_JOINS = ("Merge", "RefMerge", "Exit", "RefExit")
_GRADIENTS = re.compile(r"(^|/)gradients(_\d+)?/")
_PLUMBING = ("Enter", "RefEnter", "NextIteration", "RefNextIteration", "LoopCond")


def summary(graph: Graph, saver_scope: str = "", lacking: Sequence[str] = ()) -> str:
    """The inputs, the likely outputs, how often each op occurs, and what cannot run."""
    operations = without_saver(graph, saver_scope)
    inputs = [x for each in operations if each.type in _INPUTS for x in each.outputs]
    outputs = [y for each in _likely_outputs(operations) for y in each.outputs]
    counts = Counter(sorted(operation.type for operation in operations))
    return _sections(
        {
            "Inputs": _shortened([_line(x.name, x) for x in inputs]),
            "Likely outputs": _shortened([_line(y.name, y) for y in outputs]),
            f"Ops ({len(operations):,} nodes)": [
                f"{count:>6,}  {op}" for op, count in counts.most_common()
            ],
            "Cannot run": lacking,
        }
    )


def without_saver(graph: Graph, saver_scope: str) -> list[Operation]:
    """The graph's nodes, without those that only save and restore."""
    left_out = (saver_scope,) if saver_scope else ()
    return [each for each in graph.operations if not each.name.startswith(left_out)]


def signature_summary(
    signature: ModelSignature, declared: SignatureDef, lacking: list[str]
) -> str:
    """Each key with its dtype and shape, and what keeps the signature from running."""
    sections = {
        "Inputs": list(_lines(signature.inputs, declared.inputs)),
        "Outputs": list(_lines(signature.outputs, declared.outputs)),
    }
    if lacking:
        sections["Cannot run"] = lacking
    return _sections({f"Signature {signature.name}": _sections(sections).split("\n")})


def _likely_outputs(operations: Sequence[Operation]) -> list[Operation]:
    """What nothing reads, apart from training and the loose ends of control flow."""
    forward = [each for each in operations if not _GRADIENTS.search(each.name)]
    read = {x.op() for operation in forward for x in operation.inputs}
    predicates = {
        x for each in operations if each.type in _SWITCHES for x in each.inputs[1:]
    }
    ends = [
        each
        for each in forward
        if each.inputs
        and each.outputs
        and each not in read
        and each.type not in (*_INPUTS, *_SWITCHES, *_PLUMBING)
        and not call_of(each).op_type.takes_references
        and not _is_loose_end(each, predicates)
    ]
    return [each for each in ends if each.type not in _JOINS] or ends


def _is_loose_end(operation: Operation, predicates: Set[Output[Any]]) -> bool:
    """Whether a node is TensorFlow 1's unused copy of a predicate or a variable."""
    x = operation.inputs[0]
    return call_of(operation).op_type.interfaces.forwards and (
        x in predicates
        or x.op().type in _SWITCHES
        or call_of(x.op()).op_type.interfaces.makes_variable
    )


def _lines(
    members: Mapping[str, Any], declared: Mapping[str, TensorInfo]
) -> Iterator[str]:
    for key, tensor in flattened(members).items():
        if isinstance(tensor, Operation):
            yield f"{key}  an op with no result"
        elif key in declared and declared[key].HasField("tensor_shape"):
            yield _line(key, tensor, tensors.read_shape(declared[key].tensor_shape))
        else:
            yield _line(key, tensor)


def _line(name: str, tensor: Output[Any], declared: shapes.Shape = None) -> str:
    try:
        shape = shapes.show(tensor.shape if declared is None else declared)
    except OpError as error:
        shape = f"in doubt ({error})"
    optional = "  (optional)" if tensor.op().type == "PlaceholderWithDefault" else ""
    return f"{name}  {dtypes.name_of(tensor.dtype)}  shape {shape}{optional}"


def _sections(sections: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(
        f"{title}:" + "".join(f"\n  {line}" for line in lines or ["none"])
        for title, lines in sections.items()
    )


def _shortened(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], *[f"and {more:,} more"] * (more > 0)]
