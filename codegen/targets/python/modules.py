"""Plans the modules of a generated package."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from opwright.codegen.cache import tool_versions
from opwright.codegen.model.library import Library
from opwright.codegen.output.dialect import Comment, Dialect
from opwright.codegen.output.file import OutputFile
from opwright.codegen.targets.python import facade, packages
from opwright.codegen.targets.python.formatting import formatted
from opwright.codegen.targets.python.names import KEYWORDS
from opwright.codegen.targets.python.wrappers import wrapper_of

PYTHON = Dialect("python", Comment("#"), KEYWORDS, formatted)


def module_files(library: Library, kernels: str | None) -> Iterator[OutputFile]:
    """The modules of the package. What others import comes first."""
    for op in library.ops:
        path = f"{op.group.replace('.', '/')}/{op.module}.py"
        shortcuts = {"names": "wrapper.names"}
        context = {"op": op, "wrapper": partial(wrapper_of, op)}
        yield OutputFile(
            path,
            "python/wrapper.py.jinja",
            PYTHON,
            context,
            op.definition.source,
            shortcuts,
        )
    for group in library.groups:
        path = f"{group.name.replace('.', '/')}/__init__.py"
        package = packages.group_package(group)
        yield OutputFile(path, "python/package.py.jinja", PYTHON, {"package": package})
    classes = facade.facade_classes(library)
    for cls in classes:
        path = f"{facade.PACKAGE}/{cls.place.module}.py"
        module = partial(facade.FacadeModule, cls)
        yield OutputFile(
            path,
            "python/facade.py.jinja",
            PYTHON,
            {"module": module},
            shortcuts={"cls": "module.cls", "names": "module.names"},
        )
    if methods := facade.suggested_methods(library):
        # The runtime imports this module by its name, which no group can have.
        path = f"{facade.PACKAGE}/__other_names__.py"
        template = "python/other_names.py.jinja"
        yield OutputFile(path, template, PYTHON, {"methods": methods})
    yield OutputFile(
        f"{facade.PACKAGE}/__init__.py",
        "python/package.py.jinja",
        PYTHON,
        {"package": packages.facade_package(classes)},
    )
    yield OutputFile(
        "__init__.py",
        "python/library.py.jinja",
        PYTHON,
        {
            "package": packages.root_package(library),
            "library": packages.registration(library, kernels, tool_versions()),
        },
    )
