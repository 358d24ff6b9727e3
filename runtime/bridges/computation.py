"""What a framework calls: a function from arrays to arrays, whose gradient is another.

It is a stretch of a graph, built for the dtypes and shapes that the framework knows
when it traces. So shapes, composites and gradients of any order are those of graphs.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.autodiff.backward import gradients
from opwright.runtime.building.applying import apply_call, constant
from opwright.runtime.graph.functions import effects_among, parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.inference import refine
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.scope import Scope, below
from opwright.runtime.graph.traversal import needed_operations, with_function_bodies
from opwright.runtime.ops.call import CACHE_SIZE
from opwright.runtime.ops.context import State
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.planning.function_runner import FunctionRunner
from opwright.runtime.planning.plan import Plan
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InternalError, OpError, UnimplementedError
from opwright.runtime.values.shapes import Shape, Spec

Tensors: TypeAlias = Sequence[Output[Any]]
Places: TypeAlias = tuple[int, ...]

_is_current = attrgetter("is_current")


class UnknownShapes(UnimplementedError):
    """A framework needs an output's shape, and only a run can tell it."""


class Origin(NamedTuple):
    """The bridged op, the eager scope with its state, and a derivative's order."""

    op_type: OpType
    scope: Scope
    order: int = 0

    def __str__(self) -> str:
        return "the gradient of " * self.order + self.op_type.name


class Gradient(NamedTuple):
    """The backward pass of a computation, and how to call it."""

    computation: Computation
    reads: Places
    """Its inputs, among the forward inputs, outputs and outputs' gradients in a row."""
    gives: Places
    """The forward inputs whose gradients are its first outputs."""


