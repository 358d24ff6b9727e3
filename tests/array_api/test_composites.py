"""`@ow.op(composite=True)` gives NumPy's answer, or an error at the user's line."""

import random
from functools import partial
from typing import TypeVar

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from numpy import zeros
from numpy.typing import NDArray

import opwright as ow
from opwright.generated import Placeholder
from opwright.testing import check_op
from tests.array_api import formulas
from tests.array_api.formulas import FORMULAS, focal_loss

F = TypeVar("F", np.float32, np.float64)
X = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -3.0]])
TABLE = np.array([10.0, 20.0, 30.0])
SHARED = np.random.default_rng(0)


def composite_of(body):
    @ow.op(composite=True)
    def formula(x: NDArray[F]) -> NDArray[F]:
        return body(x)

    return formula


@pytest.mark.parametrize("op", FORMULAS, ids=lambda op: op.__name__)
def test_formulas_from_papers(op):
    arrays = [
        x.astype(float) if x.dtype.kind == "f" else x for x in formulas.samples(6)[op]
    ]
    check_op(op, *arrays)


def test_a_graph_has_the_shape_and_only_built_in_ops(tmp_path):
    graph = ow.Graph()
    p = Placeholder(ow.Scope(graph).withName("p"), np.float32, shape=[None, 3])
    y = focal_loss(p, gamma=1.5, axis=1)
    assert (y.dtype, y.shape) == (np.float32, (None,))
    graph.save(tmp_path / "loss.pb")
    fed = np.float32([[0.2, 0.5, 0.9]])
    got = ow.Session(ow.Graph.load(tmp_path / "loss.pb")).run(y.name, {"p:0": fed})
    np.testing.assert_allclose(got, focal_loss.__wrapped__(fed, None, 1.5, 1), 1e-6)


def test_third_derivatives():
    check_op(focal_loss, abs(X) / 4, gamma=1.5, gradient_order=3)


@ow.op
def cube(x: NDArray[F]) -> NDArray[F]:
    return x**3


ow.shape_rule(cube)(lambda x: x.shape)
ow.vjp(cube)(lambda grad, *, x: 3 * grad * x * x)


def _filled(x):
    out = zeros(x.shape)
    out[:, 1:] = x[:, :-1]
    return out


def _imports_its_own(x):
    import numpy

    return numpy.asarray(x) * numpy.arange(len(x))[:, None]


def _tells_types_apart(x):
    count = 2
    assert isinstance(x, np.ndarray) and isinstance(len(x), int | float)
    return x * count if type(count) is int else x


def _loops(x):
    state, rows = 0, []
    for step in np.arange(len(x)):
        state = np.tanh(state + x[step])
        rows.append(state)
    return np.array(rows)


def _through_the_standard(x):
    xp = x.__array_namespace__()
    return xp.sum(xp.sort(x, descending=True) * xp.arange(3), axis=1)


class _Helper:
    def convert(self, x):
        return np.asarray(x)

    def fill(self, x):
        out = np.zeros(3)
        out[0] = x[0, 0]


_BY_NAME = {"filled": partial(_filled), "table": TABLE}


@pytest.mark.parametrize(
    "body",
    [
        _filled,
        _imports_its_own,
        _tells_types_apart,
        _loops,
        lambda x: _BY_NAME["filled"](x) + _BY_NAME["table"][x.argmax()],
        _Helper().convert,
        lambda x: cube(x + 1) * focal_loss(abs(x) / 4, axis=0) + cube(TABLE),
        lambda x: TABLE[np.argmax(x, 1)] * x.sum(),
        lambda x: x
        * scipy.signal.windows.hann(3)
        * np.polynomial.legendre.leggauss(3)[1],
        lambda x: x * np.random.default_rng(7).normal(size=3),
        lambda x: float(x.max()) * x + max(x.sum(), 0.1) + x[0, 0].item(),
        lambda x: np.ones(2),
    ],
)
def test_python_just_works(body):
    check_op(composite_of(body), X)


def test_a_body_may_use_the_standard():
    assert composite_of(_through_the_standard)(X).tolist() == [-1.5, -5.75]


def _branches(x):
    if x.sum() > 0:
        return x
    return -x


def _writes_its_input(x):
    x *= 2
    return x


def _writes_a_view_of_its_input(x):
    row = x.T
    row[0] = 0
    return x


def _writes_a_reshaped_view(x):
    out = x * 1
    out.reshape(-1)[0] = 0
    return out + 1


def _reads_a_stale_view(x):
    out = x * 1
    flat = out.ravel()
    out[0] = 0
    return flat + 1


def _writes_a_global(x):
    TABLE[0] = x[0, 0]


def _reads_a_stale_diagonal(x):
    out = x * 1
    diagonal = np.diag(out)
    out[0] = 0
    return diagonal + 1


def _writes_through_einsum(x):
    out = x @ x.T
    np.einsum("ii->i", out)[:] = 0
    return out + 1


