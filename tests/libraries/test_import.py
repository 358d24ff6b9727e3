from pathlib import Path

import pytest

from opwright.codegen import limits
from tests.libraries.files import edit, ops_in, snapshot, write

BLUR = """op { name: "Acme>Blur" attr { name: "k" type: "int" }
input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }"""
CHAIN = '.Input("x: float").Output("y: float").Attr("k: int")'
PLAIN = f'REGISTER_OP("Acme>Blur"){CHAIN};\n'


@pytest.fixture
def imported(opwright):
    """The ops of C++ text, and the exit status with what was reported."""

    def run(text, *options):
        status, _, error = opwright("import", write("a.cc", text), "--out=o", *options)
        file = Path("o/a.pbtxt")
        return ops_in(file.read_text("utf-8")) if file.exists() else {}, status, error

    return run


@pytest.mark.parametrize(
    "text",
    [
        f"namespace a {{ namespace {{\n{PLAIN} }} }}",
        "\ufeff" + PLAIN.replace(").", ")\r\n\t."),
        PLAIN.replace('"x: float"', '"x: " /* c */ u8"fl" R"x(oat)x"'),
        PLAIN.replace("x: float", r"\170:\x20\u0066lo" + "\\\nat"),
        PLAIN.replace(").", ')\n// "; REGISTER_OP("No")\n\n.'),
        f'{PLAIN} TF_ASSERT_OK(NodeDefBuilder("a", "A").Input(FakeInput()).End());',
        f'{PLAIN} B("a").Input("x:0", 0, DT_FLOAT); NODE("a").Attr("T", DT_BOOL);',
        f'{PLAIN} NODE("a").Input("x:0"); NODE("a").Input(FakeInput(DT_FLOAT));',
        f'/* REGISTER_OP("No"); */ auto s = "REGISTER_OP(\\"No\\")"; {PLAIN}',
        PLAIN.replace(";", ".SetShapeFn([](C* c) { return F(\"a);\", '}') ODD; });"),
        PLAIN.replace(";", ".SetShapeFn(ns::Same<1, 2>).SetTypeConstructor(f(1));"),
        PLAIN.replace(";", ".SetShapeFn([] {\n#if X\na();\n#else\nb();\n#endif\n});"),
        "#define J(A, B) (#A #B)\n#define N(X) J(Acme>, X)\n"
        f"REGISTER_OP(N(Blur)){CHAIN};",
        '#define REST Output("y: float") \\\n .Attr("k: int")\n'
        'REGISTER_OP("Acme>Blur").Input("x: float").REST;',
        f'#define OP(...) REGISTER_OP(__VA_ARGS__){CHAIN}\nOP("Acme>Blur");',
        f'#define K(N) k##N\nconst char kA[] = "Acme>Blur"; REGISTER_OP(K(A)){CHAIN};',
        'static const char* const kA = "Acme>"; const std::string kB{"Blur"};'
        f"REGISTER_OP(absl::StrCat(kA, ns::kB)){CHAIN};",
        f'#if 0\nREGISTER_OP("No");\n#elif 2 > 1 || X\n{PLAIN}#else\n#error\n#endif',
        f"#define V 3\n#if defined(V) && !(V < 2)\n{PLAIN}#endif",
        f"#ifndef GUARD_H\n#define GUARD_H\n{PLAIN}#endif",
        f'#define Attr Attr\n#define k no\n#include "a.cc"\n#include <x>\n{PLAIN * 2}',
        f'REGISTER_KERNEL_BUILDER(Name("A").Device(CPU), K); {PLAIN}',
    ],
)
def test_every_spelling_gives_the_same_op(text, imported):
    assert imported(text) == (ops_in(BLUR), 0, "")


