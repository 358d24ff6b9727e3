"""Runs nodes' shape rules and lowerings on lazy tensors, with any symbolic sizes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from opwright.runtime.jit.lowering import is_lazy
from opwright.runtime.jit.sizes import Symbols, Unsupported, is_static
from opwright.runtime.jit.tensors import Lazy, Leaf, number
from opwright.runtime.jit.views import FLOAT32, Sizes, View
from opwright.runtime.planning.passes.constant_folding import results_of
from opwright.runtime.planning.passes.fusible import is_size_arithmetic, static_shape
from opwright.runtime.planning.steps import Node
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import object_array, read_only
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Spec, Unknown

# What a traced slot holds: a lazy tensor, or an array that only shapes and constants
# decide. That is an object array if some of its integers are symbolic.
Traced: TypeAlias = Lazy | Array

MOST_INTEGERS = 16  # in a tensor of axes, sizes or paddings


class Tracer:
    """Traces for the shapes in `values`, and takes every input as float32."""

    def __init__(
        self, constants: Mapping[int, Array], invariant: Set[int], values: list[Any]
    ) -> None:
        self._constants, self._invariant = constants, invariant
        self.values = values
        self.made: dict[int, Traced] = {}
        self.sources: dict[int, Leaf] = {}

    def results(self, node: Node) -> Sequence[Traced]:
        """What `node` gives. Raises `Unsupported` if it must run by its kernel."""
        call, interfaces = node.call, node.interfaces
        if interfaces.reads_only_shapes:
            return self._from_sizes(node, [None] * len(node.reads))
        known = [self._known(slot) for slot in node.reads]
        if len(arrays := [x for x in known if x is not None]) == len(known):
            if all(x.dtype != object for x in arrays):
                if (folded := results_of(node, arrays)) is not None:
                    return list(map(read_only, folded))
            elif is_size_arithmetic(node):
                return self._from_sizes(node, known)
        if not (interfaces.lowering or interfaces.reshapes):
            raise Unsupported("it has no lowering")
        _require_lazy(call.outputs.dtypes)
        inputs: list[Any] = [self._input(node, i) for i in range(len(node.reads))]
        specs = [self._spec(node, place, x) for place, x in enumerate(inputs)]
        wanted = [_known_shape(spec) for spec in call.infer(specs)]
        if interfaces.lowering is None:
            return [x.reshape(dims) for x, dims in zip(inputs, wanted, strict=False)]
        function = interfaces.lowering.function
        made = function(*call.inputs.group(inputs), **call.attrs_for(function))
        outputs: list[Traced] = call.outputs.flatten(made, "the lowering")
        if [y.shape for y in outputs] != wanted:
            raise Unsupported("its lowering gives another shape than its shape rule")
        return list(map(_rounded, outputs, call.outputs.dtypes))

    def lazy(self, slot: int, declared: shapes.Shape = None) -> Lazy:
        """What a slot of floats or bools holds."""
        if (made := self.made.get(slot)) is not None:
            return number(made)
        if slot not in self.sources:
            self.sources[slot] = self._source(slot, self._shape(slot, declared))
        return self.sources[slot]

    def _source(self, slot: int, shape: Sizes) -> Leaf:
        constant = self._constants.get(slot)
        is_invariant = constant is not None or slot in self._invariant
        is_invariant &= self._array(slot).dtype == FLOAT32
        return Leaf(View.new(shape, is_invariant), constant)

    def _outer_shape(self, slot: int, declared: shapes.Shape) -> Sizes:
        """The shape of a slot that no traced node wrote."""
        return tuple(self._array(slot).shape)

    def _outer_integers(self, slot: int, is_needed: bool) -> Array | None:
        """The elements of such a slot, if the trace may depend on them."""
        return None

    def _array(self, slot: int) -> Array:
        return self._constants[slot] if slot in self._constants else self.values[slot]

    def _shape(self, slot: int, declared: shapes.Shape) -> Sizes:
        value = self.made.get(slot, self._constants.get(slot))
        return self._outer_shape(slot, declared) if value is None else value.shape

    def _known(self, slot: int, is_needed: bool = False) -> Array | None:
        value = self.made.get(slot, self._constants.get(slot))
        if value is None:
            return self._outer_integers(slot, is_needed)
        return value.value if isinstance(value, Lazy) else value

    def _declared(self, node: Node, place: int) -> shapes.Shape:
        """The graph's shape for an input, if that matters: inferring it takes time."""
        known = self.made, self.sources, self._constants, self._invariant
        is_known = any(node.reads[place] in each for each in known)
        return None if is_known else static_shape(node, place)

    def _input(self, node: Node, place: int) -> Traced:
        slot, dtype = node.reads[place], node.call.inputs.dtypes[place]
        if dtype is np.float32 or not dtypes.is_integer(dtype):
            _require_lazy([dtype])
            return self.lazy(slot, self._declared(node, place))
        if not any(map(is_lazy, node.call.inputs.dtypes)):
            raise Unsupported(f"it works on {dtypes.name_of(dtype)}")
        if (known := self._known(slot, is_needed=True)) is None:
            raise Unsupported(f"{node.call.inputs.names[place]} is not a constant")
        return known

    def _spec(self, node: Node, place: int, x: Traced | None) -> Spec:
        inputs, known = node.call.inputs, x.value if isinstance(x, Lazy) else x
        if x is None:
            shape = self._shape(node.reads[place], self._declared(node, place))
        else:
            shape = x.shape
        dtype, name = inputs.dtypes[place], inputs.names[place]
        return Spec(dtype, shape, None, name, lambda: known)

    def _from_sizes(self, node: Node, known: Sequence[Array | None]) -> list[Traced]:
        """Does a node's arithmetic on integers that may be symbolic."""
        call, rule = node.call, node.call.function("value rule")
        inputs: list[Any] = [self._spec(node, i, x) for i, x in enumerate(known)]
        call.infer(inputs)
        with contextlib.suppress(Unknown):
            if function := node.interfaces.on_sizes:
                rule = functools.partial(function, **call.attrs_for(function))
                inputs = [spec.partial for spec in inputs]
            if rule:
                made = rule(*call.inputs.group(inputs))
                flat = call.outputs.flatten(made, "the value rule")
                return list(map(_as_traced, flat, call.outputs.dtypes))
        raise Unsupported("it cannot be computed from symbolic sizes")


