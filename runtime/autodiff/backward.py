"""The backward pass that graphs and tapes share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast, overload

import numpy as np

from opwright.runtime.autodiff import parameters
from opwright.runtime.autodiff.stored import StoredGradient
from opwright.runtime.building.applying import as_output, builtin
from opwright.runtime.building.composites import ops_for
from opwright.runtime.graph import inference, recording
from opwright.runtime.graph.assumptions import noting_assumptions
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Operand, Output, as_outputs
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.scope import Scope, asked_name, below
from opwright.runtime.ops import inventory
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.op_type import op_type_in
from opwright.runtime.ops.registrations import Routine
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import (
    InternalError,
    InvalidArgumentError,
    OpError,
    UnimplementedError,
    as_op_error,
    require,
    suggestion,
)

K = TypeVar("K")
Operands: TypeAlias = Operand[Any] | Iterable[Operand[Any]]
Found: TypeAlias = list[Output[Any] | None]


class Record(NamedTuple):
    """An operation, its position in the order of execution, and any override."""

    operation: Operation
    position: int
    gradient_name: str | None


class Request(NamedTuple):
    """Tells the running gradient function which gradients are given and needed."""

    name: str
    """Distinguishes this backward pass from others over the same ops."""
    wanted: Sequence[bool]
    """For each input, whether its gradient is needed."""
    given: Found
    """The outputs' gradients, with None and not zeros where none has arrived."""


_request: ContextVar[Request] = ContextVar("gradient request")
request = _request.get
_passes = itertools.count()
_MAX_WAITING_TERMS = 32

Recall: TypeAlias = Callable[[Operation], Record | None]


@overload
def gradients(  # type: ignore[overload-overlap]
    ys: Operands, xs: Operands, grad_ys: Any = None
) -> Found: ...
@overload
def gradients(
    ys: Operands, xs: Mapping[K, Any], grad_ys: Any = None
) -> dict[K, Any]: ...
def gradients(ys: Operands, xs: Any, grad_ys: Any = None) -> Any:
    """Adds to the graph the gradient of the sum of `ys` with respect to each of `xs`.

    `grad_ys` weights each of `ys`, by ones if it is None. An `x` on which no `y`
    depends gives None. For a dict of `xs` the result is a dict, and otherwise a list.
    """
    found = _in_graph(ys, parameters.flattened(xs, "xs"), grad_ys)
    return parameters.arranged(xs, iter(found)) if parameters.is_named(xs) else found


def _in_graph(ys: Operands, sources: Sequence[Output[Any]], grad_ys: Any) -> Found:
    targets = as_outputs(ys, "ys")
    graphs = {each.op().graph for each in (*targets, *sources)}
    if None in graphs:
        raise InvalidArgumentError(
            "gradients takes operands of a graph; for eager ones use a GradientTape"
        )
    require(len(graphs) <= 1, "gradients got operands of more than one graph")
    if not targets:
        return [None] * len(sources)
    graph = cast(Graph, graphs.pop())
    scope = Scope(graph).withSubScope("gradients")
    weights = as_weights(ys, grad_ys, len(targets))
    with noting_assumptions(graph, targets):
        return backward(scope, targets, sources, weights, recall_node)


def recall_node(operation: Any) -> Record:
    """The record of a graph's node."""
    return Record(operation, operation.position, operation.gradient_name)


def as_weights(ys: Operands, grad_ys: Any, count: int) -> list[Any]:
    """`grad_ys` as a list with an entry for each of `ys`."""
    if grad_ys is None:
        return [None] * count
    is_list = isinstance(grad_ys, list | tuple)
    if not is_list or (isinstance(ys, Operand) and _is_literal_row(ys, grad_ys)):
        grad_ys = [grad_ys]
    require(len(grad_ys) == count, f"got {len(grad_ys)} grad_ys for {count} ys")
    return list(grad_ys)


def _is_literal_row(y: Operand[Any], values: Sequence[Any]) -> bool:
    """Whether `values` is the weight of a lone `y` itself, not a list holding it."""
    depth, first = 0, values
    while isinstance(first, list | tuple) and first:
        depth, first = depth + 1, first[0]
    is_number = isinstance(first, int | float | complex)
    return len(values) != 1 or (is_number and depth == len(y.shape or ()))


