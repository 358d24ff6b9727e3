"""Each fast path beside the plain one, on both sides of its threshold."""

import importlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.values.arrays import read_only

from .helpers import lowering_of


class Path(NamedTuple):
    """`run(ops, x)` takes the path if `x`, made of `row`s, is at the threshold.

    The threshold is a module's constant, or that of an op's lowering.
    Each element of `x` counts for `weight` of the threshold's units.
    """

    threshold: str
    row: tuple[int, ...]
    run: Callable
    weight: float = 1
    rtol: float = 0

    @property
    def setting(self):
        if "." not in self.threshold:
            return lowering_of(self.threshold), "threshold"
        module, name = self.threshold.rsplit(".", 1)
        relative = module if module.startswith(".") else f".{module}"
        return importlib.import_module(relative, "opwright.runtime.kernels"), name

    def sample(self, extra_rows=0):
        units = math.prod(self.row) * self.weight
        rows = math.ceil(getattr(*self.setting) / units) + extra_rows
        return np.random.default_rng(0).standard_normal((rows, *self.row), np.float32)

    def results(self, x):
        return [y.numpy() for y in self.run(Ops(ow.Scope()), x).outputs()]


def spoiled(x):
    """With ties, NaNs, infinities and zeros of both signs."""
    specials = np.resize(np.float32([np.nan, np.inf, -np.inf, -0.0, 0.0]), x.shape)
    return np.where(x > 3, specials, x.round(1))


def scrambled(x):
    """Integers, some with the bits of a signalling NaN."""
    return np.where(x > 1, np.int32(0x7F800001), x.view(np.int32))


def ids(x, stop):
    return (abs(x.reshape(-1)) * 1e5).astype(np.int32) % stop


