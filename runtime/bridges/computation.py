"""What a framework calls: a small graph, as a function from arrays to arrays.

It is built for the dtypes and shapes that the framework knows when it traces. Its
derivatives and its batched form are computations too.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from opwright.runtime.bridges import effects, state
from opwright.runtime.bridges.effects import Effect
from opwright.runtime.bridges.small_plan import SmallPlan
from opwright.runtime.bridges.state import FunctionState
from opwright.runtime.building.applying import apply_call, constant
from opwright.runtime.graph.functions import parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.graph.scope import Scope, below
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.ops import randomness
from opwright.runtime.ops.context import State
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.planning.function_runner import FunctionRunner
from opwright.runtime.planning.plan import Plan
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    InternalError,
    OpError,
    UnimplementedError,
)
from opwright.runtime.values.shapes import Shape, Spec

T = TypeVar("T")
Tensors: TypeAlias = Sequence[Output[Any]]
Places: TypeAlias = tuple[int, ...]
Step: TypeAlias = tuple[Any, ...]

_is_current = attrgetter("is_current")
_TITLES = {"gradient": "the gradient of ", "tangent": "the tangent of ", "batched": ""}


class UnknownShapes(UnimplementedError):
    """A framework needs an output's shape, and only running the op can tell it."""


class Provenance(NamedTuple):
    """Everything from which a computation can be built again."""

    op_type: OpType
    inputs: Sequence[Any]
    """The op's inputs, with a `Spec` in place of each tensor."""
    attrs: Mapping[str, Any]
    steps: tuple[Step, ...] = ()
    """The transformations applied since, each a name followed by its arguments."""
    state: FunctionState = state.DEFAULT

    def then(self, *step: Any) -> Provenance:
        """Returns this provenance with one more transformation."""
        return self._replace(steps=(*self.steps, step))

    @property
    def is_derivative(self) -> bool:
        return any(name != "batched" for name, *_ in self.steps)

    def __str__(self) -> str:
        titles = (_TITLES[name] for name, *_ in reversed(self.steps))
        return "".join(titles) + self.op_type.name


