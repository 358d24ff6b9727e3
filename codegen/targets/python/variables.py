"""The type variables that the facade's methods share, named for what they allow."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

from opwright.codegen.model.definitions import Attr, Definition
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.annotations import (
    Annotations,
    Variable,
    abbreviate,
    declare,
    variables_of,
)
from opwright.codegen.targets.python.namespace import Namespace

MODULE = "_dtypes"

_WIDER_NAMES = {
    "integer": ("signed", "unsigned"),
    "real": ("integer", "floating"),
    "number": ("real", "complex"),
}
_ORDINALS = ("", "Second", "Third", "Fourth", "Fifth", "Sixth")


class SharedAnnotations(Annotations):
    """Annotations that import their type variables."""

    def _dtype_of(self, variable: str) -> str:
        return f"{self._names['support']}.DTypeOf[{variable}]"

    def _named(self, attr: Attr) -> str:
        name = _names(variables_of(self._op))[attr.name]
        self._names.import_relative(f".{MODULE}", name)
        return name


def shared_variables(ops: Iterable[Definition]) -> dict[str, Variable]:
    """Each one that `ops` use, by name."""
    found: dict[str, Variable] = {}
    for op in ops:
        variables = variables_of(op)
        found |= {name: variables[attr] for attr, name in _names(variables).items()}
    return dict(sorted(found.items()))


def declaring(variables: dict[str, Variable]) -> Namespace:
    """The namespace of the module that declares them."""
    namespace = Namespace()
    for name, variable in variables.items():
        declare(variable, name, namespace)
    return namespace


def _names(variables: dict[str, Variable]) -> dict[str, str]:
    """Two attrs of one op vary apart, so they need two variables even if alike."""
    given, seen = {}, list[Variable]()
    for attr, variable in variables.items():
        name, place = _name(variable), seen.count(variable)
        has_ordinal = place < len(_ORDINALS)
        given[attr] = _ORDINALS[place] + name if has_ordinal else f"{name}_{place + 1}"
        seen.append(variable)
    return given


def _name(variable: Variable) -> str:
    """Such as `SameFloating`, or `Int32Or64DefaultInt32`."""
    allowed = _alternatives(variable.dtypes) or "AnyDType"
    default = variable.default and f"Default{names.camel_case(variable.default)}"
    return f"{'Same' if variable.is_shared else ''}{allowed}{default}"


def _alternatives(dtypes: Iterable[str]) -> str:
    words = abbreviate(dtypes)
    for wider, parts in _WIDER_NAMES.items():
        if set(parts) <= set(words):
            words = list(dict.fromkeys(wider if w in parts else w for w in words))
    runs = groupby(words, key=lambda word: re.sub(r"\d+$", "", word))
    return "Or".join(
        names.camel_case(kind) + "Or".join(word.removeprefix(kind) for word in run)
        for kind, run in runs
    )
