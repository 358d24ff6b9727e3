"""Each covered function has NumPy's values, dtypes and gradients in each framework."""

import pytest

from opwright.generated import Tanh
from opwright.runtime.bridges.bridge import bridge_of
from opwright.runtime.bridges.functions import module_for
from opwright.runtime.bridges.native import backend_for
from tests.array_api import holding
from tests.array_api.table import NEED_SIZES, NEED_VALUES, ROWS

pytestmark = pytest.mark.slow
_QUICKLY = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
ALL = [*ROWS, *NEED_SIZES, *NEED_VALUES]


def backend_of(name, device="cpu"):
    bridge = bridge_of(Tanh.__op_type__, module_for(name).FRAMEWORK)
    return backend_for(name, device, bridge.apply_builtin)


@pytest.mark.parametrize("row", ALL)
def test_torch(row):
    torch = pytest.importorskip("torch")
    inputs = list(map(torch.tensor, holding.inputs_of(row)))
    varied = [inputs[place].requires_grad_() for place in holding.varied_places(row)]
    results = holding.traced(row, backend_of("torch"), inputs)
    holding.assert_values(row, [y.detach() for y in results])
    terms = [results[n] * torch.tensor(w) for n, w in holding.weights(row).items()]
    loss = sum(term.sum().real for term in terms)
    if terms and loss.requires_grad:
        gradients = torch.autograd.grad(loss, varied, allow_unused=True)
        holding.assert_gradients(row, gradients)


@pytest.mark.parametrize("row", [*ROWS, *NEED_SIZES])
def test_torch_needs_no_values(row):
    torch = pytest.importorskip("torch")
    inputs = [torch.tensor(x, device="meta") for x in holding.inputs_of(row)]
    results = holding.traced(row, backend_of("torch", "meta"), inputs)
    assert [y.shape for y in results] == [y.shape for y in holding.expected(row)]
    assert all(y.is_meta for y in results)


@pytest.mark.parametrize("row", ALL)
def test_jax(row):
    jax = pytest.importorskip("jax")

    def run(*inputs):
        def loss(varied):
            given = dict(zip(holding.varied_places(row), varied, strict=True))
            arguments = [given.get(place, x) for place, x in enumerate(inputs)]
            results = holding.traced(row, backend_of("jax"), arguments)
            terms = [results[n] * w for n, w in holding.weights(row).items()]
            return sum((term.sum().real for term in terms), 0.0), results

        varied = [inputs[place] for place in holding.varied_places(row)]
        return jax.grad(loss, has_aux=True)(varied)

    with jax.enable_x64():
        if row not in NEED_VALUES:
            run = jax.jit(run, compiler_options=_QUICKLY)
        gradients, results = run(*map(jax.numpy.asarray, holding.inputs_of(row)))
    holding.assert_values(row, results)
    holding.assert_gradients(row, gradients)


@pytest.mark.parametrize("row", ALL)
def test_tensorflow(row):
    tf = pytest.importorskip("tensorflow")
    inputs = list(map(tf.constant, holding.inputs_of(row)))
    varied = [inputs[place] for place in holding.varied_places(row)]
    with tf.GradientTape() as tape:
        tape.watch(varied)
        results = holding.traced(row, backend_of("tensorflow"), inputs)
        terms = [results[n] * w for n, w in holding.weights(row).items()]
        loss = sum(tf.reduce_sum(tf.math.real(term)) for term in terms)
    holding.assert_values(row, results)
    if terms and varied:
        gradients = tape.gradient(loss, varied, unconnected_gradients="zero")
        holding.assert_gradients(row, list(map(tf.convert_to_tensor, gradients)))