def pad_rows(ops, x, shape):
    splits = np.append(np.minimum(np.arange(len(x)) ** 2 // 40, len(x)), len(x))
    default = np.float32(7)
    return ops.ragged.ragged_tensor_to_tensor(
        shape, x, default, [splits], ["ROW_SPLITS"]
    )


def max_pool_gradient(ops, x):
    x, grad = -spoiled(x * 9), x[:, ::2, ::2]
    return ops.nn.max_pool_grad_v1(x, grad, grad, [1, 3, 3, 1], [1, 2, 2, 1], "SAME")


def uniform(ops, x, dtype):
    return ops.random.stateless_random_uniform_v1([x.size], [1, 2], dtype=dtype)


def sparse_product(ops, x):
    indices = np.stack([ids(x, 701), ids(x, 5)], 1)
    b = np.resize(COLUMNS, (96, 5))
    return ops.sparse.sparse_tensor_dense_mat_mul(
        indices, x, [800, 5], b, adjoint_b=True
    )


SPLIT = "..compute.splitting.SPLIT_FROM"
COLUMNS = np.arange(96, dtype=np.float32)
PATHS = {
    "add": Path("AddV2", (96,), lambda ops, x: ops.math.add(x, x)),
    "scalar": Path("Sub", (96,), lambda ops, x: ops.math.sub(2.0, x)),
    "by column": Path("RealDiv", (3, 96), lambda ops, x: ops.math.real_div(x, COLUMNS)),
    "by row": Path(
        "Less", (3, 96), lambda ops, x: ops.math.less(x[:, :1, :1].copy(), x)
    ),
    "rank grows": Path(
        "Mul", (96,), lambda ops, x: ops.math.mul(x, [[[1.0]], [[2.0]]])
    ),
    **{
        f"cumsum {axis} {flag}": Path(
            "math.scan.COMPILED_FROM",
            (1, 70),
            lambda ops, x, axis=axis, flag=flag: ops.math.cumsum(
                x, axis, exclusive=flag, reverse=axis == -1 or flag
            ),
        )
        for axis in (0, 1, -1)
        for flag in (False, True)
    },
    "overlapping max pool gradient": Path(
        "nn._pooling.COMPILED_FROM", (9, 8, 5), max_pool_gradient
    ),
    "relu6": Path("Relu6", (96,), lambda ops, x: ops.nn.relu6(spoiled(x * 3))),
    "pad": Path(
        "Pad",
        (9, 40),
        lambda ops, x: ops.array.pad_v1(x, [[1, 0], [0, 0], [2, 3]]),
    ),
    **{
        f"transpose {axes}": Path(
            "Transpose",
            (9, 40),
            lambda ops, x, axes=axes: ops.array.transpose(spoiled(x), axes),
        )
        for axes in ([0, 1, 2], [1, 0, 2], [-1, 0, 1], [1, 2, 0])
    },
    **{
        f"{name} of {dtype}": Path(
            name.title().replace("_", ""),
            (97,),
            lambda ops, x, name=name, dtype=dtype: getattr(ops.bitwise, name)(
                scrambled(x).astype(dtype), scrambled(x[:1] + 1).astype(dtype)
            ),
        )
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor")
        for dtype in ("int32", "uint32", "int16")
    },
    "sin": Path(SPLIT, (97,), lambda ops, x: ops.math.sin(x)),
    "double": Path(SPLIT, (97,), lambda ops, x: ops.math.log(x.astype(float))),
    "tanh": Path("Tanh", (97,), lambda ops, x: ops.math.tanh(x), rtol=1e-6),
    "rsqrt": Path("Rsqrt", (97,), lambda ops, x: ops.math.rsqrt(spoiled(x))),
    "softsign": Path("Softsign", (97,), lambda ops, x: ops.nn.softsign(spoiled(x))),
    "relu": Path("Relu", (96,), lambda ops, x: ops.nn.relu(spoiled(x))),
    "attr": Path("LeakyRelu", (96,), lambda ops, x: ops.nn.leaky_relu(x, alpha=0.3)),
    "half": Path(SPLIT, (96,), lambda ops, x: ops.nn.elu(x.astype(np.float16))),
    "select": Path("SelectV2", (96,), lambda ops, x: ops.math.select(x > 0, x, 1.0)),
    "select either": Path(
        "SelectV2", (96,), lambda ops, x: ops.math.select(x > 0, x, -x)
    ),
    "select scalars": Path(
        "SelectV2", (96,), lambda ops, x: ops.math.select(x > 0, 1, 2)
    ),
    "select whole": Path(
        "SelectV2", (96,), lambda ops, x: ops.math.select(False, -x, x)
    ),
    "select columns": Path(
        "SelectV2", (96,), lambda ops, x: ops.math.select(COLUMNS > 9, x, COLUMNS)
    ),
    "select wide": Path(
        SPLIT, (96,), lambda ops, x: ops.math.select(x > 0, x.astype(complex), 1j)
    ),
    "cast": Path(SPLIT, (96,), lambda ops, x: ops.math.cast(x, np.int8)),
    "to half": Path("Cast", (96,), lambda ops, x: ops.math.cast(x, np.float16)),
    "argmax": Path(SPLIT, (96,), lambda ops, x: ops.math.arg_max(spoiled(x), -1)),
    "sum": Path("Sum", (96,), lambda ops, x: ops.math.sum(x, 1), rtol=1e-6),
    "softmax double": Path(
        SPLIT, (2, 50), lambda ops, x: ops.nn.softmax(x.astype(np.float64))
    ),
    "softmax": Path("Softmax", (2, 50), lambda ops, x: ops.nn.softmax(x), rtol=1e-6),
    "concat": Path(
        "ConcatV2", (3, 8), lambda ops, x: ops.array.concat([x, x[:, :1]], -2)
    ),
    "sparse product": Path(
        "sparse._product.COMPILED_FROM", (), sparse_product, weight=96, rtol=1e-6
    ),
    "log softmax": Path(SPLIT, (50,), lambda ops, x: ops.nn.log_softmax(x)),
    "gather": Path(
        SPLIT, (2, 8), lambda ops, x: ops.array.gather(x, ids(x[:, 0, 0], len(x)), 0)
    ),
    **{
        f"gather {width} of {dtype}": Path(
            "common.gathering.SPLIT_FROM",
            (width,),
            lambda ops, x, dtype=dtype: ops.array.gather(
                scrambled(x).astype(dtype), ids(x[:, 0], len(x)), 0
            ),
        )
        for width, dtype in [
            *((width, "int32") for width in (64, 65, 9000)),
            *((width, "uint8") for width in (257, 260)),
            (40, "float64"),
        ]
    },
    "uniform": Path(SPLIT, (7,), lambda ops, x: uniform(ops, x, np.float32)),
    "uniform double": Path(SPLIT, (7,), lambda ops, x: uniform(ops, x, np.float64)),
    "unique": Path(
        "array.search.COMPILED_FROM",
        (),
        lambda ops, x: ops.array.unique_with_counts_v1(ids(x, 5000) - 99),
    ),
    "top k": Path(
        "nn.ranking.COMPILED_FROM", (500,), lambda ops, x: ops.nn.top_k(spoiled(x), 5)
    ),
    "top all": Path(
        "nn.ranking.COMPILED_FROM", (9,), lambda ops, x: ops.nn.top_k(spoiled(x), 9)
    ),
    "quantize": Path(
        "FakeQuantWithMinMaxArgs",
        (9,),
        lambda ops, x: ops.quantization.fake_quant_with_min_max_args(
            spoiled(x), min=-1.1, max=2.0
        ),
    ),
    "quantize dividing": Path(
        "FakeQuantWithMinMaxVars",
        (9,),
        lambda ops, x: ops.quantization.fake_quant_with_min_max_vars(x, -1.1, 2.0),
    ),
    "products": Path(
        "BatchMatMulV2",
        (2, 96, 64),
        lambda ops, x: ops.math.batch_mat_mul_v2(x, x, adj_y=True),
        weight=96,
        rtol=1e-5,
    ),
    "convolution": Path(
        "Conv2D",
        (7, 9, 5),
        lambda ops, x: ops.nn.conv2d(
            x, np.resize(COLUMNS, (3, 2, 5, 8)), [1, 2, 1, 1], "SAME"
        ),
        weight=6,
        rtol=1e-5,
    ),
    "pad rows": Path(
        "ragged.conversion.MASKED_FROM", (), lambda ops, x: pad_rows(ops, x, [1100, -1])
    ),
    "pad many rows": Path(
        "ragged._padding.COMPILED_FROM",
        (2, 3),
        lambda ops, x: pad_rows(ops, x, [-1, 70, 2, 3]),
    ),
    "crop rows": Path(
        "ragged.conversion.MASKED_FROM", (), lambda ops, x: pad_rows(ops, x, [-1, 3])
    ),
}
each_path = pytest.mark.parametrize("path", PATHS.values(), ids=PATHS)
FORMS = {
    "below": lambda path: path.sample(-1),
    "at": lambda path: path.sample(),
    "strided": lambda path: path.sample(1).repeat(2, -1)[..., ::2],
    "transposed": lambda path: np.asfortranarray(path.sample(1)),
    "read-only": lambda path: read_only(path.sample(1)),
    "empty": lambda path: path.sample()[:0],
}


def assert_same(got, wanted, rtol=0):
    for mine, theirs in zip(got, wanted, strict=True):
        if rtol:
            atol = rtol * abs(theirs).max(initial=0)
            np.testing.assert_allclose(mine, theirs, rtol, atol, strict=True)
        else:
            np.testing.assert_array_equal(mine, theirs, strict=True)


@each_path
@pytest.mark.parametrize("form", FORMS)
def test_equals_the_plain_path(monkeypatch, path, form):
    x = FORMS[form](path)
    before, got = x.copy(), path.results(x)
    monkeypatch.setattr(*path.setting, math.inf)
    assert_same(got, path.results(x), path.rtol)
    np.testing.assert_array_equal(x, before)


@each_path
def test_any_number_of_threads_gives_the_same_bits(monkeypatch, path):
    x, results = path.sample(3), set()
    for count in "1", "2", "5":
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", count)
        results.add(b"".join(y.tobytes() for y in path.results(x)))
    assert len(results) == 1


def test_even_the_signs_of_nans_are_the_same_for_any_number_of_threads(monkeypatch):
    nans, results = np.full(2**21 + 1237, np.nan, np.float32), set()
    for count in "1", "2", "4":
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", count)
        results.add(Ops(ow.Scope()).math.add(nans, -nans).numpy().tobytes())
    assert len(results) == 1


def test_several_python_threads_at_once():
    work = [(path, path.sample()) for path in PATHS.values()]
    wanted = [path.results(x) for path, x in work]
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(path.results, x) for path, x in work * 2]
    for future, results in zip(futures, wanted * 2, strict=True):
        assert_same(future.result(), results)


def test_half_precision_casts_have_numpys_bits():
    ops = Ops(ow.Scope())
    halves = np.tile(np.arange(2**16, dtype=np.uint16), 8).view(np.float16)
    floats = ops.math.cast(halves, np.float32).numpy()
    is_nan = np.isnan(halves)  # the processor makes a signalling NaN quiet
    assert floats[~is_nan].tobytes() == halves[~is_nan].astype(np.float32).tobytes()
    assert np.isnan(floats[is_nan]).all()
    # Every float16, the ties between them, their neighbours, and random bits.
    offsets = np.int32([0, 1, -1, 0xFFF, 0x1000, 0x1001, 0x2000, 0x4000]).repeat(2**16)
    noise = np.random.default_rng(0).integers(-(2**31), 2**31, 2**18, np.int32)
    x = np.append(floats.view(np.int32) + offsets, noise).view(np.float32)
    x = x[~np.isnan(x)]
    with np.errstate(all="ignore"):
        wanted = x.astype(np.float16)
    assert ops.math.cast(x, np.float16).numpy().tobytes() == wanted.tobytes()
    nans = np.resize(np.int32([0x7F800001, -1]), 2**19).view(np.float32)
    assert np.isnan(ops.math.cast(nans, np.float16).numpy()).all()


@pytest.mark.parametrize(
    "name",
    [
        "Exp",
        "Expm1",
        "Log",
        "Log1p",
        "Sigmoid",
        "Tanh",
        "Erf",
        "Erfc",
        "Elu",
        "Selu",
        "Softplus",
    ],
)
def test_large_functions_are_accurate_over_the_whole_range(name):
    bits = np.random.default_rng(0).integers(-(2**31), 2**31, 2**19, np.int32)
    edges = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1])
    x = np.concatenate(
        [bits.view(np.float32), np.linspace(-12, 12, 2**18, dtype="f"), edges]
    )
    op = getattr(ow.generated, name)
    with np.errstate(all="ignore"):
        wanted = op.create(ow.Scope(), x.astype(float)).numpy().astype(np.float32)
    got, tiny = op.create(ow.Scope(), x).numpy(), np.finfo(np.float32).tiny
    np.testing.assert_allclose(got, wanted, 1e-5 if name == "Erfc" else 1e-6, tiny)


