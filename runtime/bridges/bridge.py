"""Turns the arguments of `create`, with a framework's tensors, into a computation."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opwright.runtime.bridges import promotion, registry, state
from opwright.runtime.bridges.building import Built, build_call, leaves, public_places
from opwright.runtime.bridges.computation import Computation, Origin
from opwright.runtime.bridges.framework import Framework, converted
from opwright.runtime.bridges.state import FunctionState
from opwright.runtime.building import seeds
from opwright.runtime.building.wrappers import arguments_of
from opwright.runtime.graph.operand import Operand
from opwright.runtime.ops import randomness
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import OpType, builtin_op
from opwright.runtime.ops.signature import Arg
from opwright.runtime.values import dtypes, literals, shapes
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError, UnimplementedError
from opwright.runtime.values.shapes import Spec

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN = frozenset((bool, int, str, bytes, type(None)))


class Bound(NamedTuple):
    """What to run for arguments of one kind, and the casts around it."""

    built: Built
    casts: Mapping[int, DType]
    """The dtype that a tensor is converted to first, by its index."""
    roundings: Mapping[int, DType]
    """The 16-bit dtype that an output is rounded back to, by its index."""


class _TensorAt(NamedTuple):
    """Takes the place of a tensor among the inputs."""

    place: int


class Bridge:
    """One op in one framework. Get it with `bridge_of`."""

    def __init__(self, op_type: OpType, framework: Framework) -> None:
        self.op_type = op_type
        self.framework = framework
        signature = op_type.signature
        self.has_rng_input = signature.is_random
        _, *self.parameters = inspect.signature(
            op_type.wrapper.create
        ).parameters.values()
        self.adds_rng = all(each.name != "rng" for each in self.parameters)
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
        return *arguments_of(self.op_type.wrapper, arguments, keywords), rng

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
        if self.has_rng_input and self._can_lend(inputs[-1]):
            with randomness.lending(inputs[-1]) as seed:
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
        bound, tensors = self._bind(inputs, attrs)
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

    def _can_lend(self, rng: Any) -> bool:
        """Returns whether the kernel can draw from the caller's NumPy generator."""
        return seeds.can_lend(state.DEFAULT.scope, rng) and not (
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
        if not bound.built.computation.has_shapes:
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
        tensors: list[Any] = []
        key: list[Any] = [self.framework.mode, *given_attrs]
        try:
            inputs = [self._read(each, tensors, key) for each in given]
        except OpError as error:
            raise error.within(self.op_type.name) from None
        attrs = {name: self._constant(x, key) for name, x in given_attrs.items()}
        whole_key = tuple(key)
        bound = self._bound.get(whole_key)
        if bound is None or not (self.is_native or bound.built.computation.is_current):
            bound = self._bound.put(whole_key, self._build(inputs, attrs, tensors))
        return bound, tensors

    def _read(self, value: Any, tensors: list[Any], key: list[Any]) -> Any:
        """Moves an input's tensors to `tensors`, and adds all else to the cache key."""
        framework = self.framework
        tensor = framework.tensor(value)
        if tensor is None:
            if isinstance(value, literals.SEQUENCES):
                key += list, len(value)
                return [self._read(item, tensors, key) for item in value]
            if isinstance(value, Operand):
                value = value.numpy()
            if not (
                isinstance(value, np.ndarray)
                and value.size > shapes.SMALL
                and np.dtype(value.dtype).kind not in "OSUT"
                and framework.holds(dtypes.of_storage(value.dtype))
            ):
                return self._constant(value, key)
            tensor = framework.from_array(value)
        key += _TensorAt, tensor.dtype, self.is_native or framework.shape_of(tensor)
        key.append(framework.is_weak(tensor))
        tensors.append(tensor)
        return _TensorAt(len(tensors) - 1)

    def _constant(self, value: Any, key: list[Any]) -> Any:
        """Adds to the cache key a value that is built in, for shape rules to read."""
        if type(value) not in _PLAIN and type(value) is not float:
            value = self.framework.plain(value)
        kind = type(value)
        if kind in _PLAIN or isinstance(value, type | np.dtype | enum.Enum):
            key += kind, value
        elif kind is float or kind is complex:
            key += kind, repr(value)
        elif isinstance(value, literals.SEQUENCES):
            key += list, len(value)
            return [self._constant(item, key) for item in value]
        elif isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
            is_bytes = array.dtype.kind not in "OT"
            content = array.tobytes() if is_bytes else tuple(map(_item_key, array.flat))
            key += kind, array.dtype, array.shape, content
            return value.copy()
        else:  # such as a function, which may do something else by the next call
            key.append(object())
        return value

    def _build(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], tensors: Sequence[Any]
    ) -> Bound:
        framework, args = self.framework, self.op_type.signature.inputs

        def typed(value: Any, allowed: Sequence[str]) -> Any:
            if isinstance(value, _TensorAt):
                dtype = framework.read_as(promoted[value.place], allowed)
                return Spec(dtype, framework.shape_of(tensors[value.place]))
            if _is_numeric(value):
                dtype = framework.read_as(dtypes.of_storage(value.dtype), allowed)
                return converted(np.asarray(value), dtype)
            if isinstance(value, list):
                return [typed(item, allowed) for item in value]
            return value

        try:
            given = [framework.dtype_of(x.dtype) for x in tensors]
            are_weak = list(map(framework.is_weak, tensors))
            promoted = self._promoted(inputs, attrs, given, are_weak)
            specs = [
                typed(value, self._allowed(arg, attrs))
                for arg, value in zip(args, inputs, strict=True)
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
            built = build_call(Origin(self.op_type, specs, attrs))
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
        return Bound(built, casts, _roundings(built.call, floats, attrs))

    def _promoted(
        self,
        inputs: Sequence[Any],
        attrs: Mapping[str, Any],
        given: Sequence[DType],
        are_weak: Sequence[bool],
    ) -> list[DType]:
        """Returns the dtype that each tensor must be converted to."""
        groups: dict[Hashable, tuple[Arg, list[Any]]] = {}
        for arg, value in zip(self.op_type.signature.inputs, inputs, strict=True):
            is_mixed = arg.type_list_attr and isinstance(value, list)
            for position, member in enumerate(value if is_mixed else [value]):
                key = arg.type_attr or (arg.name, position)
                groups.setdefault(key, (arg, []))[1].extend(_members(member))
        promoted = list(given)
        for arg, members in groups.values():
            places = [x.place for x in members if isinstance(x, _TensorAt)]
            arrays = [dtypes.of_storage(x.dtype) for x in members if _is_numeric(x)]
            if places:
                found = promotion.promote(
                    [given[place] for place in places] + arrays,
                    [are_weak[place] for place in places] + [False] * len(arrays),
                    self._allowed(arg, attrs),
                )
                for place, dtype in zip(places, found, strict=False):
                    promoted[place] = dtype
        return promoted

    def _allowed(self, arg: Arg, attrs: Mapping[str, Any]) -> Sequence[str]:
        """Returns the names of the dtypes that an input takes; none if it takes all."""
        name = arg.type_attr or arg.type_list_attr
        if name is None:
            return [arg.dtype or ""]
        if arg.type_attr and attrs.get(name) is not None:
            return [dtypes.name_of(dtypes.as_dtype(attrs[name]))]
        return self.op_type.signature.attrs[name].allowed


def bridge_of(op_type: OpType, framework: Framework) -> Bridge:
    """Returns the one bridge of an op to a framework."""
    cache = registry.cache_of(op_type)
    if framework not in cache:
        cache[framework] = Bridge(op_type, framework)
    found: Bridge = cache[framework]
    return found


def _roundings(
    call: Call, floats: set[tuple[DType, DType]], attrs: Mapping[str, Any]
) -> dict[int, DType]:
    """If all floats had one 16-bit dtype and were widened, so do the results."""
    narrow = {old for old, _ in floats}
    wide = {new for old, new in floats if new is not old}
    if len(narrow) != 1 or not wide:
        return {}
    args = [arg for arg in call.op_type.signature.outputs if not arg.saved]
    outputs = list(enumerate(call.outputs.public(call.outputs.dtypes)))
    return {
        index: next(iter(narrow))
        for arg, place in zip(args, public_places(call), strict=True)
        if attrs.get(arg.type_attr or "") is None  # unless the caller chose the dtype
        for index, dtype in (
            outputs[place] if isinstance(place, slice) else [outputs[place]]
        )
        if dtype in wide
    }


def _with_casts(
    framework: Framework, tensors: Sequence[Any], casts: Mapping[int, DType]
) -> list[Any]:
    return [
        framework.cast(x, casts[place]) if place in casts else x
        for place, x in enumerate(tensors)
    ]


def _members(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [member for item in value for member in _members(item)]
    return [value]


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iufc"


def _item_key(item: Any) -> Hashable:
    """A resource is kept alive, so its id is unique. A variant may have changed."""
    if isinstance(item, str | bytes):
        return item
    is_resource = getattr(item, "tensor_dtype", None) is dtypes.resource
    return id(item) if is_resource else object()


def _replaced(value: Any, known: Mapping[int, Array]) -> Any:
    if isinstance(value, list | tuple):
        return [_replaced(item, known) for item in value]
    return known.get(id(value), value)
