"""Reads the arguments of `create`, among which are a framework's tensors."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opwright.runtime.bridges.computation import Computation, Origin
from opwright.runtime.building.wrappers import NoOutputOp, Op, arguments_of, build
from opwright.runtime.graph.functions import effects_among, parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.call import CACHE_SIZE
from opwright.runtime.ops.op_type import op_type_of
from opwright.runtime.ops.signature import Arg
from opwright.runtime.values import dtypes, literals, shapes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    OpError,
    UnimplementedError,
)
from opwright.runtime.values.shapes import Shape, Spec

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN = frozenset((bool, int, str, bytes, type(None)))


class Framework:
    """What a bridge asks of a framework."""

    title: str

    @property
    def mode(self) -> Hashable:
        """The framework's settings that change how arguments are read."""
        return None

    def tensor(self, value: Any) -> Any:
        """`value` if it is a tensor, the tensor that it stands for, or else None."""
        raise NotImplementedError

    def dtype_of(self, dtype: Any) -> DType:
        """Our name for a tensor's dtype."""
        raise NotImplementedError

    def shape_of(self, tensor: Any) -> Shape:
        """What is known of a tensor's shape."""
        raise NotImplementedError

    def holds(self, dtype: DType) -> bool:
        """Whether a tensor can have `dtype`."""
        return np.dtype(dtype).kind in "biufc" or dtypes.is_floating(dtype)

    def from_array(self, array: Array) -> Any:
        """A tensor with the values of a caller's array."""
        raise NotImplementedError

    def plain(self, value: Any) -> Any:
        """A dtype or a size of the framework's as we spell it; all else as it is."""
        return value

    def read_as(self, dtype: DType, allowed: Sequence[str]) -> DType:
        """The dtype as which an op that takes those `allowed` reads one of `dtype`."""
        return dtype

    def known_values(self, tensors: Sequence[Any]) -> Sequence[Array | None]:
        """While the framework traces, the values that are constants; else nothing."""
        return ()

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
        """The outputs of `computation`, which gradients can flow through."""
        raise NotImplementedError


class Bound(NamedTuple):
    """A computation, and the place of each declared output among its outputs."""

    computation: Computation
    places: Sequence[int | slice]


class _Place(NamedTuple):
    """Stands among the inputs for one of the tensors."""

    number: int


