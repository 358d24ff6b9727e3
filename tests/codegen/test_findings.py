"""Each mistake has its id, its place and its remedy. `^` marks the expected place."""

import pytest

import opwright as ow
from opwright.codegen.findings import Location, Rule
from tests.codegen.making import SCALE, allowing, attr, errors_of, library_of, op, takes

T = attr("T", "type")
HUGE = "dtype: DT_INT32 tensor_shape { dim { size: 1000000000000 } }"


def with_default(kind, default, more=""):
    return attr("k", kind, more=f"^default_value {{ {default} }} {more}")


@pytest.mark.parametrize(
    ("fields", "rule", "words"),
    [
        ('^sumary: "x"', "UNKNOWN_FIELD", "did you mean summary?"),
        ('attr { ^nme: "k" type: "int" }', "UNKNOWN_FIELD", "did you mean name?"),
        (takes("x", "type: ^DT_DOUBEL"), "BAD_VALUE", "did you mean DT_DOUBLE?"),
        ('summary: "a" summary: ^"b"', "BAD_VALUE", "given twice"),
        ("summary: ^Bare", "SYNTAX", "expected string"),
        ("summary: ^<<END\nnever closed", "SYNTAX", "a line must start with END"),
        ('^graph_op_name: "A"', "SYNTAX", "--api-defs"),
        ('input_arg { ^name: "a b" type: DT_BOOL }', "BAD_NAME", "a letter, then"),
        ("^input_arg { type: DT_BOOL }", "BAD_NAME", "has no name"),
        ('attr { ^name: "float" type: "int" }', "BAD_NAME", "name of a dtype"),
        ('endpoint: ["a.b", ^"a..b"]', "BAD_NAME", "joined by dots"),
        ('^superseded_by: "a]("', "BAD_NAME", "a capital letter"),
        (T + 'attr { ^name: "T" type: "int" }', "DUPLICATE_NAME", "two attrs"),
        ("^" + takes("x", ""), "BAD_ARG_TYPE", "exactly one of"),
        (
            "^" + takes("x", 'type: DT_BOOL type_attr: "T"') + T,
            "BAD_ARG_TYPE",
            "one of",
        ),
        (takes("x", "^type: DT_FLOAT_REF"), "BAD_ARG_TYPE", "is_ref"),
        (takes("x", "^type: 77"), "BAD_ARG_TYPE", "DT_77"),
        (takes("x", '^type_attr: "U"') + T, "UNKNOWN_ATTR", "declared: T"),
        (takes("x", '^type_list_attr: "T"') + T, "WRONG_ATTR_KIND", "'list(type)'"),
        ('attr { name: "k" ^type: "lst(int)" }', "BAD_ATTR_TYPE", "mean list(int)?"),
        (
            takes("x", 'type: DT_BOOL ^number_attr: "N"') + attr("N", "int"),
            "BAD_MINIMUM",
            "needs has_minimum",
        ),
        (attr("k", "int", more="^minimum: 1"), "BAD_MINIMUM", "needs has_minimum"),
        (
            "^" + attr("k", "float", more="has_minimum: true"),
            "BAD_MINIMUM",
            "only ints",
        ),
        (
            attr("k", "list(int)", more="has_minimum: true ^minimum: -1"),
            "BAD_MINIMUM",
            "negative",
        ),
        (
            attr("k", "shape", more="^" + allowing("shape {}")),
            "BAD_ALLOWED_VALUES",
            "only",
        ),
        (
            attr("k", "type", more="^" + allowing('s: "a"')),
            "BAD_ALLOWED_VALUES",
            "type:",
        ),
        (with_default("float", "i: 1"), "BAD_DEFAULT", "write { f: ... }"),
        (with_default("int", ""), "BAD_DEFAULT", "holds nothing"),
        (
            with_default("list(int)", "list { i: 1 f: 1 }"),
            "BAD_DEFAULT",
            "int and float",
        ),
        (with_default("type", "type: DT_INVALID"), "BAD_DEFAULT", "DT_INVALID"),
        (with_default("string", 's: "b"', allowing('s: "a"')), "BAD_DEFAULT", ": 'a'"),
        (
            with_default("int", "i: -1", "has_minimum: true"),
            "BAD_DEFAULT",
            "minimum is 0",
        ),
        (with_default("shape", "shape { dim { size: -2 } }"), "BAD_DEFAULT", "only -1"),
        (with_default("tensor", f"tensor {{ {HUGE} }}"), "BAD_DEFAULT", "more than"),
        (
            with_default("tensor", "tensor { dtype: DT_INT8 int_val: 300 }"),
            "BAD_DEFAULT",
            "int8",
        ),
    ],
)
def test_a_mistake(fields, rule, words):
    marked = SCALE + op("Foo", fields)
    above, _, line = marked[: marked.index("^")].rpartition("\n")
    (error,) = errors_of(marked.replace("^", ""))
    assert error.rule is Rule[rule]
    assert error.location == Location("ops.pbtxt", above.count("\n") + 2, len(line) + 1)
    assert words in error.message


@pytest.mark.parametrize("name", ["../Scale", "scale", "A B", "A>b", "A\\n", "Él", ""])
def test_an_op_name_that_is_not_plain_is_refused(name):
    assert [error.rule for error in errors_of(op(name))] == [Rule.BAD_NAME]


def test_every_error_is_reported_at_once():
    text = """\
op {
  name: "A"
  sumary: "x"
  input_arg { name: "x" type_attr: "U" }
  attr { name: "T" type: "type" allowed_values { list { type: [DT_X, DT_HALF, Y] } } }
}
op {
  name: "Open"
op { name: "b" }
"""
    found = [
        (e.location.line, e.rule.name)
        for e in errors_of(text, "op { graph_op_nam: 1 }")
    ]
    assert found == [
        (1, "UNKNOWN_FIELD"),
        (3, "UNKNOWN_FIELD"),
        (4, "UNKNOWN_ATTR"),
        (5, "BAD_VALUE"),
        (5, "BAD_VALUE"),
        (8, "SYNTAX"),
        (9, "BAD_NAME"),
    ]


def test_two_definitions_of_one_op_give_both_places():
    (error,) = errors_of(op("A") + op("A"))
    assert str(error).startswith(
        "ops.pbtxt:2:6: DUPLICATE_OP: A is also defined at ops.pbtxt:1:6"
    )


def test_an_input_and_an_output_may_share_a_name():
    (found,) = library_of(
        op("A", takes("x"), 'output_arg { name: "x" type: DT_BOOL }')
    ).ops
    assert found.definition.inputs[0].name == found.definition.outputs[0].name


def test_numbers_can_be_restricted_and_an_empty_default_is_an_empty_list():
    fields = attr("k", "int", more=allowing("i: [1, 3]"))
    fields += attr("sizes", "list(int)", more="default_value {}")
    wrapper, scope = ow.load_ops(op("A", fields)).A, ow.Scope(ow.Graph())
    assert wrapper(scope, 3).op().attrs == {"k": 3, "sizes": ()}
    with pytest.raises(ow.InvalidArgumentError, match="one of 1, 3"):
        wrapper(scope, 2)
