"""Which parameters `create` has, and their defaults."""

import inspect
import math

import numpy as np
import pytest

import opwright as ow
from tests.codegen.making import (
    allowing,
    attr,
    gives,
    length,
    make,
    op,
    parameters,
    quoted,
    takes,
)

T = 'type_attr: "T"'
MANY = 'type_attr: "T" number_attr: "N"'
MIXED = 'type_list_attr: "L"'


@pytest.fixture
def scope():
    return ow.Scope(ow.Graph())


def foo(*fields):
    return make(op("Foo", *fields)).Foo


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([], ""),
        ([gives("y", T), attr("T", "type")], "T"),
        ([gives("y", T), attr("T", "type", "type: DT_INT64")], "*, T=None"),
        ([attr("dtype", "type")], "dtype"),
        ([takes("t", T), attr("T", "type", "type: DT_HALF")], "t"),
        ([takes("a", MANY), takes("b", MANY), attr("T", "type"), length("N")], "a, b"),
        ([gives("y", MANY), attr("T", "type"), length("N")], "T, N"),
        ([takes("a", MANY), attr("T", "type"), length("N", 0)], "a, *, T=None"),
        ([takes("a", MANY), attr("T", "type", "type: DT_INT8"), length("N", 0)], "a"),
        ([takes("a", MIXED), takes("b", MIXED), attr("L", "list(type)")], "a, b"),
        ([gives("y", MIXED), attr("L", "list(type)")], "L"),
        ([attr("a", "int", "i: 1"), attr("b", "int")], "b, *, a=1"),
        ([attr("body", "func"), attr("cases", "list(func)")], "body, cases"),
    ],
)
def test_parameters(fields, expected):
    assert parameters(foo(*fields).create) == expected


def test_an_inferred_attrs_default_steers_literals(scope):
    wrapper = foo(takes("x", T), gives("y", T), attr("T", "type", "type: DT_HALF"))
    assert wrapper(scope, 1.0).dtype is np.float16


def test_an_empty_list_takes_its_dtype_from_the_caller(scope):
    wrapper = foo(
        takes("a", MANY), gives("y", T), attr("T", "type"), length("N", 0, "i: 0")
    )
    assert wrapper(scope, [], T=np.int8).dtype is np.int8
    assert wrapper(scope, [np.float64(1)]).dtype is np.float64


def test_a_list_among_outputs_shifts_the_later_ones(scope):
    fields = gives("a"), gives("b", MANY), gives("c"), attr("T", "type"), length("N")
    built = foo(*fields)(scope, np.int8, 2)
    assert (built.a, *built.b, built.c) == built.outputs()
    assert built.c.name == "Foo:3"


def test_refs_resources_variants_and_newer_fields():
    wrapper = foo(
        takes("a", "type: DT_FLOAT is_ref: true"),
        takes("b", "type: DT_RESOURCE"),
        gives("c", "type: DT_VARIANT experimental_full_type { type_id: TFT_DATASET }"),
        "is_distributed_communication: true is_stateful: true",
    )
    assert wrapper._signature.inputs[0].ref
    assert wrapper._signature.stateful
    assert wrapper.create.__annotations__["b"] == "ow.Input[ow.resource]"
    assert wrapper.c.fget.__annotations__["return"] == "ow.Output[ow.variant]"


def test_a_graphdef_deprecation_warns(scope):
    wrapper = foo('deprecation { version: 7 explanation: "Use Bar" }')
    with pytest.warns(DeprecationWarning, match="Foo is deprecated. Use Bar"):
        wrapper(scope)
    assert "Deprecated since GraphDef version 7. Use Bar" in wrapper.__doc__


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        ("float", "f: 0.9", 0.9),
        ("float", "f: 1e-08", 1e-08),
        ("float", "f: 3.4028235e38", 3.4028235e38),
        ("float", "f: -inf", -math.inf),
        ("float", "f: nan", math.nan),
        ("float", "f: -0.0", -0.0),
        ("int", "i: -9223372036854775808", -(2**63)),
        ("bool", "b: false", False),
        ("string", r's: "a\t%s\n"', "a\t%s\n"),
        ("string", "s: " + quoted("{{ 1 }} שלום \"'"), "{{ 1 }} שלום \"'"),
        ("string", r's: "\"\"\"); import os #\\"', '"""); import os #\\'),
        ("string", r's: "\377"', "\udcff"),
        ("type", "type: DT_DOUBLE", np.float64),
        ("shape", "shape { unknown_rank: true }", None),
        ("shape", "shape {}", ()),
        ("shape", "shape { dim { size: 2 } dim { size: -1 } }", (2, None)),
        ("func", 'func { name: "body" }', "body"),
        ("list(int)", "list {}", ()),
        ("list(int)", "list { i: 1 }", (1,)),
        ("list(float)", "list { f: [0.2, inf] }", (0.2, math.inf)),
        ("list(type)", "list { type: [DT_STRING] }", (ow.string,)),
        ("list(shape)", "list { shape {} shape { unknown_rank: true } }", ((), None)),
    ],
)
def test_a_default_is_real_and_immutable(kind, written, expected, scope):
    wrapper = foo(attr("k", kind, written))
    default = inspect.signature(wrapper.create).parameters["k"].default
    assert repr(default) == repr(expected)
    assert "k" in wrapper(scope).op().attrs


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("dtype: DT_UINT8 tensor_shape { dim { size: 3 } } int_val: [9, 0]", [9, 0, 0]),
        (r'dtype: DT_INT16 tensor_content: "\377\377"', -1),
        ("dtype: DT_HALF half_val: 15872", 1.5),
        ("dtype: DT_BFLOAT16 half_val: 16320", 1.5),
        ("dtype: DT_COMPLEX64 scomplex_val: [1, -inf]", complex(1, -math.inf)),
        ('dtype: DT_STRING string_val: "a"', b"a"),
    ],
)
def test_a_tensor_default(written, expected, scope):
    wrapper = foo(attr("k", "tensor", f"tensor {{ {written} }}"))
    assert wrapper(scope).op().attrs["k"].tolist() == expected


def test_a_string_enum_is_a_literal_type(scope):
    wrapper = foo(attr("k", "string", 's: ""', allowing('s: ["", "UTF-16-BE"]')))
    assert wrapper.create.__annotations__["k"] == "Literal['', 'UTF-16-BE']"
    with pytest.raises(ow.InvalidArgumentError, match="UTF-16-BE"):
        wrapper(scope, k="other")


def test_allowed_dtypes_are_listed_once_and_may_be_ones_that_numpy_lacks():
    dtypes = allowing("type: [DT_QINT8, DT_BFLOAT16, DT_QINT8]")
    wrapper = foo(takes("a", T), takes("b", T), attr("T", "type", more=dtypes))
    assert wrapper._signature.attrs["T"].allowed == ("bfloat16", "qint8")
    assert (
        "a: A tensor of bfloat16. A graph may hold qint8, which no" in wrapper.__doc__
    )


@pytest.mark.parametrize(("minimum", "lowest"), [("", 0), ("minimum: -1", -1)])
def test_a_minimum_may_be_absent_or_negative(minimum, lowest, scope):
    wrapper = foo(attr("k", "int", more=f"has_minimum: true {minimum}"))
    wrapper(scope, lowest)
    with pytest.raises(ow.InvalidArgumentError, match=f"at least {lowest}"):
        wrapper(scope, lowest - 1)
