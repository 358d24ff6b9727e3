"""opwright's public Python API, read from its objects and their docstrings.

A module is public if it has `__all__` and is `opwright`, a module directly in it, or a
name in such a module's `__all__`. Reading it imports the runtime, so `generate` never
does: only a site has these pages.
"""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from types import ModuleType
from typing import Any, NamedTuple

from opwright.codegen.targets.docs import declarations
from opwright.codegen.targets.docs.prose import markdown
from opwright.opdefs.schema.dtypes import NAMES as DTYPES

PACKAGE = "opwright"
FOLDER = "python-api"  # no group's name has a hyphen
INDEX = f"{FOLDER}/index.md"

_NOTATIONS = {
    **{"len": "len(a)", "iter": "iter(a)", "getitem": "a[i]", "enter": "with a"},
    "call": "a(...)",
    **{"neg": "-a", "abs": "abs(a)", "invert": "~a", "pow": "a ** b"},
    **{"add": "a + b", "sub": "a - b", "mul": "a * b", "matmul": "a @ b"},
    **{"truediv": "a / b", "floordiv": "a // b", "mod": "a % b"},
    **{"and": "a & b", "or": "a | b", "xor": "a ^ b"},
    **{"lshift": "a << b", "rshift": "a >> b"},
    **{"lt": "a < b", "le": "a <= b", "gt": "a > b", "ge": "a >= b"},
    **{"bool": "bool(a)", "int": "int(a)", "float": "float(a)"},
    **{"format": 'f"{a:.3f}"', "dlpack": "from_dlpack(a)"},
}


@dataclass(frozen=True)
class ApiMember:
    """A function, type alias or constant of a module, or a method or property."""

    name: str
    title: str  # ow.load_model, Scope.constant
    role: str  # as Sphinx has them: function, data, method or property
    declarations: tuple[str, ...]  # several if it is overloaded
    doc: str  # Markdown
    alias: str = ""  # a second name for the same method

    @property
    def anchor(self) -> str:
        """The id of its heading. Plain constants, such as dtypes, share one."""
        is_described = self.declarations or self.doc
        return markdown.anchor(self.title) if is_described else "constants"


@dataclass(frozen=True)
class ApiClass:
    """A class, with the members that it adds to those of its public `bases`."""

    name: str
    module: str
    role: str  # class or exception
    doc: str
    bases: tuple[str, ...]
    ancestors: tuple[str, ...]  # the public ones, in full, nearest first
    constructor: str  # empty if users do not call it
    members: tuple[ApiMember, ...]
    notations: tuple[str, ...]  # the operators that an instance `a` supports

    @property
    def page(self) -> str:
        return f"{FOLDER}/{self.module}/{self.name}.md"


@dataclass(frozen=True)
class ApiModule:
    """A public module. Each class has a page, and the other members share one."""

    name: str
    doc: str
    classes: tuple[ApiClass, ...]
    members: tuple[ApiMember, ...]

    @property
    def page(self) -> str:
        return f"{FOLDER}/{self.name}/index.md"


class ApiName(NamedTuple):
    """A name that other pages and other sites can link to."""

    name: str  # in full: opwright.Scope.constant
    role: str
    page: str
    anchor: str = ""


@cache
def modules() -> tuple[ApiModule, ...]:
    """Every public module, with its public names in alphabetical order."""
    found = dict(_public_modules())
    homes: dict[type, str] = {}  # each class's full public name; of several, the first
    for path, module in found.items():
        for name, value in _exports(module):
            if _is_our_class(value) and name not in DTYPES:
                homes.setdefault(value, f"{path}.{name}")
    return tuple(_module(path, module, homes) for path, module in found.items())


@cache
def classes() -> dict[str, ApiClass]:
    """The classes by their bare names. Of two with one name, the first wins."""
    found: dict[str, ApiClass] = {}
    for each in (each for module in modules() for each in module.classes):
        found.setdefault(each.name, each)
    return found


def ancestry(cls: ApiClass) -> list[ApiClass]:
    """A class and its public ancestors, each without the members that it overrides."""
    known = {f"{c.module}.{c.name}": c for m in modules() for c in m.classes}
    seen, result = set[str](), []
    for each in (cls, *(known[name] for name in cls.ancestors)):
        members = tuple(member for member in each.members if member.name not in seen)
        seen.update(member.name for member in members)
        result.append(replace(each, members=members))
    return result


