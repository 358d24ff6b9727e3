"""An op of one library: its signature, and the code that implements it."""

from __future__ import annotations

import importlib
from collections.abc import Hashable, Mapping
from functools import cache, cached_property, partial, wraps
from typing import Any, get_args

from opwright.runtime.ops import attrs as attr_values
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops import registry
from opwright.runtime.ops.dtype_filter import DTypeFilter
from opwright.runtime.ops.interfaces import Interfaces
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.registrations import (
    Registration,
    Role,
    Routine,
    invalidate_with,
)
from opwright.runtime.ops.signature import Signature
from opwright.runtime.ops.traits import Traits
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.errors import InternalError, UnimplementedError
from opwright.runtime.values.shapes import broadcast_shape


class Implementation:
    """An op's functions by role and its traits, as they are registered now.

    Whatever is cached for an op is kept with its implementation, and is used only while
    that `is_current`.
    """

    def __init__(
        self,
        functions: Mapping[Role, Routine],
        traits: Traits,
        interfaces: Interfaces,
        *,
        extra_attrs: Mapping[str, Any] | None = None,
        is_builtin: bool = False,
        has_builtin_kernel: bool = False,
    ) -> None:
        self.functions = functions
        self.traits = traits
        self.interfaces = interfaces
        self.extra_attrs = extra_attrs or {}
        """The defaults of the attrs that only the built-in fallback op has."""
        self.is_builtin = is_builtin
        """Whether it is that of a built-in op, used directly or as a fallback."""
        self.has_builtin_kernel = has_builtin_kernel
        """Whether the kernel is one that comes with opwright."""
        self.by_dtype: dict[DTypeFilter, Implementation] = {}
        """Implementations for some dtypes only. The first that fits a call is used."""
        self.is_current = True
        self.array_rules: dict[str, Any] = {}
        """The `vjp` and `jvp`, once their parameters have been read."""
        self.checked_calls: Cache[Hashable, Any] = Cache()
        """Eager calls that passed their checks, by the arguments' types and shapes."""

    def serving(self, attrs: Mapping[str, Any]) -> Implementation:
        """The implementation for the dtypes among `attrs`."""
        return next((x for f, x in self.by_dtype.items() if f.admits(attrs)), self)

    def all_functions(self) -> list[tuple[Role, Routine]]:
        """The functions by role, with every kernel that is for some dtypes only."""
        special = (each.functions["kernel"] for each in self.by_dtype.values())
        return [*self.functions.items(), *(("kernel", each) for each in special)]


