from pathlib import Path

import pytest

import opwright as ow
from opwright.codegen.findings import Rule
from tests.codegen.making import (
    SCALE,
    attr,
    errors_of,
    gives,
    library_of,
    load,
    make,
    op,
    overlay,
    parameters,
    takes,
)


def endpoints(*names):
    return " ".join(f'endpoint {{ name: "{name}" }}' for name in names)


def test_overlays_merge_field_by_field():
    first = overlay("Scale", 'summary: "First." description_suffix: "After."')
    second = overlay("Scale", 'summary: "Second." description_prefix: "Before."')
    (merged,) = library_of(SCALE, first, second).ops
    assert merged.definition.summary == "Second."
    assert merged.definition.description == "Before.\nTwo lines\nof prose.\nAfter."


def test_they_apply_in_the_order_given_and_then_by_file_name(opwright):
    Path("ops.pbtxt").write_text(SCALE)
    for path in ("z/1.pbtxt", "a/2.pbtxt", "a/1.pbtxt"):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(overlay("Scale", f'description_suffix: "{path}"'))
    opwright("generate", "ops.pbtxt", "--api-defs", "z", "--api-defs", "a")
    words = load("generated").Scale.__doc__.split()
    assert [w for w in words if "/" in w] == ["z/1.pbtxt", "a/1.pbtxt", "a/2.pbtxt"]


def test_renaming_changes_parameters_and_prose_but_not_the_graph():
    text = op(
        "Foo", takes("x"), gives("y"), attr("k", "int"), 'summary: "Of `x`, `k`."'
    )
    renames = (
        f'{field} {{ name: "{old}" rename_to: "{new}" }}'
        for field, old, new in [
            ("in_arg", "x", "k"),
            ("attr", "k", "x"),
            ("out_arg", "y", "z"),
        ]
    )
    wrapper = make(text, overlay("Foo", *renames)).Foo
    built = wrapper(ow.Scope(ow.Graph()), k=1.0, x=2)
    assert built.op().attrs["k"] == 2
    assert built.z == built.asOutput()
    assert wrapper.__doc__.startswith("Of `k`, `x`.")


def test_arg_order_changes_parameters_but_not_the_graph():
    text = op("Foo", takes("a"), takes("b", "type: DT_INT32"))
    wrapper = make(text, overlay("Foo", 'arg_order: ["b", "a"]')).Foo
    assert parameters(wrapper.create) == "b, a"
    inputs = wrapper(ow.Scope(ow.Graph()), 1, 2.5).op().inputs
    assert [each.dtype for each in inputs] == [ow.float32, ow.int32]


def test_an_overlay_overrides_a_default():
    change = overlay("Scale", 'attr { name: "factor" default_value { f: 0.1 } }')
    assert parameters(make(SCALE, change).Scale.create) == "x, *, factor=0.1"


@pytest.mark.parametrize(
    ("visibilities", "has_class", "has_method"),
    [
        (["HIDDEN"], True, False),
        (["SKIP"], False, False),
        (["SKIP", "VISIBLE"], True, True),
        (["HIDDEN", "DEFAULT_VISIBILITY"], True, False),
    ],
)
def test_visibility(visibilities, has_class, has_method):
    made = make(SCALE, *(overlay("Scale", f"visibility: {v}") for v in visibilities))
    assert hasattr(made, "Scale") == has_class
    assert hasattr(made.Ops, "scale") == has_method


def test_the_last_endpoints_give_the_methods_and_the_first_of_them_the_group():
    earlier = overlay("Scale", endpoints("gone.Scale"))
    later = overlay("Scale", endpoints("linalg.sparse.Times", "io.times", "Times"))
    made = make(SCALE, earlier, later, overlay("Scale"))
    ops = made.Ops(ow.Scope(ow.Graph()))
    for method in (ops.linalg.sparse.times, ops.io.times, ops.times):
        assert type(method(1.0)) is made.linalg.sparse.Scale
    assert not hasattr(ops, "gone")


@pytest.mark.parametrize(
    ("text", "winner"),
    [
        (op("Size") + op("SizeV2", 'endpoint: "Size"'), "SizeV2"),
        (op("B", 'endpoint: "size" deprecated {}') + op("A", 'endpoint: "size"'), "A"),
        (op("B", 'endpoint: "size"') + op("A", 'endpoint: "size"'), "B"),
    ],
)
def test_a_contested_method(text, winner):
    library = library_of(text)
    assert [each.name for each in library.ops if each.methods] == [winner]
    assert [each.rule for each in library.warnings] == [Rule.CONTESTED_METHOD]
    assert len(library.ops) == 2


def test_a_method_passes_on_when_its_owner_is_left_out():
    text = op("Inv", 'endpoint: "a.Inv"') + op("MatrixInverse", 'endpoint: "a.Inv"')
    library = library_of(text + op("Other", 'endpoint: "b.Other"'))
    assert [(e.name, e.method, e.op.name) for e in library.endpoints] == [
        ("Inv", "inv", "MatrixInverse"),
        ("Inv_", "", "Inv"),
        ("Other", "other", "Other"),
    ]
    (group,) = library.without(library.ops[1:]).groups
    assert [(m.name, m.op.name, m.op.methods) for m in group.methods] == [
        ("inv", "Inv", ("a.inv",))
    ]


def test_a_method_is_not_contested_across_groups_or_by_a_hidden_op():
    text = op("A", 'endpoint: "x.conv"') + op("B", 'endpoint: "y.conv"') + op("C")
    hidden = overlay("C", "visibility: HIDDEN", endpoints("x.conv"))
    assert library_of(text, hidden).warnings == ()


def test_an_overlay_for_something_absent_is_a_warning():
    absent = overlay("Gone") + overlay("Scale", 'in_arg { name: "z" }')
    assert [str(each) for each in library_of(SCALE, absent).warnings] == [
        "api0.pbtxt:1:6: warning: OVERLAY_WITHOUT_OP: no op is called 'Gone', so its "
        "overlay has no effect",
        "api0.pbtxt:2:29: warning: OVERLAY_WITHOUT_ARG: Scale has no in_arg 'z'; it "
        "has: x",
    ]


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ('arg_order: ["x", "x"]', Rule.BAD_ARG_ORDER),
        ('in_arg { name: "x" rename_to: "a b" }', Rule.BAD_NAME),
        (endpoints("../up.x"), Rule.BAD_NAME),
        ('attr { name: "T" default_value { type: DT_INT8 } }', Rule.BAD_DEFAULT),
    ],
)
def test_a_bad_overlay(change, rule):
    (error,) = errors_of(SCALE, overlay("Scale", change))
    assert (error.location.file, error.rule) == ("api0.pbtxt", rule)
