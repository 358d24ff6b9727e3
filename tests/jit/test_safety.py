"""Threads, memory and the system: what must hold wherever compiled code runs."""

import ctypes
import gc
import mmap
import sys
import threading
import time
import weakref

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.compute.buffer_pool import pooled_empty
from opwright.runtime.jit import thread_pool
from opwright.runtime.jit.tensors import (
    RFFT,
    Concatenated,
    Matmul,
    Stencil,
    StencilAxis,
    WinogradConvolution,
    apply,
)

from .helpers import executable_of, floats, python, run

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="calls Linux")


@pytest.mark.parametrize("spins", [0, 3, 40])
def test_no_wake_up_is_lost(monkeypatch, spins):
    """With so little spinning, workers fall asleep just as the next task opens."""
    monkeypatch.setattr(thread_pool, "_SPINS", spins)
    pool = thread_pool._ThreadPool(4)
    monkeypatch.setattr(thread_pool, "_pool", lambda _: pool)

    def layers(x):
        for _ in range(6):
            x = (x + 1).flipped([0])
        return x

    x, results = np.zeros((5, 2**13), np.float32), []
    executable = executable_of(layers, x)

    def run_many():
        for number in range(150):
            time.sleep(number % 3 * 1e-5)
            results.append((executable.run([x])[0] == 6).all())

    caller = threading.Thread(target=run_many, daemon=True)
    caller.start()
    caller.join(120)
    assert len(results) == 150 and all(results)


def beside_a_guard_page(array, at_end):
    """A copy of `array`, next to a page whose use would crash the process."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in 0, page + room:
        address = ctypes.c_void_p(memory.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (room - array.nbytes) * at_end
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def depthwise(x, weights):
    return Stencil(x, "weigh", [StencilAxis(3, 1, 1, 1, 3)] * 2, 0, weights)


# For a row of `n` elements: a function, and the shapes of its inputs.
LOOPS = {
    "elementwise": lambda n: (lambda x, y: apply("tanh", x) * y, (3, n), (n,)),
    "short rows": lambda n: (lambda x, y: x * y, (131, n), (n,)),
    "strided": lambda n: (lambda x: x.flipped([1]) + 1, (3, n)),
    "narrow rows": lambda n: (lambda x: x * x.sliced(1, 0, 1), (32 + n, 3)),
    "rows": lambda n: (lambda x: x - x.reduce("mean", [1]), (3, n)),
    "columns": lambda n: (lambda x: x.reduce("max", [0]), (5, n)),
    "transpose": lambda n: (lambda x: x.transpose([1, 0]), (17, n)),
    "concat": lambda n: (lambda x: Concatenated([x, x], 1), (3, n)),
    "matmul": lambda n: (lambda x, y, z: Matmul(x, y, 0, 1) + z, (7, 5), (5, n), (n,)),
    "transposed matmul": lambda n: (
        lambda x, y: Matmul(x, y.transpose([1, 0]), 0, 1),
        (7, 19),
        (n, 19),
    ),
    "stencil": lambda n: (depthwise, (1, 3, 3, n), (9, n)),
    "winograd": lambda n: (
        lambda x, y: WinogradConvolution(x, y, (1, 1), (3, 5)),
        (1, 3, 5, n),
        (3, 3, n, n),
    ),
    "rfft": lambda n: (RFFT, (32 + n, 16)),
}


@linux_only
@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("name", LOOPS)
def test_vectors_stop_at_a_guard_page(monkeypatch, name, at_end):
    for n in 2, 3, 7, 16, 17, 67:
        function, *shapes = LOOPS[name](n)
        arrays = [floats(*shape) for shape in shapes]
        wanted = run(function, *arrays)
        with monkeypatch.context() as patch:
            patch.setattr(
                "opwright.runtime.jit.executable.pooled_empty",
                lambda *form: beside_a_guard_page(np.zeros(*form), at_end),
            )
            got = run(function, *(beside_a_guard_page(x, at_end) for x in arrays))
        np.testing.assert_array_equal(got, wanted)


@linux_only
@pytest.mark.parametrize("dtype", [np.float16, ow.bfloat16, bool])
def test_narrow_vectors_stop_at_a_guard_page(dtype):
    for n in 1, 3, 16, 17, 67:
        x = beside_a_guard_page((floats(n) > 0).astype(dtype), at_end=True)
        np.testing.assert_array_equal(run(lambda x: x + 1, x), x.astype(float) + 1)


DENIED = """
import ctypes
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0):  # PR_SET_MDWE, as systemd calls it
    raise SystemExit(print("unsupported"))