@pytest.mark.parametrize("width", [1, 3, 50, 600_000])
@pytest.mark.parametrize("scale", [1, 30, 1e30])
def test_large_softmax_is_accurate_in_every_element(width, scale):
    x = np.resize(PATHS["softmax"].sample(), (600_000 // width, width)) * scale
    weights = np.exp((x - x.max(-1, keepdims=True)).astype(np.float64))
    wanted = weights / weights.sum(-1, keepdims=True)
    got = Ops(ow.Scope()).nn.softmax(x).numpy()
    smallest = np.finfo(np.float32).smallest_subnormal
    np.testing.assert_allclose(got, wanted, rtol=5e-6, atol=smallest)


def test_large_softmax_treats_special_values_as_a_small_one_does():
    values = np.float32([np.nan, -np.nan, np.inf, -np.inf, -1e9, -2, -0.0, 0, 3e38])
    rows = np.stack(np.meshgrid(values, values, values), -1).reshape(-1, 3)
    softmax = Ops(ow.Scope()).nn.softmax
    got = softmax(np.tile(rows, (300, 1))).numpy()[: len(rows)]
    np.testing.assert_allclose(got, softmax(rows).numpy(), rtol=1e-6)


def test_a_large_cast_to_the_same_dtype_copies_nothing():
    x = PATHS["cast"].sample()
    assert np.shares_memory(Ops(ow.Scope()).math.cast(x, np.float32).numpy(), x)


def test_an_error_in_any_block_is_reported():
    divisors = np.ones(PATHS["add"].sample().size, np.int32)
    divisors[-1] = 0
    with pytest.raises(ow.InvalidArgumentError, match=r"FloorDiv.*(zero|0)"):
        Ops(ow.Scope()).math.floor_div(divisors, divisors)


@pytest.mark.parametrize(("rows", "length"), [(3200, 16), (801, 64), (33, 4096)])
def test_spectra_of_many_rows(rows, length):
    x = np.random.default_rng(0).standard_normal((rows, 1, length + 3), np.float32)
    rfft = Ops(ow.Scope()).signal.rfft
    wanted = np.fft.rfft(x.astype(float), length).astype(np.complex64)
    got = rfft(x, [length]).numpy()
    np.testing.assert_allclose(got, wanted, 0, 2e-6 * length**0.5, strict=True)
    x[-1, 0, 1] = np.inf
    assert rfft(x, [length]).numpy()[-1, 0, 0] == np.inf


@pytest.mark.parametrize("size", [3, 4, 5, 130])
def test_cholesky_of_a_large_batch(size):
    random = np.random.default_rng(0)
    samples = random.standard_normal((500_000 // size**2 + 1, size, 4 * size))
    x = samples @ samples.mT
    wanted = np.linalg.cholesky(x)
    x[0, -1, -1], wanted[0] = -1, np.tril(np.full((size, size), np.nan))
    got = Ops(ow.Scope()).linalg.cholesky(np.tril(x)).numpy()
    np.testing.assert_allclose(got, wanted, atol=1e-11)
