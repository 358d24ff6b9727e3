"""Which dtype a Python value takes, and the errors for bad arguments."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops

F32, F64, I32 = (np.ones(2, dtype) for dtype in (np.float32, np.float64, np.int32))


@pytest.mark.parametrize(
    ("build", "dtype"),
    [
        (lambda ops: ops.math.add(F64, 1), np.float64),
        (lambda ops: ops.math.add(0.1, F32), np.float32),
        (lambda ops: ops.math.add(1, 2), np.int32),
        (lambda ops: ops.math.add(1, 2**40), np.int64),
        (lambda ops: ops.math.add(1, 2.0), np.float32),
        (lambda ops: ops.math.add(1, 1e300), np.float64),
        (lambda ops: ops.math.add(1, 1j), np.complex64),
        (lambda ops: ops.math.sqrt(4), np.float32),
        (lambda ops: ops.math.sqrt(2**24 + 1), np.float64),
        (lambda ops: ops.array.identity([True]), np.bool_),
        (lambda ops: ops.array.identity(["é", b"x"]), ow.string),
        (lambda ops: ops.array.identity([np.float64(1), 2]), np.float64),
        (lambda ops: ops.array.identity([ops.constant(1.0), 2]), np.float32),
    ],
)
def test_dtype_of_a_literal(scope, build, dtype):
    assert build(Ops(scope)).dtype is dtype


def test_the_attrs_default_comes_first_if_it_holds_the_value(scope):
    split = Ops(scope).array.split_v
    assert split([1, 2], [1, 1], 0, 2).op().attrs["Tlen"] is np.int64


def test_strings_are_bytes(scope):
    assert scope.constant(np.array(["é"])).numpy().tolist() == ["é".encode()]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda ops: ops.math.add(I32, 2.5), r"AddV2: input y: got 2\.5.*int32.*Cast"),
        (lambda ops: ops.math.add(I32, 2.0), "int32 cannot hold"),
        (lambda ops: ops.math.add(I32, 2**31), "int32 cannot hold"),
        (lambda ops: ops.math.add(F32, 1e300), "float32 cannot hold"),
        (lambda ops: ops.math.add(F32, F64), "got float64; it must be float32.*Cast"),
        (lambda ops: ops.math.add(F32, np.float64(1)), "got float64"),
        (lambda ops: ops.math.sqrt(I32), "Sqrt: input x: got int32; allowed: float16"),
        (lambda ops: ops.math.add(F32, [[1], [1, 2]]), "rows differ in length"),
        (lambda ops: ops.math.add(F32, None), "input y: got None"),
        (lambda ops: ops.math.add(F32, [1, 2, 3]), r"\(2,\) and \(3,\)"),
        (lambda ops: ops.math.sum(F32, 0, keep_dims=1), "keep_dims: got 1"),
        (lambda ops: ops.math.cast(F32, "real"), "DstT: got 'real'"),
        (lambda ops: ops.array.mirror_pad(F32, [[1, 1]], "wrap"), "one of 'REFLECT'"),
        (lambda ops: ops.array.pack(F32), "must be a list of tensors"),
    ],
)
@pytest.mark.parametrize("make_graph", [ow.Graph, lambda: None])
def test_bad_arguments(build, message, make_graph):
    with pytest.raises(ow.InvalidArgumentError, match=message) as raised:
        build(Ops(ow.Scope(make_graph())))
    assert isinstance(raised.value, ValueError)
    assert isinstance(raised.value, ow.OpError)


def test_numpy_gives_no_warning(scope):
    with np.errstate(all="raise"):
        assert np.isinf((scope.constant(F32) / 0.0).numpy()).all()


def test_a_result_too_large_for_memory(scope):
    with pytest.raises(ow.ResourceExhaustedError, match="GiB"):
        Ops(scope).array.fill([2**30, 2**30], 1.0)


def test_a_dtype_that_we_lack(scope):
    with pytest.raises(ow.UnimplementedError, match="qint8"):
        Ops(scope).math.cast(F32, ow.qint8)


@pytest.mark.parametrize("value", [1e-60, [1.0, -1e-44], 1 + 1e-60j])
def test_a_literal_that_would_underflow_is_read_widely(scope, value):
    assert scope.constant(value).numpy().tolist() == value
