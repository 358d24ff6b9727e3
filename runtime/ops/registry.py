"""The decorators that register kernels, shape rules, gradients and composites.

An op is given by its wrapper class, its `@ow.op` function, or its name. For a name,
`library=` or else the registering module decides the library: see docs/kernels.md.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.dtype_filter import ANY_DTYPE, DTypeFilter
from opwright.runtime.ops.interfaces import Interfaces
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.registrations import (
    EVERY_OP,
    Registration,
    RegistrationTable,
    Role,
    Routine,
    by_name,
)
from opwright.runtime.ops.traits import Traits
from opwright.runtime.values.dtypes import DTypeLike
from opwright.runtime.values.errors import InvalidArgumentError, require, suggestion
from opwright.runtime.values.private.python import is_importing

F = TypeVar("F", bound=Routine)
OpLike: TypeAlias = str | Callable[..., Any]

FRAMEWORKS = ("torch", "jax", "tensorflow")


class Site(NamedTuple):
    """The module that is registering something, and the library that it named."""

    module: str
    library: Library | None


def site(library: object) -> Site:
    """Where the calling function was called from. Pass it on as `library=`."""
    if isinstance(library, Site):
        return library
    module = sys._getframe(2).f_globals.get("__name__", "__main__")
    return Site(module, None if library is None else libraries.as_library(library))


def kernel(
    *ops: OpLike,
    library: object = None,
    framework: str | None = None,
    device: str | None = None,
    **dtypes: DTypeLike | Iterable[DTypeLike],
) -> Callable[[F], F]:
    """Registers the function that computes `ops`.

    It takes the inputs as arrays (a list for a list input), then by keyword any attrs
    it names and `context`. It returns an array, or a tuple for several outputs.

    With a type attr's values, as in `T=[np.float32, np.float64]`, it serves only those,
    and the op's general kernel serves the rest.

    With `framework` ("torch", "jax" or "tensorflow") it takes and returns that
    framework's tensors: those on `device`, such as "cuda", or on any device.
    """
    if framework is None and device is None:
        return registrar("kernel", ops, site(library), DTypeFilter.of(dtypes))
    if framework not in FRAMEWORKS:
        raise InvalidArgumentError(
            f"framework must be one of {list(FRAMEWORKS)}, got {framework!r}"
        )
    require(
        device is None or (isinstance(device, str) and device.isalpha()),
        f'device must be a type of device, such as "cpu" or "cuda"; got {device!r}',
    )
    require(not dtypes, "a kernel for a framework cannot be limited to some dtypes")
    target = framework, device and device.lower()
    return registrar("framework kernel", ops, site(library), target=target)


def shape_rule(*ops: OpLike, library: object = None) -> Callable[[F], F]:
    """Registers the function that checks the inputs' shapes and gives the outputs'.

    It takes a `Spec` for each input, then by keyword any attrs it names. It runs when a
    graph is built, and again before the kernel, which need not repeat its checks.
    """
    return registrar("shape rule", ops, site(library))


def register_gradient(*names: OpLike, library: object = None) -> Callable[[F], F]:
    """Registers `fn(ops, op, *output_grads)` for an op, or for an override to name.

    It returns an operand or None for each input. In place of an operand it may return
    a function of no arguments, which is called only if that gradient is needed.
    """
    return registrar("gradient", names, site(library))


def composite(*ops: OpLike, library: object = None) -> Callable[[F], F]:
    """Registers `fn(ops, *inputs, **attrs)`, which builds an op out of other ops."""
    return registrar("composite", ops, site(library))


def value_rule(*ops: str) -> Callable[[F], F]:
    """Registers a function that gives a small output's known elements from `Spec`s.

    Through these, `Reshape(x, [Shape(y)[0], 3])` has a known last size.
    """
    return registrar("value rule", ops, site(None))


def no_gradient(*ops: OpLike, library: object = None) -> None:
    """Marks ops as having no gradient: differentiating through one is an error."""
    registrar("gradient", ops, site(library))(None)


def stops_gradient(*ops: OpLike, library: object = None) -> None:
    """Marks ops whose outputs count as constants, so no gradient flows through."""
    registrar("gradient", ops, site(library))(nothing_flows)


def nothing_flows(ops: object, op: Any, *output_grads: object) -> list[None]:
    """The gradient of the ops that `stops_gradient` marks."""
    return [None] * len(op.inputs)


def traits(*ops: OpLike, library: object = None, **declared: Any) -> None:
    """Declares what the kernel of `ops` promises, such as `pure` or `calls`.

    With no `ops`, in a kernel package's `__init__.py`, it sets that package's default.
    """
    for name in declared.keys() - Traits._fields:
        hint = suggestion(name, Traits._fields)
        raise InvalidArgumentError(f"there is no trait {name!r}{hint}")
    declare(ops, site(library), declared)


def interfaces(*ops: OpLike, library: object = None, **declared: Any) -> None:
    """Declares the `Interfaces` through which passes handle the built-in `ops`."""
    Interfaces(**declared)  # refuses a misspelt name
    declare(ops, site(library), declared)


def declare(ops: Sequence[OpLike], where: Site, declared: dict[str, Any]) -> None:
    """Records traits of `ops`, or with no `ops` the defaults of a kernel package."""
    if ops or where.module == "__main__":
        destinations = _destinations("trait", ops, where)
    else:
        destinations = in_kernel_package(EVERY_OP, where.module)
    for table, op, module, _ in destinations:
        table.declare(op, declared, module)


def registrar(
    role: Role,
    ops: Sequence[OpLike],
    where: Site,
    dtypes: DTypeFilter = ANY_DTYPE,
    target: tuple[str, str | None] | None = None,
) -> Routine:
    """The decorator that registers a function for `ops` in `role`."""
    destinations = _destinations(role, ops, where)
    for _, op, _, owner in destinations:
        if dtypes and owner:
            for mistake in dtypes.mistakes(owner.wrapper(op).__op_type__.signature):
                raise InvalidArgumentError(f"this kernel of {op} {mistake}")

    def register(function: Routine | None) -> Routine | None:
        for table, op, module, _ in destinations:
            table.add(op, role, Registration(function, module, dtypes, target))
        return function

    return register


class _Destination(NamedTuple):
    table: RegistrationTable
    op: str
    module: str
    library: Library | None = None  # set if a mistake should be an error at once


def _destinations(role: str, ops: Sequence[OpLike], where: Site) -> list[_Destination]:
    require(
        ops and all(isinstance(op, str) or hasattr(op, "__op_type__") for op in ops),
        f'a {role} needs the name of its op or its wrapper class, as in ("Scale")',
    )
    return [each for op in ops for each in _destinations_of(role, op, *where)]


def _destinations_of(
    role: str, op: Any, module: str, library: Library | None
) -> list[_Destination]:
    if not isinstance(op, str):
        op, library = op.__op_type__.name, library or op.__op_type__.library
    library = library or _defined_in(module, op)
    if library is None:
        if libraries.is_kernel_module(module):
            return in_kernel_package(op, module)
        if loading := libraries.loading_kernels.get():  # it called a helper elsewhere
            return in_kernel_package(op, loading)
        library = _only_library_with(op, role)
    if library and library.holds(module):
        return in_kernel_package(op, module)
    if library and op in library.ops:
        return [_Destination(library.table, op, module, library)]
    # The name may be for an override, or for a library that is not imported yet.
    if role == "gradient" or (library is None and is_importing()):
        return [_Destination(by_name, op, module)]
    if library:
        hint = suggestion(op, library.ops)
        raise InvalidArgumentError(f"{library} has no op {op!r}{hint}")
    hint = suggestion(op, (name for each in libraries.of_users() for name in each.ops))
    raise InvalidArgumentError(
        f"no imported library of yours has an op {op!r}; import its generated "
        f"package first, or name it with library={hint}"
    )


def in_kernel_package(op: str, module: str) -> list[_Destination]:
    """The tables that take what the kernel module `module` registers for `op`."""
    tables = [each.table for each in libraries.imported() if each.holds(module)]
    return [_Destination(table, op, module) for table in (by_name, *tables)]


def _defined_in(module: str, op: str) -> Library | None:
    """The latest `op` that `module` itself defined, by `@ow.op` or `load_ops`."""
    own = [x for x in libraries.of_users() if x.defined_in == module and op in x.ops]
    return own[-1] if own else None


def _only_library_with(op: str, role: str) -> Library | None:
    """The latest library from `load_ops` that has `op`, else the only other one."""
    found: dict[str, Library] = {}
    having = [each for each in libraries.of_users() if op in each.ops]
    if loaded := [each for each in having if each.is_loaded]:
        return loaded[-1]
    for each in having:  # an `@ow.op` and the wrapper generated from it are one op
        function = each.wrapper(op).__op_type__.signature.function
        if each.defined_in or function not in found:
            found[function or each.package] = each
    if len(found) > 1:
        raise InvalidArgumentError(
            f"{' and '.join(found)} each have an op {op!r}; say which this {role} is "
            "for by passing the op itself, or with library="
        )
    return next(iter(found.values()), None)
