"""An op with all its attrs settled: it can infer shapes, and run on arrays."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from opwright.runtime.ops.context import Context
from opwright.runtime.ops.op_type import Implementation, OpType, keywords_of
from opwright.runtime.ops.registry import Function, Role
from opwright.runtime.ops.signature import Arg
from opwright.runtime.values import dtypes, literals, shapes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    InternalError,
    InvalidArgumentError,
    OpError,
    as_op_error,
)
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Spec, Unknown

T = TypeVar("T")

CACHE_SIZE = 256
MAX_LIST_LENGTH = 1_000_000

# NumPy keeps its error state in a context variable. Entering a prepared context is ten
# times as fast as `np.errstate`, which matters for small eager ops.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


class Layout:
    """How the declared inputs or outputs of one call spread over a flat list."""

    def __init__(self, args: Sequence[Arg], attrs: Mapping[str, Any]) -> None:
        self.dtypes: list[DType] = []
        self.names: list[str] = []
        self.places: list[int | slice] = []
        self.has_lists = any(arg.is_list for arg in args)
        for arg in args:
            start, members = len(self.dtypes), _dtypes_of(arg, attrs)
            self.dtypes += members
            if arg.is_list:
                self.names += [f"{arg.name}[{i}]" for i in range(len(members))]
                self.places.append(slice(start, len(self.dtypes)))
            else:
                self.names.append(arg.name)
                self.places.append(start)

    def group(self, flat: Sequence[T]) -> Sequence[Any]:
        """One entry per declared arg, a list for a list arg."""
        if not self.has_lists:
            return flat
        items = list(flat)
        return [items[place] for place in self.places]

    def flatten(self, result: Any, culprit: str) -> list[Any]:
        """Spreads what a kernel, rule or composite returned, checking its count."""
        if not self.places:
            return []
        entries = [result] if len(self.places) == 1 else result
        _require_count(entries, len(self.places), f"{culprit} must return")
        flat: list[Any] = []
        for entry, place in zip(entries, self.places, strict=True):
            if isinstance(place, slice):
                count = place.stop - place.start
                _require_count(entry, count, f"a list output of {culprit} must hold")
                flat += entry
            else:
                flat.append(entry)
        return flat


class Call:
    """Shared by all operations of one op that have the same attrs."""

    def __init__(self, op_type: OpType, attrs: Mapping[str, Any]) -> None:
        self.op_type = op_type
        self.attrs = attrs
        self.inputs = Layout(op_type.signature.inputs, attrs)
        self.outputs = Layout(op_type.signature.outputs, attrs)
        # Set for the common case of a single numeric output, which needs no spreading.
        self._sole_storage: np.dtype[Any] | None = None
        if self.outputs.places == [0] and np.dtype(self.outputs.dtypes[0]).kind != "O":
            self._sole_storage = np.dtype(self.outputs.dtypes[0])
        self._implementation: Implementation | None = None
        self._bound: dict[Role, Function | None] = {}
        self._wants_context = False
        self.reads_values = False
        """Whether the shape rule has ever needed more than the inputs' shapes."""
        # By the inputs' shapes, those whose values the rule read; and what it accepted.
        self._peeked: dict[Hashable, tuple[int, ...]] = {}
        self._passed: set[Hashable] = set()

    def function(self, role: Role) -> Function | None:
        """The op's function for `role`, with the attrs that it names bound."""
        implementation = self.op_type.implementation
        if implementation is not self._implementation:
            self._bound, self._peeked, self._passed = {}, {}, set()
            self._implementation = implementation
        if role not in self._bound:
            self._bound[role] = self._bind(implementation, role)
        return self._bound[role]

    def _bind(self, implementation: Implementation, role: Role) -> Function | None:
        function = implementation.functions.get(role)
        if function is None:
            return None
        attrs = {**self.attrs, **implementation.extra_attrs}
        leading = 1 if role == "composite" else 0
        keywords, wants_context = keywords_of(
            function, self.op_type.signature, attrs, leading
        )
        if role == "kernel":
            for dtype in (*self.inputs.dtypes, *self.outputs.dtypes):
                dtypes.require_supported(dtype)
            self._wants_context = wants_context
        return functools.partial(function, **keywords) if keywords else function

    def infer(self, inputs: Sequence[Spec]) -> list[Spec]:
        """Applies the shape rule, if there is one."""
        results: list[Any] = [None] * len(self.outputs.dtypes)
        if rule := self.function("shape rule"):
            try:
                result = rule(*self.inputs.group(inputs))
                if result is not None:
                    results = self.outputs.flatten(result, "the shape rule")
            except Unknown:
                pass
            except OpError:
                raise
            except Exception as error:
                raise as_op_error(error, "the shape rule") from error
        return list(map(_as_spec, results, self.outputs.dtypes))

    def infer_from(self, arrays: Sequence[Array]) -> tuple[list[Spec], tuple[int, ...]]:
        """Applies the shape rule to real inputs, and tells whose values it read."""
        peeked: set[int] = set()

        def peek(index: int) -> Array:
            peeked.add(index)
            return arrays[index]

        names = self.inputs.names
        specs = [
            Spec(dtype, arrays[i].shape, None, names[i], functools.partial(peek, i))
            for i, dtype in enumerate(self.inputs.dtypes)
        ]
        return self.infer(specs), tuple(peeked)

    def check(self, arrays: Sequence[Array]) -> None:
        """Applies the shape rule, unless all that it reads has passed it before."""
        self.function("shape rule")
        key = tuple([array.shape for array in arrays])
        peeked = self._peeked.get(key)
        if peeked == () or (
            peeked and _fingerprint(key, arrays, peeked) in self._passed
        ):
            return
        outputs, peeked = self.infer_from(arrays)
        for spec in outputs:
            if shapes.is_known(spec.shape):
                require_fits(spec.dims, spec.dtype)
        if peeked:
            self.reads_values = True
        if all(_is_small(arrays[index]) for index in peeked):
            if len(self._passed) >= CACHE_SIZE:
                self._peeked, self._passed = {}, set()
            self._passed.add(_fingerprint(key, arrays, peeked))
            self._peeked[key] = peeked

    def compute(self, arrays: Sequence[Array], context: Context) -> Sequence[Array]:
        """Runs the kernel on inputs that `check` has accepted."""
        kernel = self._bound.get("kernel") or self.function("kernel")
        if kernel is None:
            raise self.op_type.missing("kernel")
        if self._wants_context:
            kernel = functools.partial(kernel, context=context.for_call(self))
        try:
            inputs = self.inputs.group(arrays) if self.inputs.has_lists else arrays
            result = _QUIET.copy().run(kernel, *inputs)
            if type(result) is np.ndarray and result.dtype is self._sole_storage:
                return (result,)
            return _QUIET.copy().run(self._held_to_dtypes, result)
        except OpError:
            raise
        except Exception as error:
            raise as_op_error(error, "the kernel") from error

    def run(self, arrays: Sequence[Array], context: Context) -> Sequence[Array]:
        """Checks the inputs and runs the kernel."""
        self.check(arrays)
        return self.compute(arrays, context)

    def _held_to_dtypes(self, result: Any) -> list[Array]:
        flat = self.outputs.flatten(result, "the kernel")
        return list(map(_held_to, flat, self.outputs.dtypes, self.outputs.names))


