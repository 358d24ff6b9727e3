"""An op with a value for every attr: it can infer shapes, and run on arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from opwright.opdefs.schema.dtypes import FAMILIES
from opwright.runtime.compute.numpy_internals import ERROR_STATE, IGNORE_ALL
from opwright.runtime.ops import randomness
from opwright.runtime.ops.attrs import as_annotated
from opwright.runtime.ops.context import Context
from opwright.runtime.ops.dtype_filter import DTypeFilter, dtypes_among
from opwright.runtime.ops.guarding import Guarded
from opwright.runtime.ops.layout import Layout
from opwright.runtime.ops.op_type import Implementation, OpType
from opwright.runtime.ops.parameters import keywords_of, with_inputs_first
from opwright.runtime.ops.registrations import Role, Routine
from opwright.runtime.ops.results import as_declared
from opwright.runtime.ops.shape_guards import ShapeGuards
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import (
    InternalError,
    InvalidArgumentError,
    OpError,
    UnimplementedError,
    as_op_error,
)
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Spec, Unknown

_KEPT_SIZES: Any = (type(None), shapes.SymbolicSize)


class Call:
    """Shared by all operations of one op that have the same attrs."""

    def __init__(self, op_type: OpType, attrs: Mapping[str, Any]) -> None:
        self.op_type = op_type
        self.attrs = attrs
        self.inputs = Layout(op_type.signature.inputs, attrs)
        self.outputs = Layout(op_type.signature.outputs, attrs)
        # Set for the common case of a single numeric output, which needs no flattening.
        self._sole_storage: np.dtype[Any] | None = None
        if self.outputs.places == [0] and np.dtype(self.outputs.dtypes[0]).kind != "O":
            self._sole_storage = np.dtype(self.outputs.dtypes[0])
        self._implementation: Implementation | None = None
        self._bound: dict[Role, Routine | None] = {}
        self._wants_context = False
        self.reads_values = False
        """Whether the shape rule has ever needed more than the inputs' shapes."""
        # By the inputs' shapes, those whose values the rule read; and what it accepted.
        self._peeked: Cache[Hashable, tuple[int, ...]] = Cache()
        self._passed: Cache[Hashable, None] = Cache()
        self._guards = ShapeGuards()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.op_type, dict(self.attrs))

    def with_arrays(self, change: Callable[[Array], Array]) -> Call:
        """This call, with `change` applied to each array among its attrs."""
        if not self.op_type.takes_tensors:
            return self
        attrs = {name: _changed(value, change) for name, value in self.attrs.items()}
        return Call(self.op_type, attrs)

    @functools.cached_property
    def annotated_attrs(self) -> Mapping[str, Any]:
        """The attrs as an `@ow.op` function annotates them, such as enum members."""
        if not self.op_type.signature.function:
            return self.attrs
        declared = self.op_type.original.signature.attrs
        return {k: as_annotated(declared.get(k), v) for k, v in self.attrs.items()}

    @property
    def wants_context(self) -> bool:
        """Whether the kernel names `context`."""
        self.function("kernel")
        return self._wants_context

    @property
    def implementation(self) -> Implementation:
        """The op's implementation for these dtypes."""
        found = self._implementation
        if found is None or not found.is_current:
            self._bound = {}
            self._peeked.clear()
            self._passed.clear()
            self._guards = ShapeGuards()
            found = self.op_type.implementation.serving(self.attrs)
            self._implementation = found
        return found

    def missing_kernel(self) -> UnimplementedError:
        """The error for a call that no kernel serves."""
        served = self.op_type.implementation.by_dtype
        if not served:
            return self.op_type.missing("kernel")
        limited = {attr for each in served for attr, _ in each.limits}
        chosen = {a: d for a, d in dtypes_among(self.attrs).items() if a in limited}
        return UnimplementedError(
            f"has no kernel for {DTypeFilter.of(chosen)}, only for "
            f"{' and for '.join(map(str, served))}; Cast the inputs, or write a "
            f'general one with @ow.kernel("{self.op_type.name}")'
        )

    def function(self, role: Role) -> Routine | None:
        """The op's function for `role`, with the attrs that it names bound."""
        implementation = self._implementation
        if implementation is None or not implementation.is_current:
            implementation = self.implementation
        if role not in self._bound:
            self._bound[role] = self._bind(implementation, role)
        return self._bound[role]

    def _bind(self, implementation: Implementation, role: Role) -> Routine | None:
        function = implementation.functions.get(role)
        if function is None:
            return None
        if role != "kernel":
            return self.bind(function, role)
        self._require_supported()
        kernel = self.bind(function, role)
        if lowering := implementation.interfaces.lowering:
            return lowering.around(
                kernel, self.attrs_for, self.inputs.dtypes, self.outputs.dtypes
            )
        return kernel

    def attrs_for(self, function: Routine) -> Mapping[str, Any]:
        """The attrs that a built-in `function` names after the inputs."""
        return keywords_of(function, self.op_type.signature, self.attrs)[0]

    def bind(self, function: Routine, role: Role = "framework kernel") -> Routine:
        """`function` with the attrs that it names bound. It then takes the inputs."""
        implementation, signature = self.implementation, self.op_type.signature
        attrs = {**self.annotated_attrs, **implementation.extra_attrs}
        is_users = not implementation.has_builtin_kernel
        if is_users and role != "composite":
            inputs = [arg.name for arg in signature.inputs if not arg.rng]
            function = with_inputs_first(function, inputs)
        keywords, extras = keywords_of(function, signature, attrs, role == "composite")
        if is_users:
            keywords = {k: _changed(v, read_only) for k, v in keywords.items()}
        if role == "kernel":
            self._wants_context = "context" in extras
            if is_users:
                function = Guarded(function)
        if any(type(value) is list for value in keywords.values()):
            function = functools.partial(_on_copied_lists, function)
        if signature.is_random:
            rng = signature.inputs[-1].name
            function = _seed_as_keyword(function, role, rng if rng in extras else None)
        return functools.partial(function, **keywords) if keywords else function

    def _require_supported(self) -> None:
        """Refuses quantized dtypes, unless the op takes any dtype or only those."""
        for dtype in (*self.inputs.dtypes, *self.outputs.dtypes):
            dtypes.require_storable(dtype)
        for attr in self.op_type.signature.attrs.values():
            if (
                attr.kind == "type"
                and set(attr.allowed) - set(FAMILIES["quantized"])
                and self.attrs[attr.name] in dtypes.QUANTIZED
            ):
                dtypes.require_supported(self.attrs[attr.name])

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

        def peek(index: int) -> Array | None:
            if index in self.inputs.refs:
                return None
            peeked.add(index)
            return read_only(arrays[index])

        names = self.inputs.names
        specs = [
            Spec(dtype, arrays[i].shape, None, names[i], functools.partial(peek, i))
            for i, dtype in enumerate(self.inputs.dtypes)
        ]
        return self.infer(specs), tuple(peeked)

    def check(self, arrays: Sequence[Array]) -> None:
        """Applies the shape rule, unless it has accepted such inputs before."""
        self.function("shape rule")
        key = tuple([array.shape for array in arrays])
        peeked = self._peeked.get(key)
        if peeked == () or (
            peeked and _fingerprint(key, arrays, peeked) in self._passed
        ):
            return
        if self._guards.admit(arrays, key):
            return
        outputs, peeked = self.infer_from(arrays)
        for spec in outputs:
            if shapes.is_known(spec.shape):
                require_fits(spec.dims, spec.dtype)
        if peeked:
            self.reads_values = True
        if all(_is_small(arrays[index]) for index in peeked):
            self._passed.put(_fingerprint(key, arrays, peeked), None)
            self._peeked.put(key, peeked)
            if self._suits_guards and not self.inputs.refs:
                self._guards.learn(self.infer, self.inputs, arrays, peeked)

    @property
    def _suits_guards(self) -> bool:
        """Only the built-in rules are tested on symbolic sizes."""
        rule = self.implementation.functions.get("shape rule")
        return getattr(rule, "__module__", "").startswith("opwright.runtime.")

    def compute(
        self, arrays: Sequence[Array], context: Context | None
    ) -> Sequence[Array]:
        """Runs the kernel on inputs that `check` has accepted."""
        kernel = self._bound.get("kernel") or self.function("kernel")
        if kernel is None:
            raise self.missing_kernel()
        if self._wants_context:
            kernel = functools.partial(kernel, context=context)
        loud = ERROR_STATE.set(IGNORE_ALL)
        try:
            result = kernel(
                *arrays if self.inputs.is_flat else self.inputs.group(arrays)
            )
            if type(result) is np.ndarray and result.dtype is self._sole_storage:
                return (result,)
            flat = self.outputs.flatten(result, "the kernel")
            return list(map(as_declared, flat, self.outputs.dtypes, self.outputs.names))
        except OpError:
            raise
        except Exception as error:
            if isinstance(error, TypeError):  # NumPy has no arithmetic for records
                for dtype in self.inputs.dtypes:
                    dtypes.require_supported(dtype)
            raise as_op_error(error, "the kernel") from error
        finally:
            ERROR_STATE.reset(loud)

    def run(self, arrays: Sequence[Array], context: Context | None) -> Sequence[Array]:
        """Checks the inputs and runs the kernel."""
        self.check(arrays)
        return self.compute(arrays, context)


