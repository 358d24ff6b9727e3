"""A random op follows its framework's generator, as the framework's own ops do."""

import random
from functools import partial

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from tests.bridges import ops
from tests.bridges.ops import X, assert_close, compiled, library

pytestmark = pytest.mark.slow

ONES = np.ones(64, np.float32)
each_kind = pytest.mark.parametrize("op", [ops.jitter, ops.noisy, library.Dropout])


@each_kind
def test_manual_seed_and_generators_decide(torch, op):
    function, x = ow.to_torch(op), torch.tensor(ONES)
    draws = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        draws += function(x).tolist(), function(x).tolist()
    assert draws[:2] == draws[2:4] and len(set(map(tuple, draws))) == 4
    assert function(x, rng=torch.Generator().manual_seed(1)).tolist() == draws[0]


@pytest.mark.parametrize("backend", [None, "aot_eager", "inductor"])
@pytest.mark.parametrize("kind", ["rng", "context", "seeded context", "built-in"])
def test_checkpointing_repeats_the_noise(torch, kind, backend):
    from torch.utils.checkpoint import checkpoint

    function = {
        "rng": ops.jitter,
        "context": ops.noisy,
        "seeded context": partial(ops.noisy, seed=3),
        "built-in": ow.to_torch(library.Dropout),
    }[kind]

    def step(x):
        return checkpoint(lambda x: function(x) * x, x, use_reentrant=False)

    step, results = compiled(step, backend=backend) if backend else step, []
    for _ in range(2):
        x = torch.tensor(ONES, requires_grad=True)
        results.append(step(x))
        results[-1].sum().backward()
        assert_close(x.grad, 2 * results[-1].detach())
    assert not torch.equal(*results)


@each_kind
def test_two_compiled_calls_draw_twice(torch, op):
    function = ow.to_torch(op)
    assert compiled(lambda x: function(x) - function(x))(torch.tensor(ONES)).any()


@each_kind
@pytest.mark.filterwarnings("ignore:os.fork")  # JAX is not used in the workers
def test_workers_and_epochs_draw_independently(torch, op):
    function, x = ow.to_torch(op), torch.tensor(ONES)
    function(x)
    loader = torch.utils.data.DataLoader(
        [x, x],
        None,
        num_workers=2,
        collate_fn=function,
        multiprocessing_context="fork",
    )

    def two_epochs():
        torch.manual_seed(0)
        return [tuple(y.tolist()) for _ in range(2) for y in loader]

    assert len(set(draws := two_epochs())) == 4
    assert two_epochs() == draws


@each_kind
def test_vmap_heeds_its_randomness(torch, op):
    function, rows = ow.to_torch(op), torch.ones(2, 64)
    assert not torch.equal(*torch.vmap(function, randomness="different")(rows))
    assert torch.equal(*torch.vmap(function, randomness="same")(rows))
    with pytest.raises(RuntimeError, match="randomness"):
        torch.vmap(function)(rows)


@each_kind
def test_a_jax_key_decides(jax, op):
    function, x = ow.to_jax(op), jax.numpy.asarray(ONES)
    keys = jax.random.split(jax.random.key(0))
    draws = [function(x, rng=key) for key in keys]
    assert (draws[0] != draws[1]).any()
    assert_close(jax.jit(jax.vmap(lambda key: function(x, rng=key)))(keys), draws)
    assert_close(function(x, rng=jax.random.key_data(keys[0])), draws[0])
    loss = jax.checkpoint(lambda x: function(x, rng=keys[0]).sum())
    assert_close(jax.jit(jax.grad(loss))(x), draws[0])


@each_kind
def test_without_a_key_each_call_and_row_draws_anew(jax, op):
    function = jax.jit(jax.vmap(ow.to_jax(op)))
    rows = [row for _ in range(2) for row in function(np.stack([ONES] * 2)).tolist()]
    assert len(set(map(tuple, rows))) == 4


@each_kind
def test_tensorflows_seed_and_generators_decide(tf, op):
    function, x = ow.to_tensorflow(op), tf.constant(ONES)
    for call in (function, tf.function(lambda x: function(x))):
        draws = []
        for _ in range(2):
            tf.random.set_seed(1)
            draws += tuple(call(x).numpy()), tuple(call(x).numpy())
        assert draws[:2] == draws[2:] and draws[0] != draws[1]
    tf.random.set_seed(None)
    twice = (function(x, rng=tf.random.Generator.from_seed(1)) for _ in range(2))
    assert_close(*twice)


