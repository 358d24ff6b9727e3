"""A model is a loaded graph, with its state restored and its signatures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, NoReturn, Self

from opwright.runtime.formats import detection, files
from opwright.runtime.formats.graphdef.reading import graph_of
from opwright.runtime.formats.loading import tagged
from opwright.runtime.formats.meta_graph import DEFAULT_SIGNATURE, MetaGraph
from opwright.runtime.formats.saved_model.trainable import is_trainable
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import call_of
from opwright.runtime.session.session import Feeds, Session
from opwright.runtime.session.signature import ModelSignature
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    errors_in,
    suggestion,
)
from opwright.runtime.values.public import public


def load_model(
    path: str | PathLike[str],
    tags: Iterable[str] | None = None,
    libraries: Iterable[object] = (),
    *,
    assets: str | PathLike[str] | None = None,
    engine: Literal["numpy", "tensorflow"] = "numpy",
    optimize: bool = True,
) -> Model:
    """Loads a SavedModel, a checkpoint, a TensorFlow.js model or a frozen graph.

    Args:
        path: The model's folder or its main file. Of a folder of numbered versions,
            the highest is loaded.
        tags: Picks one graph of a SavedModel that has several.
        libraries: Generated packages to take ops from, as for `Graph.load`.
        assets: A folder whose files the model's ops may read, such as vocabularies.
            Without it a SavedModel reads only its own assets, and other models nothing.
        engine: What runs the model, as for `Session`.
        optimize: Whether to optimise the graph, as for `Session`.
    """
    given = files.as_path(path)
    with errors_in(given):
        found = detection.locate(given)
        meta_graph = tagged(found.read(), tags)
        graph = graph_of(meta_graph, found.folder, found.name, libraries, assets)
        return Model(Session(graph, engine=engine, optimize=optimize), meta_graph)


@public
class Model:
    """What `load_model` gives. Its state lasts between calls, until it is closed."""

    def __init__(self, session: Session, meta_graph: MetaGraph) -> None:
        self._session = session
        self._tags = meta_graph.tags
        self._signatures = _Signatures(meta_graph, self._session)

    def __repr__(self) -> str:
        return f"<Model with the signatures {list(self.signatures)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __call__(self, /, *only: Any, **inputs: Any) -> dict[str, Any]:
        """Calls the default signature, or the only one."""
        return default_signature(self)(*only, **inputs)

    @property
    def signatures(self) -> Mapping[str, ModelSignature]:
        """The ways to call the model, by name. Each has `inputs` and `outputs`."""
        return self._signatures

    @property
    def variables(self) -> dict[str, Output[Any]]:
        """The handle of each variable in the graph, by name."""
        return {
            node.name: node.outputs[0]
            for node in self.graph.operations
            if call_of(node).op_type.interfaces.makes_variable
        }

    @property
    def trainable_variables(self) -> dict[str, Output[Any]]:
        """The variables that the file marks as trainable, by name.

        That leaves out a batch norm's statistics and frozen layers.
        """
        return {k: x for k, x in self.variables.items() if is_trainable(x.op())}

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags of the graph that was loaded."""
        return self._tags

    @property
    def graph(self) -> Graph:
        """The graph, to which ops may be added."""
        return self._session.graph

    @property
    def session(self) -> Session:
        """The Session that holds the variables, and can save or freeze them."""
        return self._session

    def run(self, fetches: Any, feeds: Feeds | None = None) -> Any:
        """Computes any tensors of the graph, as `Session.run` does."""
        return self.session.run(fetches, feeds)

    def close(self) -> None:
        """Releases the variables and tables."""
        self.session.close()


def default_signature(model: Model) -> ModelSignature:
    """The signature that a call of the model itself means."""
    names = list(model.signatures)
    if DEFAULT_SIGNATURE in names or len(names) == 1:
        return model.signatures[names[0] if len(names) == 1 else DEFAULT_SIGNATURE]
    raise InvalidArgumentError(
        f"the model has no default signature; choose one of {names}"
        if names
        else "the model has no signature; name its tensors in model.run(fetches, feeds)"
    )


class _NoSuchSignature(InvalidArgumentError, KeyError):
    __str__ = InvalidArgumentError.__str__  # a KeyError would put it in quotes


class _Signatures(dict[str, ModelSignature]):
    def __init__(self, meta_graph: MetaGraph, session: Session) -> None:
        for name, declared in meta_graph.signatures.items():
            with errors_in(f"signature {name!r}"):
                self[name] = ModelSignature(name, declared, session)

    def __missing__(self, name: str) -> NoReturn:
        hint = suggestion(str(name), self) or f"; it has {list(self)}"
        raise _NoSuchSignature(f"the model has no signature {name!r}{hint}")
