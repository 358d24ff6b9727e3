"""Gives a loaded model's variables and tables their saved contents."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from opwright.runtime.formats.meta_graph import Setup
from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.planning.plan import lacking_kernels
from opwright.runtime.session.engines import Engine
from opwright.runtime.values import dtypes, literals
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

_MAX_NESTING = 8


def restore(graph: Graph, setup: Setup, engine: Engine) -> list[Operation]:
    """Runs `setup`, and gives the operations that it needed."""
    paths = path_feeds(graph, setup)
    required = [graph.operation(name.partition(":")[0]) for name in setup.required]
    for target in required:
        try:
            engine.prepare([], [target], list(paths))(list(paths.values()), None)
        except OpError:
            if not lacking_kernels(needed_operations((), [target], paths)):
                raise
            _run_what_can([target], paths, engine, _MAX_NESTING)
    for name in setup.optional:
        with suppress(OpError):  # a run that needs the table says that it is not filled
            _run_what_can([graph.operation(name)], paths, engine, _MAX_NESTING)
    return list(needed_operations((), required, paths))


def path_feeds(graph: Graph, setup: Setup) -> dict[Output[Any], Array]:
    """The tensors that stand for files, with where those are now."""
    return {
        graph.output(name): literals.to_array(path, dtypes.string).array
        for name, path in setup.paths.items()
    }


def _run_what_can(
    targets: Iterable[Operation],
    fed: Mapping[Output[Any], Array],
    engine: Engine,
    depth: int,
) -> None:
    """Runs the setup without what only TensorFlow has, such as datasets."""

    def run(
        fetches: Sequence[Output[Any]], effects: list[Operation]
    ) -> Sequence[Array]:
        return engine.prepare(fetches, effects, list(fed))(list(fed.values()), None)

    operations = needed_operations((), targets, fed)
    blocked: set[Operation] = set()
    for operation in operations:
        sources = [x.op() for x in operation.inputs if x not in fed]
        if (
            blocked.intersection([*sources, *operation.control_inputs])
            or operation.type == "Placeholder"
            or lacking_kernels([operation])
        ):
            blocked.add(operation)
    run([], [each for each in operations if each not in blocked])
    for call in operations if depth else ():
        function = call.attrs.get("f")
        if call in blocked and isinstance(function, Function):
            _, parameters, results, effects = function.body
            given = {
                parameter: x
                for parameter, x in zip(parameters, call.inputs, strict=False)
                if x in fed or x.op() not in blocked
            }
            arguments = dict(zip(given, run(list(given.values()), []), strict=True))
            inner = [*effects, *(y.op() for y in results)]
            _run_what_can(inner, arguments, engine, depth - 1)