@pytest.mark.parametrize(
    ("calls", "fields"),
    [
        (
            '.Input("xs : Ref(n * T)").Attr("n: int").Attr("T: type")',
            'input_arg { name: "xs" number_attr: "n" type_attr: "T" is_ref: true } '
            'attr [{ name: "n" type: "int" has_minimum: true minimum: 1 }, '
            '{ name: "T" type: "type" }]',
        ),
        (
            '.Attr("ts: list({float16, string}) >= 0 = []").Output("ys: ts")',
            'output_arg { name: "ys" type_list_attr: "ts" } attr { name: "ts" '
            'type: "list(type)" has_minimum: true default_value { list {} } '
            "allowed_values { list { type: [DT_HALF, DT_STRING] } } }",
        ),
        (
            '.Attr("T: {quantizedtype, bool} = DT_BOOL")',
            'attr { name: "T" type: "type" default_value { type: DT_BOOL } '
            "allowed_values { list { type: [DT_QINT8, DT_QUINT8, DT_QINT32, DT_QINT16, "
            "DT_QUINT16, DT_BOOL] } } }",
        ),
        (
            r""".Attr("q: {'a=}', \"b\"} = 'a=}'")""",
            'attr { name: "q" type: "string" default_value { s: "a=}" } '
            'allowed_values { list { s: ["a=}", "b"] } } }',
        ),
        (
            '.Attr("b: bool = True").Attr("f: float=-inf").Attr("e: shape = {}")',
            'attr { name: "b" type: "bool" default_value { b: true } } '
            'attr { name: "f" type: "float" default_value { f: -inf } } '
            'attr { name: "e" type: "shape" default_value { shape {} } }',
        ),
        (
            '.Attr("t: tensor = { dtype: DT_INT32 tensor_shape {} int_val: 7 }")',
            'attr { name: "t" type: "tensor" default_value { tensor { dtype: DT_INT32 '
            "tensor_shape {} int_val: 7 } } }",
        ),
        (
            '.Input("h: resource")',
            'input_arg { name: "h" type: DT_RESOURCE } is_stateful: true',
        ),
        (
            '.SetDoNotOptimize().SetIsCommutative().Deprecated(12, "Use " "B")',
            "is_stateful: true is_commutative: true "
            'deprecation { version: 12 explanation: "Use B" }',
        ),
    ],
)
def test_specs_and_flags_mean_what_they_do_to_tensorflow(calls, fields, imported):
    expected = ops_in(f'op {{ name: "A" {fields} }}')
    assert imported(f'REGISTER_OP("A"){calls};') == (expected, 0, "")


def test_docs_are_spread_over_the_op_and_stay_text(imported):
    ops, *_ = imported(f'''
#define MORE "k: Of {{{{ 1 }}}}\\n"
REGISTER_OP("A"){CHAIN}.Doc(R"doc(

Blurs "x" (twice); שלום

Note: \\n and """ stay.
END

x: Pixels,
   in rows.
y:
  The result.
)doc" MORE);''')
    op = ops["A"]
    assert op.summary == 'Blurs "x" (twice); שלום'
    assert op.description == 'Note: \\n and """ stay.\nEND'
    members = (*op.input_arg, *op.output_arg, *op.attr)
    described = ["Pixels,\nin rows.", "The result.", "Of {{ 1 }}"]
    assert [each.description for each in members] == described