class OpType:
    """Finds an op's implementation on first use, and again after it is replaced."""

    def __init__(
        self,
        signature: Signature,
        library: Library,
        fixed: Implementation | None = None,
    ) -> None:
        self.name = signature.name
        self.signature = signature
        self.library = library
        kinds = {attr.item_kind for attr in signature.attrs.values()}
        self.takes_functions, self.takes_tensors = "func" in kinds, "tensor" in kinds
        self.takes_references = any(arg.ref for arg in signature.inputs)
        self.calls: Cache[Hashable, Any] = Cache()
        """A `Call` for each set of attrs that has been checked."""
        self.derivatives: dict[str, OpType] = {}
        """The ops that run its `@ow.vjp` and `@ow.jvp`, made on first use."""
        self._implementation = fixed

    def __reduce__(self) -> tuple[Any, ...]:
        return op_type_in, (self.library, self.name)

    @property
    def wrapper(self) -> Any:
        """The op's wrapper class."""
        return self.library.wrapper(self.name)

    @cached_property
    def original(self) -> OpType:
        """The op that `@ow.op` made, if this one is generated from it; else itself."""
        function = self.signature.function
        return op_type_named(function, self.name) if function else self

    def framework_kernels(self) -> dict[tuple[str, str | None], Routine]:
        """The kernels on other frameworks' tensors, by framework and device."""
        _ = self.implementation  # imports the kernel module
        homes = (self.original.library, self.library)
        found = (
            x for y in homes for x in y.search(self.name, "framework kernel")[::-1]
        )
        return {x.target: x.function for x in found if x.target and x.function}

    def registration(self, role: Role) -> Registration | None:
        """What is registered for this op, or else for its `original`."""
        found = self.library.find(self.name, role)
        return found or self.original.library.find(self.name, role)

    def kernels_by_dtype(self) -> list[Registration]:
        """The kernels for some dtypes that come before the general one, in order."""
        homes = (self.library, self.original.library)
        found: dict[DTypeFilter, Registration] = {}
        for each in (x for home in homes for x in home.search(self.name, "kernel")):
            if not each.dtypes:
                break
            found.setdefault(each.dtypes, each)
        return list(found.values())

    @property
    def implementation(self) -> Implementation:
        found = self._implementation
        if found is None or not found.is_current:
            found = self._implementation = self._implement()
            for each in (found, *found.by_dtype.values()):
                invalidate_with(self.name, each)
        return found

    @property
    def traits(self) -> Traits:
        return self.implementation.traits

    @property
    def interfaces(self) -> Interfaces:
        return self.implementation.interfaces

    def _implement(self) -> Implementation:
        library = self.library
        if self.original is self:
            library.import_kernels(self.signature.family)
        roles = (role for role in get_args(Role) if role != "framework kernel")
        found = {role: self.registration(role) for role in roles}
        own = {role: x.function for role, x in found.items() if x and x.function}
        fallback_op = (
            None if "kernel" in own or "composite" in own else self._fallback_op()
        )
        if fallback_op is None:
            general = self._with_kernel(found["kernel"], own)
        else:
            general = self._from_fallback(fallback_op, fallback_op.implementation, own)
        for kernel in self.kernels_by_dtype():
            special = self._with_kernel(kernel, general.functions, general.extra_attrs)
            general.by_dtype[kernel.dtypes] = special
        if fallback_op is not None:
            for dtypes, theirs in fallback_op.implementation.by_dtype.items():
                general.by_dtype.setdefault(
                    dtypes, self._from_fallback(fallback_op, theirs, own)
                )
        return general

    def _with_kernel(
        self,
        kernel: Registration | None,
        others: Mapping[Role, Routine],
        extra_attrs: Mapping[str, Any] | None = None,
    ) -> Implementation:
        """The implementation made of `kernel` and the `others` functions."""
        library, functions = self.library, dict(others)
        if kernel and kernel.function:
            functions["kernel"] = kernel.function
        declared = library.traits(self.name, kernel)
        if not any(kernel is each for each in library.search(self.name, "kernel")):
            declared = self.original.library.traits(self.name, kernel) | declared
        traits = Traits(**{k: v for k, v in declared.items() if k in Traits._fields})
        interfaces = Interfaces(
            **{k: declared[k] for k in declared.keys() - Traits._fields}
        )
        if self.signature.stateful or self.takes_functions or self.takes_references:
            traits = traits._replace(pure=False)
        is_builtin = library.is_builtin
        outputs = self.signature.outputs
        if traits.elementwise and not any(arg.is_list for arg in outputs):
            functions.setdefault("shape rule", partial(_broadcast_shapes, len(outputs)))
        has_builtin_kernel = (
            is_builtin and kernel is not None and library.holds(kernel.module)
        )
        if kernel and kernel.dtypes and not has_builtin_kernel:
            # The planner must not replace a user's kernel with its own code.
            interfaces = interfaces._replace(
                lowering=None, reshapes=False, only_calls=None
            )
        return Implementation(
            functions,
            traits,
            interfaces,
            extra_attrs=extra_attrs,
            is_builtin=is_builtin,
            has_builtin_kernel=has_builtin_kernel,
        )

    def _from_fallback(
        self, fallback_op: OpType, theirs: Implementation, own: Mapping[Role, Routine]
    ) -> Implementation:
        """The built-in implementation `theirs`, with this op's `own` functions."""
        extra_attrs = {
            name: attr_values.normalize(attr, attr.default)
            for name, attr in fallback_op.signature.attrs.items()
            if name not in self.signature.attrs
        }
        inherited = {
            role: _as_if_builtin(function, role, extra_attrs)
            for role, function in theirs.functions.items()
        }
        # Planner passes rely on the built-in op's attrs and shape rule.
        is_alike = not extra_attrs and "shape rule" not in own
        plain = Traits(theirs.traits.pure, calls=theirs.traits.calls)
        kept = ("fed", "writes_input", "makes_variable", "frozen")
        fewer = Interfaces(**{name: getattr(theirs.interfaces, name) for name in kept})
        return Implementation(
            {**inherited, **own},
            theirs.traits if is_alike else plain,
            theirs.interfaces if is_alike else fewer,
            extra_attrs=extra_attrs,
            is_builtin=True,
            has_builtin_kernel=theirs.has_builtin_kernel,
        )

    def _fallback_op(self) -> OpType | None:
        """The built-in op of the same name, if the signatures agree."""
        if self.library.is_builtin or self.name not in libraries.builtin().ops:
            return None
        candidate = builtin_op(self.name)
        agrees = candidate.signature.can_stand_in_for(self.signature)
        return candidate if agrees else None

    def missing(self, role: Role) -> UnimplementedError:
        """The error for an op that lacks a kernel or a composite's body."""
        module = self.library.kernel_module(self.signature.family)
        place = f"in {module}" if module else f"after importing {self.library.package}"
        what = "kernel" if role == "kernel" else "body"
        return UnimplementedError(
            f'has no {what}; write one {place} with @ow.{role}("{self.name}")'
        )