def _is_small(array: Array) -> bool:
    """Whether a few bytes say all about `array`, as with axes, sizes and paddings."""
    return array.size <= 2 * shapes.MAX_RANK and array.dtype.kind != "O"


def _fingerprint(
    key: Hashable, arrays: Sequence[Array], peeked: tuple[int, ...]
) -> Hashable:
    return key, peeked, *[arrays[index].tobytes() for index in peeked]


def _dtypes_of(arg: Arg, attrs: Mapping[str, Any]) -> list[DType]:
    if arg.type_list_attr:
        return list(attrs[arg.type_list_attr])
    count = attrs[arg.number_attr] if arg.number_attr else 1
    if not 0 <= count <= MAX_LIST_LENGTH:
        raise InvalidArgumentError(
            f"attr {arg.number_attr}: got {count}; a list holds from 0 to "
            f"{MAX_LIST_LENGTH:,} tensors"
        )
    dtype: DType = dtypes.named(arg.dtype) if arg.dtype else attrs[arg.type_attr or ""]
    return [dtype] * count


def _require_count(entries: Any, count: int, demand: str) -> None:
    if not isinstance(entries, list | tuple):
        got = type(entries).__name__
        raise InternalError(f"{demand} {count} values in a tuple or list, got {got}")
    if len(entries) != count:
        raise InternalError(f"{demand} {count} values, got {len(entries)}")


def _as_spec(result: Any, dtype: DType) -> Spec:
    if isinstance(result, Spec):
        return Spec(dtype, result.shape, result.element)
    if result is None:
        return Spec(dtype, None)
    try:
        dims = tuple([None if size is None else int(size) for size in result])
    except (TypeError, ValueError):
        raise InternalError(
            f"the shape rule gave {result!r}; a shape is a tuple of sizes, or None"
        ) from None
    if len(dims) > shapes.MAX_RANK:
        raise InvalidArgumentError(
            f"the result would have rank {len(dims)}; the most is {shapes.MAX_RANK}"
        )
    return Spec(dtype, dims)


def _kind_order(storage: np.dtype[Any]) -> int:
    if dtypes.is_floating(storage):
        return 2
    return {"b": 0, "i": 1, "u": 1, "c": 3}.get(storage.kind, 4)


def _held_to(value: Any, dtype: DType, name: str) -> Array:
    """Converts a kernel's result, unless a fraction or imaginary part would be lost."""
    storage = np.dtype(dtype)
    if isinstance(value, np.ndarray) and value.dtype == storage:
        return np.asarray(value)
    if storage.kind == "O":
        try:
            return literals.to_array(value, dtype).array
        except OpError as error:
            raise InternalError(f"the kernel's output {name}: {error}") from None
    array = np.asarray(value)
    if array.size and _kind_order(array.dtype) > _kind_order(storage):
        got = "None" if value is None else array.dtype
        raise InternalError(
            f"the kernel gave {got} for output {name}, which is {dtypes.name_of(dtype)}"
        )
    return array.astype(storage, copy=False)
