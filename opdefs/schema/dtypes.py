"""The names of dtypes, which the generator and the runtime must agree on."""

from typing import Final

# Generated signatures abbreviate with these, so their members can never change.
FAMILIES: Final = {
    "signed": ("int8", "int16", "int32", "int64"),
    "unsigned": ("uint8", "uint16", "uint32", "uint64"),
    "floating": ("float16", "bfloat16", "float32", "float64"),
    "complex": ("complex64", "complex128"),
    "quantized": ("qint8", "qint16", "qint32", "quint8", "quint16"),
}

NARROW: Final = (
    "int2",
    "int4",
    "uint2",
    "uint4",
    "float4_e2m1fn",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
)

# Graphs may mention these, but no kernel computes with them.
UNSUPPORTED: Final = (*FAMILIES["quantized"], *NARROW)

NAMES: Final = (
    "bool",
    *FAMILIES["signed"],
    *FAMILIES["unsigned"],
    *FAMILIES["floating"],
    *FAMILIES["complex"],
    "string",
    "variant",
    "resource",
    *UNSUPPORTED,
)

_IRREGULAR: Final = {
    "DT_HALF": "float16",
    "DT_FLOAT": "float32",
    "DT_DOUBLE": "float64",
}
_IRREGULAR_ENUMS: Final = {name: enum for enum, name in _IRREGULAR.items()}


def from_enum_name(enum_name: str) -> str:
    """Turns `DT_FLOAT` into `float32`. A reference dtype gives its base dtype."""
    base = enum_name.removesuffix("_REF")
    return _IRREGULAR.get(base) or base.removeprefix("DT_").lower()


def to_enum_name(name: str) -> str:
    """Turns `float32` into `DT_FLOAT`."""
    return _IRREGULAR_ENUMS.get(name) or f"DT_{name.upper()}"