class Bridge:
    """One op in one framework. The eager `scope` holds its state."""

    def __init__(self, wrapper: type[Op], framework: Framework, scope: Scope) -> None:
        self._wrapper = wrapper
        self._framework = framework
        self._origin = Origin(op_type_of(wrapper), scope)
        self._bound: dict[Hashable, Bound] = {}

    def function(self) -> Callable[..., Any]:
        """The function that users call, with the parameters and docs of `create`."""

        def call(*arguments: Any, **keywords: Any) -> Any:
            (computation, places), tensors = self.bind(arguments, keywords)
            outputs = self._framework.apply(computation, tensors)
            results = [
                outputs[place] if isinstance(place, int) else list(outputs[place])
                for place in places
            ]
            return results[0] if len(results) == 1 else tuple(results) or None

        return self.described(call)

    def described(self, function: F) -> F:
        """`function`, as `help` should show it."""
        create = self._wrapper.create  # type: ignore[attr-defined]
        _, *parameters = inspect.signature(create).parameters.values()
        bare = [each.replace(annotation=each.empty) for each in parameters]
        vars(function)["__signature__"] = inspect.Signature(bare)
        function.__name__ = function.__qualname__ = self._wrapper.__name__
        function.__doc__ = create.__doc__
        return function

    def bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Bound, list[Any]]:
        """What to compute for these arguments, and from which tensors."""
        inputs, attrs = arguments_of(self._wrapper, arguments, keywords)
        bound, tensors = self._bind(inputs, attrs)
        if not bound.computation.has_shapes:
            values = self._framework.known_values(tensors)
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
        key: list[Any] = [self._framework.mode]
        try:
            inputs = [self._read(each, tensors, key) for each in given]
        except OpError as error:
            raise error.within(str(self._origin)) from None
        attrs = {name: self._constant(x, key) for name, x in given_attrs.items()}
        whole_key = tuple(key)
        bound = self._bound.get(whole_key)
        if bound is None or not bound.computation.is_current:
            if len(self._bound) >= CACHE_SIZE:
                self._bound.clear()
            bound = self._bound[whole_key] = self._build(inputs, attrs, tensors)
        return bound, tensors

    def _read(self, value: Any, tensors: list[Any], key: list[Any]) -> Any:
        """An input with its tensors moved to `tensors`. All else joins the `key`."""
        framework = self._framework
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
        key += _Place, tensor.dtype, framework.shape_of(tensor)
        tensors.append(tensor)
        return _Place(len(tensors) - 1)

    def _constant(self, value: Any, key: list[Any]) -> Any:
        """A value that is built into the computation, where shape rules can read it."""
        if type(value) not in _PLAIN and type(value) is not float:
            value = self._framework.plain(value)
        kind = type(value)
        if kind in _PLAIN or isinstance(value, type | np.dtype):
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
        else:  # such as a function, which may do something else by the next call
            key.append(object())
        return value

    def _build(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], tensors: Sequence[Any]
    ) -> Bound:
        framework, signature = self._framework, self._origin.op_type.signature
        graph = Graph()
        parameters: list[Output[Any]] = []

        def operand(value: Any, allowed: Sequence[str]) -> Any:
            if isinstance(value, _Place):
                tensor = tensors[value.number]
                dtype = framework.read_as(framework.dtype_of(tensor.dtype), allowed)
                spec = Spec(dtype, framework.shape_of(tensor))
                parameters.append(parameter_of(graph, spec))
                return parameters[-1]
            if (
                isinstance(value, np.ndarray | np.generic)
                and value.dtype.kind in "iufc"
            ):
                dtype = framework.read_as(dtypes.of_storage(value.dtype), allowed)
                return converted(np.asarray(value), dtype)
            if isinstance(value, list):
                return [operand(item, allowed) for item in value]
            return value

        try:
            operands = [
                operand(value, self._allowed(arg, attrs))
                for arg, value in zip(signature.inputs, inputs, strict=True)
            ]
        except OpError as error:
            raise error.within(str(self._origin)) from None
        built = build(self._wrapper, Scope(graph), operands, attrs)
        outputs = built.outputs()
        for y in outputs:
            if not framework.holds(y.dtype):
                raise UnimplementedError(
                    f"{self._origin}: an output is {dtypes.name_of(y.dtype)}, and no "
                    f"such tensor can pass to {framework.title}; bridge a composite "
                    "that goes on to numbers, or call `create` and pass its result to "
                    "the next bridged op"
                )
        effects = effects_among(graph.operations)
        if isinstance(built, NoOutputOp):
            effects.append(built.op())
        computation = Computation(self._origin, parameters, outputs, effects)
        return Bound(computation, _places(built))

    def _allowed(self, arg: Arg, attrs: Mapping[str, Any]) -> Sequence[str]:
        """The dtypes that an input takes; none if it takes all."""
        name = arg.type_attr or arg.type_list_attr
        if name is None:
            return [arg.dtype or ""]
        if arg.type_attr and attrs.get(name) is not None:
            return [dtypes.name_of(dtypes.as_dtype(attrs[name]))]
        return self._origin.op_type.signature.attrs[name].allowed


def converted(array: Array, dtype: DType) -> Array:
    """`array` in the wider or narrower `dtype` that `Framework.read_as` chose."""
    if array.dtype == dtype:
        return array
    result = array.astype(dtype)
    if array.dtype.kind in "iu" and not np.array_equal(result, array):
        raise InvalidArgumentError(
            f"a value does not fit in {dtypes.name_of(dtype)}; turn on 64-bit types "
            'with jax.config.update("jax_enable_x64", True)'
        )
    return result


def _item_key(item: Any) -> Hashable:
    """The computation holds a resource, so its id is its own. A variant may change."""
    if isinstance(item, str | bytes):
        return item
    is_resource = getattr(item, "tensor_dtype", None) is dtypes.resource
    return id(item) if is_resource else object()


def _replaced(value: Any, known: Mapping[int, Array]) -> Any:
    if isinstance(value, list | tuple):
        return [_replaced(item, known) for item in value]
    return known.get(id(value), value)


def _places(built: Any) -> list[int | slice]:
    args = op_type_of(built).signature.outputs
    places: list[int | slice] = []
    start = 0
    for arg, output in zip(args, built if len(args) > 1 else [built], strict=False):
        stop = start + (len(output) if arg.is_list else 1)
        places.append(slice(start, stop) if arg.is_list else start)
        start = stop
    return places
