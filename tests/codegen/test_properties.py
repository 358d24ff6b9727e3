"""Any valid definition builds and is formatted; any damaged text gives findings."""

import keyword
import random

import numpy as np
import pytest

import opwright as ow
from opwright.codegen.findings import BadInput
from opwright.codegen.targets.python import formatting, literals
from tests.codegen.making import (
    HERE,
    allowing,
    attr,
    files_of,
    gives,
    length,
    library_of,
    make,
    op,
    quoted,
    takes,
)

NAMES = [
    *(word for word in keyword.kwlist if word.islower()),
    *("scope", "self", "cls", "op", "outputs", "np", "ow", "support", "math", "list"),
    *("type", "int", "str", "property", "x", "x_", "in_", "T", "Any", "long_" * 9),
]
OP_NAMES = ["Any", "None", "T", "Literal", "Np", "Int", "If", "A>B", "Long" * 12]
PIECES = ['"', '"""', "'", "\\", "\n", "\n  ", " ", "\t", "\0", ">>> ", "#", "é", "a b"]
DTYPES = ["DT_FLOAT", "DT_DOUBLE", "DT_INT32", "DT_INT64", "DT_HALF", "DT_UINT8"]
# For each kind of attr: a default as it is written, and a value to pass.
KINDS = {
    "int": (lambda r: f"i: {r.randint(-(2**63), 2**63 - 1)}", 1),
    "float": (lambda r: f"f: {r.choice([r.random(), r.random() * 1e30, 'inf'])}", 1.0),
    "bool": (lambda r: "b: true", False),
    "string": (lambda r: f"s: {prose(r)}", "a"),
    "type": (lambda r: f"type: {r.choice(DTYPES)}", np.int8),
    "shape": (lambda r: f"shape {{ dim {{ size: {r.randint(-1, 9)} }} }}", [1]),
    "tensor": (lambda r: "tensor { dtype: DT_FLOAT float_val: 0.1 }", [1]),
    "func": (lambda r: f"func {{ name: {prose(r)} }}", "f"),
}


def prose(r):
    return quoted("".join(r.choices(PIECES, k=r.randint(0, 6))))


def random_op(r, name):
    """A valid definition, and the positional arguments that build it."""
    unused = r.sample(NAMES, len(NAMES))
    dtype, mixed, count = unused.pop(), unused.pop(), unused.pop()
    typings = {
        f"type: {r.choice(DTYPES)}": 1,
        f'type_attr: "{dtype}"': 1,
        f'type_attr: "{dtype}" number_attr: "{count}"': [1],
        f'type_list_attr: "{mixed}"': [1],
    }
    inputs = r.choices(list(typings), k=r.randint(0, 4))
    outputs = r.choices(list(typings), k=r.randint(0, 3))
    allowed = allowing(f"type: [DT_INT32, {', '.join(r.sample(DTYPES, 3))}]")
    fields = [
        *(takes(unused.pop(), f"{t} description: {prose(r)}") for t in inputs),
        *(gives(unused.pop(), f"{t} description: {prose(r)}") for t in outputs),
        attr(dtype, "type", "type: DT_INT32", r.choice(["", allowed])),
        attr(mixed, "list(type)", "list { type: DT_BOOL }"),
        length(count, r.randint(0, 1), "i: 2"),
        f"summary: {prose(r)} description: {prose(r)} example: {prose(r)}",
    ]
    arguments = [typings[each] for each in inputs]
    for kind in r.choices(list(KINDS), k=r.randint(0, 4)):
        written, value = KINDS[kind]
        default = written(r)
        if r.random() < 0.4:
            kind, value = f"list({kind})", [value]
            default = (
                f"list {{ {' '.join(written(r) for _ in range(r.randint(0, 5)))} }}"
            )
        if r.random() < 0.3:
            default = None
            arguments.append(value)
        fields.append(attr(unused.pop(), kind, default, f"description: {prose(r)}"))
    return op(name, *fields), arguments


@pytest.mark.parametrize("seed", range(8))
def test_a_valid_definition_imports_builds_and_is_formatted(seed):
    r = random.Random(seed)
    ops = {name: random_op(r, name) for name in OP_NAMES}
    text = "".join(definition for definition, _ in ops.values())
    made, scope = make(text), ow.Scope(ow.Graph())
    for each in library_of(text).ops:
        method = getattr(made.Ops(scope), each.methods[0].removeprefix("core."))
        assert method(*ops[each.name][1]).op().type == each.name
    for path, source in files_of(text).items():
        if path.endswith(".py"):
            assert formatting.run_black(source) == source


def test_any_text_is_a_literal_and_a_docstring_that_black_keeps():
    r = random.Random(0)
    for _ in range(300):
        text = "a" * r.choice([0, 70, 77]) + "".join(
            r.choices(PIECES, k=r.randint(1, 8))
        )
        docstring = literals.docstring(text, 4) if text.strip() else '"""Blank."""'
        result = f"[\n        {literals.literal(text)},\n    ]"
        source = f"def f():\n    {docstring}\n    return {result}\n"
        namespace = {}
        exec(source, namespace)
        assert namespace["f"]() == [text]
        assert namespace["f"].__doc__.split() == (text.split() or ["Blank."])
        assert formatting.run_black(source) == source


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_gives_findings_with_places(seed):
    r = random.Random(seed)
    clean = (HERE / "forms.pbtxt").read_text()
    debris = [*"{}[]<>:,\"'#\\\n\0-.é9", "<<END\n", "op {", "1e999", "DT_", "\\x", ""]
    refusals = []
    for _ in range(150):
        text = clean
        for _ in range(r.randint(1, 3)):
            start, other = r.randrange(len(text)), r.randrange(len(text))
            new = r.choice([r.choice(debris), text[other : other + 30]])
            text = text[:start] + new + text[start + r.choice([0, 1, 5, 40]) :]
        try:
            files_of(text)
        except BadInput as error:
            refusals.append(error)
            lines = text.split("\n")
            for place in (finding.location for finding in error.findings):
                assert 1 <= place.line <= len(lines)
                assert place.column >= 1
    assert len(refusals) > 75
