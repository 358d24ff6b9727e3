"""If a framework drops or changes a private name that we use, one of these fails."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_private_names_are_used_in_one_place():
    private = re.compile(r"\b(torch|jax|tf|tensorflow)(\.\w+)*\.(_[a-zA-Z]|python\b)")
    users = {
        path.relative_to(ROOT).parent.as_posix()
        for folder in ("runtime", "codegen")
        for path in (ROOT / folder).rglob("*.py")
        if private.search(path.read_text(encoding="utf-8"))
    }
    assert users == {"runtime/values/private"}


@pytest.mark.slow
def test_pytorch_still_has_its_private_names():
    torch = pytest.importorskip("torch")
    from torch.fx.experimental.proxy_tensor import make_fx

    from opwright.runtime.values.private import torch as private

    x, seen = torch.ones(3), []

    def look(x):
        seen.append((private.are_transforms_active(), private.count_dispatch_modes()))
        return x

    look(x), torch.vmap(look)(x), make_fx(look)(x)
    assert seen == [(False, 0), (True, 0), (False, 1)]
    assert private.has_storage(x) and not private.has_storage(x.to_sparse())
    make_fx(lambda x: seen.append(private.size_hint(x.shape[0])), None, "symbolic")(x)
    assert seen[-1] == 3
    batched = private.add_legacy_batch(x, 0, 2)
    assert private.is_legacy_batched(batched) and batched.shape == ()
    assert private.remove_legacy_batch(batched)[1] == 2
    (y := torch.ones((), requires_grad=True)).register_hook(
        lambda _: seen.append(private.is_in_backward())
    )
    y.backward()
    assert seen[-1] is True and not (
        private.is_in_backward() or private.is_jit_tracing()
    )
    forward = torch.autograd.forward_ad
    scaled = torch.vmap(lambda x: private.below_vmap([x], lambda n, xs, _: [xs[0] * n]))
    assert scaled(x)[0].tolist() == [3, 3, 3] and not private.is_forward_mode_active()
    private.hide_from_dynamo(look)
    with private.below_autograd():
        assert not (y * 2).requires_grad
    (library := torch.library.Library("private_names", "FRAGMENT")).define(
        "log() -> ()"
    )
    private.keep_in_order(library, "private_names::log")
    with forward.dual_level():
        assert private.is_forward_mode_active()
        dual = forward.make_dual(x, x)
        with private.set_forward_mode(False):
            doubled = dual * 2
        assert forward.unpack_dual(doubled).tangent is None


@pytest.mark.slow
def test_tensorflow_still_has_its_private_names(tmp_path):
    tf = pytest.importorskip("tensorflow")
    from opwright.runtime.values.private import tensorflow as private

    assert private.op_def("Tanh").name == "Tanh"
    assert private.traced_by_identity(len).placeholder_value(None) is len
    with pytest.raises(tf.errors.NotFoundError):
        private.load_op_list(str(tmp_path / "missing.so"))
    x, y = tf.constant(1.0), tf.constant(2.0)
    assert not private.is_recording()
    with tf.GradientTape() as tape:
        tape.watch(x)
        with private.stop_recording():
            assert not private.is_watched([x * 2])
        assert private.is_recording() and private.is_watched([x])
        private.record_operation("Triple", [y], [x], lambda grad: [3 * grad])
    assert tape.gradient(y, x) == 3
    module = tf.Module()
    module.f = tf.function(
        lambda: private.forbid_saving(tf.compat.v1.get_default_graph(), "a reason"),
        input_signature=[],
        autograph=False,
    )
    with pytest.raises(ValueError, match="a reason"):
        tf.saved_model.save(module, tmp_path)