def _on_copied_lists(function: Routine, /, *inputs: Any, **attrs: Any) -> Any:
    """Keeps a change to a list attr from reaching the next run."""
    copies = {name: list(x) for name, x in attrs.items() if type(x) is list}
    return function(*inputs, **attrs | copies)


def _seed_as_keyword(function: Routine, role: Role, name: str | None) -> Routine:
    """Passes the last input as `name`: a generator to a kernel, and else the seed."""

    def call(*inputs: Any, **keywords: Any) -> Any:
        if name:
            seed = inputs[-1]
            keywords[name] = randomness.generator_of(seed) if role == "kernel" else seed
        return function(*inputs[:-1], **keywords)

    return call


def _unpickled(op_type: OpType, attrs: Mapping[str, Any]) -> Call:
    """Unpickled arrays are writable, which would let a caller change a constant."""
    return Call(op_type, {k: _changed(v, read_only) for k, v in attrs.items()})


def _changed(attr: Any, change: Callable[[Array], Array]) -> Any:
    if isinstance(attr, tuple) and any(isinstance(x, np.ndarray) for x in attr):
        return tuple(_changed(each, change) for each in attr)
    return change(attr) if isinstance(attr, np.ndarray) else attr


def _is_small(array: Array) -> bool:
    """Whether a few bytes say all about `array`, as with axes, sizes and paddings."""
    return array.size <= 2 * shapes.MAX_RANK and array.dtype.kind != "O"


def _fingerprint(
    key: Hashable, arrays: Sequence[Array], peeked: tuple[int, ...]
) -> Hashable:
    return key, peeked, *[arrays[index].tobytes() for index in peeked]


def _as_spec(result: Any, dtype: DType) -> Spec:
    if isinstance(result, Spec):
        return Spec(dtype, result.shape, result.element)
    if result is None:
        return Spec(dtype, None)
    try:
        dims = tuple([x if isinstance(x, _KEPT_SIZES) else int(x) for x in result])
    except (TypeError, ValueError):
        raise InternalError(
            f"the shape rule gave {result!r}; a shape is a tuple of sizes, or None"
        ) from None
    if len(dims) > shapes.MAX_RANK:
        raise InvalidArgumentError(
            f"the result would have rank {len(dims)}; the most is {shapes.MAX_RANK}"
        )
    return Spec(dtype, dims)
