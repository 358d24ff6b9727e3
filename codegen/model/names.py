"""How the names in a definition become names in Python."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Container, Iterable
from typing import Final

# Users' code depends on which names gain an underscore, so these lists are frozen.
RESERVED_PARAMETERS: Final = frozenset(("scope", "self", "cls"))
RESERVED_PROPERTIES: Final = frozenset(
    (
        *("create", "op", "node", "operation", "outputs", "asOutput", "as_output"),
        *("numpy", "name", "dtype", "shape"),
    )
)
RESERVED_CLASSES: Final = frozenset(("Ops", "TYPE_CHECKING"))
RESERVED_ON_FACADE: Final = frozenset(
    (
        *("scope", "constant", "with_name", "with_sub_scope"),
        *("with_control_dependencies", "with_device"),
    )
)
RESERVED_GROUPS: Final = RESERVED_ON_FACADE | {"docs", "support"}
# Windows cannot hold a file with one of these names, whatever its suffix.
RESERVED_FILES: Final = frozenset(
    (
        "con",
        "prn",
        "aux",
        "nul",
        *(f"{p}{n}" for p in ("com", "lpt") for n in range(10)),
    )
)

_WORD_START = re.compile(
    r"""
      (?<=[a-z])(?=[A-Z])               # Mat|Mul
    | (?<=[A-Z0-9])(?=[A-Z][a-z])       # LRN|Grad, Conv2D|Backprop, L2|Loss
    | (?<=[A-Z0-9])(?=V[0-9])           # LRN|V2, Conv2D|V2
    """,
    re.VERBOSE,
)


def snake_case(name: str) -> str:
    """`AvgPool3DGrad` gives `avg_pool3d_grad`, and `Acme>Blur` gives `acme_blur`."""
    return _WORD_START.sub("_", name).replace(">", "_").lower()


def camel_case(name: str) -> str:
    """`out_type` gives `OutType`."""
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def identifier(text: str) -> str:
    """A name for a folder or file that Python can import: `my ops` gives `my_ops`."""
    letters = unicodedata.normalize("NFKC", text)
    name = "".join(c if f"a{c}".isidentifier() else "_" for c in letters).lstrip("_")
    return name if name.isidentifier() else f"ops_{name}"


def avoiding(name: str, *reserved: Container[str]) -> str:
    """`name`, with underscores added until it is no keyword and not reserved."""
    while keyword.iskeyword(name) or any(name in each for each in reserved):
        name += "_"
    return name


def assign(wanted: Iterable[str], *reserved: Container[str]) -> list[str]:
    """A distinct name for each one wanted. One that is fine as it is never moves."""
    names = list(wanted)
    as_written = set(names)
    given: dict[str, None] = {}
    for name in names:
        if avoiding(name, given, *reserved) != name:
            name = avoiding(name, given, as_written, *reserved)
        given[name] = None
    return list(given)


def import_order(module: str) -> str:
    """A sort key that agrees with isort, for which `conv2` comes before `conv10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), module.lower())
