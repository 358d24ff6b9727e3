"""The classes of the `Ops` facade, which live in the package `_facade`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from opwright.codegen.model.library import CORE, Library, Method
from opwright.codegen.model.reference import summary_and_description
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.docstrings import inert
from opwright.codegen.targets.python.interface import Interface, interface_of
from opwright.codegen.targets.python.namespace import Namespace

PACKAGE = "_facade"
_METHODS_IN_A_FILE = 40


class Place(NamedTuple):
    """A class of the facade, and its module."""

    module: str
    name: str


@dataclass(frozen=True)
class FacadeClass:
    """`Ops` itself, a group, or a part of a group that is too large for one file."""

    place: Place
    group: str  # empty for `Ops`
    bases: tuple[Place, ...] = ()
    methods: tuple[Method, ...] = ()
    subgroups: tuple[tuple[str, str], ...] = ()  # each attribute, and its class
    is_part: bool = False


@dataclass(frozen=True)
class FacadeMethod:
    """A method, which passes its arguments on to `wrapper.create`."""

    name: str
    wrapper: str
    create: Interface
    doc: str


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
    for group in groups:
        place, below = places[group.name], attributes(group.subgroups)
        if len(group.methods) <= _METHODS_IN_A_FILE:
            classes.append(FacadeClass(place, group.name, (), group.methods, below))
            continue
        parts = [
            FacadeClass(
                Place(f"_{place.module}_{number}", f"{place.name}{number}"),
                group.name,
                methods=methods,
                is_part=True,
            )
            for number, methods in enumerate(_share_out(group.methods), 1)
        ]
        bases = tuple(part.place for part in parts)
        classes += [FacadeClass(place, group.name, bases, (), below), *parts]
    return classes


def facade_module(cls: FacadeClass) -> FacadeModule:
    """The module that holds `cls`."""
    taken = [cls.place.name, *(each.name for each in cls.methods), *dict(cls.subgroups)]
    namespace = Namespace(taken)
    roots = {method.op.group.partition(".")[0] for method in cls.methods}
    # The underscore keeps a method or parameter from hiding a package.
    packages = {root: f"_{root}_ops" for root in sorted(roots, key=names.import_order)}
    methods = []
    for method in cls.methods:
        root, dot, rest = method.op.group.partition(".")
        summary, _ = summary_and_description(method.op.definition)
        is_deprecated = method.op.definition.deprecation is not None
        methods.append(
            FacadeMethod(
                name=method.name,
                wrapper=f"{packages[root]}{dot}{rest}.{method.op.class_name}",
                create=interface_of(method.op.definition, namespace),
                doc=inert(f"Deprecated. {summary}" if is_deprecated else summary),
            )
        )
    return FacadeModule(cls, namespace, packages, methods)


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