@pytest.mark.parametrize(
    ("text", "report"),
    [
        ("REGISTER_OP(NAME(B));", "2:13: UNRESOLVED: NAME is not known"),
        ('REGISTER_OP("B")\n.COMMON.Attr("k: int");', "3:2: UNRESOLVED: COMMON"),
        ('REGISTER_OP("B").UNARY();', "2:18: UNRESOLVED: UNARY"),
        ('REGISTER_OP("B") MORE .Attr("k: int");', "2:18: UNRESOLVED: MORE"),
        ('REGISTER_OP("B").Attr("T: " TYPES);', "2:29: UNRESOLVED: TYPES"),
        ('REGISTER_OP("B").Attr("T: " SET(a) "}");', "2:29: UNRESOLVED: SET"),
        ('REGISTER_OP("B").Attr(Types());', "2:23: UNRESOLVED: Types"),
        ("const char* k = k; REGISTER_OP(k);", "2:32: UNRESOLVED: k"),
        ('MY_OP("B").Input("x: float");', "2:1: UNRESOLVED: MY_OP seems to declare"),
        ("REGISTER_TF_OP_SHIM(B);", "2:1: UNRESOLVED: REGISTER_TF_OP_SHIM"),
        ('REGISTER_OP("B")\n#ifdef X\n.Attr("k: int")\n#endif\n;', "4:2: CONDITIONAL"),
        ('REGISTER_OP("B").Input("x: flot");', "2:24: BAD_SPEC: input 'x: flot'"),
        ('REGISTER_OP("B").Attr("k: int = a");', "2:23: BAD_SPEC"),
        (
            'REGISTER_OP("B").Attr("f: func = ' + "{" * 99 + '");',
            "nested more than 100",
        ),
        ('REGISTER_OP("B").Attr();', "2:18: BAD_CPP"),
        ('REGISTER_OP("B").Attr("k: int";', "BAD_CPP"),
        ('REGISTER_OP("../B");', "2:1: BAD_NAME"),
        ('REGISTER_OP("Acme>Blur");', "2:1: DUPLICATE_OP: Acme>Blur is declared diff"),
    ],
)
def test_what_cannot_be_had_is_reported_and_the_rest_imported(text, report, imported):
    ops, status, error = imported(PLAIN + text)
    assert (ops, status) == (ops_in(BLUR), 1)
    assert report in error and error.count("\n") == 1


def test_unknown_docs_cost_only_the_docs(imported):
    ops, status, error = imported(PLAIN.replace(";", '.Doc("A" MORE);'))
    assert (ops, status) == (ops_in(BLUR), 1)
    assert "MORE is not known" in error and "left without docs" in error


def test_an_op_under_an_open_condition_is_imported_with_a_warning(imported):
    ops, status, error = imported(f"#if ACME_GPU\n{PLAIN}#endif")
    assert (ops, status) == (ops_in(BLUR), 0)
    assert error.startswith("a.cc:2:1: warning: CONDITIONAL") and "ACME_GPU" in error
    assert imported(f"#if ACME_GPU\n{PLAIN}#endif", "-U", "ACME_GPU")[1] == 1


def test_flags_resolve_the_rest_in_a_second_run(imported):
    header = '#if V >= 2\n#define N(X) "New" #X\n#else\n#define N(X) "Old" #X\n#endif'
    write("include/acme/names.h", header)
    text = f'#include "acme/names.h"\nREGISTER_OP(N(B));\n{PLAIN}'
    assert "a.cc:2:13: UNRESOLVED" in imported(text)[2]
    assert (
        "CONDITIONAL: this depends on `#else of #if V" in imported(text, "-Iinclude")[2]
    )
    ops, status, _ = imported(text, "-I", "include", "-D", "V=2")
    assert (list(ops), status) == (["NewB", "Acme>Blur"], 0)


def test_headers_are_found_from_the_root_of_a_project(opwright):
    write("repo/acme/name.h", '#pragma once\n#define NAME "A"')
    write("repo/acme/ops/a.cc", '#include "acme/name.h"\nREGISTER_OP(NAME);')
    write("repo/acme/ops/kernel.cc", "int main() {}")
    assert opwright("import", "repo", "--out", "o")[::2] == (0, "")
    assert opwright("generate", "o", "--out", "made").status == 0
    assert Path("made/core/a.py").exists()


def test_an_edited_definition_is_not_overwritten(imported):
    imported(PLAIN)
    edit("o/a.pbtxt", "op {", "# Mine\nop {")
    before = snapshot("o")
    assert "FILE_EXISTS" in imported(PLAIN)[2] and snapshot("o") == before
    assert imported(PLAIN, "--force")[1] == 0 and snapshot("o") != before


