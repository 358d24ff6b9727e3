"""Runs a graph on TensorFlow, in this process or on a cluster."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from opwright.opdefs.schema.graph_pb2 import GraphDef, NodeDef
from opwright.runtime.formats.graphdef.foreign import ForeignOp
from opwright.runtime.formats.graphdef.importer import InputName
from opwright.runtime.formats.graphdef.reading import GRAPH_VERSION
from opwright.runtime.formats.graphdef.resolver import LoadedGraph
from opwright.runtime.formats.graphdef.saving import Shared, Writer
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.loops import LoopHead, opened_inputs
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.graph.traversal import needed_operations, with_function_bodies
from opwright.runtime.planning.plan import require_feeds
from opwright.runtime.session.engines import Runner
from opwright.runtime.values import dtypes, errors
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    OpError,
    UnimplementedError,
)

try:
    import tensorflow as tf

    from opwright.runtime.values.private import tensorflow as private
except ImportError as error:
    raise errors.FailedPreconditionError(
        'engine="tensorflow" needs TensorFlow; install it with '
        f"`pip install tensorflow-cpu` ({error})"
    ) from None


class TensorFlowEngine:
    """Copies nodes into a TensorFlow graph when a run first needs them."""

    def __init__(self, graph: Graph, target: str) -> None:
        self._source = graph
        self._graph = tf.Graph()
        self._shared = Shared(graph)
        self._functions = self._shared.library
        self._imported: set[str] = set()
        self._tensors: dict[Operation, Sequence[Any]] = {}
        self._nodes: dict[str, Any] = {}
        self._copying = threading.Lock()
        with _translated_errors():
            self._session = tf.compat.v1.Session(target, graph=self._graph)

    def prepare(
        self,
        fetches: Sequence[Output[Any]],
        targets: Sequence[Operation],
        feeds: Sequence[Output[Any]],
    ) -> Runner:
        needed = needed_operations(fetches, targets, feeds)
        if lacking := lacking_in_tensorflow(needed):
            raise UnimplementedError("\n".join(lacking))
        require_feeds(needed)
        for tensor in (*fetches, *feeds):
            if tensor.dtype in (dtypes.variant, dtypes.resource):
                raise UnimplementedError(
                    f"TensorFlow cannot fetch or feed {tensor.name}, which is a "
                    f"{dtypes.name_of(tensor.dtype)}"
                )
        self._copy([*fetches, *feeds], targets)
        wanted = [
            list(map(self._tensor, fetches)),
            [self._nodes[t.name] for t in targets],
        ]
        keys = list(map(self._tensor, feeds))

        def run(values: Sequence[Array], metadata: Any) -> Sequence[Array]:
            options = tf.compat.v1.RunOptions
            trace = (
                None if metadata is None else options(trace_level=options.FULL_TRACE)
            )
            fed = dict(zip(keys, values, strict=True))
            with _translated_errors():
                results, _ = self._session.run(wanted, fed, trace, metadata)
            return list(map(_as_array, results))

        return run

    def variable_value(self, handle: Output[Any]) -> Array:
        self._copy([handle], ())
        if handle.dtype is not dtypes.resource:  # a reference
            with _translated_errors():
                return _as_array(self._session.run(self._tensor(handle)))
        dtype = dtypes.name_of(handle.op().attrs["dtype"])
        with _translated_errors(), self._graph.as_default():
            with tf.name_scope("opwright_freeze"):
                read = tf.raw_ops.ReadVariableOp(
                    resource=self._tensor(handle), dtype=dtype
                )
            return _as_array(self._session.run(read))

    def table_contents(self, handle: Output[Any]) -> Sequence[Array]:
        self._copy([handle], ())
        attrs = handle.op().attrs
        with _translated_errors(), self._graph.as_default():
            with tf.name_scope("opwright_save"):
                contents = tf.raw_ops.LookupTableExportV2(
                    table_handle=self._tensor(handle),
                    Tkeys=dtypes.name_of(attrs["key_dtype"]),
                    Tvalues=dtypes.name_of(attrs["value_dtype"]),
                )
            return list(map(_as_array, self._session.run(contents)))

    def close(self) -> None:
        self._session.close()

    def _tensor(self, tensor: Output[Any]) -> Any:
        return self._tensors[tensor.op()][tensor.index]

    def _copy(
        self, tensors: Sequence[Output[Any]], targets: Sequence[Operation]
    ) -> None:
        with self._copying, _translated_errors(), self._graph.as_default():
            writer = Writer(self._source, self._shared)
            if any(len(x.outputs) > len(copy) for x, copy in self._tensors.items()):
                self._tensors.clear()  # a gradient has extended a node since its copy
            needed = needed_operations(tensors, targets, ())
            new = [each for each in needed if each not in self._tensors]
            for operation in new:
                self._tensors[operation] = self._copy_operation(writer, operation)
            for head in new:
                for place, x in _back_edges(head).items():
                    private.replace_input(
                        self._nodes[head.name], place, self._tensor(x)
                    )

    def _copy_operation(
        self, writer: Writer, operation: GraphOperation
    ) -> Sequence[Any]:
        if not _is_known(operation):  # only its fed outputs can be needed
            names = [dtypes.name_of(y.dtype) for y in operation.outputs]
            stand_ins = list(map(tf.compat.v1.placeholder, names))
            node = tf.identity_n(stand_ins)[0].op if stand_ins else tf.no_op()
            self._nodes[operation.name] = node
            return list(node.outputs)
        nodes = writer.nodes(operation)
        self._import_functions()
        for place in _back_edges(operation):  # their nodes are copied later
            first = opened_inputs(operation)[place]
            nodes[-1].input[place] = writer.tensor_name(first)
        for node in nodes:
            self._nodes[node.name] = self._create(node)
        return list(self._nodes[operation.name].outputs)

    def _create(self, node: NodeDef) -> Any:
        reads = [InputName.parse(x) for x in node.input if x[:1] != "^"]
        inputs = [self._nodes[each.node].outputs[each.position or 0] for each in reads]
        after = [self._nodes[x[1:]] for x in node.input if x[:1] == "^"]
        proto = tf.compat.v1.NodeDef.FromString(node.SerializeToString())
        proto.name = self._graph.unique_name(node.name)
        proto.ClearField("input")
        proto.attr.pop("_class", None)  # may name nodes that are never copied
        if node.op == "Placeholder":  # feeds are checked before they get here
            proto.attr["shape"].shape.CopyFrom(tf.TensorShape(None).as_proto())
        return tf.Operation.from_node_def(proto, self._graph, inputs, None, after)

    def _import_functions(self) -> None:
        if isinstance(self._source, LoadedGraph) and not self._imported:
            loaded = self._source.resolver.graph_def.library.function
            self._functions.update({each.signature.name: each for each in loaded})
        if len(self._functions) > len(self._imported):
            library = GraphDef()
            library.versions.producer = GRAPH_VERSION
            library.library.function.extend(self._functions.values())
            proto = tf.compat.v1.GraphDef.FromString(library.SerializeToString())
            tf.graph_util.import_graph_def(proto, name="")
            self._imported = set(self._functions)


def _back_edges(operation: Operation) -> Mapping[int, Output[Any]]:
    return operation.back_edges if isinstance(operation, LoopHead) else {}


def _is_known(operation: Operation) -> bool:
    """Whether TensorFlow has this op, and not merely another of its name."""
    op_type = call_of(operation).op_type
    theirs = private.op_def(op_type.name)
    if isinstance(op_type, ForeignOp):
        return theirs is not None or bool(op_type.implementation.functions)
    ours = op_type.signature
    return (
        theirs is not None
        and [a.name for a in theirs.input_arg] == [a.name for a in ours.inputs]
        and [a.name for a in theirs.output_arg] == [a.name for a in ours.outputs]
        and {attr.name for attr in theirs.attr} >= ours.attrs.keys()
    )


def lacking_in_tensorflow(operations: Iterable[Operation]) -> list[str]:
    """A line for each op that TensorFlow does not have, with a node that uses it."""
    unknown = {o.type: o for o in with_function_bodies(operations) if not _is_known(o)}
    return [
        f"node {operation.name!r} ({name}) is not an op of TensorFlow, so its engine "
        "cannot run it"
        for name, operation in unknown.items()
    ]


def _as_array(value: Any) -> Array:
    return np.asarray(value, object if isinstance(value, bytes) else None)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except OpError:
        raise
    except tf.errors.OpError as error:
        kind = getattr(errors, type(error).__name__, OpError)
        node = f"node {error.node_def.name!r}: " if error.node_def else ""
        cause = (
            error.__context__ if isinstance(error.__context__, type(error)) else error
        )
        raise kind(f"TensorFlow: {node}{cause.message}") from None
    except (ValueError, TypeError) as error:
        raise InvalidArgumentError(f"TensorFlow: {error}") from None
