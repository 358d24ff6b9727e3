"""Everything that the templates of the reference lay out."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from opwright.codegen import interface
from opwright.codegen.interface import Form, Interface
from opwright.codegen.model import Group, Library, Op
from opwright.codegen.namespace import Namespace
from opwright.codegen.reference import Reference, reference_of, summary_and_description

FOLDER = "docs"
INDEX = "index.md"


class Status(NamedTuple):
    """Whether an op can run, and whether it can be differentiated."""

    kernel: bool
    gradient: bool


@dataclass(frozen=True)
class Page:
    """An op's page."""

    op: Op
    package: str
    docs: Reference
    create: Interface
    form: Form
    links: Mapping[str, str]  # to the ops that the page names, where they exist
    status: Status | None


@dataclass(frozen=True)
class Row:
    """An op in an index."""

    name: str
    link: str
    summary: str
    is_deprecated: bool
    status: Status | None


@dataclass(frozen=True)
class Section:
    """A group in an index."""

    name: str
    link: str
    rows: tuple[Row, ...]


def page_of(
    op: Op, package: str, links: Mapping[str, str], status: Status | None
) -> Page:
    """The page of `op`."""
    definition = op.definition
    create = interface.interface_of(definition, Namespace([op.class_name]))
    form = interface.form_of(definition)
    return Page(op, package, reference_of(definition), create, form, links, status)


def links_from(op: Op, library: Library) -> dict[str, str]:
    """The relative links from the page of `op` to the ops that replace it."""
    notice = op.definition.deprecation
    named = (notice.replacement if notice else "", op.definition.superseded_by)
    others = (library.by_name[name] for name in named if name in library.by_name)
    return {other.name: _link(op.page, other.page) for other in others}


def index_of(group: Group) -> str:
    """The path of a group's index."""
    return f"{group.name.replace('.', '/')}/{INDEX}"


def section_of(group: Group, page: str, statuses: Mapping[str, Status]) -> Section:
    """The list of a group's ops, as it stands on the index at `page`."""
    folder = _link(page, index_of(group)).removesuffix(INDEX)
    rows = (
        Row(
            name=op.class_name,
            link=folder + posixpath.basename(op.page),
            summary=summary_and_description(op.definition)[0],
            is_deprecated=op.definition.deprecation is not None,
            status=statuses.get(op.name),
        )
        for op in group.ops
    )
    return Section(group.name, folder + INDEX, tuple(rows))


def _link(page: str, target: str) -> str:
    return posixpath.relpath(f"/{target}", posixpath.dirname(f"/{page}"))
