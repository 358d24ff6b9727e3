"""The exports of each generated `__init__.py`, which are imported lazily."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from opwright.codegen.model.library import Group, Library, Op
from opwright.codegen.targets.python import facade, names


@dataclass(frozen=True)
class Package:
    """A package, for its template."""

    doc: str
    subpackages: tuple[str, ...]
    classes: dict[str, str]  # the relative module of each, in the order of imports
    has_deprecated: bool


@dataclass(frozen=True)
class LibraryArguments:
    """What the root package tells the runtime about its library."""

    kernels: str | None
    ops: dict[str, str]  # the dotted path of each op's class
    made_by: dict[str, str]


def root_package(library: Library) -> Package:
    """The package that exports every op, every top-level group, and `Ops`."""
    classes = [(op.class_name, f".{op.group}.{op.module}") for op in library.ops]
    return package_of(
        "Every op of this library, by name and by group, and the facade `Ops`.",
        (group.name for group in library.groups if "." not in group.name),
        [("Ops", f".{facade.PACKAGE}.ops"), *classes],
        library.ops,
    )


def group_package(group: Group) -> Package:
    """The package of one group's wrappers."""
    return package_of(
        f"The ops of the group `{group.name}`.",
        (name.rpartition(".")[2] for name in group.subgroups),
        ((op.class_name, f".{op.module}") for op in group.ops),
        group.ops,
    )


def facade_package(classes: Iterable[facade.FacadeClass]) -> Package:
    """The package of the classes behind `Ops`."""
    groups = (each.place for each in classes if each.group and not each.is_part)
    return package_of(
        "`Ops`, and a class for each of its groups.",
        (),
        ((place.name, f".{place.module}") for place in groups),
    )


def registration(
    library: Library, kernels: str | None, made_by: dict[str, str]
) -> LibraryArguments:
    """The arguments of the root package's `support.Library`."""
    paths = {op.name: f"{op.group}.{op.module}.{op.class_name}" for op in library.ops}
    return LibraryArguments(kernels, paths, made_by)


def package_of(
    doc: str,
    subpackages: Iterable[str],
    classes: Iterable[tuple[str, str]],
    ops: Iterable[Op] = (),
) -> Package:
    """A package that exports `classes`, each from its relative module, for `ops`."""
    return Package(
        doc,
        tuple(sorted(subpackages, key=names.import_order)),
        dict(sorted(classes, key=lambda item: names.import_order(item[1]))),
        any(op.definition.deprecation for op in ops),
    )
