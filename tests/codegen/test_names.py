import pytest

import opwright as ow
from opwright.codegen.targets.python import names
from opwright.runtime.building import facade, wrappers
from tests.codegen.making import (
    HERE,
    attr,
    files_of,
    gives,
    library_of,
    make,
    op,
    parameters,
    takes,
)


@pytest.fixture
def scope():
    return ow.Scope(ow.Graph())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MatMul", "mat_mul"),
        ("AvgPool3D", "avg_pool3d"),
        ("IFFT3D", "ifft3d"),
        ("Conv3DBackpropFilterV2", "conv3d_backprop_filter_v2"),
        ("Conv2DV2", "conv2d_v2"),
        ("HSVToRGB", "hsv_to_rgb"),
        ("L2Loss", "l2_loss"),
        ("Log1p", "log1p"),
        ("AdjustContrastv2", "adjust_contrastv2"),
        ("AccumulateNV2", "accumulate_n_v2"),
        ("Acme>Blur", "acme_blur"),
        ("A", "a"),
        ("already_snake", "already_snake"),
    ],
)
def test_snake_case(name, expected):
    assert names.snake_case(name) == expected


def test_only_keywords_and_three_names_gain_an_underscore_as_parameters(scope):
    inputs = map(takes, ("from", "self", "input", "outputs", "shape", "op", "name"))
    attrs = (attr(name, "int", "i: 1") for name in ("lambda", "scope", "cls", "DstT"))
    made = make(op("Foo", *inputs, *attrs))
    assert parameters(made.Foo.create) == (
        "from_, self_, input, outputs, shape, op, name, "
        "*, lambda_=1, scope_=1, cls_=1, DstT=1"
    )
    built = made.Foo(scope, *[1.0] * 7, lambda_=2, scope_=3, cls_=4)
    assert dict(built.op().attrs) == {"lambda": 2, "scope": 3, "cls": 4, "DstT": 1}


def test_a_name_that_is_fine_keeps_its_spelling_when_another_moves_towards_it():
    made = make(op("Foo", takes("in"), takes("in_"), takes("x"), attr("x", "int")))
    assert parameters(made.Foo.create) == "in__, in_, x, x_"


def test_reserved_properties_gain_an_underscore(scope):
    free = ["output", "index", "count", "graph", "device", "scope"]
    reserved = [*sorted(names.RESERVED_PROPERTIES), "class"]
    built = make(op("Foo", *map(gives, free + reserved))).Foo(scope)
    spelled = free + [f"{name}_" for name in reserved]
    assert tuple(getattr(built, name) for name in spelled) == built.outputs()


@pytest.mark.parametrize("name", sorted(names.OF_AN_OPERAND))
def test_an_output_hides_the_array_method_of_its_name(name):
    made = make(op("Foo", gives(name)))
    ow.kernel(made.Foo)(lambda: [[1.0, 2.0]])
    built = made.Foo(ow.Scope())
    assert getattr(built, name) == built.asOutput()
    assert (len(built), built.asOutput().T.shape) == (1, (2, 1))


def test_the_reserved_lists_cover_what_the_base_classes_have():
    def public(*classes):
        return {name for each in classes for name in dir(each) if name[0] != "_"}

    bases = wrappers.SingleOutputOp, wrappers.ListOutputOp, wrappers.MultiOutputOp
    taken = names.RESERVED_PROPERTIES | names.OF_AN_OPERAND
    assert public(*bases) | {"create"} == taken
    assert set(map(names.snake_case, public(facade.Facade))) == names.RESERVED_ON_FACADE


@pytest.mark.parametrize(
    ("name", "class_name", "method"),
    [
        ("None", "None_", "none"),
        ("Assert", "Assert", "assert_"),
        ("Range", "Range", "range"),
        ("Copy", "Copy", "copy"),
        ("Variable", "Variable", "variable"),
        ("Ops", "Ops_", "ops"),
        ("Constant", "Constant", "constant_"),
        ("Core", "Core", "core_"),
        ("Acme>Blur", "Acme_Blur", "acme_blur"),
        ("A", "A", "a"),
        ("Very" + "Long" * 25, "Very" + "Long" * 25, "very" + "_long" * 25),
    ],
)
def test_an_op_name_gives_a_class_and_a_method(name, class_name, method, scope):
    made = make(op(name))
    assert getattr(made, class_name)(scope).op().type == name
    assert getattr(made.Ops(scope), method)().op().type == name


def test_names_that_would_hide_an_import_still_build(scope):
    made = make((HERE / "awkward.pbtxt").read_text())
    built = made.Ops(scope).any(1.0, 2.0, [3], 2, Any=5.0)
    assert len(built.list) == 2
    assert built.property.dtype is ow.string
    assert built.op().attrs["Any"] == 5
    assert made.T(scope, 1.0).y.dtype is ow.float32
    assert made.Ops(scope).math.inner_().op().type == "Inner"
    assert made.Ops(scope).math.inner.blur().op().type == "Acme>Blur"
    assert all(getattr(made, name).__name__ == name for name in made.__all__)


def test_similar_names_get_files_that_differ_in_more_than_case(scope):
    similar = ["FooBar", "Foobar", "FOOBAR", "Foo_Bar", "Foo>Bar", "Index", "Aux"]
    text = "".join(map(op, similar))
    paths = [path.lower() for path in files_of(text)]
    assert len(set(paths)) == len(paths)
    assert "core/aux_.py" in paths
    made = make(text)
    assert [made.__library__.wrapper(n)(scope).op().type for n in similar] == similar
    assert made.Foo_Bar(scope).op().type == "Foo_Bar"


def test_internal_ops_get_nothing():
    library = library_of(op("While") + op("_While") + op("__Mangled"))
    assert [each.name for each in library.ops] == ["While"]


@pytest.mark.parametrize(
    ("source", "group", "family"),
    [
        ("ops.pbtxt", "core", "ops"),
        ("linalg/sparse/solve.pbtxt", "linalg.sparse", "linalg.sparse.solve"),
        ("my ops/a-b.pbtxt", "my_ops", "my_ops.a_b"),
        ("año/3d.pbtxt", "año", "año.ops_3d"),
        ("import/x.pbtxt", "import_", "import.x"),
        ("docs/x.pbtxt", "docs_", "docs.x"),
        ('"\nimport os --> /x.pbtxt', "import_os_____", "import_os_____.x"),
    ],
)
def test_the_path_gives_the_group_and_the_family(source, group, family):
    wrapper = make(op("Foo"), source=source).Foo
    assert wrapper.__module__.partition(".")[2] == f"{group}.foo"
    assert wrapper._signature.family == family
