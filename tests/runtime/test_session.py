import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Placeholder


@pytest.fixture
def x(graph):
    return Placeholder.create(ow.Scope(graph).withName("x"), np.float32, shape=[None])


def test_fetches_and_feeds_are_operands_or_names(graph, ops, x):
    y = ops.withName("y").math.mul(x, 2.0)
    with ow.Session(graph) as session:
        results = session.run([y, "y", "y:0", ops.no_op()], {"x:0": [1.0]})
        assert results == [[2], [2], [2], None]
        assert session.run(y, {x: np.ones(1, np.float32)}).tolist() == [2]
    with pytest.raises(ow.FailedPreconditionError, match="closed"):
        session.run(y, {x: [1.0]})


def test_only_what_is_needed_runs(graph, ops, x):
    ops.assert_(False, ["never"])
    doubled = x * 2.0
    assert ow.Session(graph).run(doubled + 1.0, {doubled: [5.0]}) == [6]


def test_control_dependencies_run(graph, ops):
    guarded = ops.withControlDependencies([ops.assert_(False, ["guard"])])
    with pytest.raises(ow.InvalidArgumentError, match=r"node 'Assert'.*guard"):
        ow.Session(graph).run(guarded.array.identity(1))


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, r"Placeholder 'x' needs a feed of dtype float32 and shape \(None,\)"),
        ({"x": [[1.0]]}, r"'x:0' takes float32 of shape \(None,\): got shape \(1, 1\)"),
        ({"x": np.ones(1, int)}, "got int64"),
        ({"x": [1.0], "x:0": [1.0]}, "fed twice"),
        ({"xx": [1.0]}, "no operation 'xx'; did you mean 'x'"),
        ({"x:1": [1.0]}, "has 1 outputs"),
    ],
)
def test_bad_feeds(graph, x, feeds, message):
    with pytest.raises(ow.InvalidArgumentError, match=message):
        ow.Session(graph).run(x + 1.0, feeds)


@pytest.mark.parametrize(
    ("given", "wanted", "refusal"),
    [
        (np.float64([0.1]), np.float32, None),
        (np.float16([2]), np.float64, None),
        (np.complex128([1j]), np.complex64, None),
        (np.int64([0, 255]), np.uint8, None),
        (np.int64([]), np.int32, None),
        (np.int64([1, 2**31]), np.int32, "2147483648, which does not fit"),
        (np.int8([-1]), np.uint64, "-1, which does not fit"),
        (np.float32([1]), np.int32, "got float32"),
        (np.complex64([1]), np.float64, "got complex64"),
    ],
)
def test_a_feed_is_cast_within_its_kind(graph, ops, given, wanted, refusal):
    x = ops.placeholder(wanted)
    if refusal:
        with pytest.raises(ow.InvalidArgumentError, match=refusal):
            ow.Session(graph).run(x, {x: given})
    else:
        found = ow.Session(graph).run(x, {x: given})
        np.testing.assert_array_equal(found, given.astype(wanted), strict=True)


def test_a_fetch_from_elsewhere(graph, scope):
    with pytest.raises(ow.InvalidArgumentError, match="is eager"):
        ow.Session(graph).run(scope.constant(1))


def test_a_kernels_error_names_its_node(graph, ops, x):
    picked = ops.withName("pick").array.gather(x, 5, 0)
    with pytest.raises(ow.InvalidArgumentError, match=r"node 'pick' \(GatherV2\)"):
        ow.Session(graph).run(picked, {x: [1.0]})


@pytest.mark.parametrize("optimize", [False, True])
def test_intermediates_are_freed(graph, x, optimize):
    y, feed = x, np.ones(250_000, np.float32)
    for _ in range(50):
        y = ow.generated.Abs.create(ow.Scope(graph), y + 1.0)
    ow.Session(graph).run(y, {x: feed[:50_000]})  # loads the compiler
    tracemalloc.start()
    result = ow.Session(graph, optimize=optimize).run(y, {x: feed})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result[0] == 51
    assert peak < 4 * feed.nbytes


@pytest.mark.slow
def test_a_chain_of_100_000_nodes(graph, ops, x, tmp_path):
    y = x
    for _ in range(100_000):
        y = ops.math.add(y, x)
    graph.save(tmp_path / "chain.pb")
    loaded = ow.Graph.load(tmp_path / "chain.pb")
    assert loaded.output(y.name).shape == (None,)
    for each in (graph, loaded):
        assert ow.Session(each).run(y.name, {"x": [1.0]}) == [100_001]


def test_threads_share_a_session(graph, x):
    y, session = x * x + 1.0, ow.Session(graph)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: session.run(y, {x: [n] * 999})[0], range(200))
    assert list(results) == [n * n + 1 for n in range(200)]


def test_unknown_engine(graph):
    with pytest.raises(ow.InvalidArgumentError, match='"numpy" or "tensorflow"'):
        ow.Session(graph, engine="jax")
    with pytest.raises(ow.InvalidArgumentError, match="a target needs"):
        ow.Session(graph, target="grpc://127.0.0.1:1")
