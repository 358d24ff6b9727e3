"""The declaration and the docstring of a Python object, as a page shows them."""

from __future__ import annotations

import inspect
import re
import sys
import typing
from collections.abc import Container
from pathlib import Path
from typing import Any

_WIDTH = 80
_PATH = re.compile(r"\b(?:opwright|collections|typing)(?:\.[a-z_]\w*)*\.(?=[A-Za-z_])")
_LITERAL = re.compile(
    r'```.*?```|>>>.*?(?:\n\n|\Z)|`[^`]+`|("[^"`]*"|\{[^}`]*\}|\bNone\b)', re.S
)


class _Source(str):
    """An annotation or a default, which `inspect` is to print without quotes."""

    __repr__ = str.__str__


def of_function(name: str, function: Any, skip: int = 0) -> tuple[str, ...]:
    """The signature, or that of each overload, less the first `skip` parameters."""
    forms = typing.get_overloads(function) or [function]
    return tuple(_call(name, inspect.signature(form), skip) for form in forms)


def of_method(name: str, method: Any) -> tuple[str, ...]:
    """The signatures of a method, as its class's `__dict__` holds it."""
    skip = 0 if isinstance(method, staticmethod) else 1
    return of_function(name, getattr(method, "__func__", method), skip)


def of_property(name: str, value: Any) -> tuple[str, ...]:
    """The name and type of a property."""
    getter = value.fget if isinstance(value, property) else value.func
    return (f"{name}: {_annotation(getter.__annotations__.get('return', 'Any'))}",)


def of_constructor(title: str, cls: type, public: Container[type]) -> str:
    """How to make an instance; "" if that takes a private class, so users never do."""
    maker = vars(cls).get("__init__") or vars(cls).get("__new__")
    if not inspect.isroutine(maker):
        return ""
    signature = inspect.signature(cls).replace(
        return_annotation=inspect.Signature.empty
    )
    text, namespace = _call(title, signature), vars(sys.modules[cls.__module__])
    package = cls.__module__.partition(".")[0]
    for name in re.findall(r"\w+", text.partition("(")[2]):
        each = namespace.get(name)
        is_ours = inspect.isclass(each) and each.__module__.startswith(package)
        if is_ours and each not in public:
            return ""
    return text


def of_value(name: str, value: Any, package: str) -> tuple[tuple[str, ...], str]:
    """The assignment of a type alias or a constant, and the string that follows it."""
    import griffe

    for path, module in list(sys.modules.items()):
        is_there = getattr(module, "__dict__", {}).get(name, name) is value
        if not (is_there and path.startswith(f"{package}.")):
            continue
        source = inspect.getsource(module)
        if re.search(rf"^ *{name}(: TypeAlias)? = ", source, re.MULTILINE):
            found = griffe.visit(path, Path(path), source).members.get(name)
            if isinstance(found, griffe.Attribute):
                text = found.docstring.value if found.docstring else ""
                return (f"{name} = {found.value}",), _markdown(text)
    cls = value if inspect.isclass(value) else type(value)
    return (), doc(value) if cls.__module__.startswith(package) else ""


def doc(value: Any) -> str:
    """An object's own docstring, as Markdown."""
    return _markdown(getattr(value, "__func__", value).__doc__ or "")


def _call(name: str, signature: inspect.Signature, skip: int = 0) -> str:
    parameters = [
        each.replace(annotation=_annotation(each.annotation), default=_default(each))
        for each in list(signature.parameters.values())[skip:]
    ]
    result = _annotation(signature.return_annotation)
    arrow = "" if result is signature.empty else f" -> {result}"
    line = f"{name}{inspect.Signature(parameters)}{arrow}"
    if len(line) <= _WIDTH:
        return line
    # Let `inspect` place the `*` and `/` markers among the bare names.
    bare = [inspect.Parameter(each.name, each.kind) for each in parameters]
    full = dict(zip(map(str, bare), map(str, parameters), strict=True))
    parts = str(inspect.Signature(bare))[1:-1].split(", ")
    lines = "".join(f"    {full.get(part, part)},\n" for part in parts if part)
    return f"{name}(\n{lines}){arrow}"


def _annotation(hint: Any) -> Any:
    if hint is inspect.Signature.empty:
        return hint
    hint = getattr(hint, "__forward_arg__", hint)
    text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    return _Source(_PATH.sub("", text))


def _default(parameter: inspect.Parameter) -> Any:
    """A default whose `repr` is no Python, such as a sentinel, reads `...`."""
    is_opaque = parameter.default is not parameter.empty and "<" in repr(
        parameter.default
    )
    return _Source("...") if is_opaque else parameter.default


def _markdown(docstring: str) -> str:
    """Google-style sections become lists, and Python's literals become code."""
    import griffe

    parts = []
    parsed = griffe.Docstring(docstring)
    for section in griffe.parse_google(
        parsed, warnings=False, trim_doctest_flags=False, returns_multiple_items=False
    ):
        kind, value = section.kind.value, section.value
        if kind == "text":
            parts.append(value)
            continue
        parts.append(f"**{section.title or kind.capitalize()}**")
        if kind == "examples":
            parts += (text for _, text in value)
        elif isinstance(value, list):
            parts.append("\n".join(map(_item, value)))
        else:
            parts.append(value.description)
    text = "\n\n".join(parts)
    return _LITERAL.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def _item(entry: Any) -> str:
    label = getattr(entry, "name", "") or entry.annotation
    text = " ".join(entry.description.split())
    return f"- `{label}`: {text}" if label else text
