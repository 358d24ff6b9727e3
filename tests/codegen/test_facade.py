"""What people meet in the generated Python: names, docs, signatures and errors."""

import inspect
import re
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import opwright as ow
from opwright import generated
from tests.codegen.making import (
    SCALE,
    allowing,
    attr,
    files_of,
    gives,
    load,
    op,
    takes,
)

INDEX = allowing("type: [DT_INT32, DT_INT64]")


@pytest.fixture
def made(opwright):
    """A library whose group `math` has two families."""
    Path("defs/math").mkdir(parents=True)
    Path("defs/math/scale.pbtxt").write_text(SCALE)
    Path("defs/math/other.pbtxt").write_text(op("Other"))
    opwright("generate", "defs", "--out", "out")
    return load("out")


def test_a_method_uses_the_type_variables_of_its_wrapper():
    fields = takes("x", 'type_attr: "Foo"'), attr("Foo", "type", more=INDEX)
    files = files_of(op("Foo", *fields))
    assert "Foo2 = TypeVar(" in files["core/foo.py"]
    assert "x: ow.Input[_core_ops.foo.Foo2]" in files["_facade/_core_f.py"]


def test_a_part_is_imported_when_one_of_its_methods_is_used(made):
    math = made.Ops(ow.Scope(ow.Graph())).math
    assert {"scale", "other"} <= set(dir(math))
    assert math.other().op().type == "Other"
    loaded = [name for name in sys.modules if f"{made.__name__}._facade._math" in name]
    assert loaded == [f"{made.__name__}._facade._math_o"]


def test_a_subclass_reaches_a_method_that_is_not_yet_loaded(made):
    class Doubling(type(made.Ops(ow.Scope()).math)):
        def scale(self, x, factor):
            return super().scale(x, factor=2 * factor)

    ow.kernel("Scale", library=made)(lambda x, factor: x * x.dtype.type(factor))
    assert Doubling(ow.Scope()).scale(1.0, 3).numpy() == 6


def test_errors_name_what_the_user_wrote(made):
    ops = made.Ops(ow.Scope())
    with pytest.raises(TypeError, match=r"^ops\.math\.scale\(\) missing"):
        ops.math.scale()
    with pytest.raises(AttributeError, match=r"^'ops\.math' object has no attribute"):
        ops.math.skale()
    with pytest.raises(AttributeError, match=r"; did you mean ops\.math\.scale\?$"):
        ops.skale()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("concatenate", "array.concat"),
        ("math.argsort", "nn.top_k"),
        ("linalg.inv", "linalg.matrix_inverse"),
        ("math.reduce_sum", "math.sum"),
        ("math.prefix_sums", "math.cumsum"),
        ("nn.cumsum", "math.cumsum"),
        ("maths", "math"),
        ("math.qqqq", None),
    ],
)
def test_a_missing_method_suggests_the_op_that_is_known_by_its_name(typed, meant):
    with pytest.raises(AttributeError) as caught:
        attrgetter(typed)(generated.Ops(ow.Scope()))
    _, _, hint = str(caught.value).partition("; did you mean ")
    assert hint == (f"ops.{meant}?" if meant else "")


def test_a_class_shows_the_parameters_of_create():
    names = list(inspect.signature(generated.InplaceSub).parameters)
    assert names == ["scope", "x", "i", "v"]


def test_create_and_the_method_have_the_whole_docstring():
    method = generated.Ops(ow.Scope()).math.unsorted_segment_prod
    for function in (generated.UnsortedSegmentProd.create, method):
        assert "num_segments: How many rows the result has" in function.__doc__
        text = inspect.getdoc(function)
        assert text == inspect.getdoc(generated.UnsortedSegmentProd)
        sections = re.findall(r"(?m)^(\w+):$", text)
        assert sections == ["Args", "Returns", "Raises", "Examples"]


def test_a_page_says_which_dtypes_no_kernel_computes_with():
    allowed = attr("T", "type", more=allowing("type: [DT_FLOAT, DT_QINT8]"))
    text = op(
        "Foo", takes("x", 'type_attr: "T"'), gives("y", "type: DT_QUINT8"), allowed
    )
    page = files_of(text)["docs/core/Foo.md"]
    assert "| `float32` (a graph may hold `qint8`, which no kernel computes" in page
    assert "| (a graph may hold `quint8`, which no kernel computes" in page


def test_nothing_generated_depends_on_the_runtimes_docs():
    assert not [p for p, text in files_of(SCALE).items() if "runtime-cl" in p + text]
