"""The classes of the `Ops` facade, which live in the package `_facade`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from opwright.codegen.model.library import CORE, Library, Method
from opwright.codegen.model.reference import deprecation_warning
from opwright.codegen.targets.python import names, variables
from opwright.codegen.targets.python.docstrings import Docstring, docstring_of, inert
from opwright.codegen.targets.python.interface import (
    Interface,
    interface_of,
    reference_of,
)
from opwright.codegen.targets.python.namespace import Namespace

PACKAGE = "_facade"
_METHODS_IN_A_FILE = 60


class Place(NamedTuple):
    """A class of the facade, and its module."""

    module: str
    name: str


@dataclass(frozen=True)
class FacadeClass:
    """`Ops` itself, a group, or the part of a group that one family defines."""

    place: Place
    group: str  # empty for `Ops`
    bases: tuple[Place, ...] = ()
    methods: tuple[Method, ...] = ()
    subgroups: tuple[tuple[str, str], ...] = ()  # each attribute, and its class
    is_part: bool = False
    family: str = ""  # of a part
    parts: dict[Place, list[str]] = field(default_factory=dict)  # and their methods


@dataclass(frozen=True)
class FacadeMethod:
    """A method, which passes its arguments on to `wrapper.create`."""

    name: str
    wrapper: str
    create: Interface
    doc: str  # the summary alone
    docstring: Docstring
    deprecation: str | None


@dataclass(frozen=True)
class FacadeModule:
    """Everything that the template of a facade module lays out."""

    cls: FacadeClass
    names: Namespace
    packages: dict[str, str]  # each top-level group that methods use, and its alias
    methods: list[FacadeMethod]


def facade_classes(library: Library) -> list[FacadeClass]:
    """Every class of the facade, `Ops` first."""
    groups = library.groups
    modules = names.assign((g.name.replace(".", "_") for g in groups), {"ops"})
    titles = names.assign(f"{names.camel_case(module)}Ops" for module in modules)
    places = {g.name: Place(*p) for g, *p in zip(groups, modules, titles, strict=True)}

    def attributes(below: Sequence[str]) -> tuple[tuple[str, str], ...]:
        return tuple((name.rpartition(".")[2], places[name].name) for name in below)

    top = attributes([group.name for group in groups if "." not in group.name])
    core = (places[CORE],) if CORE in places else ()
    classes = [FacadeClass(Place("ops", "Ops"), "", bases=core, subgroups=top)]
    taken = {variables.MODULE, *titles}
    for group in groups:
        place, below = places[group.name], attributes(group.subgroups)
        shares = list(_shares(group.methods))
        if len(shares) <= 1:
            classes.append(FacadeClass(place, group.name, (), group.methods, below))
            continue
        parts = []
        for words, methods in sorted(shares, key=lambda s: names.import_order(s[0])):
            module = f"_{place.module}_{words}".lower()
            part = Place(
                names.avoiding(module, taken),
                names.avoiding(f"{names.camel_case(module)}Ops", taken),
            )
            taken.update(part)
            family = methods[0].op.family
            parts.append(
                FacadeClass(
                    part, group.name, methods=methods, is_part=True, family=family
                )
            )
        held = {part.place: [each.name for each in part.methods] for part in parts}
        whole = FacadeClass(place, group.name, tuple(held), (), below, parts=held)
        classes += [whole, *parts]
    return classes


def facade_module(cls: FacadeClass) -> FacadeModule:
    """The module that holds `cls`."""
    taken = [cls.place.name, *(each.name for each in cls.methods), *dict(cls.subgroups)]
    namespace = Namespace(taken)
    roots = {method.op.group.partition(".")[0] for method in cls.methods}
    # The underscore keeps a method or parameter from hiding a package.
    packages = {root: f"_{root}_ops" for root in sorted(roots, key=names.import_order)}
    if cls.parts:
        namespace.use("TYPE_CHECKING", "support")
    if cls.subgroups:
        namespace.import_relative("..", PACKAGE)
    for root, alias in packages.items():
        namespace.import_relative("..", f"{root} as {alias}")
    for base in () if cls.parts else cls.bases:
        namespace.import_relative(f".{base.module}", base.name)
    methods = []
    for method in cls.methods:
        root, dot, rest = method.op.group.partition(".")
        definition, summary = method.op.definition, method.op.summary
        deprecation = deprecation_warning(definition)
        methods.append(
            FacadeMethod(
                name=method.name,
                wrapper=f"{packages[root]}{dot}{rest}.{method.op.class_name}",
                create=interface_of(definition, namespace, variables.SharedAnnotations),
                doc=inert(f"Deprecated. {summary}" if deprecation else summary),
                docstring=docstring_of(reference_of(definition)),
                deprecation=deprecation,
            )
        )
    return FacadeModule(cls, namespace, packages, methods)


def _shares(methods: Sequence[Method]) -> Iterator[tuple[str, tuple[Method, ...]]]:
    """The methods of each file, and words for them: a family, or a part of one."""
    by_family = sorted(methods, key=lambda method: method.op.family)
    for family, members in groupby(by_family, key=lambda method: method.op.family):
        word, files = family.rpartition(".")[2], _share_out(list(members))
        for file in files:
            yield f"{word}_from_{file[0].name}" if files[1:] else word, file


def _share_out(methods: Sequence[Method]) -> list[tuple[Method, ...]]:
    """Fills files with whole runs of like names, so a new op seldom moves others."""
    files: list[tuple[Method, ...]] = [()]
    for run in _runs(methods, 1):
        if len(files[-1]) + len(run) > _METHODS_IN_A_FILE:
            files.append(())
        files[-1] += run
    return files


def _runs(methods: Sequence[Method], letters: int) -> Iterator[tuple[Method, ...]]:
    for _, alike in groupby(methods, key=lambda method: method.name[:letters]):
        run = tuple(alike)
        yield from [run] if len(run) <= _METHODS_IN_A_FILE else _runs(run, letters + 1)
