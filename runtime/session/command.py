"""The work of `opwright run`, in which tensors and their values are given as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from opwright.runtime.formats import arrays, detection
from opwright.runtime.formats.access import FileAccess
from opwright.runtime.formats.graphdef.reading import graph_of
from opwright.runtime.formats.loading import tagged
from opwright.runtime.formats.meta_graph import MetaGraph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.planning.plan import lacking_kernels
from opwright.runtime.session import summary
from opwright.runtime.session.model import Model, default_signature
from opwright.runtime.session.session import Session
from opwright.runtime.session.signature import flattened, operations_of
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    errors_in,
    suggestion,
)


class Command:
    """Describes, checks or runs the model at one path."""

    def __init__(
        self,
        path: Path,
        tags: Sequence[str] | None,
        libraries: Sequence[str],
        assets: Path | None,
        **session_options: Any,
    ) -> None:
        self._location = detection.locate(path)
        graphs = self._location.read()
        self._graphs = [tagged(graphs, tags)] if tags else graphs
        self._libraries, self._assets = libraries, assets
        self._session_options = session_options
        self._accesses: list[FileAccess] = []
        self._lacking = lacking_kernels
        if session_options.get("engine") == "tensorflow":
            from opwright.runtime.session.tensorflow_engine import lacking_in_tensorflow

            self._lacking = lacking_in_tensorflow

    @property
    def files(self) -> set[Path]:
        """Every file that the model has read so far."""
        return self._location.folder.opened.union(*(x.opened for x in self._accesses))

    def describe(
        self, signature: str | None, fetches: Sequence[str], fed: Sequence[str]
    ) -> Iterator[tuple[str, bool]]:
        """Yields each paragraph of the description, and whether its ops can all run."""
        for meta_graph in self._graphs:
            model = self._load(meta_graph)
            if meta_graph.tags:
                yield f"Tags: {', '.join(meta_graph.tags)}", True
            if fetches:
                lacking = self._lacking(_needed(model, fetches, fed))
                yield "\n  ".join(["Cannot run:", *(lacking or ["none"])]), not lacking
            elif signature or model.signatures:
                for name in [signature] if signature else model.signatures:
                    chosen = model.signatures[name]
                    declared = meta_graph.signatures[name]
                    lacking = self._lacking(operations_of(chosen))
                    text = summary.signature_summary(chosen, declared, lacking)
                    yield text, not lacking
            else:
                operations = summary.without_saver(model.graph, meta_graph.saver_scope)
                lacking = self._lacking(operations)
                text = summary.summary(model.graph, meta_graph.saver_scope, lacking)
                yield text, not lacking

    def run(
        self, signature: str | None, fetches: Sequence[str], feeds: Mapping[str, str]
    ) -> dict[str, Array]:
        """The fetched tensors by name or, with none, a signature's outputs by key."""
        model = self._load(tagged(self._graphs, None))
        if fetches:
            fed = {
                name: _value(name, x, model.graph.output(name))
                for name, x in feeds.items()
            }
            results = dict(zip(fetches, model.run(list(fetches), fed), strict=True))
        else:
            chosen = (
                model.signatures[signature] if signature else default_signature(model)
            )
            results = flattened(chosen(**_inputs(chosen.inputs, feeds)))
        return {name: value for name, value in results.items() if value is not None}

    @property
    def has_signatures(self) -> bool:
        """Whether the model can be run without naming a tensor."""
        return any(meta_graph.signatures for meta_graph in self._graphs)

    def _load(self, meta_graph: MetaGraph) -> Model:
        _, folder, name = self._location
        graph = graph_of(meta_graph, folder, name, self._libraries, self._assets)
        self._accesses.append(graph.resolver.access)
        return Model(Session(graph, **self._session_options), meta_graph)


def _needed(
    model: Model, fetches: Sequence[str], fed: Sequence[str]
) -> Sequence[Operation]:
    graph = model.graph
    targets = [graph.operation(name.partition(":")[0]) for name in fetches]
    return needed_operations((), targets, map(graph.output, fed))


def _inputs(members: Mapping[str, Any], feeds: Mapping[str, str]) -> dict[str, Any]:
    tensors = flattened(members)
    for key in feeds.keys() - tensors:
        hint = suggestion(key, tensors) or f"; it has {list(tensors)}"
        raise InvalidArgumentError(f"the signature has no input {key!r}{hint}")
    values = {key: _value(key, text, tensors[key]) for key, text in feeds.items()}
    for key, member in members.items():
        parts = flattened({key: member})
        if isinstance(member, tuple) and parts.keys() & values:
            values[key] = [values.pop(part) for part in parts if part in values]
    return values


def _value(name: str, text: str, tensor: Output[Any]) -> Any:
    with errors_in(f"feed {name!r}"):
        return arrays.read_feed(name, text, tensor.dtype, tensor.shape)
