"""Writes a test stub for each op that has no test."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

from opwright.codegen.model import names
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.library import Op
from opwright.codegen.model.parameters import placements
from opwright.codegen.scaffold import appending, authored
from opwright.codegen.scaffold.text import rendered
from opwright.codegen.targets.python.interface import parameters_of
from opwright.codegen.targets.python.literals import literal
from opwright.opdefs.schema.dtypes import UNSUPPORTED

_IMPORTS: Final = {
    "np": "import numpy as np",
    "pytest": "import pytest",
    "check_op": "from opwright.testing import check_op\n",
}
_BLANK: Final = "..."
_VALUES: Final = {
    **dict.fromkeys(("float", "double", "complex"), 1.0),
    **{"int": 1, "bool": False, "string": "", "shape": (2,)},
}


def untested(ops: Iterable[Op], folder: Path) -> list[Op]:
    """The ops whose class, function or method no file below `folder` mentions."""
    texts = (file.read_bytes() for file in folder.rglob("*.py") if file.is_file())
    words = {word.decode() for text in texts for word in re.findall(rb"\w+", text)}
    return [
        op
        for op in ops
        if words.isdisjoint(
            path.rpartition(".")[2]
            for path in (op.class_name, op.definition.function, *op.methods)
        )
    ]


def files_testing(ops: Iterable[Op], folder: Path, package: str) -> dict[Path, str]:
    """The new text of each family's test file. Raises `BadInput`."""
    families: dict[Path, list[Op]] = defaultdict(list)
    for op in ops:
        families[folder / f"test_{op.family.replace('.', '_')}.py"].append(op)
    files = {}
    for file, members in families.items():
        with appending.reporting(file):
            files[file] = _with_tests(authored.read_existing(file), members, package)
    return files


def _with_tests(module: str | None, ops: Sequence[Op], package: str) -> str:
    text = module or rendered("package.py", doc=f"Tests {ops[0].definition.source}.")
    wanted = (f"test_{op.module}" for op in ops)
    tests = names.assign(wanted, appending.names_bound(text))
    code = "".join(
        rendered(
            "test_stub.py",
            name=name,
            arguments=[op.class_name, *_arguments(op.definition)],
            expected=[_BLANK for _ in op.public_outputs],
        )
        for name, op in zip(tests, ops, strict=True)
    )
    classes = appending.import_of(package, (op.class_name for op in ops))
    return appending.appended(text, code, {**_IMPORTS, ops[0].class_name: classes})


def _arguments(op: Definition) -> list[str]:
    """A value for each required parameter: by position up to the first attr."""
    arguments, by_name = [], False
    for name, placement in zip(parameters_of(op), placements(op), strict=True):
        member, is_positional, has_default = placement
        by_name = by_name or isinstance(member, AttrDef) or not is_positional
        if not has_default:
            value = _attr(member) if isinstance(member, AttrDef) else _input(member, op)
            arguments.append(f"{name}={value}" if by_name else value)
    return arguments


def _input(arg: ArgDef, op: Definition) -> str:
    dtype = arg.dtype or _dtype(op.attr(arg.type_attr or arg.type_list_attr))
    if dtype in ("resource", "variant", "bfloat16", *UNSUPPORTED):
        return _BLANK
    tensor = '["a", "b"]' if dtype == "string" else f"np.ones(2, np.{dtype})"
    return f"[{tensor}]" if arg.is_list else tensor


def _attr(attr: AttrDef) -> str:
    if attr.item_kind == "type":
        item = literal(_dtype(attr))
    elif attr.item_kind in _VALUES:
        least = attr.minimum if attr.kind == "int" else 0
        item = literal(
            next(iter(attr.allowed), max(least, 0) or _VALUES[attr.item_kind])
        )
    else:
        item = _BLANK
    return f"[{item}]" if attr.is_list else item


def _dtype(attr: AttrDef) -> str:
    """A dtype for a test: float64 if allowed, since it suits finite differences."""
    allowed = attr.allowed or ("float64",)
    return next((d for d in ("float64", "float32") if d in allowed), str(allowed[0]))