@pytest.mark.parametrize("seed", [5, 2**40, 2**70])
def test_a_seed_or_numpys_generator_gives_numpys_values(side, seed):
    wanted, given = np.random.default_rng(seed), np.random.default_rng(seed)
    first, second = X * wanted.random(4), X * wanted.random(4)
    assert_close(ops.jitter(side.tensor(X), seed), first)
    assert_close(
        side.driver.compiled(lambda x: [ops.jitter(x, seed)], [side.tensor(X)])[0],
        first,
    )
    assert_close(ops.jitter(side.tensor(X), given), first)
    (grad,) = side.gradients(lambda x: [ops.jitter(x, given)], [X], [X])
    assert_close(grad, second)
    with pytest.raises(ow.InvalidArgumentError, match="Jitter: rng: a NumPy generator"):
        side.driver.compiled(lambda x: [ops.jitter(x, given)], [side.tensor(X)])


_generator = np.random.default_rng()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: np.random.rand(),
        lambda: np.random.default_rng().random(),
        lambda: _generator.random(),
        lambda: random.random(),
        partial(np.random.uniform, 0, 1),
    ],
)
def test_undeclared_randomness_is_an_error(torch, draw):
    @ow.op
    def sneaky(x: NDArray[np.float32]) -> NDArray[np.float32]:
        return x * draw()

    with pytest.raises(ow.FailedPreconditionError, match=r"Sneaky: .* `rng: np"):
        sneaky(torch.ones(2))


def test_a_kernel_with_a_fixed_seed_is_not_random(torch):
    @ow.op
    def project(x: NDArray[np.float32]) -> NDArray[np.float32]:
        return x * np.random.default_rng(0).random()

    assert torch.equal(project(torch.ones(2)), project(torch.ones(2)))
    with pytest.raises(TypeError, match="Project is not random"):
        project(torch.ones(2), rng=1)


def _uniform(context, shape):
    return context.random().random(shape)


def test_a_helper_may_draw_from_the_context(torch):
    from torch.utils.checkpoint import checkpoint

    @ow.op
    def helped(x: NDArray[np.float32], *, context: ow.Context) -> NDArray[np.float32]:
        return x * _uniform(context, np.shape(x))

    ow.shape_rule(helped)(lambda x: x.shape)
    ow.vjp(helped)(lambda grad, *, x, output: grad * output / x)
    x = torch.ones(3, requires_grad=True)
    y = compiled(lambda x: checkpoint(helped, x, use_reentrant=False))(x)
    assert_close(torch.autograd.grad(y.sum(), x)[0], y.detach())


def test_state_that_was_not_foreseen_is_an_error(torch):
    class Counter:
        def count(self, context):
            return context.local.setdefault("count", 0)

    counter = Counter()

    @ow.op
    def both(x: NDArray[np.float32], *, context: ow.Context) -> NDArray[np.float32]:
        return x * context.random().random() + counter.count(context)

    with pytest.raises(ow.FailedPreconditionError, match=r"Both: .*context\.local"):
        both(torch.ones(1))


def test_checkpointing_refuses_a_stateful_op_that_uses_np_random(torch):
    from torch.utils.checkpoint import checkpoint

    @ow.op(stateful=True)
    def declared(x: NDArray[np.float32]) -> NDArray[np.float32]:
        return x * np.random.rand()

    ow.vjp(declared)(lambda grad, *, x, output: grad * output / x)
    x = torch.ones(1, requires_grad=True)
    assert torch.autograd.grad(y := declared(x), x)[0] == y
    with pytest.raises(ow.FailedPreconditionError, match="Declared: checkpointing"):
        checkpoint(declared, x, use_reentrant=False).backward()


def test_a_numpy_generator_breaks_the_graph_and_draws_anew(torch):
    given, wanted = np.random.default_rng(0), np.random.default_rng(0)
    graphs = []
    function = torch.compile(
        lambda x: ops.jitter(x + 0, given), backend=lambda g, _: graphs.append(g) or g
    )
    for _ in range(2):
        assert_close(function(torch.tensor(X)), X * wanted.random(4))
    assert len(graphs) == 1  # and none of our own code or the kernel's
