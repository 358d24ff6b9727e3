"""A composite is each framework's own code, so all of its tools work on it."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright.testing import check_op
from tests.array_api import formulas
from tests.array_api.formulas import FORMULAS, focal_loss, samples
from tests.array_api.table import flat

pytestmark = pytest.mark.slow
FEW = [formulas.rotary_embedding, formulas.nt_xent, formulas.masked_huber]


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.__name__)


def assert_right(op, results, n=6):
    wanted = flat(op.__wrapped__(*samples(n)[op]))
    for got, expected in zip(flat(results), wanted, strict=True):
        assert np.asarray(got).dtype == np.float32
        np.testing.assert_allclose(got, expected, 1e-4, 1e-5)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def tensors(torch, op, n=6):
    return tuple(map(torch.tensor, samples(n)[op]))


def exported(torch, op):
    class Module(torch.nn.Module):
        def forward(self, *inputs):
            return flat(op(*inputs))

    inputs = tensors(torch, op)
    sizes = [tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs)]
    return torch.export.export(Module(), inputs, dynamic_shapes=sizes)


@each(FORMULAS)
def test_pytorch_meta_vmap_forward_mode_and_autocast(torch, op):
    x, *rest = tensors(torch, op)

    def first(x):
        return flat(op(x, *rest))[0]

    meta = flat(op(*(each.to("meta") for each in (x, *rest))))[0]
    assert meta.is_meta and meta.shape == first(x).shape
    torch.testing.assert_close(torch.vmap(first)(torch.stack([x, x]))[1], first(x))
    forward, backward = torch.func.jacfwd(first)(x), torch.func.jacrev(first)(x)
    torch.testing.assert_close(forward, backward, rtol=1e-3, atol=1e-4)
    with torch.autocast("cpu"):
        rounded = first(x.bfloat16())
    torch.testing.assert_close(rounded, first(x), rtol=0.1, atol=0.1)


@each(FORMULAS)
def test_pytorch_exports_only_its_own_operators(torch, op):
    program = exported(torch, op)
    calls = [n.target for n in program.graph.nodes if n.op == "call_function"]
    assert {getattr(each, "namespace", "aten") for each in calls} == {"aten"}
    assert_right(op, program.module()(*tensors(torch, op, 9)), 9)


@each(FEW)
def test_pytorch_compiles_once_for_all_sizes(torch, op):
    torch.compiler.reset()
    compiled = torch.compile(op, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_right(op, compiled(*tensors(torch, op)))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_right(op, compiled(*tensors(torch, op, 9)), 9)


@each([*FEW, formulas.gelu, formulas.sparsemax])
def test_onnx_runtime_runs_the_export(torch, op):
    pytest.importorskip("onnxscript")
    runtime = pytest.importorskip("onnxruntime")
    model = torch.onnx.export(exported(torch, op), verbose=False).model_proto
    session = runtime.InferenceSession(model.SerializeToString())
    names = [each.name for each in session.get_inputs()]
    assert_right(
        op, session.run(None, dict(zip(names, samples(9)[op], strict=True))), 9
    )


@each(FORMULAS)
def test_jax_exports_with_symbolic_sizes(op):
    jax = pytest.importorskip("jax")
    (n,) = jax.export.symbolic_shape("n", constraints=["n >= 4"])
    specs = [
        jax.ShapeDtypeStruct((n, *x.shape[1:]), jax.numpy.asarray(x).dtype)
        for x in samples(6)[op]
    ]
    program = jax.export.export(jax.jit(lambda *inputs: flat(op(*inputs))))(*specs)
    assert_right(op, program.call(*samples(9)[op]), 9)


@each(FEW)
def test_jax_has_hessians_under_vmap(op):
    jax = pytest.importorskip("jax")
    x, *rest = map(jax.numpy.asarray, samples(4)[op])

    def loss(x):
        return (flat(op(x, *rest))[0] ** 2).sum()

    hessian = jax.jit(jax.vmap(jax.hessian(loss)))(x[None])[0]
    operand = ow.Scope().constant(np.asarray(x))
    with ow.GradientTape() as outer:
        with ow.GradientTape() as inner:
            y = np.sum(flat(op(operand, *map(np.asarray, rest)))[0] ** 2)
        slope = inner.gradient(y, operand)
        total = np.sum(slope)
    wanted = outer.gradient(total, operand)
    np.testing.assert_allclose(hessian.sum(range(x.ndim)), wanted, 1e-3, 1e-4)


@each(FEW)
def test_tensorflow_compiles_with_xla(op):
    tf = pytest.importorskip("tensorflow")
    inputs = list(map(tf.constant, samples(6)[op]))

    def step(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs[0])
            y = op(*inputs)
        return y, tape.gradient(y, inputs[0])

    y, gradient = tf.function(step, jit_compile=True)(*inputs)
    assert_right(op, y)
    wanted = tf.convert_to_tensor(step(*inputs)[1])
    np.testing.assert_allclose(tf.convert_to_tensor(gradient), wanted, 1e-3, 1e-5)


_RUN_WITHOUT_OPWRIGHT = """
import sys
sys.modules["opwright"] = None
import tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
p = tf.fill([1, 4], 0.5)
print(float(model.signatures["focal_loss"](x0=p, x1=p * 2)["y"]))
"""


def test_a_saved_model_runs_without_opwright_and_without_tensorflow(tmp_path):
    tf = pytest.importorskip("tensorflow")

    def signature(op):
        specs = [
            tf.TensorSpec([None, *x.shape[1:]], x.dtype, f"x{place}")
            for place, x in enumerate(samples(6)[op])
        ]
        function = tf.function(lambda *xs: {"y": flat(op(*xs))[0]}, autograph=False)
        return function.get_concrete_function(*specs)

    signatures = {op.__name__: signature(op) for op in FORMULAS}
    tf.saved_model.save(tf.Module(), tmp_path, signatures)
    model = ow.load_model(tmp_path)
    for op in FORMULAS:
        inputs = {f"x{place}": x for place, x in enumerate(samples(9)[op])}
        wanted = flat(op.__wrapped__(*inputs.values()))[0]
        got = model.signatures[op.__name__](**inputs)["y"]
        np.testing.assert_allclose(got, wanted, 1e-4, 1e-5)
    command = [sys.executable, "-c", _RUN_WITHOUT_OPWRIGHT, tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(printed) == pytest.approx(np.log(2) / 4)


@ow.op
def cube(x: NDArray[np.float32]) -> NDArray[np.float32]:
    return x**3


ow.shape_rule(cube)(lambda x: x.shape)
ow.vjp(cube)(lambda grad, *, x: 3 * grad * x * x)
ow.jvp(cube)(lambda tangent, *, x: 3 * tangent * x * x)


@ow.op(composite=True)
def around_a_kernel(x: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.tanh(cube(x + 1)) + focal_loss(x)


@ow.op(composite=True)
def dropout(x: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    return x * (rng.random(x.shape) < 0.25) * 4


@pytest.mark.parametrize("framework", ["torch", "jax", "tensorflow"])
def test_a_body_calls_kernels_and_draws(framework):
    module = pytest.importorskip(framework)
    check_op(around_a_kernel, np.float32([0.2, 0.6]), frameworks=[framework])
    x = getattr(module, "numpy", module).ones([4000])
    first, again, other = (np.asarray(dropout(x, rng)) for rng in (1, 1, None))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert abs(first.mean() - 1) < 0.1 and abs(np.mean(first * other) - 1) < 0.3


def test_pytorch_maps_an_assignment_with_any_bounds(torch):
    @ow.op(composite=True)
    def edited(x: NDArray[np.float32]) -> NDArray[np.float32]:
        y = np.zeros_like(x)
        y[:-1, 1:99] = x[1:, 1:]
        y[2:1] = 5
        y[::-2, -1] += x[::2, 0]
        return y

    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    found = torch.vmap(edited)(torch.tensor(x))
    np.testing.assert_array_equal(found, [edited(each) for each in x])