def backward(
    scope: Scope,
    ys: Sequence[Output[Any]],
    xs: Sequence[Output[Any]],
    weights: Sequence[Any],
    recall: Recall,
    are_exact: bool = False,
) -> Found:
    """Carries gradients from `ys` back to `xs`, visiting each operation once.

    The `weights` are converted and checked first, unless they `are_exact` gradients.
    """
    records, varying = _path(ys, xs, recall)
    sums = _Sums(scope)
    for y, weight in zip(ys, weights, strict=True):
        if y in varying:
            sums.add(y, weight if are_exact else _seed(scope, y, weight))
    wanted = set(xs)
    name = asked_name(scope) + str(
        next(_passes) if scope.graph is None else len(scope.graph.operations)
    )
    for record in reversed(records):
        operation = record.operation
        output_grads = [sums.total(y, keep=y in wanted) for y in operation.outputs]
        for index in call_of(operation).outputs.non_differentiable:
            output_grads[index] = None
        if any(grad is not None for grad in output_grads):
            needs = [x in varying for x in operation.inputs]
            outer = _request.set(Request(name, needs, output_grads))
            try:
                for x, grad in _differentiate(scope, record, output_grads, varying):
                    sums.add(x, grad)
            except OpError as error:
                place = f"gradient of {operation.name!r} ({operation.type})"
                raise error.within(place) from error.__cause__
            finally:
                _request.reset(outer)
    return [sums.total(x, keep=True) for x in xs]


