"""Names, types and values as Java for TensorFlow's API."""

from __future__ import annotations

import math
import re
from collections.abc import Container
from typing import Any, Final

from opwright.targets import AttrDef, avoiding, dtype_class, pascal_case

_KEYWORDS = """
    abstract assert boolean break byte case catch char class const continue default do
    double else enum extends false final finally float for goto if implements import
    instanceof int interface long native new null package private protected public
    return short static strictfp super switch synchronized this throw throws transient
    true try void volatile while yield
"""
KEYWORDS: Final = frozenset(_KEYWORDS.split())
OBJECT_METHODS: Final = frozenset(
    ("clone", "equals", "finalize", "getClass", "hashCode", "notify", "notifyAll")
) | {"toString", "wait"}
# A class of one of these names would hide it from the rest of its package.
_JAVA_LANG = """
    Boolean Class Deprecated Float Iterable Long Object Override String SuppressWarnings
"""
_RESERVED_CLASSES = frozenset((*_JAVA_LANG.split(), "Options", "OpSupport", "OP_NAME"))
_DTYPES = {
    "bfloat16": "TBfloat16",
    "bool": "TBool",
    "float16": "TFloat16",
    "float32": "TFloat32",
    "float64": "TFloat64",
    "int32": "TInt32",
    "int64": "TInt64",
    "string": "TString",
    "uint8": "TUint8",
}
_EXCEPTIONS = {
    f"{cause}Error": f"TF{cause}Exception"
    for cause in (
        *("FailedPrecondition", "InvalidArgument", "OutOfRange"),
        *("ResourceExhausted", "Unimplemented"),
    )
}
_PACKAGES = {
    "java.util": "Arrays Collections Iterator List",
    "org.tensorflow": (
        "ConcreteFunction Operand Operation OperationBuilder Output Tensor"
    ),
    "org.tensorflow.exceptions": " ".join(
        ("TensorFlowException", *_EXCEPTIONS.values())
    ),
    "org.tensorflow.ndarray": "Shape",
    "org.tensorflow.op": "Operands RawOp Scope",
    "org.tensorflow.types": " ".join(_DTYPES.values()),
    "org.tensorflow.types.family": "TNumber TType",
}
_QUALIFIED = {
    name: f"{package}.{name}"
    for package, names in _PACKAGES.items()
    for name in names.split()
}
# In an expression, a variable of one of these names would hide a class or a package.
RESERVED_VARIABLES: Final = frozenset(
    (*KEYWORDS, *_QUALIFIED, *_RESERVED_CLASSES, "java", "org")
)
_BOXED = {"string": "String", "int": "Long", "float": "Float", "bool": "Boolean"}
_CLASSES = {"shape": "Shape", "tensor": "Tensor", "func": "ConcreteFunction"}
_ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


class Imports:
    """Spells the classes that one file uses, and keeps the imports that they need."""

    def __init__(self, package: str, *own: str) -> None:
        """`own` has qualified names that get their simple name before any other."""
        self._package = package
        self._by_name = {each.rpartition(".")[2]: each for each in reversed(own)}
        self._used: set[str] = set()

    def __getitem__(self, name: str) -> str:
        """A simple name where that is unambiguous, and else a qualified one."""
        qualified = _QUALIFIED.get(name, name)
        simple = qualified.rpartition(".")[2]
        if self._by_name.setdefault(simple, qualified) != qualified:
            return qualified
        self._used.add(qualified)
        return simple

    @property
    def needed(self) -> list[str]:
        """The classes to import, for every name spelled so far."""
        return sorted(n for n in self._used if n.rpartition(".")[0] != self._package)


def package_name(dotted: str) -> str:
    """A package's name, with `_` after each keyword. Raises `ValueError`."""
    if not all(map(str.isidentifier, parts := dotted.split("."))):
        raise ValueError(f"{dotted!r} is no Java package, such as com.acme.ops")
    return ".".join(avoiding(part, KEYWORDS) for part in parts)


def class_name(name: str) -> str:
    """The class of an endpoint."""
    # Two underscores, because a second endpoint of one name already has one.
    return f"{name}__" if name in _RESERVED_CLASSES else name


def member_name(name: str) -> str:
    """`out_type` gives `outType`, and `DstT` stays as it is, as in TF Java."""
    return name[0] + pascal_case(name)[1:]