DOUBLING = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60)) + "M60"


@pytest.mark.parametrize(
    ("text", "report"),
    [
        ("/* open", "b.cc:1:1: BAD_CPP"),
        ('R"(open', "b.cc:1:1: BAD_CPP"),
        ("#if 1", "b.cc:1:1: BAD_CPP"),
        ("#endif", "b.cc:1:1: BAD_CPP"),
        ("#if 1\n" * 101, "b.cc:101:1: LIMIT"),
        ("#define F(x) x\n" + "F(" * 200 + ")" * 200, "LIMIT"),
        (DOUBLING, "b.cc:61:1: LIMIT"),
        (" " * (limits.CPP_BYTES + 1), "b.cc: LIMIT"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_stops_all(text, report, opwright, monkeypatch):
    monkeypatch.setattr(limits, "MACRO_TOKENS", 50_000)
    files = write("a.cc", PLAIN), "b.cc", "absent.cc"
    Path("b.cc").write_text(text)
    status, _, error = opwright("import", *files, "--out", "o")
    assert status == 1 and not Path("o").exists()
    assert report in error and "absent.cc: UNREADABLE" in error


def test_only_a_header_that_declares_ops_is_expanded(imported):
    write("framework.h", DOUBLING + '; const char kName[] = "Acme>Blur";')
    write(
        "ops.inc", f"#define A(n) B(n)\n#define B(n) REGISTER_OP(n){CHAIN}\nA(kName);"
    )
    text = '#include "framework.h"\n#include "ops.inc"'
    assert imported(text) == (ops_in(BLUR), 0, "")


@pytest.mark.parametrize(
    ("calls", "descriptions"),
    [
        (
            '.Input("x: float")  // pixels\n.Input("y: float");  /* mask */',
            "pixels|mask",
        ),
        (
            '.Input("x: float").  // pixels\nInput("y: float" /* mask */);',
            "pixels|mask",
        ),
        (
            '// Two\n// rows.\n.Input("x: float")\n/** a\n * b */\n.Input("y: float");',
            "Two rows.|a b",
        ),
        (
            f'.Input("x: float") // one\n{" " * 19}// two\n.Input("y: float");',
            "one two|",
        ),
        ('.Input("x: float") // one\n// two\n.Input("y: float");', "one|two"),
        ('// Inputs\n.Input("x: float")\n// .Attr("k: int")\n.Input("y: float");', "|"),
        (
            '.Input("x: float") // TODO\n.Input("y: float") // b\n.Doc("S.\\ny: Doc");',
            "|Doc",
        ),
    ],
)
def test_a_comment_becomes_the_description(calls, descriptions, imported):
    ops, status, _ = imported(f'REGISTER_OP("A")  // an op\n{calls}')
    assert "|".join(arg.description for arg in ops["A"].input_arg) == descriptions
    assert status == 0


@pytest.mark.parametrize(
    ("rest", "description"), [("; // a", ""), (' // a\n.Output("y: float");', "a")]
)
def test_a_comment_on_the_first_line(rest, description, imported):
    ops, _, _ = imported(f'REGISTER_OP("A").Input("x: float"){rest}')
    assert ops["A"].input_arg[0].description == description


def test_a_leading_zero_does_not_make_a_number_octal(imported):
    specs = [
        "i: list(int) = [010, -08, 100, 0]",
        "f: float = 01.05",
        "s: string = '007'",
    ]
    calls = "".join(f'.Attr("{spec}")' for spec in specs)
    i, f, s = (
        a.default_value for a in imported(f'REGISTER_OP("A"){calls};')[0]["A"].attr
    )
    assert (i.list.i, f.f, s.s) == ([10, -8, 100, 0], pytest.approx(1.05), b"007")
