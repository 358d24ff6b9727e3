"""What holds alike in all three frameworks."""

import inspect

import ml_dtypes
import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.testing import check_op
from tests.bridges import ops
from tests.bridges.ops import X, assert_close, library

pytestmark = pytest.mark.slow


def test_the_function_has_the_parameters_and_docs_of_create(side):
    function = side.bridge(ops.soft_clip)
    assert str(inspect.signature(function)) == "(x, *, limit=1.0)"
    assert function.__doc__.startswith("Squeezes")
    assert side.bridge(ops.soft_clip) is function
    assert_close(function(x=side.tensor(X), limit=2), ops.CLIPPED)
    with pytest.raises(TypeError, match="limt"):
        function(side.tensor(X), limt=2.0)


def test_a_composite_with_lists_and_several_outputs(side):
    total, same, largest = side.bridge(library.Parts)([side.tensor(X), X, [0, 0, 0, 1]])
    assert_close(total, 2 * X + [0, 0, 0, 1])
    assert type(same) is list and len(same) == 3
    assert int(largest) == 3
    check_op(library.Parts, [X, X + 1], frameworks=[side.name])


def test_tensors_in_a_list_are_stacked(side):
    rows = side.tensor(np.int32(2)[...])
    assert side.bridge(generated.Reshape)(side.tensor(X), [rows, -1]).shape == (2, 2)


def test_a_large_array_beside_a_tensor(side):
    large = np.arange(8000, dtype=np.float32).reshape(-1, 4)[::-1]
    assert_close(side.bridge(generated.Mul)(side.tensor(X), large), X * large)


def test_a_dtype_may_be_the_frameworks_own(side):
    dtype = side.tensor(np.int8([1])).dtype
    assert side.bridge(generated.Cast)(side.tensor(X), dtype).dtype == dtype


def test_bfloat16(side):
    x = X.astype(ml_dtypes.bfloat16)
    square = side.bridge(generated.Square)
    y = side.array(square(side.tensor(x)))
    (grad,) = side.gradients(lambda x: [square(x)], [x], [np.ones_like(x)])
    assert y.dtype == grad.dtype == x.dtype
    assert (y == x * x).all() and (grad == x + x).all()


def test_an_input_is_not_copied(side):
    x = side.tensor(np.ones(5000, np.float32))
    side.bridge(ops.soft_clip)(x)
    assert np.shares_memory(ops.seen[-1], np.from_dlpack(x))


def test_the_gradient_does_not_run_the_kernel_again(side):
    ops.seen.clear()
    function = side.bridge(ops.soft_clip)
    (grad,) = side.gradients(lambda x: [function(x, limit=2.0)], [X], [X * 0 + 1])
    assert_close(grad, ops.SLOPE)
    assert len(ops.seen) == 1


def test_an_op_that_writes_in_place_leaves_the_tensor_alone(side):
    x = side.tensor(X)
    y = side.bridge(generated.InplaceAdd)(x, [0], [1.0])
    assert_close(x, X)
    assert_close(y, X + np.float32([1, 0, 0, 0]))


def test_equal_constants_of_other_types_are_other_calls(side):
    identity = side.bridge(generated.Identity)
    kinds = [side.array(identity(each)).dtype.kind for each in (1, 1.0, True)]
    assert kinds == ["i", "f", "b"]
    assert np.signbit([side.array(identity(x)) for x in (0.0, -0.0)]).tolist() == [0, 1]


def test_state_lasts_over_calls_of_any_shape(side):
    count = side.bridge(library.Count)
    calls = [float(count(side.tensor(X[:n] * 0 + 1))[0]) for n in (1, 2, 1)]
    assert np.diff(calls).tolist() == [1, 1]


def test_each_function_has_state_of_its_own(side):
    first, second, one = *map(side.bridge, [library.Count] * 2), side.tensor(
        X[:1] * 0 + 1
    )
    assert [float(f(one)[0]) for f in (first, first, second)] == [1, 2, 1]
    assert side.driver.compiled(lambda x: [first(x), second(x)], [one]) == [3, 2]


