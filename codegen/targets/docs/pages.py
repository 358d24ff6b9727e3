"""The values that the templates of op pages and indexes receive."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from opwright.codegen.model import equivalents
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.library import Group, Library, Op
from opwright.codegen.model.reference import (
    OpDocs,
    summary_and_description,
)
from opwright.codegen.targets.docs import api
from opwright.codegen.targets.docs.prose import inline, markdown
from opwright.codegen.targets.python import interface
from opwright.codegen.targets.python.frameworks import (
    FrameworkFunction,
    FrameworkTarget,
    function_of,
)
from opwright.codegen.targets.python.interface import Form, Interface
from opwright.codegen.targets.python.namespace import Namespace

FOLDER = "docs"
INDEX = "index.md"


class Status(NamedTuple):
    """Whether an op can run, and whether it can be differentiated."""

    kernel: bool
    gradient: bool
    unserved: tuple[tuple[str, str], ...] = ()  # type attrs and dtypes with no kernel
    framework_kernels: tuple[tuple[str, str | None], ...] = ()  # titles and devices


class Link(NamedTuple):
    """A page's title, as prose, and its address."""

    title: str
    address: str


class OpProvenance(NamedTuple):
    """Facts that only a site shows, because they would make committed pages stale."""

    version: str = ""  # the library's
    changed: str = ""  # the day of the last commit to the definition
    text: str = ""  # the definition in text format, without its file's comments
    address: str = ""  # of those lines, in the repository


@dataclass(frozen=True)
class Page:
    """An op's page."""

    op: Op
    package: str
    docs: OpDocs
    create: Interface
    form: Form
    links: Mapping[str, str]  # to the ops that the page names, where they exist
    status: Status | None
    introduction: Link | None
    example_imports: tuple[str, ...]
    example_setup: str
    inherited: tuple[api.ApiClass, ...]
    equivalents: Mapping[str, list[str]]  # by the title of their library


@dataclass(frozen=True)
class Row:
    """An op in an index."""

    name: str
    link: str
    summary: str
    is_deprecated: bool
    superseded_by: str
    status: Status | None


@dataclass(frozen=True)
class Section:
    """A group in an index."""

    name: str
    link: str
    rows: tuple[Row, ...]
    introductions: tuple[Link, ...]


def page_of(
    op: Op,
    package: str,
    links: Mapping[str, str],
    status: Status | None,
    introduction: Link | None,
    example_imports: tuple[str, ...],
    is_site: bool,
) -> Page:
    """The page of `op`."""
    definition = op.definition
    form = interface.form_of(definition)
    return Page(
        op=op,
        package=package,
        docs=interface.reference_of(definition, status.unserved if status else ()),
        create=interface.interface_of(definition, Namespace([op.class_name])),
        form=form,
        links=links,
        status=status,
        introduction=introduction,
        example_imports=example_imports,
        example_setup=example_setup(op, package, example_imports),
        inherited=tuple(api.ancestry(api.classes()[form])) if is_site else (),
        equivalents=equivalents.by_library(op.equivalents),
    )


def functions_of(
    op: Op, name: str, frameworks: Iterable[FrameworkTarget]
) -> list[FrameworkFunction]:
    """How `op` is called in each framework whose target is on."""
    return [function_of(op, name, framework) for framework in frameworks]


def links_from(op: Op, library: Library) -> dict[str, str]:
    """The addresses of the ops that the page of `op` may name."""
    definition = op.definition
    words = inline.capitalised_words("\n".join(_texts(definition)))
    words -= {op.name, *(attr.name for attr in definition.attrs)}
    return links_to(words, op.page, library)


def links_to(words: Iterable[str], page: str, library: Library) -> dict[str, str]:
    """The address from `page` of each of the `words` that is an op's name."""
    ops = (library.by_name[word] for word in sorted(words) if word in library.by_name)
    return {op.name: markdown.link(page, op.page) for op in ops}


def example_imports(op: Op, library: Library) -> tuple[str, ...]:
    """The classes that the examples of `op` mention."""
    words = _words_in_examples(op)
    classes = (each.class_name for each in library.ops if each.class_name in words)
    return tuple(sorted({op.class_name, "Ops", *(classes if words else ())}))


def example_setup(op: Op, package: str, imports: tuple[str, ...]) -> str:
    """The code to run before an op's examples. The page shows it; `check` runs it."""
    lines = ["import numpy as np", "import opwright as ow"]
    lines.append(f"from {package} import {', '.join(imports)}")
    module, _, function = op.definition.function.rpartition(".")
    if function in _words_in_examples(op):
        lines.append(f"from {module} import {function}")
    return "\n".join([*lines, "", "scope = ow.Scope()", "ops = Ops(scope)"])


def _words_in_examples(op: Op) -> set[str]:
    """The identifiers in an op's examples, without attributes, strings or comments."""
    code = re.findall(r"(?m)^\s*(?:>>>|\.\.\.) (.*)", "\n".join(op.definition.examples))
    return set(
        re.findall(r"""#.*|"[^"\n]*"|'[^'\n]*'|\.\w+|(\w+)""", "\n".join(code))
    ) - {""}


def index_of(group: Group) -> str:
    """The path of a group's index."""
    return f"{group.name.replace('.', '/')}/{INDEX}"


def rows_of(
    ops: Iterable[Op], page: str, statuses: Mapping[str, Status]
) -> tuple[Row, ...]:
    """The rows of a table of ops, with links relative to `page`."""
    folders: dict[str, str] = {}
    rows = []
    for op in ops:
        folder, name = posixpath.split(op.page)
        if folder not in folders:
            index = markdown.link(page, f"{folder}/{INDEX}")
            folders[folder] = index.removesuffix(INDEX)
        rows.append(
            Row(
                name=op.class_name,
                link=folders[folder] + name,
                summary=summary_and_description(op.definition)[0],
                is_deprecated=op.definition.deprecation is not None,
                superseded_by=op.definition.superseded_by,
                status=statuses.get(op.name),
            )
        )
    return tuple(rows)


def _texts(op: Definition) -> Iterator[str]:
    yield from (op.summary, op.description, op.superseded_by, *op.examples)
    for members in (op.inputs, op.attrs, op.outputs):
        yield from (member.description for member in members)
    yield from (raised.when for raised in op.raises)
    if op.deprecation:
        yield from (op.deprecation.explanation, op.deprecation.replacement)
