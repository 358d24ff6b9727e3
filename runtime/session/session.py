"""A Session runs the parts of a graph that are asked for."""

from __future__ import annotations

import itertools
import reprlib
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, NamedTuple, NoReturn, Self, overload

from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from opwright.runtime.building.wrappers import Op
from opwright.runtime.formats.graphdef.resolver import LoadedGraph
from opwright.runtime.graph.assumptions import assumed_of, require_assumed
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.operand import D, Operand, Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.session.engines import Engine, NumpyEngine, Runner
from opwright.runtime.session.restoring import restore
from opwright.runtime.values import dtypes, literals, shapes
from opwright.runtime.values.arrays import detached, read_only
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    OperandUsageError,
    OpError,
    require,
)
from opwright.runtime.values.public import public

Feeds = Mapping[Any, Any]
_MAX_PREPARED = 64


class _Prepared(NamedTuple):
    run: Runner
    initializers: list[Operation]
    assumed: dict[Output[Any], Array]  # the values that gradients assumed for feeds


@public
class Session:
    """Runs a graph, and holds its variables until it is closed.

    The `engine` is "numpy" or "tensorflow". For the second, `target` may name a server
    of a TensorFlow cluster, such as "grpc://127.0.0.1:2222". With `optimize=False` each
    node runs by its own kernel, which gives the very bits of eager code.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        engine: Literal["numpy", "tensorflow"] = "numpy",
        target: str = "",
        optimize: bool = True,
    ) -> None:
        if not isinstance(graph, Graph):
            raise OperandUsageError(f"Session takes a Graph, got {reprlib.repr(graph)}")
        self._graph = graph
        self._engine: Engine | None = _make_engine(engine, graph, target, optimize)
        self._prepared: Cache[Hashable, _Prepared] = Cache(_MAX_PREPARED)
        self._initialized: set[Operation] = set()
        self._initializing = threading.RLock()
        if isinstance(graph, LoadedGraph):
            restored = restore(graph, graph.setup, self._engine)
            self._initialized.update(self._initializers_for(restored))

    def __repr__(self) -> str:
        return f"<{'Session' if self._engine else 'closed Session'} on {self._graph!r}>"

    def __reduce__(self) -> NoReturn:
        raise OperandUsageError(
            "a Session cannot be copied or pickled; send its graph, or that of "
            "session.freeze(outputs), and open a Session on it there"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def graph(self) -> Graph:
        """The graph that this Session runs."""
        return self._graph

    def close(self) -> None:
        """Releases the variables."""
        if self._engine is not None:
            self._engine.close()
        self._engine = None
        self._prepared.clear()

    @overload
    def run(
        self, fetches: Operand[D], feeds: Feeds | None = None, *, metadata: Any = None
    ) -> NDArray[D]: ...
    @overload
    def run(
        self,
        fetches: list[Any] | tuple[Any, ...],
        feeds: Feeds | None = None,
        *,
        metadata: Any = None,
    ) -> list[Any]: ...
    @overload
    def run(
        self, fetches: object, feeds: Feeds | None = None, *, metadata: Any = None
    ) -> Any: ...
    def run(
        self, fetches: Any, feeds: Feeds | None = None, *, metadata: Any = None
    ) -> Any:
        """Computes `fetches`, with each tensor in `feeds` replaced by its value.

        Fetches and feed keys are operands or names. A list of fetches gives a list of
        arrays, which share no memory with each other or with anything else, and one
        fetch gives one array. An op with no output runs and gives None.
        TensorFlow's engine writes the run's step statistics into `metadata`, which is
        a `tf.compat.v1.RunMetadata`.
        """
        outputs: list[Output[Any]] = []
        targets: list[Operation] = []
        assemble = self._collect(fetches, outputs, targets)
        fed = self._read_feeds({} if feeds is None else feeds)
        return assemble(_owned(self._run(outputs, targets, fed, metadata)))

    def freeze(self, outputs: Iterable[Operand[Any] | str]) -> Graph:
        """A graph of what `outputs` need, with each variable's value as a constant."""
        from opwright.runtime.session.freezing import freeze

        tensors: list[Output[Any]] = []
        targets: list[Operation] = []
        is_one = isinstance(outputs, Operand | str) or not isinstance(outputs, Iterable)
        self._collect(outputs if is_one else list(outputs), tensors, targets)
        operations = needed_operations(tensors, targets, ())
        self._initialize(self._initializers_for(operations), {})
        return freeze(self._graph, operations, self._open_engine().variable_value)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        inputs: Mapping[str, Any],
        outputs: Mapping[str, Any],
    ) -> None:
        """Writes a SavedModel of the whole graph, with its variables and tables.

        `inputs` and `outputs` are its signature, as operands or names by key. A
        SavedModel that is already in `folder` is replaced, once the new one is whole.
        """
        from opwright.runtime.session.exporting import export

        def find(fetch: Any) -> list[Output[Any] | Operation]:
            tensors: list[Output[Any]] = []
            targets: list[Operation] = []
            self._collect(fetch, tensors, targets)
            return [*tensors, *targets]

        self._initialize(self._initializers_for(self._graph.operations), {})
        export(folder, self._graph, self._open_engine(), inputs, outputs, find)

    def _open_engine(self) -> Engine:
        if self._engine is None:
            raise FailedPreconditionError("the Session is closed")
        return self._engine

    def _run(
        self,
        outputs: Sequence[Output[Any]],
        targets: Sequence[Operation],
        fed: Mapping[Output[Any], Array],
        metadata: Any = None,
    ) -> Sequence[Array]:
        engine = self._open_engine()
        key = (tuple(outputs), tuple(targets), tuple(fed))
        prepared = self._prepared.get(key)
        if prepared is None:
            needed = needed_operations(outputs, targets, fed)
            prepared = _Prepared(
                engine.prepare(outputs, targets, list(fed)),
                self._initializers_for(needed),
                assumed_of(fed, needed),
            )
            self._prepared.put(key, prepared)
        runner, initializers, assumed = prepared
        require_assumed(assumed, fed)
        if initializers:
            self._initialize(initializers, fed)
        return runner(list(fed.values()), metadata)

    def _initializers_for(self, operations: Iterable[Operation]) -> list[Operation]:
        known = contents_of(self._graph).initializers
        return [known[each] for each in operations if each in known]

    def _initialize(
        self, initializers: Iterable[Operation], fed: Mapping[Output[Any], Array]
    ) -> None:
        """Gives each `Variable` its initial value, the first time that it is needed."""
        with self._initializing:
            for initializer in initializers:
                if initializer not in self._initialized:
                    self._initialized.add(initializer)
                    try:
                        self._run([], [initializer], fed)
                    except BaseException:
                        self._initialized.remove(initializer)
                        raise

    def _collect(
        self, fetch: Any, outputs: list[Output[Any]], targets: list[Operation]
    ) -> Callable[[Sequence[Array]], Any]:
        """Adds what `fetch` needs. Returns a function that nests results like it."""
        if isinstance(fetch, str):
            named = contents_of(self._graph).nodes.get(fetch)
            fetch = named if named and not named.outputs else self._graph.output(fetch)
        if isinstance(fetch, Operand):
            position = len(outputs)
            outputs.append(self._own(fetch, "fetch"))
            return lambda values: values[position]
        if isinstance(fetch, Op):
            fetch = fetch if hasattr(fetch, "__iter__") else fetch.op()
        if isinstance(fetch, Operation):
            self._require_own(fetch, "fetch")
            targets.append(fetch)
            return lambda values: None
        if not isinstance(fetch, list | tuple | Op):
            raise OperandUsageError(
                f"got the fetch {reprlib.repr(fetch)}; it must be an operand, an op, "
                "a name, or a list of those"
            )
        items: Any = fetch
        parts = [self._collect(each, outputs, targets) for each in items]
        return lambda values: [part(values) for part in parts]

    def _read_feeds(self, feeds: Feeds) -> dict[Output[Any], Array]:
        if not isinstance(feeds, Mapping):
            raise OperandUsageError(f"feeds must be a dict, got {type(feeds).__name__}")
        fed: dict[Output[Any], Array] = {}
        for key, value in feeds.items():
            operand = self._graph.output(key) if isinstance(key, str) else key
            if not isinstance(operand, Operand):
                raise OperandUsageError(
                    f"got the feed key {key!r}; it must be an operand or its name"
                )
            output = self._own(operand, "feed")
            if output in fed:
                raise InvalidArgumentError(f"{output.name!r} is fed twice")
            fed[output] = _read_feed(output, value)
        return fed

    def _own(self, operand: Operand[Any], role: str) -> Output[Any]:
        self._require_own(operand.op(), role)
        return operand.asOutput()

    def _require_own(self, operation: Operation, role: str) -> None:
        if operation.graph is not self._graph:
            where = "eager" if operation.graph is None else "from another graph"
            raise InvalidArgumentError(
                f"the {role} {operation.name!r} is {where}, not in this Session's graph"
            )


