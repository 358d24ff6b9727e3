"""Queries over all registrations, for the command line and for gradient overrides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.dtype_filter import DTypeFilter
from opwright.runtime.ops.op_type import op_type_named
from opwright.runtime.ops.registrations import Registration, Role, Routine, by_name
from opwright.runtime.ops.registry import nothing_flows


class Coverage(NamedTuple):
    """Whether an op has a kernel (or a composite's body) and a gradient."""

    kernel: bool
    gradient: bool
    limits: Sequence[DTypeFilter] = ()
    """What its kernels serve, unless one of them serves any dtype."""
    framework_kernels: Sequence[tuple[str, str | None]] = ()
    """The framework and the device of each kernel on another framework's tensors."""

    def serves(self, attr: str, dtype: str) -> bool:
        """Whether the limits leave a kernel for the dtype of this name as `attr`."""
        return not self.limits or any(x.allows(attr, dtype) for x in self.limits)


def unattached_gradient(name: str) -> Routine | None:
    """The latest gradient registered as `name` that belongs to no library's op."""
    owners = [each for each in libraries.imported() if name in each.ops]
    attached = [x for owner in owners for x in owner.table.functions(name, "gradient")]
    found = (x for x in by_name.functions(name, "gradient") if x not in attached)
    return next((each.function for each in found), None)


def gradient_names() -> list[str]:
    """Every name under which a gradient is registered."""
    tables = (by_name, *(each.table for each in libraries.imported()))
    return [name for table in tables for name, role, _ in table if role == "gradient"]


def written_in(kernel_package: str) -> Iterator[tuple[str, Role, Registration]]:
    """Each op, role and registration from the imported modules of a kernel package."""
    for op, role, each in by_name:
        if libraries.is_within(each.module, kernel_package):
            yield op, role, each


def forget(kernel_package: str) -> None:
    """Drops what a kernel package registered, before it is imported again."""
    for table in (by_name, *(each.table for each in libraries.imported())):
        table.remove(lambda _, module: libraries.is_within(module, kernel_package))


def forget_overrides(library: libraries.Library) -> None:
    """Drops what was registered for `library` outside its kernel package."""
    library.table.remove(lambda _, module: not library.holds(module))


def registered_in(kernel_package: str) -> dict[str, dict[Role, Routine | None]]:
    """Imports a whole kernel package, and gives what it registers for each op."""
    import pkgutil

    root = libraries.import_kernel_module(kernel_package)
    folders = getattr(root, "__path__", [])
    for found in pkgutil.walk_packages(folders, f"{kernel_package}."):
        libraries.import_kernel_module(found.name)
    table: dict[str, dict[Role, Routine | None]] = {}
    for op, role, each in written_in(kernel_package):
        table.setdefault(op, {})[role] = each.function
    return table


def coverage(kernel_package: str) -> dict[str, Coverage]:
    """Which ops a kernel package can run and differentiate."""
    table = registered_in(kernel_package)
    limits: dict[str, list[DTypeFilter]] = {op: [] for op in table}
    targets: dict[str, dict[tuple[str, str | None], None]] = {op: {} for op in table}
    for op, role, each in written_in(kernel_package):
        if role == "kernel":
            limits[op].append(each.dtypes)
        elif each.target:
            targets[op][each.target] = None
    return {
        op: Coverage(
            kernel="kernel" in roles or "composite" in roles,
            gradient=roles.get("gradient") not in (None, nothing_flows),
            limits=limits[op] if all(limits[op]) else (),
            framework_kernels=list(targets[op]),
        )
        for op, roles in table.items()
    }


def function_coverage(path: str, name: str) -> Coverage:
    """The same for the op called `name` that the function at `path` defines."""
    op_type = op_type_named(path, name)
    gradient = op_type.implementation.functions.get("gradient")
    return Coverage(
        kernel=True,
        gradient=gradient not in (None, nothing_flows),
        framework_kernels=list(op_type.framework_kernels()),
    )
