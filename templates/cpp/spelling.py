"""Names, types and values as C++ for TensorFlow's API."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any, Final

from opwright.targets import AttrDef, avoiding, dtype_enum

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast
    consteval constexpr constinit continue decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline
    int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires return short signed sizeof
    static static_assert static_cast struct switch template this thread_local throw true
    try typedef typeid typename typeof union unsigned using virtual void volatile
    wchar_t while xor xor_eq
"""
_MACROS = """
    assert errno linux offsetof stderr stdin stdout unix CHECK DCHECK EOF INFINITY LOG
    NAN NULL QCHECK VLOG
"""
_WORDS = frozenset((*_KEYWORDS.split(), *_MACROS.split(), "int64_t", "size_t"))
_MACRO_STYLE = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")  # M_PI
# No list of macros holds on every system, so this takes in all that look like one.
_MAYBE_A_MACRO = re.compile(
    r"[A-Z][A-Z0-9_]\w*|(absl|d|h|if[acr]|math|s6|sa|sched|si|sigev|st)_\w+"
    r"|far|i386|interface|near|small|sun"
)
_OTHERS_NAMESPACES = ("std", "tensorflow", "absl", "tsl", "detail", "main")

_TYPES = {
    "string": "std::string",
    "int": "int64_t",
    "float": "float",
    "bool": "bool",
    "type": "tensorflow::DataType",
    "shape": "tensorflow::PartialTensorShape",
    "tensor": "tensorflow::Tensor",
    "func": "tensorflow::NameAttrList",
}
_ESCAPES = {ord(c): f"\\{e}" for c, e in zip('"\\?\n\t', '"\\?nt', strict=True)}


class _Reserved:
    """The keywords, and the names that are surely macros."""

    def __contains__(self, name: object) -> bool:
        return name in _WORDS or bool(_MACRO_STYLE.fullmatch(str(name)))


RESERVED: Final = _Reserved()


def possible_macros(names: Iterable[str]) -> list[str]:
    """Those of `names` that some system's headers might define, as they do EINVAL."""
    fitting = filter(_MAYBE_A_MACRO.fullmatch, names)
    return sorted({name for name in fitting if not name.endswith("_")})


def namespace(dotted: str) -> str:
    """The namespace of a library: `acme.vision` gives `acme::vision`."""
    parts = dotted.split(".")
    return "::".join(avoiding(p, RESERVED, _OTHERS_NAMESPACES) for p in parts)


def type_of(attr: AttrDef) -> str:
    """The type that holds an attr's value."""
    item = _TYPES[attr.item_kind]
    return f"std::vector<{item}>" if attr.is_list else item


def parameter_type(attr: AttrDef) -> str:
    """The type as which it is passed."""
    is_small = attr.kind in ("int", "float", "bool", "type")
    return type_of(attr) if is_small else f"const {type_of(attr)}&"


def has_literal(attr: AttrDef) -> bool:
    """Whether an expression can give its values."""
    return attr.item_kind not in ("tensor", "func")


def literal(attr: AttrDef, value: Any) -> str:
    """An expression for a value of `attr`, or for an item of one."""
    if attr.is_list and isinstance(value, tuple):
        return _braced(_item(attr.item_kind, item) for item in value)
    return _item(attr.item_kind, value)


def string(text: str) -> str:
    """A string literal with the bytes of `text`."""
    characters = (
        _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(errors="surrogateescape")
    )
    return f'"{"".join(characters)}"'


def _item(kind: str, value: Any) -> str:
    if kind == "string":
        size = len(value.encode(errors="surrogateescape"))
        return (
            f"std::string({string(value)}, {size})" if "\0" in value else string(value)
        )
    if kind == "type":
        return f"tensorflow::{dtype_enum(value)}"
    if kind == "shape":
        sizes = _braced(str(-1 if size is None else size) for size in value or ())
        return f"{_TYPES[kind]}({'' if value is None else sizes})"
    if kind == "float":
        return _float(value)
    # No literal holds the smallest int, since its minus sign is an operator.
    return "INT64_MIN" if value == -(2**63) else str(value).lower()


def _float(value: float) -> str:
    if math.isfinite(value):
        return f"{value!r}f"
    name = "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{'-' if value < 0 else ''}std::numeric_limits<float>::{name}()"


def _braced(items: Iterable[str]) -> str:
    return f"{{{', '.join(items)}}}"