n, unit = 2**20, [1, 1, 1, 1]
ids = np.arange(n, dtype=np.int32) % 3
graph = ow.Graph()
x = Ops(ow.Scope(graph)).placeholder(np.float32)
image, loop_ops = ones(1, 512, 512, 4), Ops(ow.Scope(graph))
results = [
    ops.math.add(ones(n), 1),
    ops.math.mat_mul(ones(512, 512), ones(512, 512)),
    ops.array.gather(ones(4, 256), ids[:4096], 0),
    ops.array.unique_v1(ids).y,
    ops.math.unsorted_segment_sum(ones(n), ids, 3),
    ops.math.cumsum(ones(n), 0),
    ops.array.inplace_add(ones(n), np.arange(n, dtype=np.int32), ones(n)),
    ops.random.random_uniform([n], np.float32) < 1,
    ops.image.resize_bilinear(image, [600, 600]),
    ops.linalg.cholesky(np.tile(np.eye(64), (128, 1, 1))),
    ops.nn.top_k(ones(4, n // 4), 2).values,
    ops.nn.max_pool_with_argmax(image, [1, 2, 2, 1], unit, "SAME").output,
    ops.nn.depthwise_conv2d_native_backprop_input(
        image.shape, ones(1, 1, 4, 1), image, unit, "SAME"
    ),
    ops.sparse.sparse_tensor_dense_mat_mul([[0, 0]], ones(1), [1, 1], ones(1, 8 * n)),
    ops.ragged.ragged_tensor_to_tensor(
        [-1, -1], ids, 0, [np.array([0, n])], ["ROW_SPLITS"]
    ),
]
print(*(int(y.numpy().max()) for y in results), end=" ")
print(int(ow.Session(graph).run(x * 2.0 + 1.0, {x: ones(n)}).max()))
"""


@pytest.mark.slow
@linux_only
def test_without_executable_memory_everything_runs_on_numpy():
    output = python(DENIED)
    if output == "unsupported\n":
        pytest.skip("needs Linux 6.3")
    assert output == "2 512 1 2 349526 1048576 2 1 1 1 1 1 1 1 2 3\n"


FLUSHING = """
import ctypes, platform, threading
c, tiny = ctypes.CDLL(None), ones(2**21) * np.float32(1e-39)

def compute():
    products = [ops.math.mul(tiny, 1e30), ops.math.mul_no_nan(tiny, 1e30)]
    return [y.numpy().min() > 0 for y in products]

def flushing():
    mode = (ctypes.c_uint32 * 64)()
    c.fegetenv(mode)
    place, bits = (7, 0x8040) if platform.machine() == "x86_64" else (0, 1 << 24)
    mode[place] |= bits
    c.fesetenv(mode)
    print(*compute(), tiny[0] * np.float32(1e30) == 0)

thread = threading.Thread(target=flushing)  # which then starts our threads
thread.start()
thread.join()
print(all(all(compute()) for _ in range(20)))
"""


@linux_only
@pytest.mark.slow
def test_our_threads_keep_subnormals():
    assert python(FLUSHING, OPWRIGHT_NUM_THREADS=3) == "True True True\nTrue\n"


def test_freeing_runs_no_python_that_could_swallow_ctrl_c(graph, ops):
    x, weights = ops.placeholder(np.float32), ops.variable(floats(128, 128))
    y = ops.nn.relu(x @ ops.read_variable_op(weights, np.float32))
    session, calls = ow.Session(graph), []
    things = [pooled_empty((2**20,)), session.run(y, {x: floats(2048, 128)}), session]
    with ow.GradientTape() as tape:
        things += [tape, Ops(ow.Scope()).variable(floats(3))]
    del session, tape
    gc.collect()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame))
    things.clear()
    gc.collect()
    sys.setprofile(None)
    assert [frame.f_code.co_qualname for frame in calls] == []


def test_packed_weights_belong_to_the_weights(graph, ops, monkeypatch):
    from opwright.runtime.jit import executable

    made, prepack = [], executable._prepack
    monkeypatch.setattr(
        executable, "_prepack", lambda *a: made.append(prepack(*a)) or made[-1]
    )
    x = ops.placeholder(np.float32, shape=[None, 128])
    variable, value = ops.variable(floats(128, 256)), ops.placeholder(np.float32)
    y = x @ ops.read_variable_op(variable, np.float32)
    write, session = ops.assign_variable_op(variable, value), ow.Session(graph)
    for rows in 1, 2, 50, 300:
        session.run([y, y * 2.0][rows == 50], {x: floats(rows, 128)})
    assert len(made) == 3 and len(set(map(id, made))) == 1
    stale = weakref.ref(made[0])
    made.clear()
    session.run(write, {value: floats(128, 256, seed=1)})
    for fetch in y, y * 2.0:
        session.run(fetch, {x: floats(2, 128)})
    del session
    assert stale() is None


def test_an_executable_does_not_grow_with_its_input():
    def convolution(x, weights):
        windows = x.windows([n - 2 for n in x.shape[1:3]], (3, 3), (1, 1), (1, 1))
        return Matmul(windows, weights, 0, 3)

    small, large = (
        executable_of(convolution, np.empty((1, n, n, 3), "f"), floats(3, 3, 3, 8))
        for n in (20, 2000)
    )
    held = [x for task in large.tasks for x in task.arguments if hasattr(x, "buffer")]
    assert small.nbytes == large.nbytes
    assert all(view.buffer.content is None for view in held)
