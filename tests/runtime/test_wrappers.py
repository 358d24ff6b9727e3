"""The forms of wrappers, and what an Output and an Operation tell."""

import inspect
import subprocess
import sys

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.generated import (
    AddV2,
    Cast,
    IdentityN,
    NoOp,
    Ops,
    Placeholder,
    Sum,
    Unique,
    Zeros,
)
from opwright.generated.math import UnsortedSegmentProd


def test_one_output_is_an_operand(scope):
    prod = UnsortedSegmentProd.create(scope, [[1, 2], [5, 6], [4, 3]], [0, 1, 0], 2)
    assert isinstance(prod, ow.Operand)
    assert prod.asOutput() == prod.as_output() == prod.output == prod.outputs()[0]
    assert prod.op() is prod.operation is prod.node()
    assert np.asarray(prod).tolist() == prod.numpy().tolist() == [[4, 6], [5, 6]]


def test_constructor_and_facade_equal_create(scope):
    assert UnsortedSegmentProd(scope, [2, 3], [0, 0], 1).numpy() == [6]
    assert Ops(scope).math.unsorted_segment_prod([2, 3], [0, 0], 1).numpy() == [6]
    assert Ops(scope).withName("c").constant(2.0).name == "c:0"


def test_create_has_inputs_then_required_then_optional_attrs():
    parameters = inspect.signature(Cast.create).parameters
    assert list(parameters) == ["scope", "x", "DstT", "Truncate"]
    assert parameters["Truncate"].kind is inspect.Parameter.KEYWORD_ONLY
    assert parameters["Truncate"].default is False


def test_list_output_is_a_sequence(scope):
    both = IdentityN.create(scope, [[1.5], "a"])
    assert len(both) == 2
    assert list(both) == both.output == [both[0], both[-1]] == both[:]
    assert [x.dtype for x in both] == [np.float32, ow.string]


def test_several_outputs_unpack(scope):
    unique = Unique.create(scope, [5, 5, 7])
    y, idx = unique
    assert (y, idx) == (unique.y, unique.idx) == unique.outputs()
    assert not hasattr(unique, "asOutput")
    with pytest.raises(ow.InvalidArgumentError, match="pass one of its outputs"):
        AddV2.create(scope, unique, 1)


def test_no_output_is_a_control_dependency(graph):
    first = NoOp.create(ow.Scope(graph))
    second = NoOp.create(ow.Scope(graph).withControlDependencies([first]))
    assert first.outputs() == ()
    assert second.op().control_inputs == (first.op(),)


def test_equality_follows_the_operation(scope):
    one, other = AddV2(scope, 1, 2), AddV2(scope, 1, 2)
    assert one == one.asOutput() and one != other
    assert len({one, one.asOutput(), other}) == 2


@pytest.mark.parametrize("other", [3, 3.0, np.array([3]), np.int32(3), [3]])
def test_comparing_values_points_to_equal(scope, other):
    for operand in (AddV2(scope, 1, 2), IdentityN(scope, [1])):
        with pytest.raises(ow.InvalidArgumentError, match="Equal"):
            operand == other  # noqa: B015


def test_composite_builds_in_a_sub_scope(graph):
    scope = ow.Scope(graph)
    dims = scope.withName("dims").constant([2])
    zeros = Zeros.create(scope.withSubScope("test"), dims, np.float32)
    names = [operation.name for operation in graph.operations]
    assert names == ["dims", "test/Zeros/Zero", "test/Zeros/Fill"]
    assert zeros.op() is graph.operation("test/Zeros/Fill")
    assert zeros.shape == (2,)


@pytest.mark.parametrize("dims", [[-1], [[1, 2]]])
@pytest.mark.parametrize("make_graph", [ow.Graph, lambda: None])
def test_zeros_refuses_bad_dims(dims, make_graph):
    with pytest.raises(ow.InvalidArgumentError, match=r"Zeros.*dims"):
        Zeros.create(ow.Scope(make_graph()), dims, np.float32)


def test_output_and_operation_describe_themselves(graph):
    scope = ow.Scope(graph).withSubScope("layer")
    x = Placeholder.create(scope.withName("x"), dtype=np.float32, shape=[None, 3])
    total = Sum.create(scope, x, 1, keep_dims=True)
    assert (x.name, x.dtype, x.shape) == ("layer/x:0", np.float32, (None, 3))
    assert Placeholder.create(scope, np.float32).shape is None
    operation = total.op()
    assert (operation.name, operation.type) == ("layer/Sum", "Sum")
    assert (operation.inputs[0], operation.outputs) == (x, (total,))
    assert operation.attrs == {"keep_dims": True, "T": np.float32, "Tidx": np.int32}
    assert repr(x.asOutput()) == "<Output 'layer/x:0' dtype=float32 shape=(None, 3)>"
    assert repr(operation) == "<Operation 'layer/Sum' type=Sum>"


@pytest.mark.parametrize("convert", [bool, float, int, np.asarray])
def test_values_exist_only_eagerly(scope, graph, convert):
    assert convert(AddV2(scope, 0.5, 0.5)) == 1
    with pytest.raises(ow.InvalidArgumentError, match=r"Session\.run"):
        convert(AddV2(ow.Scope(graph), 0.5, 0.5))


def test_dtypes_are_numpy_types():
    assert (ow.float32, ow.bool, ow.half) == (np.float32, np.bool_, np.float16)
    assert np.dtype(ow.bfloat16).name == "bfloat16"
    assert np.dtype(ow.string) == np.dtype(ow.variant) == object


def test_lazy_packages_complete():
    assert {"Scope", "float32"} <= set(dir(ow))
    assert {"Zeros", "Ops", "math"} <= set(dir(generated))
    assert "UnsortedSegmentProd" in dir(generated.math)
    with pytest.raises(AttributeError, match="did you mean 'Zeros'"):
        generated.Zeroes  # noqa: B018


def test_one_op_loads_only_its_own_modules():
    program = (
        "import sys, opwright as ow; from opwright.generated import InplaceSub;"
        "InplaceSub(ow.Scope(), [1.0], [0], [1.0]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {name.removeprefix("opwright.") for name in loaded}
    assert {n for n in ours if n.startswith("generated.")} == {
        "generated.array",
        "generated.array.inplace_sub",
    }
    assert {n for n in ours if "runtime.kernels." in n and ".common" not in n} == {
        "runtime.kernels.array",
        "runtime.kernels.array.inplace",
    }
    heavy = {"numba", "scipy", "ml_dtypes", "jinja2", "black", "google.protobuf"}
    assert not heavy & set(loaded)