def _make_engine(name: str, graph: Graph, target: str, optimize: bool) -> Engine:
    if name == "numpy":
        require(not target, 'a target needs engine="tensorflow"')
        engine = NumpyEngine(optimize)
        if isinstance(graph, LoadedGraph):
            engine.state.open_file = graph.resolver.access.open
        return engine
    if name == "tensorflow":
        from opwright.runtime.session.tensorflow_engine import TensorFlowEngine

        return TensorFlowEngine(graph, target)
    raise InvalidArgumentError(f'engine must be "numpy" or "tensorflow", got {name!r}')


def _read_feed(output: Output[Any], value: Any) -> Array:
    shape = output.shape
    wanted = None if output.dtype is dtypes.unknown else output.dtype
    try:
        array = literals.to_feed(value, wanted)
        if not shapes.compatible(array.shape, shape):
            raise InvalidArgumentError(f"got shape {array.shape}")
    except OpError as error:
        expected = f"{dtypes.name_of(output.dtype)} of shape {shapes.show(shape)}"
        raise error.within(f"feed {output.name!r} takes {expected}") from None
    return read_only(array)


def _owned(values: Sequence[Array]) -> list[Array]:
    """Copies each result that is not the caller's alone.

    Constants, feeds and variables are read-only, and so is every view of them.
    """
    owned = [
        x if x.flags.writeable and x.dtype != object else detached(x) for x in values
    ]
    if len(owned) > 1:
        end = 0
        for (start, stop), place in sorted(
            zip(map(byte_bounds, owned), itertools.count())
        ):
            if start < end or start == stop:
                owned[place] = owned[place].copy()
            else:
                end = stop
    return owned