def method_name(endpoint: str, reserved: Container[str]) -> str:
    """`TopK` gives `topK`, `LRNGrad` gives `lrnGrad`, and `If` gives `ifOp`."""
    name = re.sub(
        r"^[A-Z]+?(?=[A-Z][a-z]|[^A-Z]|$)", lambda at: at[0].lower(), endpoint
    )
    is_taken = name in KEYWORDS or name in OBJECT_METHODS or name in reserved
    return f"{name}Op" if is_taken else name


def dtype_type(dtype: Any, imports: Imports) -> str:
    """The interface of a dtype; empty if TF Java has none, as for complex64."""
    return imports[_DTYPES[dtype]] if dtype in _DTYPES else ""


def bound(dtypes: tuple[str, ...], imports: Imports) -> str:
    """TF Java bounds a type variable by TNumber if its dtypes are real, else TType."""
    is_real = dtype_class(dtypes) in ("integer", "floating", "quantized", "real")
    return imports["TNumber" if is_real else "TType"]


def exception(error: str, imports: Imports) -> str:
    """The exception that stands for an error of a definition's `raises`."""
    return imports[_EXCEPTIONS.get(error, "TensorFlowException")]


def item_type(attr: AttrDef, imports: Imports) -> str:
    """The type of an attr's value or, for a list, of its items."""
    if attr.item_kind == "type":
        return f"Class<? extends {bound(attr.allowed, imports)}>"
    return _BOXED.get(attr.item_kind) or imports[_CLASSES[attr.item_kind]]


def attr_type(attr: AttrDef, imports: Imports) -> str:
    """The type of an attr's value."""
    item = item_type(attr, imports)
    return f"{imports['List']}<{item}>" if attr.is_list else item


def attr_value(attr: AttrDef, variable: str, support: str, imports: Imports) -> str:
    """What `setAttr` takes for the value in `variable`. `support` is `OpSupport`."""
    if attr.item_kind == "type":
        return f"{imports['Operands']}.toDataType{'s' * attr.is_list}({variable})"
    if not attr.is_list:
        return variable
    if attr.item_kind in ("int", "float", "bool"):
        return f"{imports[support]}.{_BOXED[attr.item_kind].lower()}s({variable})"
    return f"{variable}.toArray(new {item_type(attr, imports)}[0])"


def literal(attr: AttrDef, value: Any, imports: Imports) -> str:
    """An expression for a value of `attr` or an item of one; empty if there is none."""
    if not (attr.is_list and isinstance(value, tuple)):
        return _item(attr.item_kind, value, imports)
    if not all(_item(attr.item_kind, item, Imports("")) for item in value):
        return ""
    items = ", ".join(_item(attr.item_kind, item, imports) for item in value)
    return f"{imports['List']}.of({items})"


def string(text: str) -> str:
    """A string literal, in ASCII."""
    units = text.encode("utf-16-be")
    codes = (int.from_bytes(units[i : i + 2]) for i in range(0, len(units), 2))
    characters = (
        _ESCAPES.get(chr(code)) or (chr(code) if 32 <= code < 127 else f"\\u{code:04x}")
        for code in codes
    )
    return f'"{"".join(characters)}"'


def _item(kind: str, value: Any, imports: Imports) -> str:
    if kind == "string":  # a Java string cannot hold bytes that are not UTF-8
        return "" if re.search("[\ud800-\udfff]", value) else string(value)
    if kind == "int":
        return f"{value}L"
    if kind == "float":
        return _float(value)
    if kind == "bool":
        return str(value).lower()
    if kind == "type":
        return f"{dtype_type(value, imports)}.class" if value in _DTYPES else ""
    if kind == "shape" and value is None:
        return f"{imports['Shape']}.unknown()"
    if kind == "shape":
        sizes = ", ".join(f"{-1 if size is None else size}L" for size in value)
        return f"{imports['Shape']}.{f'of({sizes})' if value else 'scalar()'}"
    return ""


def _float(value: float) -> str:
    if math.isfinite(value):
        return f"{value!r}f"
    if math.isnan(value):
        return "Float.NaN"
    return f"Float.{'NEGATIVE' if value < 0 else 'POSITIVE'}_INFINITY"
