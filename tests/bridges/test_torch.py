import copy
import math
import pickle

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright import generated
from tests.bridges import ops
from tests.bridges.ops import X, assert_close, compiled, library

pytestmark = pytest.mark.slow


@pytest.fixture
def x(torch):
    return torch.tensor(X, requires_grad=True)


@pytest.fixture
def clip(torch):
    return ow.to_torch(ops.soft_clip)


def test_second_order(torch, clip, x):
    wide = x.detach().double().requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x: clip(x, limit=2.0), [wide])
    (slope,) = torch.autograd.grad(clip(x, limit=2.0).sum(), x, create_graph=True)
    assert_close(torch.autograd.grad(slope.sum(), x)[0], ops.CURVATURE)


def test_opcheck(torch, clip, x):
    report = torch.library.opcheck(*clip.custom_op(x, limit=2.0))
    assert set(report.values()) == {"SUCCESS"}


def test_the_default_compiler(torch, clip, x):
    log, count = ow.to_torch(library.Log), ow.to_torch(library.Count)

    def step(x):
        log(x + 1)
        ones = torch.ones(1)
        return clip(x.flip(0), limit=2.0).sum(), count(ones) - count(ones)

    ops.logged.clear()
    loss, difference = compiled(step, backend="inductor")(x)
    loss.backward()
    assert_close(x.grad, ops.SLOPE)
    assert difference == -1
    assert_close(ops.logged, [X + 1])


def test_the_function_itself_compiles_and_pickles(clip, x):
    assert_close(compiled(clip)(x, limit=2.0), ops.CLIPPED)
    assert pickle.loads(pickle.dumps(clip)) is clip


def test_one_compilation_serves_every_batch_size(torch, clip):
    matmul = ow.to_torch(generated.MatMul)
    weights = torch.ones(4, 3, requires_grad=True)
    function = compiled(lambda x: clip(matmul(x, weights), limit=2.0), dynamic=True)
    for size in range(5, 25):  # past the limit of recompilations
        x = torch.full((size, 4), 0.25, requires_grad=True)
        function(x).sum().backward()
        assert_close(x.grad, np.full((size, 4), 3 * (1 - np.tanh(0.5) ** 2)))


def test_other_sizes_and_attrs_compile_again(torch, clip):
    join, reshape = ow.to_torch(generated.ConcatV2), ow.to_torch(generated.Reshape)

    def function(x, limit):
        return reshape(clip(join([x, x], 0), limit=limit), [x.shape[0], -1])

    fast = compiled(function)
    for size, limit in [(3, 1.0), (4, 2.0), (5, 3.0)]:
        x = torch.arange(float(size))
        assert torch.equal(fast(x, limit), function(x, limit))


def test_a_size_that_depends_on_values(torch):
    unique = ow.to_torch(generated.Unique)
    function = compiled(lambda x: unique(x, out_idx=torch.int64)[0] * 2)
    assert function(torch.tensor([3.0, 1, 3])).tolist() == [6, 2]
    assert function(torch.tensor([3.0, 3, 3])).tolist() == [6]


def test_compiling_needs_a_shape_rule(torch):
    bare = ow.to_torch(ops.bare)
    with pytest.raises(Exception, match=r"Bare has no shape rule; add one"):
        compiled(lambda x: bare(x))(torch.ones(2))


@pytest.mark.parametrize("op", [ops.soft_clip, generated.Tanh])
def test_vmap_and_the_other_transforms(torch, op):
    function, rows = ow.to_torch(op), torch.tensor(np.stack([X, -X, X / 2]))
    slopes = 1 - np.tanh(rows.numpy()) ** 2
    assert_close(torch.vmap(function, in_dims=1)(rows), np.tanh(rows.numpy().T))
    assert_close(torch.vmap(torch.vmap(function))(rows), np.tanh(rows.numpy()))
    assert_close(torch.vmap(torch.func.grad(lambda x: function(x).sum()))(rows), slopes)
    assert_close(torch.func.jacrev(function)(rows[0]), np.diag(slopes[0]))
    assert_close(compiled(torch.vmap(function))(rows), np.tanh(rows.numpy()))
    torch.vmap(function)(rows.requires_grad_()).sum().backward()
    assert_close(rows.grad, slopes)


def test_vmap_over_no_rows(torch, clip):
    assert torch.vmap(clip)(torch.ones(0, 4)).shape == (0, 4)


def test_vmap_beside_an_input_with_no_batch(torch, x):
    rows = torch.ones(3, 4)
    torch.vmap(ow.to_torch(generated.Mul), (0, None))(rows, x).sum().backward()
    assert_close(x.grad, [3, 3, 3, 3])


