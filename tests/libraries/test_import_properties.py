"""Seeded: any valid declaration imports whole, and damaged C++ is never a traceback."""

import inspect
import random
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright.codegen.findings import BadInput
from opwright.codegen.frontends.cpp.importer import import_ops
from opwright.codegen.frontends.cpp.preprocess import Flags
from opwright.opdefs.schema.op_def_pb2 import OpDef
from opwright.opdefs.schema.types_pb2 import DT_DOUBLE, DT_FLOAT, DT_INT32
from tests.libraries.files import ops_in

NAMES = ["x", "from", "lambda", "scope", "outputs", "k", "value", "in", "self", "n_2"]
WORDS = [
    '"""',
    "\\",
    "\\n",
    "{{ 1 }}",
    "שלום",
    ");",
    "/*",
    "//",
    "#if",
    "it's",
    "<<END",
]
GAPS = ["", " ", "\n    ", "\r\n\t", " /* ; */ ", ' // ")\n']
DAMAGE = [*"\"'(){};.,#\\\n\0", 'R"(', "/*", "#if X\n", "#else\n", "##", "REGISTER_OP"]


def prose(r):
    return " ".join(["Text", *r.choices(WORDS, k=r.randint(0, 25))])


def random_op(r, name):
    """An OpDef, and the calls that declare it with the text of each."""
    op = OpDef(name=name, summary=prose(r), description=f"{prose(r)}\nEND\n{prose(r)}")
    op.attr.add(name="T", type="type").allowed_values.list.type[:] = DT_FLOAT, DT_DOUBLE
    op.attr.add(name="N", type="int", has_minimum=True, minimum=1)
    op.input_arg.add(name="xs", number_attr="N", type_attr="T")
    calls = [("Input", "xs: N*T"), ("Attr", "T: {float32, double}"), ("Attr", "N: int")]
    docs = [op.summary, "", op.description, ""]
    for member in r.sample(NAMES, r.randint(0, 6)):
        method = r.choice(["Input", "Output", "Attr"])
        if method == "Attr":
            added = op.attr.add(name=member)
            spec = r.choice([int_attr, string_attr, floats_attr])(r, added)
        else:
            args = op.input_arg if method == "Input" else op.output_arg
            added, spec = args.add(name=member, type=DT_INT32), "int32"
        added.description = f"{prose(r)}\n{prose(r)}"
        calls.append((method, f"{member}{r.choice(['', ' '])}: {spec}"))
        docs.append(f"{member}: " + added.description.replace("\n", "\n  "))
    calls.insert(r.randint(0, len(calls)), ("Doc", "\n".join(docs)))
    return op, calls


def int_attr(r, attr):
    attr.type, attr.default_value.i = "int", r.randint(-(2**63), 2**63 - 1)
    return f"int={attr.default_value.i}"


def string_attr(r, attr):
    attr.type, attr.default_value.s = "string", r.randbytes(r.randint(0, 60))
    return "string = " + repr(attr.default_value.s)[1:]


def floats_attr(r, attr):
    attr.type, values = "list(float)", r.choices(
        [0.9, -np.inf, 1e-30], k=r.randint(1, 40)
    )
    attr.default_value.list.f[:] = values
    return f"list(float) = {values}"


def literals(r, text):
    cut = r.randint(0, len(text))
    return " ".join(literal(r, part) for part in (text[:cut], text[cut:]))


def literal(r, text):
    if r.random() < 0.4:
        return f'R"doc({text})doc"'
    return (
        '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'
    )


def declaration(r, name, calls):
    """The calls as C++, some of them through macros and constants."""
    before, chain = [], [f"REGISTER_OP({literals(r, name)})"]
    for number, (method, text) in enumerate(calls):
        value, label = literals(r, text), f"{name.upper()}_{number}"
        match r.randrange(4):
            case 0:
                before.append(f"static constexpr char k{label}[] = {value};\n")
                chain.append(f".{method}(k{label})")
            case 1:
                before.append(f"#define {label}(call) call({value})\n")
                chain.append(f".{label}({method})")
            case _:
                chain.append(f".{method}({value})")
    chain.append('.SetShapeFn([](C* c) { if (c) { return F("});"); } })')
    return "".join(before) + "".join(call + r.choice(GAPS) for call in chain) + ";\n"


def random_file(r, count):
    made = {f"Op{n}": random_op(r, f"Op{n}") for n in range(count)}
    text = "".join(declaration(r, name, calls) for name, (_, calls) in made.items())
    return {name: op for name, (op, _) in made.items()}, text


def run_import(text):
    Path("a.cc").write_bytes(text.encode())
    return import_ops([Path("a.cc")], Flags())


@pytest.mark.parametrize("seed", range(4))
def test_a_valid_declaration_is_imported_whole_and_builds(seed, graph):
    expected, text = random_file(random.Random(seed), 25)
    imported = run_import(text)
    assert imported.findings == []
    assert ops_in(imported.files["a.pbtxt"]) == expected

    library = ow.load_ops(imported.files["a.pbtxt"])
    for name in list(expected)[:4]:
        op, wrapper = expected[name], getattr(library, name)
        built = wrapper(ow.Scope(graph), [1.0], *[2] * (len(op.input_arg) - 1))
        assert len(built.outputs()) == len(op.output_arg)
        assert op.summary in inspect.getdoc(wrapper)


@pytest.mark.parametrize("seed", range(4))
def test_damage_is_reported_and_loses_no_op_in_silence(seed):
    r, reported = random.Random(seed), 0
    for _ in range(100):
        _, text = random_file(r, 2)
        for _ in range(r.randint(1, 3)):
            start = r.randrange(len(text))
            end = start + r.choice([0, 1, 5])
            text = text[:start] + r.choice(["", *DAMAGE]) + text[end:]
        try:
            imported = run_import(text)
        except BadInput as error:
            findings = error.findings
        else:
            findings = imported.findings
            assert sum(len(ops_in(t)) for t in imported.files.values()) == imported.ops
            assert imported.left_out <= len(findings)
        assert all(0 <= f.location.line <= text.count("\n") + 3 for f in findings)
        reported += bool(findings)
    assert reported > 30