class Computation:
    """Gives `results` from `inputs`, and runs `effects` on the way.

    Its outputs are the results, and then whatever a stateful op gave, which a gradient
    could not compute again.
    """

    def __init__(
        self,
        origin: Origin,
        inputs: Tensors,
        results: Tensors,
        effects: Sequence[Operation] = (),
        shaped_like: Places = (),
    ) -> None:
        self.origin = origin
        self.inputs = inputs
        self.shaped_like = shaped_like
        """For a gradient, the input that has each result's shape; -1 if it is known."""
        self._nodes = needed_operations(results, effects, inputs)
        self._effects = [x for x in self._nodes if _is_stateful(x) or x in effects]
        self.is_stateful = any(map(_is_stateful, self._effects))
        drawn = (y for node in self._effects for y in node.outputs)
        self.outputs = [
            *results,
            *(y for y in drawn if y not in results and np.dtype(y.dtype).kind != "O"),
        ]
        self.shapes = [y.shape for y in self.outputs]
        self.has_shapes = all(map(shapes.is_known, self.shapes))
        self.varying = _inexact(inputs)
        """The inputs that can have a gradient."""
        self.differentiable = _inexact(self.outputs)
        """The outputs through which a gradient can flow."""
        op_types = {origin.op_type, *(call_of(node).op_type for node in self._nodes)}
        self._assumed = [op_type.implementation for op_type in op_types]
        self._derived: dict[Hashable, Any] = {}

    @property
    def is_current(self) -> bool:
        """Whether no rule, body or gradient has been replaced since it was built."""
        return all(map(_is_current, self._assumed))

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """The outputs, which are dense and share memory with nothing."""
        if self.is_stateful:
            results = self._run_eagerly(arrays)
        else:
            results = self._plan.run(list(map(read_only, arrays)))
        owned: list[Array] = []
        for array, shape in zip(results, self.shapes, strict=True):
            if array.shape != shape and not shapes.compatible(array.shape, shape):
                raise InternalError(
                    f"{self.origin}: an output has shape {array.shape}, but the shape "
                    f"rule gave {shape}"
                )
            # A view of an input or of a constant is read-only, as those are.
            is_own = array.flags.carray and not (
                owned and any(np.may_share_memory(array, each) for each in owned)
            )
            owned.append(array if is_own else array.copy())
        return owned

    @cached_property
    def _plan(self) -> Plan:
        optimize = self.origin.order > 0  # the op itself gives the bits of eager code
        state = State(FunctionRunner(optimize))
        return Plan(self.outputs, self._effects, self.inputs, state, optimize)

    def _run_eagerly(self, arrays: Sequence[Array]) -> list[Array]:
        """State outlives a computation, and must not share a framework's memory."""
        scope = self.origin.scope
        pairs = zip(arrays, self.inputs, strict=True)
        inputs = [constant(scope, array.copy(), x.dtype) for array, x in pairs]
        try:
            return [y.numpy().copy() for y in self._replay(scope, inputs)]
        except OpError as error:
            raise error.within(str(self.origin)) from error.__cause__

    def _replay(self, scope: Scope, inputs: Tensors) -> list[Output[Any]]:
        """Applies the same ops to other `inputs`, and gives the outputs."""
        tensors = dict(zip(self.inputs, inputs, strict=True))
        for node in self._nodes:
            folder, _, name = node.name.rpartition("/")
            inner = (below(scope, folder) if folder else scope).withName(name)
            operands = [tensors[x] for x in node.inputs]
            copy = apply_call(inner, call_of(node), operands, node.gradient_name)
            for y, copied in zip(node.outputs, copy.outputs, strict=True):
                tensors.setdefault(y, copied)
        return [tensors[y] for y in self.outputs]

    def _copied(self, sizes: Sequence[Shape]) -> tuple[Graph, Tensors, Tensors]:
        """A new graph of the same ops, its inputs of these shapes, and its outputs."""
        graph = Graph()
        pairs = zip(self.inputs, sizes, strict=True)
        inputs = [parameter_of(graph, Spec(x.dtype, shape)) for x, shape in pairs]
        return graph, inputs, self._replay(Scope(graph), inputs)

    def resized(self, sizes: tuple[Shape, ...]) -> Computation:
        """The same ops on inputs of other shapes."""
        found: Computation | None = self._derived.get(sizes)
        if found is None:
            _, inputs, outputs = self._copied(sizes)
            found = self._keep(sizes, Computation(self.origin, inputs, outputs))
        return found

    @cached_property
    def is_elementwise(self) -> bool:
        """Whether it has one output, and would give a batch of them from a batch."""
        if len(self.outputs) != 1 or not self.has_shapes or self.is_stateful:
            return False
        varying = set(self.inputs)
        for node in self._nodes:
            if not varying.isdisjoint(node.inputs):
                if not call_of(node).op_type.traits.elementwise or not all(
                    x.shape == self.shapes[0] or (x not in varying and x.shape == ())
                    for x in node.inputs
                ):
                    return False
                varying.update(node.outputs)
        return self.outputs[0] in varying

    def gradient(
        self, wanted: Places, given: Places, output_shapes: Sequence[Shape] = ()
    ) -> Gradient:
        """The gradients of the `wanted` inputs, from those of the `given` outputs.

        The framework may know more of the `output_shapes` than the shape rules do.
        """
        key = ("gradient", wanted, given, *output_shapes)
        found: Gradient | None = self._derived.get(key)
        if found is None:
            try:
                found = self._differentiate(wanted, given, output_shapes or self.shapes)
            except OpError as error:
                if self.origin.op_type.name in str(error):
                    raise
                raise error.within(str(self.origin)) from error.__cause__
            self._keep(key, found)
        return found

    def lacking_gradients(self, wanted: Places) -> dict[int, OpError]:
        """Why each of the `wanted` inputs that has no gradient has none."""
        found: dict[int, OpError] | None = self._derived.get(("lacking", wanted))
        if found is None:
            is_whole = self._error_of_gradient(wanted) is None
            errors = {p: self._error_of_gradient((p,)) for p in wanted if not is_whole}
            found = {place: error for place, error in errors.items() if error}
            self._keep(("lacking", wanted), found)
        return found

    def _error_of_gradient(self, wanted: Places) -> OpError | None:
        try:
            self.gradient(wanted, self.differentiable)
        except OpError as error:
            return error
        return None

    def _differentiate(
        self, wanted: Places, given: Places, output_shapes: Sequence[Shape]
    ) -> Gradient:
        graph, inputs, outputs = self._copied([x.shape for x in self.inputs])
        for y, inferred, shape in zip(outputs, self.shapes, output_shapes, strict=True):
            refine(y, shapes.merge(inferred, shape))
        weights = [parameter_of(graph, Spec(y.dtype, y.shape)) for y in outputs]
        forward_count = len(graph.operations)
        grads = gradients(
            [outputs[place] for place in given],
            [inputs[place] for place in wanted],
            [weights[place] for place in given],
        )
        found = {p: g for p, g in zip(wanted, grads, strict=True) if g is not None}
        results = list(found.values())
        effects = effects_among(graph.operations[forward_count:])
        # The outputs count as inputs here, so the op does not run again, and the
        # framework carries higher orders back through them.
        known = [*inputs, *outputs, *weights]
        nodes = needed_operations(results, effects, known)
        unsized = [inputs[p] for p in found if not shapes.is_known(inputs[p].shape)]
        read = {*results, *unsized, *(x for node in nodes for x in node.inputs)}
        reads = tuple(sorted(map(known.index, read.intersection(known))))
        for place, grad in found.items():
            refine(grad, inputs[place].shape)
        computation = Computation(
            self.origin._replace(order=self.origin.order + 1),
            [known[place] for place in reads],
            results,
            effects,
            tuple(reads.index(p) if inputs[p] in unsized else -1 for p in found),
        )
        return Gradient(computation, reads, tuple(found))

    def _keep(self, key: Hashable, value: Any) -> Any:
        if len(self._derived) >= CACHE_SIZE:
            self._derived.clear()
        self._derived[key] = value
        return value

    def lacks_shapes(self, needer: str) -> UnknownShapes:
        """The error for a `needer`, such as "jax.jit", of shapes that are not known."""
        start = f"{self.origin}: {needer} needs the outputs' shapes before the op runs"
        for node in needed_operations(self.outputs, (), self.inputs):
            functions = call_of(node).op_type.implementation.functions
            if "shape rule" not in functions:
                return UnknownShapes(
                    f"{start}, and {node.type} has no shape rule; add one with "
                    f'@ow.shape_rule("{node.type}")'
                )
        inferred = ", ".join(map(shapes.show, self.shapes))
        return UnknownShapes(
            f"{start}, and they depend on the inputs' values (the shape rule gives "
            f"{inferred}); pass sizes and axes as Python numbers, pad the outputs to a "
            f"fixed size in the kernel, or call the op outside {needer}"
        )


def _is_stateful(node: Operation) -> bool:
    return bool(effects_among(with_function_bodies([node])))


def _inexact(tensors: Tensors) -> Places:
    return tuple(place for place, x in enumerate(tensors) if dtypes.is_inexact(x.dtype))
