"""Turns the arguments of `create`, with a framework's tensors, into a computation."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opwright.runtime.bridges import promotion, registry, state
from opwright.runtime.bridges.arguments import ArgumentReader, TensorAt
from opwright.runtime.bridges.building import Built, build_call, leaves
from opwright.runtime.bridges.computation import Computation, Provenance
from opwright.runtime.bridges.framework import FrameworkAdapter, converted
from opwright.runtime.bridges.state import FunctionState
from opwright.runtime.building import seeds
from opwright.runtime.building.wrappers import arguments_of
from opwright.runtime.ops import randomness
from opwright.runtime.ops.op_type import OpType, builtin_op
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError, UnimplementedError
from opwright.runtime.values.shapes import Spec

F = TypeVar("F", bound=Callable[..., Any])


class Bound(NamedTuple):
    """What to run for arguments of one kind, and the casts around it."""

    built: Built
    casts: Mapping[int, DType]
    """The dtype that a tensor is converted to first, by its index."""
    roundings: Mapping[int, DType]
    """The 16-bit dtype that an output is rounded back to, by its index."""


class Bridge:
    """One op in one framework. Get it with `bridge_of`."""

    def __init__(self, op_type: OpType, framework: FrameworkAdapter) -> None:
        self.op_type = op_type
        self.framework = framework
        self._wrapper = op_type.wrapper
        signature = op_type.signature
        self.has_rng_input = signature.is_random
        _, *self.parameters = inspect.signature(
            op_type.wrapper.create
        ).parameters.values()
        self.adds_rng = not signature.is_random and all(
            each.name != "rng" for each in self.parameters
        )
        """Whether calls take a keyword `rng` that `create` lacks."""
        self.is_native = signature.is_traced
        """Whether the op's body runs on the framework's tensors, with no callback."""
        self.may_have_effects = not self.is_native and (
            signature.stateful or signature.composite
        )
        """Whether the op may be random or stateful; a composite's body decides."""
        self._bound: Cache[Hashable, Bound] = Cache()

    def describe(self, function: F) -> F:
        """Gives `function` the name, parameters and docstring of the op."""
        parameters = [each.replace(annotation=each.empty) for each in self.parameters]
        if self.adds_rng and self.may_have_effects:
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter("rng", keyword, default=None))
        wrapper = self.op_type.wrapper
        vars(function)["__signature__"] = inspect.Signature(parameters)
        function.__name__ = function.__qualname__ = wrapper.__name__
        function.__doc__ = wrapper.create.__doc__
        return function

    def function(self, kept: FunctionState) -> Callable[..., Any]:
        """Returns the function that users call, which keeps its state in `kept`."""
        pack = self.op_type.signature.pack

        def call(*arguments: Any, **keywords: Any) -> Any:
            return pack(self.apply(*self.read(arguments, keywords), kept))

        return self.describe(call)

    def read(
        self, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any], Any]:
        """Returns a call's inputs, its attrs, and an `rng` that `create` lacks."""
        rng = keywords.pop("rng", None) if self.adds_rng else None
        return *arguments_of(self._wrapper, arguments, keywords), rng

    def apply(
        self,
        inputs: Sequence[Any],
        attrs: Mapping[str, Any],
        rng: Any = None,
        kept: FunctionState = state.DEFAULT,
    ) -> list[Any]:
        """Runs the op, and returns a tensor or a list for each public output."""
        if self.is_native:
            return self._apply_natively(inputs, attrs, rng)
        if self.has_rng_input and self._can_draw_from(inputs[-1]):
            with randomness.drawing_from(inputs[-1]) as seed:
                return self.apply([*inputs[:-1], seed], attrs, None, kept)
        (built, _, roundings), computation, tensors = self.prepare(
            inputs, attrs, rng, kept
        )
        outputs = self.framework.apply(computation, tensors)
        return self._results(outputs, built.places, roundings, tensors)

    def _apply_natively(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], rng: Any
    ) -> list[Any]:
        if rng is not None:
            raise TypeError(f"{self.op_type.name} is not random, so it takes no rng")
        if self.has_rng_input:
            inputs = [*inputs[:-1], self.seed(inputs[-1], list(leaves(inputs[:-1])))]
        bound, tensors = self.bind(inputs, attrs)
        native: Any = bound.built
        if bound.casts:
            tensors = _with_casts(self.framework, tensors, bound.casts)
        return self._results(
            native.run(tensors), native.places, bound.roundings, tensors
        )

    def _results(
        self,
        outputs: Sequence[Any],
        places: Sequence[int | slice],
        roundings: Mapping[int, DType],
        tensors: Sequence[Any],
    ) -> list[Any]:
        if roundings and not self.framework.is_autocasting(tensors[0]):
            outputs = _with_casts(self.framework, outputs, roundings)
        return [
            outputs[place] if type(place) is int else list(outputs[place])
            for place in places
        ]

    def apply_builtin(self, op: str, *inputs: Any) -> Any:
        """Runs a built-in op of one output through its own bridge to this framework."""
        return bridge_of(builtin_op(op), self.framework).apply(inputs, {})[0]

    def _can_draw_from(self, rng: Any) -> bool:
        """Returns whether the kernel can draw from the caller's NumPy generator."""
        return seeds.is_used_directly(state.DEFAULT.scope, rng) and not (
            self.op_type.signature.composite
            or self.op_type.framework_kernels()
            or self.framework.is_tracing()
        )

    def prepare(
        self,
        inputs: Sequence[Any],
        attrs: Mapping[str, Any],
        rng: Any,
        kept: FunctionState,
    ) -> tuple[Bound, Computation, list[Any]]:
        """Returns the computation of a call and the tensors to run it on."""
        if self.has_rng_input:
            rng, inputs = inputs[-1], inputs[:-1]
            inputs = [*inputs, self.seed(rng, list(leaves(inputs)))]
        bound, tensors = self.bind(inputs, attrs)
        if bound.casts:
            tensors = _with_casts(self.framework, tensors, bound.casts)
        computation = bound.built.computation
        if computation.takes_seed:
            seed = tensors[-1] if self.has_rng_input else self.seed(rng, tensors)
            if isinstance(seed, np.ndarray):  # too large for a tensor of 32 bits
                seed = self.framework.from_array(seed.reshape(-1).view(np.int32))
            tensors.append(seed)
        elif rng is not None and not (
            self.has_rng_input
            or self.may_have_effects
            or bound.built.call.wants_context
        ):
            raise TypeError(f"{self.op_type.name} is not random, so it takes no rng")
        if kept is not state.DEFAULT and (
            computation.is_stateful or (computation.takes_seed and kept.is_isolated)
        ):
            computation = kept.computations.get(computation) or kept.computations.put(
                computation, computation.with_state(kept)
            )
        return bound, computation, tensors

    def seed(self, rng: Any, values: Sequence[Any]) -> Any:
        """Converts the argument `rng` of a call with these input `values` to a seed."""
        tensors = [x for x in map(self.framework.tensor, values) if x is not None]
        try:
            return self.framework.seed(rng, tensors)
        except OpError as error:
            raise error.within(self.op_type.name) from None

    def bind(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any]
    ) -> tuple[Bound, list[Any]]:
        """Returns what to run for these arguments, and the tensors among them."""
        bound, tensors = self._bind(inputs, attrs)
        if not (self.is_native or bound.built.computation.has_shapes):
            values = self.framework.known_values(tensors)
            known = {
                id(tensor): value
                for tensor, value in zip(tensors, values, strict=False)
                if value is not None and np.size(value) <= shapes.SMALL
                if not dtypes.is_inexact(value.dtype)  # or a gradient would be lost
            }
            if known:
                return self._bind(_replaced(inputs, known), attrs)
        return bound, tensors

    def _bind(
        self, given: Sequence[Any], given_attrs: Mapping[str, Any]
    ) -> tuple[Bound, list[Any]]:
        reader = ArgumentReader(self.framework, given_attrs, self.is_native)
        try:
            inputs = list(map(reader.input, given))
        except OpError as error:
            raise error.within(self.op_type.name) from None
        attrs = {name: reader.constant(x) for name, x in given_attrs.items()}
        key, tensors = tuple(reader.key), reader.tensors
        bound = self._bound.get(key)
        if bound is None or not (self.is_native or bound.built.computation.is_current):
            bound = self._bound.put(key, self._build(inputs, attrs, tensors))
        return bound, tensors

    def _build(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], tensors: Sequence[Any]
    ) -> Bound:
        framework, signature = self.framework, self.op_type.signature

        def typed(value: Any, allowed: Sequence[str]) -> Any:
            if isinstance(value, TensorAt):
                dtype = framework.read_as(promoted[value.place], allowed)
                return Spec(dtype, framework.shape_of(tensors[value.place]))
            if promotion.is_numeric(value):
                dtype = framework.read_as(dtypes.of_storage(value.dtype), allowed)
                return converted(np.asarray(value), dtype)
            if isinstance(value, list):
                return [typed(item, allowed) for item in value]
            return value

        try:
            given = [framework.dtype_of(x.dtype) for x in tensors]
            are_weak = list(map(framework.is_weak, tensors))
            promoted = promotion.promote_inputs(
                signature, inputs, attrs, given, are_weak
            )
            specs = [
                typed(value, promotion.allowed_for(signature, arg, attrs))
                for arg, value in zip(signature.inputs, inputs, strict=True)
            ]
        except OpError as error:
            raise error.within(self.op_type.name) from None
        built: Any
        if self.is_native:
            from opwright.runtime.bridges.native import NativeCall  # slow to import

            built = NativeCall(
                self.op_type, specs, attrs, framework.name, self.apply_builtin
            )
        else:
            built = build_call(Provenance(self.op_type, specs, attrs))
        for y in () if self.is_native else built.computation.outputs:
            if not framework.holds(y.dtype):
                raise UnimplementedError(
                    f"{self.op_type.name}: an output is {dtypes.name_of(y.dtype)}, and "
                    f"no such tensor can pass to {framework.title}; bridge a composite "
                    "that goes on to numbers, or call `create` and pass its result to "
                    "the next bridged op"
                )
        casts = {i: dtype for i, dtype in enumerate(promoted) if dtype is not given[i]}
        floats = {
            (old, new)
            for old, new, is_weak in zip(given, promoted, are_weak, strict=True)
            if dtypes.is_floating(old) and not is_weak
        }
        return Bound(built, casts, promotion.roundings(built.call, floats, attrs))


def bridge_of(op_type: OpType, framework: FrameworkAdapter) -> Bridge:
    """Returns the one bridge of an op to a framework."""
    cache = registry.cache_of(op_type)
    if framework not in cache:
        cache[framework] = Bridge(op_type, framework)
    found: Bridge = cache[framework]
    return found


def _with_casts(
    framework: FrameworkAdapter, tensors: Sequence[Any], casts: Mapping[int, DType]
) -> list[Any]:
    return [
        framework.cast(x, casts[place]) if place in casts else x
        for place, x in enumerate(tensors)
    ]


def _replaced(value: Any, known: Mapping[int, Array]) -> Any:
    if isinstance(value, list | tuple):
        return [_replaced(item, known) for item in value]
    return known.get(id(value), value)
