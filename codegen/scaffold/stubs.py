"""The Python that a new op starts from, alone or at the end of its family's module."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Container
from dataclasses import dataclass
from typing import Final

import black
from black.mode import TargetVersion

from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.model.parameters import is_inferred
from opwright.codegen.scaffold import authored
from opwright.codegen.scaffold.text import rendered
from opwright.codegen.targets.python import names

_IMPORTS: Final = {
    "Any": "from typing import Any\n",
    "ow": "import opwright as ow",
    "NDArray": "from numpy.typing import NDArray",
}
_ATTR_TYPES: Final = {"string": "str", "int": "int", "float": "float", "bool": "bool"}
_MODE: Final = black.Mode(target_versions={TargetVersion.PY311})


@dataclass(frozen=True)
class Stub:
    """What the template of an op's functions receives."""

    op: str
    is_composite: bool
    function: str
    parameters: list[str]
    result: str
    rule: str
    rule_parameters: list[str]
    shapes: str


def with_stub(op: Definition, module: str | None, source: str) -> str:
    """`module` with the functions of `op` at its end. Raises `SyntaxError`."""
    text = module or rendered("package.py", doc=f"The code behind {source}.")
    tree = ast.parse(text.removeprefix("\ufeff"))
    bound = _names_bound(tree)
    stub = black.format_str(rendered("stub.py", stub=_stub(op, bound)), mode=_MODE)
    used = {node.id for node in ast.walk(ast.parse(stub)) if isinstance(node, ast.Name)}
    missing = [line for name, line in _IMPORTS.items() if name in used - bound]
    lines = text.rstrip().replace("\r\n", "\n").split("\n")
    end = _end_of_imports(tree)
    if missing:
        lines[end:end] = ["", "\n".join(missing).rstrip()]
    return authored.like(text, "\n".join(lines).lstrip("\n") + "\n\n\n" + stub)


def _stub(op: Definition, taken: Container[str]) -> Stub:
    tensor = "ow.Operand[Any]" if op.is_composite else "NDArray[Any]"
    free = [attr for attr in op.attrs if not is_inferred(attr, op)]
    keywords = {names.avoiding(a.name, names.RESERVED_PARAMETERS): a for a in free}
    leading = ["ops"] if op.is_composite else []
    inputs = names.assign(
        (arg.name for arg in op.inputs), names.RESERVED_PARAMETERS, leading, keywords
    )

    def by_position(item: str) -> list[str]:
        pairs = zip(inputs, op.inputs, strict=True)
        return [f"{name}: {_arg_type(arg, item)}" for name, arg in pairs]

    by_name = [f"{name}: {_attr_type(attr)}" for name, attr in keywords.items()]
    results = [_arg_type(arg, tensor) for arg in op.outputs]
    is_several = len(results) > 1
    base = names.snake_case(op.name).lstrip("_")
    function = names.avoiding(base, taken, _IMPORTS, vars(builtins))
    return Stub(
        op=op.name,
        is_composite=op.is_composite,
        function=function,
        parameters=[
            *(f"{name}: Any" for name in leading),
            *by_position(tensor),
            *(["*", *by_name] if by_name else []),
        ],
        result=(
            f"tuple[{', '.join(results)}]" if is_several else "".join(results) or "None"
        ),
        rule=names.avoiding(f"{base}_shape", taken),
        rule_parameters=by_position("ow.Spec"),
        shapes="a shape for each output" if is_several else "a tuple of sizes",
    )


def _arg_type(arg: Arg, item: str) -> str:
    return f"list[{item}]" if arg.is_list else item


def _attr_type(attr: Attr) -> str:
    item = _ATTR_TYPES.get(attr.item_kind, "Any")
    return f"tuple[{item}, ...]" if attr.is_list else item


def _names_bound(tree: ast.Module) -> set[str]:
    bound = set()
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            bound |= {alias.asname or alias.name for alias in statement.names}
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bound.add(statement.name)
        elif isinstance(statement, ast.Assign):
            bound |= {t.id for t in statement.targets if isinstance(t, ast.Name)}
    return bound


def _end_of_imports(tree: ast.Module) -> int:
    """The last line of the docstring and the imports with which a module starts."""
    end = 0
    for place, statement in enumerate(tree.body):
        is_docstring = place == 0 and ast.get_docstring(tree) is not None
        if not (is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)):
            break
        end = statement.end_lineno or end
    return end
