"""The decorators by which kernels, rules, gradients and composites meet their ops.

An op is given by its name or by its wrapper class. What a library's kernel module
registers while it is imported belongs to that library. Anywhere else the wrapper class,
`library=`, or the latest library with such an op decides.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.dtype_filter import ANY_DTYPE, DTypeFilter
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.registrations import (
    EVERY_OP,
    Registration,
    Role,
    Routine,
    Table,
    on_import,
)
from opwright.runtime.ops.traits import Traits
from opwright.runtime.values.dtypes import DTypeLike
from opwright.runtime.values.errors import InvalidArgumentError, require, suggestion

F = TypeVar("F", bound=Routine)

SCRIPT = "__main__"  # stands for the module where no import is under way

# Gradients that scripts registered under names of their own, for overrides to use.
loose_gradients = Table()


def kernel(
    *ops: str | type, library: object = None, **dtypes: DTypeLike | Iterable[DTypeLike]
) -> Callable[[F], F]:
    """Registers the function that computes `ops`.

    It takes the inputs as arrays (a list for a list input), then by keyword any attrs
    it names and `context`. It returns an array, or a tuple for several outputs.

    With a type attr's values, as in `T=[np.float32, np.float64]`, it serves only those,
    and the op's general kernel serves the rest.
    """
    return _registrar("kernel", ops, library, DTypeFilter.of(dtypes))


def shape_rule(*ops: str | type, library: object = None) -> Callable[[F], F]:
    """Registers the function that checks the inputs' shapes and gives the outputs'.

    It takes a `Spec` for each input, then by keyword any attrs it names. It runs when a
    graph is built, and again before the kernel, which need not repeat its checks.
    """
    return _registrar("shape rule", ops, library)


def register_gradient(*names: str | type, library: object = None) -> Callable[[F], F]:
    """Registers `fn(ops, op, *output_grads)` for an op, or for an override to name.

    It returns an operand or None for each input. In place of an operand it may return
    a function of no arguments, which is called only if that gradient is needed.
    """
    return _registrar("gradient", names, library)


def composite(*ops: str | type, library: object = None) -> Callable[[F], F]:
    """Registers `fn(ops, *inputs, **attrs)`, which builds an op out of other ops."""
    return _registrar("composite", ops, library)


def value_rule(*ops: str) -> Callable[[F], F]:
    """Registers a function that gives a small output's known elements from `Spec`s.

    Through these, `Reshape(x, [Shape(y)[0], 3])` has a known last size.
    """
    return _registrar("value rule", ops, None)


def no_gradient(*ops: str | type, library: object = None) -> None:
    """Marks ops as having no gradient: differentiating through one is an error."""
    _registrar("gradient", ops, library)(None)


def stops_gradient(*ops: str | type, library: object = None) -> None:
    """Marks ops whose outputs count as constants, so no gradient flows through."""
    _registrar("gradient", ops, library)(nothing_flows)


def nothing_flows(ops: object, op: Any, *output_grads: object) -> list[None]:
    """The gradient of the ops that `stops_gradient` marks."""
    return [None] * len(op.inputs)


def traits(*ops: str | type, library: object = None, **declared: Any) -> None:
    """Declares what the kernel of `ops` promises: `pure`, `fresh`, `calls` and so on.

    With no `ops`, in a kernel package's `__init__.py`, it sets that package's default.
    """
    for name in declared.keys() - Traits._fields:
        hint = suggestion(name, Traits._fields)
        raise InvalidArgumentError(f"there is no trait {name!r}{hint}")
    if not ops and (module := _module_being_imported()) != SCRIPT:
        on_import.declare(EVERY_OP, declared, module)
        return
    for table, op, module, _ in _destinations("trait", ops, library):
        table.declare(op, declared, module)


class _Destination(NamedTuple):
    table: Table
    op: str
    module: str
    library: Library | None = None  # if it is known already


def _registrar(
    role: Role,
    ops: Sequence[str | type],
    library: object,
    dtypes: DTypeFilter = ANY_DTYPE,
) -> Routine:
    destinations = _destinations(role, ops, library)
    for _, op, _, owner in destinations:
        if dtypes and owner:
            signature = owner.wrapper(op).__op_type__.signature
            for mistake in dtypes.mistakes(signature):
                raise InvalidArgumentError(f"this kernel of {op} {mistake}")

    def register(function: Routine | None) -> Routine | None:
        for table, op, module, _ in destinations:
            table.add(op, role, Registration(function, module, dtypes))
        return function

    return register


def _destinations(
    role: str, ops: Sequence[str | type], library: object
) -> list[_Destination]:
    require(
        ops and all(isinstance(op, str) or hasattr(op, "__op_type__") for op in ops),
        f'a {role} needs the name of its op or its wrapper class, as in ("Scale")',
    )
    module = _module_being_imported()
    named = None if library is None else libraries.as_library(library)
    return [each for op in ops for each in _destinations_of(role, op, named, module)]


def _destinations_of(
    role: str, op: Any, library: Library | None, module: str
) -> list[_Destination]:
    if not isinstance(op, str):
        op, library = op.__op_type__.name, library or op.__op_type__.library
    if library is not None:
        if op not in library.ops and role != "gradient":
            hint = suggestion(op, library.ops)
            raise InvalidArgumentError(f"{library.package} has no op {op!r}{hint}")
        if library.holds(module):
            return [_Destination(on_import, op, module)]
        table = library.overrides if op in library.ops else loose_gradients
        return [_Destination(table, op, SCRIPT, library)]
    if module == SCRIPT:
        return [_destination_for_script(role, op)]
    destinations = [_Destination(on_import, op, module)]
    if not libraries.is_kernel_module(module):
        # Or it is one whose library is not imported yet, which `Library.find` allows.
        meant = _libraries_meant(op)
        if len(meant) == 1:
            destinations.append(_Destination(meant[0].overrides, op, module))
        elif meant and "." not in module:
            raise _ambiguous(role, op, meant)
    return destinations


def _destination_for_script(role: str, op: str) -> _Destination:
    meant = _libraries_meant(op)
    if len(meant) > 1:
        raise _ambiguous(role, op, meant)
    if meant:
        return _Destination(meant[0].overrides, op, SCRIPT, meant[0])
    if role == "gradient":
        return _Destination(loose_gradients, op, SCRIPT)
    users = (each for each in libraries.imported() if not each.is_builtin)
    hint = suggestion(op, (name for each in users for name in each.ops))
    raise InvalidArgumentError(
        f"no imported library of yours has an op {op!r}; import its generated "
        f"package first, or name it with library={hint}"
    )


def _libraries_meant(op: str) -> list[Library]:
    """The latest library from `load_ops` that has `op`, else every imported one."""
    having = [x for x in libraries.imported() if op in x.ops and not x.is_builtin]
    return [each for each in having if each.is_loaded][-1:] or having


def _ambiguous(role: str, op: str, meant: Sequence[Library]) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{' and '.join(each.package for each in meant)} each have an op {op!r}; "
        f"say which this {role} is for with library="
    )


def _module_being_imported() -> str:
    """The innermost import under way in this thread, through whatever helpers.

    Python keeps this nowhere but on the stack. A flag set by the library would miss a
    kernel module that someone else imports first.
    """
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    spec = frame.f_globals.get("__spec__") if frame else None
    is_import = frame and spec and frame.f_globals.get("__name__") == spec.name
    return spec.name if spec and is_import else SCRIPT