class Computation:
    """Computes `outputs` from `inputs`, and runs the `targets` for their effects.

    If it `takes_seed`, the caller passes one more array after the inputs.
    """

    def __init__(
        self,
        provenance: Provenance,
        inputs: Tensors,
        outputs: Tensors,
        targets: Sequence[Operation] = (),
    ) -> None:
        self.provenance = provenance
        self.inputs = inputs
        self.outputs = outputs
        self.nodes = needed_operations(outputs, targets, inputs)
        found = {node: effects.effects_of(node) for node in self.nodes}
        self.targets = [x for x in self.nodes if found[x] or x in targets]
        is_random = any(Effect.RANDOM in each for each in found.values())
        self.takes_seed = is_random and not provenance.is_derivative
        self.is_stateful = is_random > self.takes_seed or any(
            Effect.STATE in each for each in found.values()
        )
        self.shapes = [y.shape for y in outputs]
        self.has_shapes = all(map(shapes.is_known, self.shapes))
        self.varying = tuple(
            place for place, x in enumerate(inputs) if dtypes.is_inexact(x.dtype)
        )
        """The inputs that can have a gradient."""
        self.differentiable = tuple(
            place for place, y in enumerate(outputs) if _is_differentiable(y)
        )
        """The outputs through which a gradient can flow."""
        self.parent: Computation | None = None
        """The computation to which the provenance's last step was applied."""
        self.shaped_like: Places = ()
        """For a derivative, the input that has each output's shape; -1 if static."""
        self.blocked: Places = ()
        """For a derivative, the inputs that also reach it through a saved result."""
        op_types = {provenance.op_type, *(call_of(x).op_type for x in self.nodes)}
        self._assumed = [op_type.implementation for op_type in op_types]
        calls = map(call_of, self.nodes)
        users = [x for x in calls if not x.implementation.has_builtin_kernel]
        self._has_user_kernel = bool(users)
        self.may_draw_secretly = any(
            effects.may_draw_secretly(call.implementation.functions.get("kernel"))
            for call in users
            if not call.op_type.signature.is_random
        )
        """Whether a kernel refers to a generator that no seed of ours decides."""
        self._run_count = 0
        self._derived: Cache[Hashable, Any] = Cache()

    @property
    def is_current(self) -> bool:
        """Whether no rule, body or gradient has been replaced since it was built."""
        return all(map(_is_current, self._assumed))

    @cached_property
    def only_node(self) -> GraphOperation | None:
        """The node that gives all outputs, if all others are constants."""
        nodes = [x for x in self.nodes if x.inputs or x.type != "Const"]
        is_sole = len(nodes) == 1 and set(self.outputs) <= set(nodes[0].outputs)
        return nodes[0] if is_sole else None

    @cached_property
    def frameworks(self) -> set[str]:
        """The frameworks that have a kernel of their own for it, on some device."""
        node = self.only_node
        kernels = call_of(node).op_type.framework_kernels() if node else ()
        return {name for name, _ in kernels}

    def cached(self, key: Hashable, make: Callable[..., T], *arguments: Any) -> T:
        """Returns `make(self, *arguments)`, which is computed once for each `key`."""
        found: T | None = self._derived.get(key)
        if found is None:
            found = self._derived.put(key, make(self, *arguments))
        return found

    def with_state(self, function_state: FunctionState) -> Computation:
        """Returns the same computation, keeping its state in `function_state`."""
        other = copy.copy(self)
        other.provenance = self.provenance._replace(state=function_state)
        other._derived = Cache()
        return other

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """Returns the outputs, which are contiguous and share memory with nothing."""
        if self.takes_seed:
            with randomness.seeded(arrays[-1].reshape(-1).astype(np.uint64)):
                results = self._run_eagerly(arrays[:-1])
        elif self.is_stateful:
            results = self._run_eagerly(arrays)
        else:
            results = self._run_pure(list(map(read_only, arrays)))
        owned: list[Array] = []
        for array, shape in zip(results, self.shapes, strict=True):
            if array.shape != shape:
                self.check_shape(array.shape, shape)
            # A view of an input or of a constant is read-only, as those are.
            is_own = array.flags.carray and not (
                owned and any(np.may_share_memory(array, each) for each in owned)
            )
            owned.append(array if is_own else array.copy())
        return owned

    def check_shape(self, actual: Shape, inferred: Shape) -> None:
        """Raises an error if an output does not have the shape that was inferred."""
        if not shapes.compatible(actual, inferred):
            raise InternalError(
                f"{self.provenance}: an output has shape {actual}, but the shape rule "
                f"gave {inferred}"
            )

    @cached_property
    def _plan(self) -> Plan | SmallPlan:
        if not self.targets and SmallPlan.suits(self.nodes):
            return SmallPlan(self.nodes, self.inputs, self.outputs)
        optimize = self.provenance.is_derivative  # the op itself must match eager code
        kept = State(FunctionRunner(optimize))
        return Plan(self.outputs, self.targets, self.inputs, kept, optimize)

    def _run_pure(self, arrays: Sequence[Array]) -> list[Array]:
        """Runs the plan, and refuses a kernel that is random without saying so."""
        if not self._has_user_kernel:
            return self._plan.run(arrays)
        position = effects.global_position()
        results = self._plan.run(arrays)
        self._run_count += 1
        # Neither sign is proof: another thread may have drawn, or the seed is fixed.
        if position != effects.global_position() or (
            self.may_draw_secretly and self._run_count.bit_count() == 1
        ):
            results = [y.copy() for y in results]
            if not all(map(_is_same_draw, results, self._plan.run(arrays))):
                raise FailedPreconditionError(
                    f"{self.provenance}: the kernel gave two results for one input, "
                    "so a framework could merge or recompute its calls wrongly; draw "
                    "from a parameter `rng: np.random.Generator` or from "
                    "`context.random()`, and not from np.random"
                )
        return results

    def _run_eagerly(self, arrays: Sequence[Array]) -> list[Array]:
        """Runs on copies, since lasting state must not alias a tensor."""
        kept = self.provenance.state
        scope = (
            kept.scope if self.is_stateful or kept.is_isolated else state.RANDOM_ONLY
        )
        pairs = zip(arrays, self.inputs, strict=True)
        inputs = [constant(scope, array.copy(), x.dtype) for array, x in pairs]
        try:
            return [y.numpy().copy() for y in self._replay(scope, inputs)]
        except OpError as error:
            raise error.within(str(self.provenance)) from error.__cause__

    def _replay(self, scope: Scope, inputs: Tensors) -> list[Output[Any]]:
        tensors = dict(zip(self.inputs, inputs, strict=True))
        for node in self.nodes:
            outputs = copy_node(scope, node, [tensors[x] for x in node.inputs]).outputs
            for y, copied in zip(node.outputs, outputs, strict=True):
                tensors.setdefault(y, copied)
        return [tensors[y] for y in self.outputs]

    def copy_graph(self, sizes: Sequence[Shape]) -> tuple[Graph, Tensors, Tensors]:
        """Copies the ops for these shapes. Returns the graph, inputs and outputs."""
        graph = Graph()
        pairs = zip(self.inputs, sizes, strict=True)
        inputs = [parameter_of(graph, Spec(x.dtype, shape)) for x, shape in pairs]
        return graph, inputs, self._replay(Scope(graph), inputs)

    def lacks_shapes(self, needer: str) -> UnknownShapes:
        """Returns the error for a `needer`, such as "jax.jit", of unknown shapes."""
        start = (
            f"{self.provenance}: {needer} needs the outputs' shapes before the op runs"
        )
        for node in self.nodes:
            if "shape rule" not in call_of(node).op_type.implementation.functions:
                return UnknownShapes(
                    f"{start}, and {node.type} has no shape rule; add one with "
                    f'@ow.shape_rule("{node.type}"), or let it follow from the body '
                    "with @ow.op(composite=True)"
                )
        inferred = ", ".join(map(shapes.show, self.shapes))
        return UnknownShapes(
            f"{start}, and they depend on the inputs' values (the shape rule gives "
            f"{inferred}); pass sizes and axes as Python numbers, pad the outputs to a "
            f"fixed size in the kernel, or call the op outside {needer}"
        )


