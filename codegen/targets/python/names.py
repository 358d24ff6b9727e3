"""How the names in a definition become names in Python."""

from __future__ import annotations

import keyword
import re
from collections.abc import Container, Iterable
from typing import Final

from opwright.codegen.model import names
from opwright.codegen.model.names import RESERVED_FILES as RESERVED_FILES
from opwright.codegen.model.names import camel_case as camel_case
from opwright.codegen.model.names import snake_case as snake_case

KEYWORDS: Final = frozenset(keyword.kwlist)
# Users' code depends on which names gain an underscore, so these lists are frozen.
RESERVED_PARAMETERS: Final = frozenset(("scope", "self", "cls"))
RESERVED_PROPERTIES: Final = frozenset(
    (
        *("create", "op", "node", "operation", "outputs", "asOutput", "as_output"),
        *("numpy", "name", "dtype", "shape"),
    )
)
# The base class has these too, but an output may have such a name, and shadows them.
OF_AN_OPERAND: Final = frozenset(("T", "astype", "ndim", "reshape"))
OF_A_TUPLE: Final = frozenset(("count", "index"))
RESERVED_ON_FACADE: Final = frozenset(
    (
        *("scope", "constant", "with_name", "with_sub_scope"),
        *("with_control_dependencies", "with_device"),
    )
)
RESERVED: Final = names.Reserved(
    keywords=KEYWORDS,
    classes=frozenset(("Ops", "TYPE_CHECKING")),
    groups=RESERVED_ON_FACADE | {"docs", "support"},
    root_methods=RESERVED_ON_FACADE,
)


def avoiding(name: str, *reserved: Container[str]) -> str:
    """`name`, with underscores added until it is no keyword and not reserved."""
    return names.avoiding(name, KEYWORDS, *reserved)


def assign(wanted: Iterable[str], *reserved: Container[str]) -> list[str]:
    """A distinct name for each one wanted, none of them a keyword."""
    return names.assign(wanted, KEYWORDS, *reserved)


def import_order(module: str) -> str:
    """A sort key that agrees with isort, for which `conv2` comes before `conv10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), module.lower())
