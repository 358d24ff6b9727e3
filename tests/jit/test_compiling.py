"""When Numba is loaded, where its code is kept, and the threads that run it."""

import shutil
import threading

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.threads import in_parallel

from .helpers import ROOT, python

BELOW = """
from opwright.runtime.planning.passes import fusion
from opwright.runtime.kernels.array import inplace, search
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.kernels.image import _sampling
from opwright.runtime.kernels.math import _segments
from opwright.runtime.kernels.nn import ranking
from opwright.runtime.kernels.ragged import _padding
from opwright.runtime.kernels.random import _philox
from opwright.runtime.kernels.sparse import _product
def below(x):
    if isinstance(x, str):
        return builtin_op(x).interfaces.lowering.threshold - 1
    return x.COMPILED_FROM - 1
def ids(module): return np.zeros(below(module), np.int32)
unit = [1, 1, 1, 1]
ops.array.inplace_sub(ones(2), ids(inplace), ones(below(inplace)))
ops.array.unique_v1(ids(search))
ops.image.resize_bilinear(ones(1, 2, 2, 1), [1, below(_sampling)])
ops.math.erf(ones(below("Erf")))
ops.math.cast(ones(below("Cast")), np.float16)
ops.math.select(ones(below("SelectV2")) > 0, 1, 2)
ops.math.unsorted_segment_prod(ones(below(_segments)), ids(_segments), 1)
ops.nn.conv2d(ones(1, 1, below("Conv2D"), 1), ones(1, 1, 1, 1), unit, "SAME")
ops.nn.max_pool_v1(ones(1, 1, below("MaxPool"), 1), [1, 2, 2, 1], unit, "SAME")
ops.nn.softmax(ones(below("Softmax")))
ops.nn.top_k(ones(below(ranking)), 2)
ops.quantization.fake_quant_with_min_max_args(ones(below("FakeQuantWithMinMaxArgs")))
ops.ragged.ragged_tensor_to_tensor(
    [-1, -1], ids(_padding), 0, [np.array([0, below(_padding)])], ["ROW_SPLITS"]
)
ops.random.random_uniform([4 * below(_philox)], np.float32)
ops.sparse.sparse_tensor_dense_mat_mul(
    [[0, 0]], ones(1), [1, 1], ones(1, below(_product))
)
graph = ow.Graph()
x = Ops(ow.Scope(graph)).array.placeholder(np.float32)
ow.Session(graph).run(x * 2.0 + 1.0, {x: ones(below(fusion))})
print("llvmlite" in sys.modules)
"""
ABOVE = """
y, _ = ops.array.unique_v1(np.arange(10**6) % 3)
print(y.numpy(), "numba" in sys.modules, ow.__file__)
"""


def test_numba_is_not_imported_below_the_thresholds():
    assert python(BELOW) == "False\n"


def test_compiled_code_is_kept_on_disk(tmp_path):
    assert python(ABOVE, NUMBA_CACHE_DIR=tmp_path).startswith("[0 1 2] True")
    assert list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_made_anew(damaged, tmp_path):
    python(ABOVE, NUMBA_CACHE_DIR=tmp_path)
    files = list(tmp_path.rglob(damaged))
    for file in files:
        file.write_bytes(b"")
    assert python(ABOVE, NUMBA_CACHE_DIR=tmp_path).startswith("[0 1 2] True")
    assert files and all(file.stat().st_size for file in files)


@pytest.mark.slow
def test_a_full_disk_only_costs_a_compile(tmp_path):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    output = python(full + ABOVE, NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1)
    assert output.startswith("[0 1 2] True")
    assert not list(tmp_path.rglob("*.nbc"))


def test_an_install_with_nowhere_to_write(tmp_path):
    """A file in the place of each cache folder stops even root from making it."""
    package = tmp_path / "opwright"
    skipped = shutil.ignore_patterns("__pycache__", "*.md", "*.pbtxt", "codegen")
    shutil.copytree(ROOT / "opwright", package, ignore=skipped)
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    output = python(
        ABOVE,
        tmp_path,
        HOME=home,
        XDG_CACHE_HOME=home,
        NUMBA_CACHE_DIR="",
        PYTHONPATH="",
    )
    assert output == f"[0 1 2] True {package / '__init__.py'}\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_large_ops_run_while_python_exits():
    program = """
import atexit
atexit.register(lambda: print(ops.math.neg(ones(10**6)).numpy().max()))
ops.math.neg(ones(10**6))
"""
    assert python(program, OPWRIGHT_NUM_THREADS=2) == "-1.0\n"


@pytest.mark.parametrize("setting", ["0", "two", "-1", "1025"])
def test_a_bad_number_of_threads_is_refused(monkeypatch, scope, setting):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", setting)
    with pytest.raises(ow.InvalidArgumentError, match="OPWRIGHT_NUM_THREADS must be"):
        ow.generated.Neg.create(scope, np.ones(10**6))


def test_tasks_may_nest_and_outnumber_the_pool(monkeypatch):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", "9")
    counts = np.zeros((20, 20), int)

    def count(start, stop, rows):
        rows[:, start:stop] += 1

    in_parallel(lambda start, stop: in_parallel(count, 20, counts[start:stop]), 20)
    assert (counts == 1).all()


def test_other_threads_have_the_callers_error_state(monkeypatch):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", "2")
    states, both = [], threading.Barrier(2, timeout=30)

    def note(start, stop):
        both.wait()
        states.append(np.geterr()["divide"])

    with np.errstate(divide="ignore"):
        in_parallel(note, 2)
    assert states == ["ignore", "ignore"]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, ow.bfloat16, np.complex128])
def test_large_arrays_start_on_a_cache_line(dtype):
    array = aligned_empty((300, 301), np.dtype(dtype))
    assert (array.shape, array.dtype) == ((300, 301), dtype)
    assert array.ctypes.data % 64 == 0
    assert array.flags.writeable
