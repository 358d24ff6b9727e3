"""The runtime's classes, for their pages. The source is read, never imported."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

FOLDER = "runtime-classes"  # no group's name has a hyphen

# The classes that get a page, by module, in reading order.
_MODULES = {
    "graph/scope": ("Scope",),
    "graph/operand": ("Operand", "Output"),
    "graph/operation": ("Operation",),
    "building/wrappers": (
        "Op",
        "SingleOutputOp",
        "ListOutputOp",
        "MultiOutputOp",
        "NoOutputOp",
    ),
    "graph/graph": ("Graph",),
    "session/session": ("Session",),
    "session/model": ("Model",),
    "autodiff/tape": ("GradientTape",),
    "values/errors": (
        *("OpError", "InvalidArgumentError", "FailedPreconditionError"),
        *("UnimplementedError", "ResourceExhaustedError", "InternalError"),
    ),
}
NAMES = tuple(name for names in _MODULES.values() for name in names)

_VALUE = re.compile(r'`[^`]+`|"[^"`]*"|\{[^}`]*\}|\bNone\b')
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
class Member:
    """A public method or property."""

    name: str
    declarations: tuple[str, ...]  # several if it is overloaded
    doc: str
    alias: str = ""


@dataclass(frozen=True)
class RuntimeClass:
    """A class, with the members that it adds to those of its `bases`."""

    name: str
    doc: str
    bases: tuple[str, ...]
    constructor: str  # empty if users do not call it
    members: tuple[Member, ...]
    notations: tuple[str, ...]  # what Python's syntax does with an instance `a`


def page_of(name: str) -> str:
    """The path of a class's page."""
    return f"{FOLDER}/{name}.md"


@cache
def classes() -> dict[str, RuntimeClass]:
    """Every class that has a page."""
    nodes = {
        node.name: node
        for module, names in _MODULES.items()
        for node in ast.parse(_source(module)).body
        if isinstance(node, ast.ClassDef) and node.name in names
    }
    return {name: _class(nodes[name]) for name in NAMES}


def ancestry(name: str) -> list[RuntimeClass]:
    """A class and those above it, each without the members that an earlier one has."""
    names, seen, result = [name], set[str](), []
    for each in names:
        found = classes()[each]
        names += (base for base in found.bases if base in NAMES and base not in names)
        members = tuple(m for m in found.members if m.name not in seen)
        seen.update(member.name for member in members)
        result.append(replace(found, members=members))
    return result


def _source(module: str) -> str:
    file = Path(__file__).resolve().parents[3] / "runtime" / f"{module}.py"
    return file.read_text(encoding="utf-8")


def _class(node: ast.ClassDef) -> RuntimeClass:
    functions: dict[str, list[ast.FunctionDef]] = {}
    for function in _functions(node.body):
        functions.setdefault(function.name, []).append(function)
    aliases = {
        line.value.id: ast.unparse(line.targets[0])
        for line in node.body
        if isinstance(line, ast.Assign) and isinstance(line.value, ast.Name)
    }
    # An override without a docstring is described where it is first defined.
    members = (
        Member(
            name,
            tuple(map(_declaration, forms[:-1] or forms)),
            doc,
            aliases.get(name, ""),
        )
        for name, forms in functions.items()
        if name[0] != "_" and (doc := _doc(forms[-1]))
    )
    bases = [ast.unparse(base).partition("[")[0] for base in node.bases]
    is_made_by_users = "__init__" in functions and not bases and node.name != "Model"
    return RuntimeClass(
        name=node.name,
        doc=_doc(node),
        bases=tuple(base for base in bases if base != "Generic"),
        constructor=(
            f"ow.{node.name}({_parameters(functions['__init__'][-1])})"
            if is_made_by_users
            else ""
        ),
        members=tuple(members),
        notations=tuple(v for k, v in _NOTATIONS.items() if f"__{k}__" in functions),
    )


def _doc(node: ast.ClassDef | ast.FunctionDef) -> str:
    """The docstring, with Python's values as code, which no translation may touch."""
    doc = ast.get_docstring(node) or ""
    return _VALUE.sub(lambda found: f"`{found[0].strip('`')}`", doc)


def _functions(body: list[ast.stmt]) -> Iterator[ast.FunctionDef]:
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield node
        elif isinstance(node, ast.If):
            yield from _functions(node.body)


def _declaration(function: ast.FunctionDef) -> str:
    result = ast.unparse(function.returns) if function.returns else "None"
    if any(ast.unparse(each) == "property" for each in function.decorator_list):
        return f"{function.name}: {result}"
    return f"{function.name}({_parameters(function)}) -> {result}"


def _parameters(function: ast.FunctionDef) -> str:
    text = ast.unparse(function.args).replace("=", " = ")
    return text.removeprefix("self").removeprefix("cls").removeprefix(", ")
