"""The files that a library becomes, each with its template and what that receives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from opwright.codegen import facade, packages
from opwright.codegen.cache import tool_versions
from opwright.codegen.model import Library
from opwright.codegen.wrappers import wrapper_of


@dataclass(frozen=True)
class Target:
    """A file to render.

    The cache key is made of the `repr` of each value in `context`, which must therefore
    cover all its content. A `partial` is called only if the cache lacks the file.
    """

    path: str
    template: str
    context: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""  # the definition's file, for the header

    @property
    def identity(self) -> str:
        """All that the file's text depends on, apart from templates and tools."""
        inputs = {
            name: (
                (value.func.__name__, value.args)
                if isinstance(value, partial)
                else value
            )
            for name, value in self.context.items()
        }
        return repr((self.path, self.template, inputs, self.source))

    def variables(self) -> dict[str, Any]:
        """What the template receives."""
        return {
            name: value() if isinstance(value, partial) else value
            for name, value in self.context.items()
        }


def code_targets(library: Library, kernels: str | None) -> Iterator[Target]:
    """The modules of the package. What others import comes first."""
    for op in library.ops:
        path = f"{op.group.replace('.', '/')}/{op.module}.py"
        context = {"wrapper": partial(wrapper_of, op)}
        yield Target(path, "python/wrapper.py.jinja", context, op.definition.source)
    for group in library.groups:
        path = f"{group.name.replace('.', '/')}/__init__.py"
        package = packages.group_package(group)
        yield Target(path, "python/package.py.jinja", {"package": package})
    classes = facade.facade_classes(library)
    for cls in classes:
        path = f"{facade.PACKAGE}/{cls.place.module}.py"
        module = partial(facade.facade_module, cls)
        yield Target(path, "python/facade.py.jinja", {"module": module})
    yield Target(
        f"{facade.PACKAGE}/__init__.py",
        "python/package.py.jinja",
        {"package": packages.facade_package(classes)},
    )
    yield Target(
        "__init__.py",
        "python/library.py.jinja",
        {
            "package": packages.root_package(library),
            "library": packages.registration(library, kernels, tool_versions()),
        },
    )