def copy_node(scope: Scope, node: GraphOperation, inputs: Tensors) -> Operation:
    """Applies the op of `node` to other inputs, under the same name."""
    folder, _, name = node.name.rpartition("/")
    inner = (below(scope, folder) if folder else scope).withName(name)
    return apply_call(inner, call_of(node), inputs, node.gradient_name)


def with_residuals(
    results: Tensors, targets: Sequence[Operation], inputs: Tensors
) -> list[Output[Any]]:
    """Returns `results`, followed by what a derivative must not compute again.

    Those are the outputs of random and stateful nodes, and of users' kernels.
    """
    outputs = list(results)
    nodes = needed_operations(results, targets, inputs)
    last = {y.op() for y in results}
    for node in nodes:
        functions = call_of(node).implementation.functions
        is_sized = all(shapes.is_known(y.shape) for y in node.outputs) or not all(
            shapes.is_known(x.shape) for x in inputs
        )
        is_costly = (
            not call_of(node).implementation.has_builtin_kernel
            and ("gradient" in functions or "jvp" in functions)
            and (node in last or ("shape rule" in functions and is_sized))
        )
        if is_costly or effects.effects_of(node):
            numeric = (y for y in node.outputs if np.dtype(y.dtype).kind != "O")
            outputs += [y for y in numeric if y not in results]
    return outputs


def is_saved(y: Output[Any]) -> bool:
    """Returns whether only its op's derivatives may see `y`."""
    return y.index in call_of(y.op()).outputs.saved


def _is_differentiable(y: Output[Any]) -> bool:
    return dtypes.is_inexact(y.dtype) and not (
        is_saved(y) or y.index in call_of(y.op()).outputs.non_differentiable
    )


def _is_same_draw(first: Array, second: Array) -> bool:
    """Allows for rounding, since a parallel sum may add in another order."""
    if first.shape != second.shape or not dtypes.is_inexact(first.dtype):
        return np.array_equal(first, second)
    error = 8 * float(dtypes.finfo(first.dtype).eps)
    scale = float(abs(first[np.isfinite(first)]).max(initial=0))
    return np.allclose(first, second, rtol=0, atol=error * scale, equal_nan=True)
