"""The imports and type variables of one generated module."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.formatting import from_import


class _Import(NamedTuple):
    section: int  # standard library, third party, opwright
    module: str
    member: str = ""


_IMPORTS = {
    "enum": _Import(0, "enum"),
    "math": _Import(0, "math"),
    "Callable": _Import(0, "collections.abc", "Callable"),
    "Sequence": _Import(0, "collections.abc", "Sequence"),
    "TYPE_CHECKING": _Import(0, "typing", "TYPE_CHECKING"),
    "Any": _Import(0, "typing", "Any"),
    "Generic": _Import(0, "typing", "Generic"),
    "Literal": _Import(0, "typing", "Literal"),
    "overload": _Import(0, "typing", "overload"),
    "jax": _Import(1, "jax"),
    "np": _Import(1, "numpy"),
    "tf": _Import(1, "tensorflow"),
    "torch": _Import(1, "torch"),
    "TypeVar": _Import(1, "typing_extensions", "TypeVar"),
    "deprecated": _Import(1, "typing_extensions", "deprecated"),
    "ow": _Import(2, "opwright"),
    "support": _Import(2, "opwright", "support"),
    "SameDType": _Import(2, "opwright.support", "SameDType"),
}


@dataclass(frozen=True)
class TypeVarDeclaration:
    """A `TypeVar`. `arguments` are those after its name, as source text."""

    name: str
    factory: str
    arguments: tuple[str, ...]
    is_constrained: bool


class Namespace:
    """Spells the names that generated code uses, and keeps the imports they need.

    An op may be called `Any` and an output `list`. Whatever one of the `taken` names
    would shadow is imported with a leading underscore, which no definition can have.
    """

    def __init__(self, taken: Iterable[str] = (), is_growing: bool = False) -> None:
        """`is_growing` puts each import on a line, so that a new op only adds lines."""
        self._is_growing = is_growing
        self._taken = frozenset(taken)
        self._used: set[str] = set()
        self._relative: set[tuple[str, str]] = set()
        self._checked: dict[str, str] = {}  # the spelling of each dotted name
        self._variables: dict[tuple[str, tuple[str, ...]], TypeVarDeclaration] = {}

    def __getitem__(self, name: str) -> str:
        """How to spell a builtin, or a name such as `np` or `Any`."""
        self._used.add(name)
        return self._spelling(name)

    def __contains__(self, name: str) -> bool:
        """Whether the name has been spelled so far."""
        return name in self._used

    def use(self, *wanted: str) -> None:
        """Imports names that a template spells after it has written the imports."""
        self._used.update(wanted)

    def import_relative(self, module: str, member: str) -> None:
        """Imports a name, or a `name as alias`, from within the generated package."""
        self._relative.add((module, member))

    def for_type_checkers(self, dotted: str) -> str:
        """Spells a user's class, whose module should load only when its op runs."""
        if dotted not in self._checked:
            self.use("TYPE_CHECKING")
            wanted = dotted.rpartition(".")[2]
            self._checked[dotted] = names.avoiding(wanted, *self._names_in_use)
        return self._checked[dotted]

    @property
    def _names_in_use(self) -> tuple[Container[str], ...]:
        declared = {each.name for each in self._variables.values()}
        return self._taken, declared, self._checked.values(), _IMPORTS

    @property
    def checked_imports(self) -> list[tuple[str, str]]:
        """The module and the `name` or `name as alias` of each such class."""
        found = []
        for dotted, spelling in sorted(self._checked.items()):
            module, _, name = dotted.rpartition(".")
            found.append(
                (module, name if name == spelling else f"{name} as {spelling}")
            )
        return found

    def type_variable(
        self, wanted: str, arguments: Iterable[str], is_constrained: bool = False
    ) -> str:
        """Declares a type variable, unless it already is, and gives its name."""
        key = wanted, tuple(arguments)
        if key not in self._variables:
            name, number = wanted, 1
            while names.avoiding(name, *self._names_in_use) != name:
                number += 1
                name = f"{wanted}{number}"
            factory = self["TypeVar"]
            self._variables[key] = TypeVarDeclaration(
                name, factory, key[1], is_constrained
            )
        return self._variables[key].name

    @property
    def type_variables(self) -> list[TypeVarDeclaration]:
        return list(self._variables.values())

    @property
    def imports(self) -> list[list[str]]:
        """The import statements for every name spelled so far, in isort's sections."""
        needed = {name: _IMPORTS[name] for name in _IMPORTS if name in self._used}
        for name in sorted((self._used & self._taken) - set(_IMPORTS)):
            needed[name] = _Import(0, "builtins", name)
        statements: dict[tuple[int, bool, str, str], list[str]] = {}
        for name, (section, module, member) in needed.items():
            original, spelling = member or module, self._spelling(name)
            alias = "" if spelling == original else f"{original} as {spelling}"
            place = section, bool(member), module, alias
            statements.setdefault(place, []).append(alias or original)
        sections: dict[int, list[str]] = {}
        for (section, is_from, module, _), members in sorted(statements.items()):
            start = f"from {module} import" if is_from else "import"
            listed = ", ".join(members)
            if self._is_growing and module == "typing":
                listed = "(\n" + "".join(f"    {each},\n" for each in members) + ")"
            sections.setdefault(section, []).append(f"{start} {listed}")
        return list(filter(None, [*sections.values(), self._relative_imports()]))

    def _relative_imports(self) -> list[str]:
        statements: dict[tuple[str, str], list[str]] = {}
        for module, member in sorted(self._relative, key=_relative_order):
            alone = member if " as " in member else ""
            statements.setdefault((module, alone), []).append(member)
        return [
            from_import(module, members) for (module, _), members in statements.items()
        ]

    def _spelling(self, name: str) -> str:
        return f"_{name}" if name in self._taken else name


def _relative_order(imported: tuple[str, str]) -> tuple[int, str, str]:
    """isort puts the farthest first."""
    module, member = imported
    dots = len(module) - len(module.lstrip("."))
    return -dots, names.import_order(module), names.import_order(member)