def test_create_copies_a_tensor_before_it_writes_in_place(side, scope):
    x = side.tensor(X)
    for given in (x, generated.Identity(scope, x), scope.constant(x)):
        assert_close(generated.InplaceSub(scope, given, [0], [1.0]), X - [1, 0, 0, 0])
        assert_close(x, X)


def test_a_gradient_sees_the_random_values_of_its_own_call(side):
    x, kept = np.ones(200, np.float32), []

    def dropout(x):
        kept.append(side.bridge(library.Dropout)(x))
        return kept[-1:]

    (grad,) = side.gradients(dropout, [x], [x])
    y = getattr(kept[0], "primal", kept[0])
    assert_close(grad, side.array(y))
    assert 0 < grad.sum() < 200


def test_a_resource_of_ours_and_strings_are_constants(side, scope):
    table = generated.HashTableV2(scope, key_dtype=ow.string, value_dtype=np.float32)
    generated.LookupTableImportV2(scope, table, ["a", "b"], [1.0, 2.0])
    find = side.bridge(generated.LookupTableFindV2)
    assert_close(find(table, ["b", "c"], side.tensor(np.float32(9)[...])), [2, 9])


def test_a_function_as_an_attr(side):
    choose = side.bridge(generated.If)

    def branch(x):
        return choose(
            True, [x], [np.float32], then_branch=lambda x: x * x, else_branch=abs
        )

    (grad,) = side.gradients(branch, [X], [X * 0 + 1])
    assert_close(grad, 2 * X)


def test_without_a_gradient_only_the_gradient_fails(side):
    bare = side.bridge(ops.bare)
    assert_close(bare(side.tensor(X)), 2 * X)
    with pytest.raises(ow.UnimplementedError, match=r'register_gradient\("Bare"\)'):
        side.gradients(lambda x: [bare(x)], [X], [X])


def test_an_input_without_a_gradient_fails_only_if_it_is_wanted(side):
    zeta, x = side.bridge(generated.Zeta), abs(X) / 9 + 2
    (grad,) = side.gradients(lambda *xs: [zeta(*xs)], [x, x], [x], places=[1])
    assert (grad < 0).all()
    with pytest.raises(ow.UnimplementedError, match="no gradient for"):
        side.gradients(lambda *xs: [zeta(*xs)], [x, x], [x], places=[0])


def test_what_is_registered_later_counts(side):
    late = ow.op(ops.bare.__op_type__.implementation.functions["kernel"])
    function = side.bridge(late)
    for factor in (2, 3):
        ow.register_gradient(late)(lambda ops, op, grad, by=factor: [grad * by])
        assert_close(side.gradients(lambda x: [function(x)], [X], [X])[0], factor * X)


def test_errors_name_the_op(side):
    with pytest.raises(ow.InvalidArgumentError, match=r"SoftClip.*x holds a NaN"):
        side.bridge(ops.soft_clip)(side.tensor(X * np.nan))
    with pytest.raises(ow.InvalidArgumentError, match="SoftClip: input x: got int32"):
        side.bridge(ops.soft_clip)(side.tensor(np.int32([1])))
    with pytest.raises(ow.InternalError, match=r"Misshapen: .* \(3,\), but the shape"):
        side.bridge(ops.misshapen)(side.tensor(X))


def test_check_op_passes_a_sound_op_and_finds_a_faulty_bridge(side, monkeypatch):
    x = X.astype(np.float64)
    check_op(ops.soft_clip, x, limit=2.0, gradient_order=2, frameworks=[side.name])
    check_op(ops.bare, x, frameworks=[side.name])
    check_op(library.Count, X, frameworks=[side.name])
    driver = type(side.driver)
    monkeypatch.setattr(driver, "compiled", lambda self, function, tensors: tensors)
    with pytest.raises(AssertionError, match=f"SoftClip through to_{side.name}, under"):
        check_op(ops.soft_clip, x, frameworks=[side.name])
