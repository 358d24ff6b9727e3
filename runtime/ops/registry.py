"""Where hand-written kernels, rules, gradients and composites meet their ops."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.library import Library
from opwright.runtime.values.errors import InvalidArgumentError, suggestion

Role: TypeAlias = Literal["kernel", "shape rule", "value rule", "gradient", "composite"]
Function: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Function)


class Registration(NamedTuple):
    """A function, or None for the mark that there is none, and where it was written."""

    function: Function | None
    module: str
    package: str | None  # of the library that was named, or the only one with the op
    named: bool

    def belongs_to(self, library: Library) -> bool:
        if self.named:
            return self.package == library.package
        if any(each.holds(self.module) for each in (library, *libraries.imported())):
            return library.holds(self.module)
        if self.package is None:
            return not library.is_builtin
        return self.package == library.package


class Coverage(NamedTuple):
    """Whether an op has a kernel (or a composite's body) and a gradient."""

    kernel: bool
    gradient: bool


_registrations: dict[tuple[str, Role], list[Registration]] = {}
_listeners: list[Callable[[str], None]] = []


def kernel(*ops: str, library: object = None) -> Callable[[F], F]:
    """Registers the function that computes `ops`.

    It takes the inputs as arrays (a list for a list input), then by keyword any attrs
    it names and `context`. It returns an array, or a tuple for several outputs.
    """
    return _registrar("kernel", ops, library)


def shape_rule(*ops: str, library: object = None) -> Callable[[F], F]:
    """Registers the function that checks the inputs' shapes and gives the outputs'.

    It takes a `Spec` for each input, then by keyword any attrs it names. It runs when a
    graph is built, and again before the kernel, which need not repeat its checks.
    """
    return _registrar("shape rule", ops, library)


def register_gradient(*names: str, library: object = None) -> Callable[[F], F]:
    """Registers `fn(ops, op, *output_grads)` for an op, or for an override to name.

    It returns an operand or None for each input. In place of an operand it may return
    a function of no arguments, which is called only if that gradient is needed.
    """
    return _registrar("gradient", names, library)


def composite(*ops: str, library: object = None) -> Callable[[F], F]:
    """Registers `fn(ops, *inputs, **attrs)`, which builds an op out of other ops."""
    return _registrar("composite", ops, library)


def value_rule(*ops: str) -> Callable[[F], F]:
    """Registers a function that gives a small output's known elements from `Spec`s.

    Through these, `Reshape(x, [Shape(y)[0], 3])` has a known last size.
    """
    return _registrar("value rule", ops, None)


def no_gradient(*ops: str) -> None:
    """Marks ops as having no gradient: differentiating through one is an error."""
    _registrar("gradient", ops, None)(None)


def stops_gradient(*ops: str) -> None:
    """Marks ops whose outputs count as constants, so no gradient flows through."""
    _registrar("gradient", ops, None)(nothing_flows)


def nothing_flows(ops: object, op: Any, *output_grads: object) -> list[None]:
    """The gradient of the ops that `stops_gradient` marks."""
    return [None] * len(op.inputs)


def _registrar(role: Role, ops: tuple[str, ...], library: object) -> Function:
    if not ops or not all(isinstance(op, str) for op in ops):
        raise InvalidArgumentError(
            f'a {role} needs the name of its op, as in ("Scale")'
        )
    caller = sys._getframe(2)
    if caller.f_code.co_name == "elementwise" and caller.f_back:
        caller = caller.f_back
    module = caller.f_globals.get("__name__", "__main__")
    packages = [_package_for(op, role, module, library, caller) for op in ops]

    def register(function: Function | None) -> Function | None:
        for op, package in zip(ops, packages, strict=True):
            new = Registration(function, module, package, named=library is not None)
            earlier = _registrations.get((op, role), [])
            kept = [old for old in earlier if old[1:] != new[1:]]
            _registrations[op, role] = [*kept, new]
            _announce(op)
        return function

    return register


def _package_for(
    op: str, role: Role, module: str, library: object, caller: FrameType
) -> str | None:
    """The library that a function written outside any kernel package is meant for."""
    if library is not None:
        named = libraries.as_library(library)
        if op not in named.ops and role != "gradient":
            hint = suggestion(op, named.ops)
            raise InvalidArgumentError(f"{named.package} has no op {op!r}{hint}")
        return named.package
    if libraries.is_within(module, "opwright.runtime") or libraries.holder_of(module):
        return None
    # A kernel module may be imported before its library; a script has no such excuse.
    may_wait = caller.f_code.co_name == "<module>" and module != "__main__"
    users = [each for each in libraries.imported() if not each.is_builtin]
    packages = _still_in_use([each for each in users if op in each.ops], caller)
    if len(packages) == 1:
        return packages[0]
    if packages and not (may_wait and "." in module):
        raise InvalidArgumentError(
            f"{' and '.join(packages)} each have an op {op!r}; "
            f"say which this {role} is for with library="
        )
    if not (packages or may_wait or role == "gradient"):
        hint = suggestion(op, (name for each in users for name in each.ops))
        raise InvalidArgumentError(
            f"no imported library of yours has an op {op!r}; import its generated "
            f"package first, or name it with library={hint}"
        )
    return None


def _still_in_use(candidates: list[Library], caller: FrameType) -> list[str]:
    """Running a cell with `load_ops` again leaves a library that no variable holds."""
    variables = {**caller.f_globals, **caller.f_locals}
    # IPython keeps the result of each cell under a name that starts with `_`.
    held = {id(value) for name, value in variables.items() if name[:1] != "_"}
    earlier = [each for each in candidates if each.is_loaded][:-1]
    return [
        each.package
        for each in candidates
        if each not in earlier or id(each.module) in held
    ]


def on_change(listener: Callable[[str], None]) -> None:
    """Calls `listener` with an op's name whenever something is registered for it."""
    _listeners.append(listener)


def _announce(op: str) -> None:
    for listener in _listeners:
        listener(op)


def find(library: Library, op: str, role: Role) -> Registration | None:
    """The registration in force for a library's op.

    One that was written for this library elsewhere, as in a notebook, comes before the
    library's own, even if that was imported later. Otherwise the newest counts.
    """
    found = reversed(_registrations.get((op, role), []))
    return max(
        (each for each in found if each.belongs_to(library)),
        key=lambda each: 1 if library.holds(each.module) else 2 if each.package else 0,
        default=None,
    )


def loose_gradient(name: str) -> Function | None:
    """The newest gradient called `name` that no library's op has claimed."""
    claimants = [each for each in libraries.imported() if name in each.ops]
    for each in reversed(_registrations.get((name, "gradient"), [])):
        if not any(map(each.belongs_to, claimants)):
            return each.function
    return None


def gradient_names() -> list[str]:
    """Every name under which a gradient is registered."""
    return [name for name, role in _registrations if role == "gradient"]


def written_in(kernel_package: str) -> Iterator[tuple[str, Role, Registration]]:
    """Each op, role and registration from the imported modules of a kernel package."""
    for (op, role), registrations in list(_registrations.items()):
        for each in registrations:
            if libraries.is_within(each.module, kernel_package):
                yield op, role, each


def forget(kernel_package: str) -> None:
    """Drops what a kernel package registered, before it is imported anew."""
    for op, role, each in list(written_in(kernel_package)):
        _registrations[op, role].remove(each)
        _announce(op)


def registered_in(kernel_package: str) -> dict[str, dict[Role, Function | None]]:
    """Imports a whole kernel package, and gives what it registers for each op."""
    import pkgutil

    root = importlib.import_module(kernel_package)
    folders = getattr(root, "__path__", [])
    for found in pkgutil.walk_packages(folders, f"{kernel_package}."):
        importlib.import_module(found.name)
    table: dict[str, dict[Role, Function | None]] = {}
    for op, role, each in written_in(kernel_package):
        table.setdefault(op, {})[role] = each.function
    return table


def coverage(kernel_package: str) -> dict[str, Coverage]:
    """Which ops a kernel package can run and differentiate."""
    return {
        op: Coverage(
            kernel="kernel" in roles or "composite" in roles,
            gradient=roles.get("gradient") not in (None, nothing_flows),
        )
        for op, roles in registered_in(kernel_package).items()
    }