@pytest.mark.parametrize(
    ("body", "line", "advice"),
    [
        (_branches, "if x.sum() > 0", "np.where"),
        (lambda x: x[0] if x[0, 0] else x, "x[0] if", "np.where"),
        (lambda x: np.kaiser(3, x[0, 0]), "np.kaiser", "numpy.kaiser is not among"),
        (lambda x: scipy.signal.lfilter([1], [1], x), "lfilter", "into a kernel"),
        (lambda x: x.view(np.int64), "x.view", r"\.view is not among"),
        (lambda x: np.median(x, overwrite_input=True), "median", "overwrite_input"),
        (_writes_its_input, "x *= 2", r"the input x.*x = x \+ y"),
        (_writes_a_view_of_its_input, "row[0] = 0", "through a view"),
        (_writes_a_reshaped_view, "out + 1", r"\.copy\(\)"),
        (_reads_a_stale_view, "flat + 1", r"\.copy\(\)"),
        (_writes_a_global, "TABLE[0]", "outside the function"),
        (lambda x: _Helper().fill(x), "out[0] =", "needs an array's value"),
        (lambda x: _Helper().convert(x), "asarray", "calls by name"),
        (_reads_a_stale_diagonal, "diagonal + 1", r"\.copy\(\)"),
        (_writes_through_einsum, "out + 1", r"\.copy\(\)"),
        (lambda x: x + np.random.rand(3), "np.random.rand", "rng"),
        (lambda x: x + np.random.default_rng().random(), "default_rng", "rng"),
        (lambda x: x + SHARED.normal(), "SHARED", "rng"),
        (lambda x: x + random.random(), "random.random", "rng"),
        (lambda x: x + scipy.stats.norm.rvs(), "", "rng"),
        (lambda x: x[2], "x[2]", "out of bounds"),
        (lambda x: x + x.T, "x + x.T", "broadcast"),
        (lambda x: x * 1j, "", "gave complex128"),
    ],
)
def test_refusals_name_the_line_and_the_remedy(body, line, advice):
    with pytest.raises(ow.OpError, match=advice) as caught:
        composite_of(body)(X)
    if line:
        assert f"{__file__}:" in str(caught.value)
        assert line in str(caught.value).splitlines()[-1]


def test_a_loop_over_an_unknown_size_is_refused():
    x = Placeholder(ow.Scope(ow.Graph()), np.float64, shape=[None, 3])
    with pytest.raises(ow.OpError, match="static shape"):
        composite_of(_loops)(x)


def test_check_op_holds_the_op_to_its_body():
    lying = composite_of(lambda x: x if type(x).__name__ == "ndarray" else 2 * x)
    with pytest.raises(AssertionError, match="its body, run on NumPy arrays"):
        check_op(lying, X)


@ow.op(composite=True)
def draws(x: NDArray[F], rng: np.random.Generator) -> NDArray[F]:
    n = len(x)
    return np.stack(
        [
            *(rng.random(n), rng.random(n), rng.uniform(1, 3, n), rng.normal(x + 1, 2)),
            *(rng.integers(5, size=n), rng.exponential(2, n), rng.gumbel(size=n)),
            *(rng.laplace(size=n), rng.logistic(size=n), rng.lognormal(0, 0.3, n)),
            *(rng.binomial(3, 0.3, n), rng.choice(3, n, p=[0.2, 0.1, 0.7])),
            *(rng.permutation(n) / n, rng.choice(2 * n, n, replace=False) / n),
        ]
    )


@pytest.mark.slow
def test_rng_has_numpys_distributions_and_follows_its_seed():
    x = np.zeros(4000)
    got, wanted = draws(x, 0), draws.__wrapped__(x, np.random.default_rng(0))
    for ours, theirs in zip(got, wanted, strict=True):
        assert scipy.stats.ks_2samp(ours, theirs).pvalue > 1e-3
    assert abs(np.corrcoef(got) - np.eye(len(got))).max() < 0.06
    x, generator = x[:5], np.random.default_rng(0)
    assert np.array_equal(draws(x, 1), draws(x, 1))
    for a, b in [(1, 2), (None, None), (generator, generator)]:
        assert not np.array_equal(draws(x, a), draws(x, b))
    check_op(draws, x)


def test_the_generator_may_have_any_name():
    @ow.op(composite=True)
    def dither(x: NDArray[F], gen: np.random.Generator, scale: float) -> NDArray[F]:
        return x + scale * gen.random(x.shape)

    assert 0 < abs(dither(X, 0, 0.1) - X).max() < 0.1


def test_a_kernel_without_a_gradient_mentions_the_option():
    @ow.op
    def double(x: NDArray[F]) -> NDArray[F]:
        return np.tanh(x) * 2

    x = ow.Scope().constant(X)
    with ow.GradientTape() as tape:
        y = double(x)
    with pytest.raises(ow.UnimplementedError, match="composite=True"):
        tape.gradient(y, x)