def names() -> Iterator[ApiName]:
    """Every public name, inherited members included, and where it is described."""
    for module in modules():
        yield ApiName(module.name, "module", module.page)
        for member in module.members:
            name = f"{module.name}.{member.name}"
            yield ApiName(name, member.role, module.page, member.anchor)
        for cls in module.classes:
            yield ApiName(f"{module.name}.{cls.name}", cls.role, cls.page)
            for base, member in ((b, m) for b in ancestry(cls) for m in b.members):
                for spelling in filter(None, (member.name, member.alias)):
                    name = f"{module.name}.{cls.name}.{spelling}"
                    yield ApiName(name, member.role, base.page, member.anchor)


def short_name(name: str) -> str:
    """A full name as the manual writes it, after `import opwright as ow`."""
    inner = (module.name for module in modules()[1:])
    if any(f"{name}.".startswith(f"{each}.") for each in inner):
        return name
    return re.sub(rf"\A{PACKAGE}(?=\.)", "ow", name)


def _public_modules() -> Iterator[tuple[str, ModuleType]]:
    root = importlib.import_module(PACKAGE)
    yield PACKAGE, root
    found = {each.name for each in pkgutil.iter_modules(root.__path__[:1])}
    found.discard("generated")  # the ops, which have pages of their own
    paths = [f"{PACKAGE}.{name}" for name in found if name[0] != "_"]
    pending = {path: importlib.import_module(path) for path in paths}
    while pending:
        module = pending.pop(path := min(pending))
        if hasattr(module, "__all__"):
            yield path, module
            inner = (each for each in _exports(module) if inspect.ismodule(each[1]))
            pending |= {f"{path}.{name}": value for name, value in inner}


def _exports(module: ModuleType) -> list[tuple[str, Any]]:
    public = sorted(name for name in module.__all__ if name[0] != "_")
    return [(name, getattr(module, name)) for name in public]


def _is_our_class(value: Any) -> bool:
    return inspect.isclass(value) and value.__module__.partition(".")[0] == PACKAGE


def _module(path: str, module: ModuleType, homes: dict[type, str]) -> ApiModule:
    own, members = [], []
    prefix = "ow" if path == PACKAGE else path.removeprefix(f"{PACKAGE}.")
    for name, value in _exports(module):
        title = f"{prefix}.{name}"
        if _is_our_class(value) and homes.get(value) == f"{path}.{name}":
            own.append(_class(value, homes))
        elif name in DTYPES or isinstance(value, float | int | None):
            members.append(ApiMember(name, title, "data", (), ""))
        elif inspect.isroutine(value):
            forms, doc = declarations.of_function(name, value), declarations.doc(value)
            members.append(ApiMember(name, title, "function", forms, doc))
        elif not inspect.ismodule(value):
            forms, doc = declarations.of_value(name, value, PACKAGE)
            members.append(ApiMember(name, title, "data", forms, doc))
    return ApiModule(path, declarations.doc(module), tuple(own), tuple(members))


def _class(cls: type, homes: dict[type, str]) -> ApiClass:
    """A private base class has no page, so its members count as the class's own."""
    module, _, title = homes[cls].rpartition(".")
    public = [base for base in cls.__mro__[1:] if base in homes]
    covered = {each for base in public for each in base.__mro__}
    own = [each for each in cls.__mro__ if _is_our_class(each) and each not in covered]
    attributes: dict[str, Any] = {}
    for name, value in (item for each in own for item in vars(each).items()):
        if name not in attributes or not attributes[name].__doc__:
            attributes[name] = value
    direct = (b for b in cls.__bases__ if b in homes or issubclass(b, Exception))
    return ApiClass(
        name=title,
        module=module,
        role="exception" if issubclass(cls, Exception) else "class",
        doc=declarations.doc(cls),
        bases=tuple(homes.get(b, b.__name__).rpartition(".")[2] for b in direct),
        ancestors=tuple(homes[base] for base in public),
        constructor=declarations.of_constructor(title, cls, homes),
        members=tuple(_members(title, attributes)),
        notations=tuple(v for k, v in _NOTATIONS.items() if f"__{k}__" in attributes),
    )


def _members(owner: str, attributes: dict[str, Any]) -> Iterator[ApiMember]:
    """An override without a docstring is left to the class that describes it."""
    for name, value in attributes.items():
        first, *others = (key for key, same in attributes.items() if same is value)
        is_property = isinstance(value, property | cached_property)
        is_method = inspect.isfunction(getattr(value, "__func__", value))
        if name[0] == "_" or name != first or not (is_property or is_method):
            continue
        if doc := declarations.doc(value):
            role = "property" if is_property else "method"
            declare = (
                declarations.of_property if is_property else declarations.of_method
            )
            alias = next((each for each in others if each[0] != "_"), "")
            title = f"{owner}.{name}"
            yield ApiMember(name, title, role, declare(name, value), doc, alias)