class _Sums:
    """Accumulates the terms of each tensor's gradient."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._terms: dict[Output[Any], list[Output[Any]]] = {}

    def add(self, tensor: Output[Any], term: Output[Any]) -> None:
        terms = self._terms.setdefault(tensor, [])
        terms.append(term)
        # Summing early frees memory, but would round 16-bit floats more than once.
        is_due = len(terms) == _MAX_WAITING_TERMS and self._scope.graph is None
        if is_due and np.dtype(term.dtype).itemsize > 2:
            self.total(tensor, keep=True)

    def total(self, tensor: Output[Any], keep: bool) -> Output[Any] | None:
        terms = self._terms.pop(tensor, None)
        if terms is None:
            return None
        total = terms[0] if len(terms) == 1 else builtin(self._scope, "AddN", terms)
        if keep:
            self._terms[tensor] = [total]
        return total


def _path(
    ys: Sequence[Output[Any]], xs: Sequence[Output[Any]], recall: Recall
) -> tuple[list[Record], set[Output[Any]]]:
    """The operations between `xs` and `ys` in order, and the tensors that vary."""
    ancestors: dict[Operation, Record | None] = {}
    pending = list(ys)
    while pending:
        tensor = pending.pop()
        if dtypes.carries_gradient(tensor.dtype) and tensor.op() not in ancestors:
            record = ancestors[tensor.op()] = recall(tensor.op())
            pending += record.operation.inputs if record else ()
    varying = {x for x in xs if dtypes.carries_gradient(x.dtype)}
    path = []
    for record in sorted(filter(None, ancestors.values()), key=lambda r: r.position):
        if not varying.isdisjoint(record.operation.inputs):
            path.append(record)
            constant = call_of(record.operation).outputs.non_differentiable
            varying.update(
                y
                for y in record.operation.outputs
                if dtypes.carries_gradient(y.dtype) and y.index not in constant
            )
    return path, varying


def _seed(scope: Scope, y: Output[Any], weight: Any) -> Output[Any]:
    if weight is None:
        require(
            dtypes.is_inexact(y.dtype),
            f"{y.name} is {dtypes.name_of(y.dtype)}, so it needs an entry in grad_ys",
        )
        return builtin(scope, "OnesLike", y)
    seed = as_output(scope, weight, y.dtype)
    if problem := _mismatch(seed, y):
        raise InvalidArgumentError(f"the entry of grad_ys for {y.name} {problem}")
    if shapes.is_known(y.shape) and shapes.is_known(seed.shape):
        return seed
    # Sizes that are not known yet must not broadcast silently when they are.
    return builtin(scope, "AddN", [seed, builtin(scope, "ZerosLike", y)])


def _mismatch(grad: Output[Any], x: Output[Any]) -> str | None:
    """How `grad` fails to be shaped and typed like `x`, if it does."""
    if x.dtype is dtypes.resource:  # its gradient is that of the variable's value
        return None
    if grad.dtype is not x.dtype:
        return f"is {dtypes.name_of(grad.dtype)}; it must be {dtypes.name_of(x.dtype)}"
    if not shapes.compatible(grad.shape, x.shape):
        return f"has shape {grad.shape}; it must have shape {x.shape}"
    return None


def _differentiate(
    scope: Scope, record: Record, output_grads: Found, varying: set[Output[Any]]
) -> list[tuple[Output[Any], Output[Any]]]:
    """The gradient of each input of one operation that needs one."""
    operation = record.operation
    function = _gradient_function(record)
    if scope.graph is not None:
        scope = below(scope, f"{operation.name}_grad").withDevice(operation.device)
    call, inputs = call_of(operation), operation.inputs
    traits, layout = call.op_type.traits, call.outputs
    for index in layout.saved:
        if output_grads[index] is not None:
            raise UnimplementedError(
                f"no gradient can flow through the saved output {layout.names[index]}, "
                "so there is no second derivative; compute that value from the inputs "
                "in the gradient function"
            )
    spares_zeros = not record.gradient_name and (
        call.op_type.interfaces.flow or (traits.calls and traits.calls.relays)
    )
    names = itertools.chain(call.inputs.names, itertools.repeat("an output"))
    filled = [
        (
            builtin(scope, "ZerosLike", y)
            if g is None and dtypes.is_inexact(y.dtype) and not spares_zeros
            else g
        )
        for y, g in layout.public(
            list(zip(operation.outputs, output_grads, strict=True))
        )
    ]
    ops = ops_for(call.op_type.library, scope)
    is_plain = None not in call.inputs.places and not call.op_type.signature.is_random
    seen: Any = operation if is_plain else _AsDeclared(operation)
    declared = seen.inputs  # the gradient of a loop adds inputs to it
    try:
        with recording.operators_in(scope):
            entries = _one_per_input(function(ops, seen, *filled), len(declared))
            given = [y for x, y in zip(declared, entries, strict=True) if x is not None]
            found = [
                (x, name, entry() if callable(entry) else entry)
                for x, name, entry in zip(inputs, names, given, strict=False)
                if x in varying
            ]
    except OpError:
        raise
    except Exception as error:
        raise as_op_error(error, "the function") from error
    return [(x, _checked(scope, g, x, name)) for x, name, g in found if g is not None]


class _AsDeclared:
    """An operation whose `inputs` hold None for one left out, and lack `rng`."""

    def __init__(self, operation: Operation) -> None:
        self.operation, call = operation, call_of(operation)
        groups = list(call.inputs.group(operation.inputs))
        if call.op_type.signature.is_random:
            self.rng = groups.pop()
        self.inputs = tuple(
            x for each in groups for x in (each if isinstance(each, list) else [each])
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self.operation, name)


def _gradient_function(record: Record) -> Routine:
    op_type = call_of(record.operation).op_type
    name = record.gradient_name
    if isinstance(name, StoredGradient):
        return inventory.unattached_gradient(name) or name
    # TensorFlow gives each call the name of a gradient that only its process knew.
    if name and not (op_type.takes_functions and name.startswith("PartitionedCall")):
        function = inventory.unattached_gradient(name) or _gradient_of_op(
            op_type.library, name
        )
        if function is None:
            hint = suggestion(name, inventory.gradient_names())
            raise UnimplementedError(f"no gradient is registered as {name!r}{hint}")
        return function
    function = op_type.implementation.functions.get("gradient")
    if function is None and not op_type.signature.function:
        function = inventory.unattached_gradient(op_type.name)
    if function is None:
        is_function = op_type.signature.function
        raise UnimplementedError(
            f"{op_type.name} has no gradient; add one with @ow.vjp or "
            f'@ow.register_gradient("{op_type.name}"), '
            + ("derive it with @ow.op(composite=True), " if is_function else "")
            + "or put StopGradient before it"
        )
    return function


def _gradient_of_op(library: Library, name: str) -> Routine | None:
    """The gradient of the op that an override names, as in {"Round": "Identity"}."""
    for candidate in (library, libraries.builtin()):
        if name in candidate.ops:
            op_type = op_type_in(candidate, name)
            return op_type.implementation.functions.get("gradient")
    return None


def _one_per_input(result: Any, count: int) -> list[Any]:
    flat: list[Any] = []
    for entry in result if _is_list(result) else [result]:
        flat += entry if _is_list(entry) else [entry]
    if len(flat) != count:
        raise InternalError(
            f"the function gave {len(flat)} gradients for {count} "
            "inputs; give an operand or None for each"
        )
    return flat


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not hasattr(value, "dtype")


def _checked(scope: Scope, value: Any, x: Output[Any], name: str) -> Output[Any]:
    grad = as_output(scope, value, x.dtype)
    if problem := _mismatch(grad, x):
        raise InternalError(f"the gradient for {name} {problem}")
    if grad.op().graph is not None and x.dtype is not dtypes.resource:
        inference.refine(grad, x.shape)
    return grad