def _broadcast_shapes(count: int, /, *inputs: Any) -> Any:
    """The default shape rule of an elementwise op with `count` outputs."""
    specs = (x for each in inputs for x in (each if isinstance(each, list) else [each]))
    shape = broadcast_shape(*(spec for spec in specs if spec is not None))
    return shape if count == 1 else [shape] * count


class _WithAttrs:
    """An operation with the extra attrs that its fallback op's gradient reads."""

    def __init__(self, operation: Any, extra_attrs: Mapping[str, Any]) -> None:
        self._operation = operation
        self.attrs = {**operation.attrs, **extra_attrs}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operation, name)


def _as_if_builtin(
    function: Routine, role: Role, extra_attrs: Mapping[str, Any]
) -> Routine:
    """Makes a fallback op's body or gradient use the built-in `ops`."""
    if role not in ("gradient", "composite") or function is registry.nothing_flows:
        return function

    @wraps(function)
    def call(ops: Any, *arguments: Any, **attrs: Any) -> Any:
        if role == "gradient" and extra_attrs:
            arguments = (_WithAttrs(arguments[0], extra_attrs), *arguments[1:])
        return function(libraries.builtin().facade(ops.scope), *arguments, **attrs)

    return call


def op_type_of(wrapper: Any) -> OpType:
    """The op behind a wrapper, its class, or an `@ow.op` function."""
    op_type: OpType = wrapper.__op_type__
    return op_type


def is_wrapper(value: object) -> bool:
    """Whether `value` is a wrapper, its class, or an `@ow.op` function."""
    return hasattr(value, "__op_type__")


def op_type_named(path: str, name: str) -> OpType:
    """The op called `name`, whose class a module holds under the dotted `path`."""
    module, _, member = path.rpartition(".")
    try:
        wrapper = getattr(importlib.import_module(module), member, None)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InternalError(f"importing {module} raised {cause}") from error
    if not (is_wrapper(wrapper) and op_type_of(wrapper).name == name):
        raise InternalError(f"{path} is no longer this op; run `opwright generate`")
    return op_type_of(wrapper)


def op_type_in(library: Library, name: str) -> OpType:
    """The op of `library` that is called `name`."""
    return op_type_of(library.wrapper(name))


@cache
def builtin_op(name: str) -> OpType:
    """The built-in op called `name`."""
    return op_type_in(libraries.builtin(), name)
