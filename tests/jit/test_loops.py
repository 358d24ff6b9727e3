"""The compiled loops beside NumPy in float64: edges, tails, processors and threads."""

import functools
import inspect
import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.special

from opwright.runtime.compute.buffer_pool import pooled_empty
from opwright.runtime.jit import processor, thread_pool
from opwright.runtime.jit.executable import Executable
from opwright.runtime.jit.loops import elementwise, gemm, packing, transposes
from opwright.runtime.jit.loops.formulas import AS_PRODUCED, COPY, Epilogue
from opwright.runtime.jit.lowering import Lowering
from opwright.runtime.jit.tensors import RFFT, Matmul, apply

from .helpers import executable_of, floats, python, run


def dense(x, weights, bias):
    return apply("at_least", Matmul(x, weights, 0, 1) + bias, 0)


def assert_dense(rows, terms, columns, invariant=False):
    x, weights, bias = (
        floats(rows, terms),
        floats(terms, columns, seed=1),
        floats(columns),
    )
    wanted = np.maximum(x.astype(float) @ weights + bias, 0)
    got = run(dense, x, weights, bias, invariant=invariant)
    np.testing.assert_allclose(got, wanted, atol=1e-5 * terms**0.5)
    return got


@pytest.mark.parametrize("shape", [(6, 4, 4), (6, 2, 8), (6, 4, 16), (1, 8, 8)])
def test_sizes_around_a_tile(monkeypatch, shape):
    """LLVM splits a vector that is too wide, so every tile runs on any processor."""
    tile = gemm.Microkernel(*shape)
    usual = assert_dense(13, 7, 37)
    monkeypatch.setattr(gemm, "_microkernels", lambda: [tile])
    monkeypatch.setattr(packing, "processor", lambda: tile)
    around = [
        {1, max(n - 1, 1), n, n + 1, 2 * n + 1} for n in (tile.rows, tile.columns)
    ]
    for rows, terms, columns in itertools.product(around[0], (1, 5), around[1]):
        assert_dense(rows, terms, columns)
    np.testing.assert_array_equal(assert_dense(13, 7, 37), usual)


@pytest.mark.parametrize("sizes", [(500, 40, 70), (50, 1025, 200), (3, 1537, 64)])
@pytest.mark.parametrize("invariant", [False, True])
def test_products_of_many_chunks(sizes, invariant):
    assert_dense(*sizes, invariant)


@pytest.mark.parametrize("rows", [80, 81])
def test_transposed_factors(rows):
    def product(x, y):
        return Matmul(x.transpose([0, 2, 1]), y.transpose([0, 2, 1]), 1, 1)

    x, y = floats(2, 9, rows), floats(2, 150, 9)
    np.testing.assert_allclose(run(product, x, y), x.mT @ y.mT, atol=1e-5)


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_transposes_around_a_square(axes):
    for shape in itertools.product([1, 4, 15, 16, 17, 50], repeat=3):
        x = floats(*shape)
        got = run(lambda x: x.transpose(axes), x)
        np.testing.assert_array_equal(got, x.transpose(axes))


def test_a_transpose_into_part_of_a_result():
    def padded(x):
        return x.flipped([0]).transpose([1, 0]).pad(((1, 2), (3, 0)))

    x = floats(35, 19)
    np.testing.assert_array_equal(run(padded, x), np.pad(x[::-1].T, ((1, 2), (3, 0))))


def test_a_kernel_reads_a_transpose_where_it_lies(monkeypatch):
    x, given, plain = floats(5, 6, 7).transpose(1, 2, 0), [], Executable.run
    monkeypatch.setattr(
        Executable,
        "run",
        lambda self, arrays: given.extend(arrays) or plain(self, arrays),
    )
    np.testing.assert_array_equal(
        Lowering(lambda x: x * 2).run([x], {}, np.float32), x * 2
    )
    assert given[0].flags.c_contiguous and np.shares_memory(given[0], x)


def test_a_long_sum_does_not_drift():
    x = np.full((2**16, 8), 0.1, np.float32)
    got = run(lambda x: x.reduce("sum", [0]), x)
    np.testing.assert_allclose(got, x.sum(0, float, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("exp", np.exp),
        ("expm1", np.expm1),
        ("log", np.log),
        ("log1p", np.log1p),
        ("tanh", np.tanh),
        ("tan", np.tan),
        ("sigmoid", scipy.special.expit),
        ("erf", scipy.special.erf),
        ("erfc", scipy.special.erfc),
    ],
)
def test_functions_keep_their_relative_error_in_the_tails(name, exact):
    sizes = [np.geomspace(1e-44, 3e38, 9000), np.linspace(0, 110, 90_001)]
    x = np.concatenate([*sizes, [np.inf, np.nan]]).astype(np.float32)
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        wanted = exact(x.astype(float)).astype(np.float32)
    got = run(functools.partial(apply, name), x)
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=3e-45)
    np.testing.assert_array_equal(np.signbit(got[x == 0]), np.signbit(wanted[x == 0]))


