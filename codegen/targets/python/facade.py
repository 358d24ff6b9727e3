"""The classes of the `Ops` facade, which live in the package `_facade`.

A group's methods are split over modules by their first letter. So a module stays small,
and where a method is depends on no other op: adding an op only adds lines.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from opwright.codegen.model import lookup
from opwright.codegen.model.definitions import AttrDef
from opwright.codegen.model.library import CORE, Library, Method, Op
from opwright.codegen.model.reference import deprecation_warning
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.annotations import Annotations
from opwright.codegen.targets.python.docstrings import Docstring, docstring_of, inert
from opwright.codegen.targets.python.interface import (
    Interface,
    interface_of,
    reference_of,
)
from opwright.codegen.targets.python.namespace import Namespace
from opwright.codegen.targets.python.wrappers import wrapper_namespace

PACKAGE = "_facade"


class ClassPath(NamedTuple):
    """A class of the facade, and its module."""

    module: str
    name: str


@dataclass(frozen=True)
class FacadeClass:
    """`Ops` itself, a group, or a part: those of a group's methods with one initial."""

    place: ClassPath
    group: str  # empty for `Ops`
    bases: tuple[ClassPath, ...] = ()
    methods: tuple[Method, ...] = ()  # which a group inherits from its parts
    subgroups: tuple[tuple[str, str], ...] = ()  # each attribute, and its class
    is_part: bool = False
    parts: dict[ClassPath, list[str]] = field(default_factory=dict)  # and their methods


@dataclass(frozen=True)
class FacadeMethod:
    """A method, which passes its arguments on to `wrapper.create`."""

    name: str
    wrapper: str
    create: Interface
    doc: str  # the summary alone
    docstring: Docstring
    deprecation: str | None


class FacadeModule:
    """Everything that the template of a facade module lays out."""

    def __init__(self, cls: FacadeClass) -> None:
        self.cls = cls
        own = [each.name for each in cls.methods]
        self.names = Namespace(
            [cls.place.name, *own, *dict(cls.subgroups)], is_growing=cls.is_part
        )
        roots = sorted({each.op.group.partition(".")[0] for each in cls.methods})
        # Each top-level group that methods use, under a name that nothing can shadow.
        self.packages = {root: f"_{root}_ops" for root in roots}
        if cls.parts:
            self.names.use("TYPE_CHECKING", "support")
        if cls.subgroups:
            self.names.import_relative("..", PACKAGE)
        for base in () if cls.parts else cls.bases:
            self.names.import_relative(f".{base.module}", base.name)

    @cached_property
    def methods(self) -> list[FacadeMethod]:
        """Reading these adds the imports that they need."""
        return [self._method(each.name, each.op) for each in self.cls.methods]

    def _method(self, name: str, op: Op) -> FacadeMethod:
        root, dot, rest = op.group.partition(".")
        self.names.import_relative("..", f"{root} as {self.packages[root]}")
        package = f"{self.packages[root]}{dot}{rest}"
        types = _BorrowedAnnotations(op, self.names, f"{package}.{op.module}")
        deprecation = deprecation_warning(op.definition)
        return FacadeMethod(
            name=name,
            wrapper=f"{package}.{op.class_name}",
            create=interface_of(op.definition, self.names, types),
            doc=inert(f"Deprecated. {op.summary}" if deprecation else op.summary),
            docstring=docstring_of(reference_of(op.definition)),
            deprecation=deprecation,
        )


class _BorrowedAnnotations(Annotations):
    """Annotations that refer to the type variables in the wrapper's own `module`."""

    def __init__(self, op: Op, namespace: Namespace, module: str) -> None:
        super().__init__(op.definition, namespace)
        self._module = module
        self._of_wrapper = Annotations(op.definition, wrapper_namespace(op))

    def _dtype_of(self, variable: str) -> str:
        return f"{self._names['support']}.DTypeOf[{variable}]"

    def _named(self, attr: AttrDef) -> str:
        return f"{self._module}.{self._of_wrapper.variable(attr)}"


def suggested_methods(library: Library) -> dict[str, list[str]]:
    """The methods of `Ops` that each alias or equivalent may mean, likeliest first."""
    found = lookup.other_names(op for op in library.ops if op.methods)
    return {name: [op.methods[0] for op in ops] for name, ops in found.items()}


def facade_classes(library: Library) -> list[FacadeClass]:
    """Every class of the facade, `Ops` first."""
    groups = library.groups
    modules = names.assign((g.name.replace(".", "_") for g in groups), {"ops"})
    titles = names.assign(f"{names.camel_case(module)}Ops" for module in modules)
    paths = {
        group.name: ClassPath(module, title)
        for group, module, title in zip(groups, modules, titles, strict=True)
    }

    def attributes(below: Sequence[str]) -> tuple[tuple[str, str], ...]:
        return tuple((name.rpartition(".")[2], paths[name].name) for name in below)

    top = attributes([group.name for group in groups if "." not in group.name])
    core = (paths[CORE],) if CORE in paths else ()
    classes = [FacadeClass(ClassPath("ops", "Ops"), "", bases=core, subgroups=top)]
    for group in groups:
        path, below = paths[group.name], attributes(group.subgroups)
        # A part has its group's name, which is what a type checker's errors show.
        parts = [
            FacadeClass(
                path._replace(module=f"_{path.module}_{initial}"),
                group.name,
                methods=tuple(methods),
                is_part=True,
            )
            for initial, methods in groupby(group.methods, lambda each: each.name[0])
        ]
        held = {part.place: [each.name for each in part.methods] for part in parts}
        whole = FacadeClass(
            path, group.name, tuple(held), group.methods, below, parts=held
        )
        classes += [whole, *parts]
    return classes