def test_a_result_is_the_callers_to_write_to(torch, x):
    y = ow.to_torch(generated.Identity)(x)
    first, second = ow.to_torch(generated.IdentityN)([y, y])
    first.detach().zero_()
    y.mul_(3).sum().backward()
    assert_close(x, X)
    assert_close(second, X)
    assert_close(x.grad, [3, 3, 3, 3])
    ow.to_torch(generated.Fill)([2], 1.0).zero_()
    assert ow.to_torch(generated.Fill)([2], 1.0).tolist() == [1, 1]


def test_a_write_to_what_the_gradient_reads_is_found(clip, x):
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        clip(x).mul_(2).sum().backward()


def test_meta_tensors_and_export(torch, clip, x):
    assert clip(torch.empty(2, 3, device="meta")).shape == (2, 3)

    class Model(torch.nn.Module):
        def forward(self, x):
            return clip(x, limit=2.0)

    assert_close(torch.export.export(Model(), (x,)).module()(x), ops.CLIPPED)


def test_strings_cannot_come_out(x):
    with pytest.raises(ow.UnimplementedError, match=r"AsString: .* string.* PyTorch"):
        ow.to_torch(generated.AsString)(x)


def test_create_names_the_bridge(torch, x, scope):
    for given in (x, [x, x]):
        with pytest.raises(ow.OpError, match=r"SoftClip: input x: .*ow\.to_torch"):
            ops.soft_clip(scope, given)
    with pytest.raises(ow.OpError, match=r"ow\.to_torch"):
        torch.vmap(lambda x: ops.soft_clip(scope, x))(x.detach())
    with pytest.raises(ow.OpError, match=r"ow\.to_torch"):
        torch.compile(lambda x: ops.soft_clip(scope, x), backend="eager")(x)
    with torch.no_grad():
        assert_close(ops.soft_clip(scope, x, limit=2.0), ops.CLIPPED)


def test_create_refuses_a_dual_and_a_traced_tensor(torch, scope):
    x, forward = torch.ones(2), torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(ow.OpError, match=r"ow\.to_torch"):
        ops.soft_clip(scope, forward.make_dual(x, x))
    with pytest.raises(ow.OpError, match=r"ow\.to_torch"):
        torch.jit.trace(lambda x: ops.soft_clip(scope, x), x)


def test_a_sparse_tensor_is_refused(torch, clip):
    with pytest.raises(ow.UnimplementedError, match=r"SoftClip: .*to_dense"):
        clip(torch.eye(2).to_sparse())


def test_a_copy_of_a_layer_has_a_copy_of_its_state(torch):
    count, one = ow.to_torch(library.Count), torch.ones(1)
    count(one)
    other = copy.deepcopy(count)
    assert [f(one).item() for f in (other, other, count)] == [2, 3, 2]


@pytest.mark.parametrize(
    ("rule", "compilations"),
    [
        (lambda n: n + 1, 1),
        (lambda n: 2 * n - np.int64(3), 1),
        (lambda n: math.ceil(n / 2), 1),
        (lambda n: -(-n // 3), 1),
        (lambda n: min(n, 9), 2),
        (lambda n: len(range(n)), 5),
        (lambda n: n if isinstance(n, int) else None, 5),
    ],
)
def test_a_shape_rule_keeps_sizes_symbolic(torch, rule, compilations):
    @ow.op
    def resize(x: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.full(rule(len(x)), x.sum())

    ow.shape_rule(resize)(lambda x: (x.dims[0] and rule(x.dims[0]),))
    ow.vjp(resize)(lambda grad, *, x: np.full_like(x, grad.sum()))
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    function = compiled(lambda x: resize(x) * 2, backend=backend, dynamic=True)
    for n in (5, 7, 8, 11, 14):
        x = torch.ones(n, requires_grad=True)
        (y := function(x)).sum().backward()
        assert_close(y, np.full(rule(n), 2 * n))
        assert_close(x.grad, np.full(n, 2 * rule(n)))
    assert len(graphs) == compilations


def test_vectorized_jacobians(torch, clip):
    functional, x = torch.autograd.functional, torch.tensor(X)
    hessian = functional.hessian(lambda x: clip(x, limit=2.0).sum(), x, vectorize=True)
    assert_close(hessian, np.diag(ops.CURVATURE))
    for strategy in ("reverse-mode", "forward-mode"):
        jacobian = functional.jacobian(
            lambda x: ops.sum_exp(x / 9).total, x, vectorize=True, strategy=strategy
        )
        assert_close(jacobian, np.exp(X / 9) / 9)


def test_many_functions_do_not_share_a_limit_of_compilations(torch):
    for factor in range(10):

        @ow.op(elementwise=True)
        def times(x: NDArray[np.float32], by: int = factor) -> NDArray[np.float32]:
            return x * by

        assert compiled(times, backend="eager")(torch.ones(1)) == factor
