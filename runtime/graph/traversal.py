"""Finds the nodes that a run needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, cast

from opwright.runtime.graph.functions import Function, called_by
from opwright.runtime.graph.inference import producer
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation


def needed_operations(
    fetches: Iterable[Output[Any]],
    targets: Iterable[Operation],
    feeds: Iterable[Output[Any]],
) -> list[GraphOperation]:
    """The nodes that must run, each after its inputs."""
    fed = set(feeds)
    pending = [producer(x) for x in fetches if x not in fed]
    pending += cast(Iterable[GraphOperation], targets)
    needed: set[GraphOperation] = set()
    while pending:
        operation = pending.pop()
        is_replaced = operation.outputs and fed.issuperset(operation.outputs)
        if operation not in needed and not is_replaced:
            needed.add(operation)
            pending += [producer(x) for x in operation.inputs if x not in fed]
            pending += cast(Iterable[GraphOperation], operation.control_inputs)
    return sorted(needed, key=lambda operation: operation.position)


def with_function_bodies(operations: Iterable[Operation]) -> Iterator[Operation]:
    """`operations`, and those that the functions they call would run."""
    pending = list(operations)
    seen: set[Function] = set()
    for operation in pending:
        yield operation
        for function in called_by(operation):
            if function not in seen:
                seen.add(function)
                _, parameters, results, effects = function.body
                pending += needed_operations(results, effects, parameters)
