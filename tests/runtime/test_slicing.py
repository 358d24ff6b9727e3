"""Subscripts on operands give what they give on NumPy arrays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import opwright as ow
from opwright.generated import Placeholder
from opwright.runtime.values import shapes

X = np.arange(24.0).reshape(2, 3, 4)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def eagerly(array, index):
    return ow.Scope().constant(array)[index].numpy()


def in_a_graph(array, index, shape=..., feed_index=False):
    """Indexes a placeholder; with `feed_index`, each number and array is one too."""
    graph, feeds = ow.Graph(), {}

    def fed(value, shape):
        placeholder = Placeholder.create(ow.Scope(graph), value.dtype, shape=shape)
        feeds[placeholder] = value
        return placeholder

    def operand(item):
        if isinstance(item, slice):
            return slice(*map(operand, (item.start, item.stop, item.step)))
        if item is None or item is ...:
            return item
        return fed(np.asarray(item), [None] * np.ndim(item))

    if feed_index:
        index = tuple(map(operand, index if isinstance(index, tuple) else (index,)))
    y = fed(array, array.shape if shape is ... else shape)[index]
    result = ow.Session(graph).run(y, feeds)
    assert shapes.compatible(y.shape, result.shape)
    return y, result


def assert_like_numpy(array, index):
    vague = [None] * array.ndim
    for result in (
        eagerly(array, index),
        in_a_graph(array, index)[1],
        in_a_graph(array, index, vague, feed_index=True)[1],
    ):
        np.testing.assert_array_equal(result, array[index], strict=True)


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float64).reshape(shape)


@seeded
@given(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4), st.data())
def test_basic_subscripts(shape, data):
    array = numbered(shape)
    index = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    assert_like_numpy(array, index)
    assert in_a_graph(array, index)[0].shape == array[index].shape
    np.testing.assert_array_equal(in_a_graph(array, index, None)[1], array[index])


@st.composite
def mixed_subscripts(draw, shape):
    """Arrays that broadcast, among integers, slices, new axes and an ellipsis."""
    items = []
    for size in shape:
        positions = st.integers(-size, size - 1)
        layouts = st.sampled_from([(2,), (1,), (3, 1), (3, 2)])
        arrays = hnp.arrays(np.int64, layouts, elements=positions)
        masks = st.permutations(range(size)).map(lambda order: np.less(order, 2))
        items.append(draw(arrays | masks | positions | st.slices(size)))
    start = draw(st.integers(0, len(items)))
    if draw(st.booleans()):
        items[start : start + draw(st.integers(0, 1))] = [...]
    if draw(st.booleans()):
        items.insert(draw(st.integers(0, len(items))), None)
    return tuple(items)


@seeded
@given(hnp.array_shapes(max_dims=4, min_side=2, max_side=4), st.data())
def test_array_subscripts(shape, data):
    assert_like_numpy(numbered(shape), data.draw(mixed_subscripts(shape)))


@pytest.mark.parametrize(
    "index",
    [
        X > 10,
        X[:, :, 0] > 5,
        (slice(None), X[0] > 5),
        (..., X[0] > 5),
        (-1, X[0] > 99),
        [True, False],
        [[1, 0], [0, -1]],
        ((0, 1), (2, 2)),
        np.array([1, 0], np.uint8),
        (np.int16(1), np.array(2)),
        slice(np.uint8(1), 2**40),
    ],
)
def test_masks_lists_and_other_dtypes(index):
    assert_like_numpy(X, index)


@pytest.mark.parametrize("index", [[], range(2), slice(-(10**30), 10**30), ()])
def test_unusual_literals(index):
    np.testing.assert_array_equal(eagerly(X, index), X[index], strict=True)


def test_strings():
    words = ow.Scope().constant([["a", "b"], ["c", "d"]])
    assert words[1, 0].numpy().item() == b"c"
    assert words[::-1, [1]].numpy().tolist() == [[b"d"], [b"b"]]


def test_an_eager_operand_takes_an_index_from_a_graph():
    graph = ow.Graph()
    stop = Placeholder.create(ow.Scope(graph), np.int32, shape=[])
    head = ow.Scope().constant([5, 6, 7])[:stop]
    assert ow.Session(graph).run(head, {stop: 2}).tolist() == [5, 6]


def test_one_array_needs_no_rank():
    for index in [(..., [0, -1]), (slice(None), [2]), ([1, 0], [0, 2])]:
        np.testing.assert_array_equal(in_a_graph(X, index, None)[1], X[index])
    with pytest.raises(ow.InvalidArgumentError, match="needs known ranks"):
        in_a_graph(X, (..., [0], [1]), None)


def test_known_sizes_survive_an_unknown_one():
    assert in_a_graph(X, np.s_[1:, None, ::2, -1], [None, 3, 4])[0].shape == (
        None,
        1,
        2,
    )
    assert in_a_graph(X, np.s_[:, [0, 1]], [None, 3, 4])[0].shape == (None, 2, 4)


@pytest.mark.parametrize(
    "index", [np.s_[1, ::-2], np.s_[:, [0, 0, 2]], np.s_[[1, 1], :, [3, 3]], X > 20]
)
def test_gradient_counts_the_uses_of_each_element(index):
    x = ow.Scope().constant(X)
    with ow.GradientTape() as tape:
        y = x[index]
    uses = np.zeros_like(X)
    np.add.at(uses, index, 1)
    np.testing.assert_array_equal(tape.gradient(y, x).numpy(), uses)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (2, r"axis 0 must be in \[-2, 2\), got 2"),
        ((0, -4), r"axis 1 must be in \[-3, 3\), got -4"),
        ([0, 2], "got 2"),
        ([-3], "got -3"),
        ((0, 0, 0, 0), "4 indices for a tensor of rank 3"),
        ((0, 0, 0, [0]), "4 indices for a tensor of rank 3"),
        ((..., 0, ...), "one '...'"),
        (slice(None, None, 0), "no 0"),
        (1.0, "got the index 1.0"),
        (True, "got the index True"),
        ("a", "got the index 'a'"),
        ([0.5], "got the index"),
        (slice(0.5, None), "got the index 0.5"),
        ([True, False, True], r"mask must have shape \(2,\)"),
        (([0, 1], [0, 1, 2]), "must broadcast"),
    ],
)
def test_refused(index, message):
    for subscript in (eagerly, in_a_graph):
        with pytest.raises(ow.InvalidArgumentError, match=message):
            subscript(X, index)


def test_a_short_mask_is_refused_when_its_size_becomes_known():
    with pytest.raises(ow.InvalidArgumentError, match="mask_shape_check"):
        in_a_graph(X, np.array([True]), [None, 3, 4])