class SymbolicTracer(Tracer):
    """Traces for all shapes that meet the guards which gather in `symbols`.

    A size is symbolic unless the graph declares it, or it belongs to weights.
    """

    def __init__(
        self,
        constants: Mapping[int, Array],
        invariant: Set[int],
        values: list[Any],
        symbols: Symbols,
        size_slots: Set[int],
        changed: Set[int],
    ) -> None:
        """The shapes of `changed` slots have varied, whatever was declared of them."""
        super().__init__(constants, invariant, values)
        self.symbols = symbols
        self._size_slots, self._changed = size_slots, changed
        self._shapes: dict[int, Sizes] = {}
        self._integers: dict[int, Array] = {}
        self.inputs: list[tuple[int, bool]] = []
        """The slots that the evaluator takes: their elements if True, else shapes."""
        self.declared: dict[int, shapes.Dims] = {}
        """The sizes that were taken from the graph, with None for the others."""
        self.weights: dict[int, Sizes] = {}
        """The invariant slots that were read, with their shapes."""

    def _source(self, slot: int, shape: Sizes) -> Leaf:
        constant, array = self._constants.get(slot), self._array(slot)
        is_invariant = constant is not None or slot in self.weights
        return Leaf(View.new(shape, is_invariant, array.dtype), constant, array)

    def _outer_shape(self, slot: int, declared: shapes.Shape) -> Sizes:
        shape: Sizes = self.values[slot].shape
        if slot in self._invariant and slot not in self._changed:
            return self.weights.setdefault(slot, shape)
        if slot not in self._shapes:
            if slot in self._changed or declared is None or len(declared) != len(shape):
                declared = (None,) * len(shape)
            self._shapes[slot] = self.symbols.take(shape, [n is None for n in declared])
            self.inputs.append((slot, False))
            self.declared[slot] = declared
        return self._shapes[slot]

    def _outer_integers(self, slot: int, is_needed: bool) -> Array | None:
        if not (is_needed or slot in self._size_slots):
            return None
        array: Array = self.values[slot]
        if array.dtype.kind not in "iu" or array.size > MOST_INTEGERS:
            return None
        if slot not in self._integers:
            numbers = self.symbols.take(array.ravel().tolist(), [True] * array.size)
            self.symbols.take(array.shape, [False] * array.ndim)
            self.inputs += [(slot, True), (slot, False)]
            elements = object_array(numbers, array.shape)
            self._integers[slot] = _simplest(elements, array.dtype)
        return self._integers[slot]


def _require_lazy(kinds: Sequence[DType]) -> None:
    for dtype in kinds:
        if dtype is not np.float32:
            from opwright.runtime.jit.scheduling import can_convert  # loads LLVM

            if not (is_lazy(dtype) and can_convert(np.dtype(dtype))):
                raise Unsupported(f"it works on {dtypes.name_of(dtype)}")


def _known_shape(spec: Spec) -> Any:
    if not shapes.is_known(spec.shape):
        raise Unsupported("the shape of its result depends on the data")
    require_fits(spec.dims, spec.dtype)
    return spec.shape


def _rounded(x: Traced, dtype: DType) -> Traced:
    """A fused node rounds its result to a 16-bit float, as its kernel would."""
    is_narrow = np.dtype(dtype).itemsize == 2
    return x.rounded(np.dtype(dtype)) if is_narrow and isinstance(x, Lazy) else x


def _as_traced(value: Any, dtype: DType) -> Traced:
    """The result of integer arithmetic, which must fit its dtype."""
    if isinstance(value, tuple):
        value = object_array(value, (len(value),))
    elif not isinstance(value, np.ndarray):
        value = object_array([value], ())
    if dtypes.is_integer(dtype):
        limits = np.iinfo(dtype)
        if not all(int(limits.min) <= x <= int(limits.max) for x in value.flat):
            raise Unsupported(f"its result does not fit in {dtypes.name_of(dtype)}")
    elif not is_static(*value.flat):
        if value.size > 1 or dtype is np.bool_:
            raise Unsupported(f"it makes {dtypes.name_of(dtype)} from several sizes")
        _require_lazy([dtype])
        return _rounded(number(value.item()).reshape(value.shape), dtype)
    return _simplest(value, dtype)


def _simplest(numbers: Array, dtype: Any) -> Array:
    return read_only(numbers.astype(dtype)) if is_static(*numbers.flat) else numbers