@pytest.mark.parametrize("width", [2, 7, 8, 9, 15, 16, 17, 100])
def test_rows_of_every_width(width):
    def softmax(x):
        weights = apply("exp", x - x.reduce("max", [-1]))
        return weights / weights.reduce("sum", [-1])

    x = floats(3, 700, width)
    x[0, 0, -1], x[0, 1, 0], x[0, 2, 0] = np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        wanted = scipy.special.softmax(x.astype(float), -1)
    np.testing.assert_allclose(run(softmax, x), wanted, rtol=1e-5)
    np.testing.assert_array_equal(run(lambda x, y: x * y, x, x[1, 1]), x * x[1, 1])


def test_a_view_that_leaves_its_memory_is_refused():
    with pytest.raises(IndexError, match="leaves"):
        run(lambda x: x.windows((3,), (3,), (1,), (1,)), floats(1, 4, 1))
    with pytest.raises(TypeError, match="expected 4 float32"):
        executable_of(lambda x: x + 1, floats(4)).run([floats(3)])


def test_memory_between_tasks_is_used_again():
    def layers(x, weights):
        return functools.reduce(lambda x, _: Matmul(x, weights, 0, 1), range(9), x)

    x = floats(64, 64)
    assert (
        executable_of(layers, x, x, invariant=True).instantiate(()).arena_bytes
        == 2 * x.nbytes
    )


def test_a_result_is_recycled_only_when_no_view_of_it_is_left():
    def address(x):
        return x.ctypes.data

    shape = (5, 2**15 + 1)
    row = pooled_empty(shape)[0].view(np.int32)
    first, other = address(row), pooled_empty(shape)
    assert address(other) != first
    del row
    assert address(pooled_empty(shape)) == first


def test_spectra():
    x = floats(37, 32)
    got = run(RFFT, x).view(np.complex64)
    np.testing.assert_allclose(got, np.fft.rfft(x.astype(float)), atol=1e-5)


def test_floor_is_exact():
    x = np.float32([0, 1e-40, 0.3, 0.5, 1, 2.5, 2**23 - 0.5, 2**23 + 1, np.inf, np.nan])
    x = np.concatenate([x, -x])
    assert run(functools.partial(apply, "floor"), x).tobytes() == np.floor(x).tobytes()


def test_any_threads_give_the_same_bits(monkeypatch):
    arrays = floats(300, 200), floats(200, 100), floats(100)
    program, results = executable_of(dense, *arrays), set()
    for threads in "1", "2", "5":
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
        with ThreadPoolExecutor(3) as pool:
            results |= {y.tobytes() for (y,) in pool.map(program.run, [arrays] * 30)}
    assert len(results) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_threads_of_its_own():
    wanted = assert_dense(500, 40, 70)
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(int(not np.array_equal(assert_dense(500, 40, 70), wanted)))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    "target",
    [
        processor.Processor("aarch64-unknown-linux-gnu", "generic", "+neon"),
        processor.Processor("arm64-apple-darwin", "apple-m1", "+neon"),
        processor.Processor("x86_64-pc-windows-msvc", "x86-64-v4", "+avx512f"),
    ],
)
def test_the_loops_compile_for_other_processors(monkeypatch, target):
    monkeypatch.setattr(thread_pool, "processor", lambda: target)
    tile = gemm.Microkernel(6, 4, target.lanes)
    for code in (
        inspect.unwrap(gemm._gemm)(
            gemm._Kind(tile, tile.columns, True, 1, None, 0, False),
            Epilogue(AS_PRODUCED),
        ),
        inspect.unwrap(elementwise._elements)(
            COPY, (1, 1), ("float32", "bfloat16"), target.lanes
        ),
        inspect.unwrap(transposes._squares)("float32", "float32", target.lanes),
        inspect.unwrap(thread_pool._worker)(is_caller=True),
    ):
        assert b"some_name" in processor.assemble(code.finish("some_name"), target)


CONVOLVE = """
y = ops.nn.conv2d(ones(1, 40, 40, 9), ones(3, 3, 9, 70), [1] * 4, "VALID").numpy()
from opwright.runtime.jit.processor import processor
print(y.min(), y.max(), processor().lanes, "numba" in sys.modules)
"""


def test_the_narrowest_tile_and_a_damaged_cache(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path}
    assert python(CONVOLVE, **settings) == "81.0 81.0 4 False\n"
    kept = {path: path.read_bytes() for path in tmp_path.glob("loops/*")}
    assert kept
    for path, code in kept.items():
        path.write_bytes(code[:-9])
    assert python(CONVOLVE, **settings) == "81.0 81.0 4 False\n"
    assert {path: path.read_bytes() for path in kept} == kept


@pytest.mark.slow
@pytest.mark.parametrize("name", ["haswell", "generic"])
def test_the_tests_pass_with_narrower_vectors(name):
    if name == "haswell" and "+avx2" not in processor.processor().features:
        pytest.skip("needs AVX2")
    files = [Path(__file__).with_name(f"test_{x}.py") for x in ("loops", "lowerings")]
    command = [sys.executable, "-m", "pytest", "-qx", "-m", "not slow", *files]
    settings = os.environ | {"NUMBA_CPU_NAME": name}
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
