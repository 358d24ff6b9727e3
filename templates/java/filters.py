"""The filters of the `java` target, which decide all that its templates lay out.

Each takes `root`, the package that holds `Ops` and a subpackage for each group.
"""

from __future__ import annotations

from dataclasses import dataclass

from opwright import targets
from opwright.targets import Endpoint, Group

from . import spelling
from .classes import JavaClass
from .spelling import Imports

_OF_OPS = ("create", "scope", "withName", "withSubScope")


@dataclass(frozen=True)
class JavaGroup:
    """The class with a method for each op of a group."""

    name: str
    imports: Imports
    methods: dict[str, JavaClass]


def java_package(root: str) -> str:
    """A valid name of a package. Raises `ValueError` if it cannot be one."""
    return spelling.package_name(root)


def java_class_path(endpoint: Endpoint, root: str) -> str:
    """The file of an endpoint's class."""
    return f"{_qualified(endpoint, root).replace('.', '/')}.java"


def java_group_path(group: Group, root: str) -> str:
    """The file of a group's class."""
    return f"{java_package(root).replace('.', '/')}/{java_group_class(group.name)}.java"


def java_group_class(group: str) -> str:
    """`linalg.sparse` gives `LinalgSparseOps`."""
    return f"{targets.pascal_case(group)}Ops"


def java_group_field(group: str) -> str:
    """The field that holds a group: `linalg.sparse` gives `sparse`."""
    name = spelling.member_name(group.rpartition(".")[2])
    return targets.avoiding(name, spelling.RESERVED_VARIABLES, {"scope"})


def java_class(endpoint: Endpoint, root: str) -> JavaClass:
    """The class of an endpoint."""
    qualified = _qualified(endpoint, root)
    return JavaClass(endpoint, root, Imports(qualified.rpartition(".")[0], qualified))


def java_group(group: Group, root: str) -> JavaGroup:
    """The class of a group."""
    package, name = java_package(root), java_group_class(group.name)
    endpoints = [endpoint for endpoint in group.endpoints if endpoint.method]
    imports = Imports(
        package,
        *(f"{package}.{java_group_class(g)}" for g in (group.name, *group.subgroups)),
        *(_qualified(endpoint, root) for endpoint in endpoints),
    )
    reserved = _OF_OPS if group.name == "core" else ()
    names = targets.distinct_names(
        spelling.method_name(endpoint.name, reserved) for endpoint in endpoints
    )
    classes = (JavaClass(endpoint, root, imports) for endpoint in endpoints)
    return JavaGroup(name, imports, dict(zip(names, classes, strict=True)))


def _qualified(endpoint: Endpoint, root: str) -> str:
    package = java_package(f"{root}.{endpoint.group}")
    return f"{package}.{spelling.class_name(endpoint.name)}"
