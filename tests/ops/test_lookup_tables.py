import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from tests.ops.stateful import on_both_engines, runner

LONG = np.int64


@pytest.fixture
def lookup(ops):
    return ops.lookup


@pytest.fixture
def eager(scope):
    return ow.generated.Ops(scope).lookup


@on_both_engines
def test_a_fixed_table_is_filled_once(graph, lookup, engine):
    run, table = runner(graph, engine), lookup.hash_table_v2(ow.string, LONG)
    size = lookup.lookup_table_size_v2(table)
    found = lookup.lookup_table_find_v2(table, [["b", "?"], ["a\0", "a"]], LONG(-1))
    fill = lookup.initialize_table_v2(table, ["a", "b", "a"], LONG([1, 2, 1]))
    assert (found.shape, run(size)) == ((2, 2), 0)
    with pytest.raises(ow.FailedPreconditionError):
        run(found)
    assert run(fill, [found, size]) == [[[2, -1], [-1, 1]], 2]
    assert (
        run(lookup.lookup_table_import_v2(table, ["b", "a"], LONG([2, 1])), size) == 2
    )
    with pytest.raises(ow.FailedPreconditionError):
        run(lookup.initialize_table_v2(table, ["c"], LONG([3])))
    with pytest.raises(ow.UnimplementedError):
        run(lookup.lookup_table_insert_v2(table, ["c"], LONG([3])))
    with pytest.raises(ow.UnimplementedError):
        run(lookup.lookup_table_remove_v2(table, ["a"]))
    clashing = lookup.hash_table_v2(ow.string, LONG)
    with pytest.raises(ow.FailedPreconditionError, match="key"):
        run(lookup.initialize_table_v2(clashing, ["a", "a"], LONG([1, 2])))


@on_both_engines
@pytest.mark.parametrize("value_shape", [(), (2,)])
def test_a_mutable_table(graph, lookup, engine, value_shape):
    def values(*numbers):
        return np.float32([np.full(value_shape, number) for number in numbers])

    run = runner(graph, engine)
    table = lookup.mutable_hash_table_v2(LONG, np.float32)
    if value_shape:
        make = lookup.mutable_hash_table_of_tensors_v2
        table = make(LONG, np.float32, value_shape=value_shape)
    keys = LONG([1, 2, 3])
    found = lookup.lookup_table_find_v2(table, keys, values(7, 8, 9))
    assert found.shape == (3, *value_shape)
    insert = lookup.lookup_table_insert_v2(table, LONG([1, 3, 1]), values(4, 5, 6))
    assert run(insert, found) == values(6, 8, 5).tolist()
    remove = lookup.lookup_table_remove_v2(table, LONG([3, 4]))
    one_default = lookup.lookup_table_find_v2(table, keys, values(0)[0])
    assert run(remove, one_default) == values(6, 0, 0).tolist()
    exported = list(lookup.lookup_table_export_v2(table, LONG, np.float32))
    replace = lookup.lookup_table_import_v2(table, LONG([2]), values(1))
    assert run(replace, exported) == [[2], values(1).tolist()]


@on_both_engines
@pytest.mark.parametrize(
    ("keys", "buckets"),
    [
        (LONG([-1, -2, 3, 11, 19, -7]), [3, 4, 6, 1]),
        (LONG([[0, 0], [0, 1], [3, 4], [4, 3], [-9, 2**40], [0, 2]]), [7, 0, 1, 2]),
        (
            np.array([b"", b"-", b"a", b"eight by", b"longer than 8", b"\xff"], object),
            [4, 5, 7, 0],
        ),
    ],
)
def test_a_dense_table_exports_its_buckets(graph, lookup, engine, keys, buckets):
    run, dtype, (empty, deleted), used = (
        runner(graph, engine),
        keys.dtype,
        keys[:2],
        keys[2:],
    )
    tables = [
        lookup.mutable_dense_hash_table_v2(empty, deleted, LONG, initial_num_buckets=4)
        for _ in range(2)
    ]
    insert = lookup.lookup_table_insert_v2(tables[0], used, LONG([1, 2, 3, 4]))
    exported = lookup.lookup_table_export_v2(tables[0], dtype, LONG)
    rows, _ = run(insert, list(exported))
    assert len(rows) == 8
    assert [
        rows.index(np.ravel(key).tolist()) for key in used.reshape(4, -1)
    ] == buckets
    found = lookup.lookup_table_find_v2(tables[1], used, LONG(0))
    restore = lookup.lookup_table_import_v2(tables[1], *exported)
    size = lookup.lookup_table_size_v2(tables[1])
    assert run(restore, [found, size]) == [[1, 2, 3, 4], 4]
    with pytest.raises(ow.InvalidArgumentError, match="empty_key"):
        run(lookup.lookup_table_find_v2(tables[0], keys[:1], LONG(0)))


def from_file(lookup, path, contents, dtypes, *indices, **attrs):
    path.write_bytes(contents)
    table = lookup.hash_table_v2(*dtypes)
    fill = lookup.initialize_table_from_text_file_v2(
        table, str(path), *indices, **attrs
    )
    return fill, list(lookup.lookup_table_export_v2(table, *dtypes))


@on_both_engines
@pytest.mark.parametrize(
    ("dtypes", "indices", "attrs", "entries"),
    [
        ((ow.string, LONG), (-2, -1), {}, {b"a b,7,.5": 0, b"\xc3\xa9,-8,2": 1}),
        ((LONG, ow.string), (-1, 0), {"offset": 5}, {5: b"a b", 6: b"\xc3\xa9"}),
        ((LONG, np.float32), (1, 2), {"offset": 1}, {7: 0.5, -8: 2}),
        ((ow.string, np.int32), (0, 1), {"vocab_size": 1, "offset": 2}, {b"a b": 9}),
    ],
)
def test_text_files(graph, lookup, engine, tmp_path, dtypes, indices, attrs, entries):
    contents, path = b"a b,7,.5\r\n\xc3\xa9,-8,2", tmp_path / "words"
    fill, exported = from_file(
        lookup, path, contents, dtypes, *indices, delimiter=",", **attrs
    )
    assert (
        dict(zip(*runner(graph, engine)(fill, fill, exported), strict=True)) == entries
    )


def test_a_text_file_as_an_editor_saves_it(graph, lookup, tmp_path):
    contents, dtypes = b"\xef\xbb\xbfa\r\nb\r\n\r\n", (ow.string, LONG)
    steps = from_file(lookup, tmp_path / "words", contents, dtypes, -2, -1)
    assert runner(graph)(*steps) == [[b"a", b"b"], [0, 1]]


@pytest.mark.parametrize(
    ("contents", "indices", "attrs", "message"),
    [
        (b"a\n\nb", (-2, -1), {}, "words: line 2 is empty"),
        (b"a\n", (-2, -1), {"vocab_size": 2}, "vocab_size is 2, but it has 1 lines"),
        (b"a\t1\nb 2", (0, 1), {}, "line 2 has no column 1"),
        (b"a\tone", (0, 1), {}, "column 1 must spell a number"),
        (b"a", (-1, -1), {}, "line numbers need integers, got string"),
        ("a".encode("utf-16"), (-2, -1), {}, "UTF-16"),
        (b"a", (0, 1), {"delimiter": "::"}, "one byte"),
    ],
)
def test_bad_text_files(eager, tmp_path, contents, indices, attrs, message):
    path, dtypes = tmp_path / "words", (ow.string, LONG)
    with pytest.raises(ow.InvalidArgumentError, match=message):
        from_file(eager, path, contents, dtypes, *indices, **attrs)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda o, t: o.lookup_table_find_v2(t, [1], 0), "keys are string, got int32"),
        (lambda o, t: o.lookup_table_find_v2(t, "a", 0.0), "values are int32"),
        (lambda o, t: o.lookup_table_find_v2(t, ["a"], [0, 0]), "default_value must"),
        (lambda o, t: o.lookup_table_insert_v2(t, ["a"], [1, 2]), r"shape \(1,\)"),
        (lambda o, t: o.lookup_table_export_v2(t, ow.string, LONG), "got int64"),
        (lambda o, t: o.initialize_table_v2(t, ["a"], [1]), "that of a HashTableV2"),
        (lambda o, t: o.hash_table_v2(ow.string, np.int32, shared_name="t"), "kind"),
        (lambda o, t: o.mutable_dense_hash_table_v2(0, 0, LONG), "must differ"),
        (lambda o, t: o.mutable_dense_hash_table_v2(0.0, 1.0, LONG), "integers or"),
        (
            lambda o, t: o.mutable_dense_hash_table_v2(
                0, 1, LONG, initial_num_buckets=6
            ),
            "power of 2",
        ),
    ],
)
def test_misuse(eager, use, message):
    table = eager.mutable_hash_table_v2(ow.string, np.int32, shared_name="t")
    with pytest.raises(ow.InvalidArgumentError, match=message):
        use(eager, table)


def test_a_variable_is_not_a_table(scope, eager):
    with pytest.raises(ow.InvalidArgumentError, match="a table, got <variable"):
        eager.lookup_table_size_v2(ow.generated.Variable(scope, 1.0))


@on_both_engines
def test_a_shared_name_is_one_table(graph, ops, engine):
    make, size = ops.lookup.mutable_hash_table_v2, ops.lookup.lookup_table_size_v2
    first = ops.with_name("t").lookup.mutable_hash_table_v2(
        LONG, LONG, use_node_name_sharing=True
    )
    others = [make(LONG, LONG, shared_name=name) for name in ("t", "u", "")]
    insert = ops.lookup.lookup_table_insert_v2(first, LONG([1]), LONG([2]))
    assert runner(graph, engine)(insert, list(map(size, others))) == [1, 0, 0]


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_has_entries_of_its_own(eager, clone):
    handle = eager.mutable_dense_hash_table_v2("", "-", np.int32, value_shape=[1])
    row = np.int32([[1]])
    eager.lookup_table_insert_v2(handle, ["a"], row)
    row += 1
    table = handle.numpy().item()
    twin, keys = clone(table), np.array([b"a", b"b"], object)
    twin.insert(keys[1:], row)
    assert twin.find(keys, row[0] * 0).tolist() == [[1], [2]]
    assert table.size() == 1


def test_no_thread_sees_half_an_insertion(graph, ops, lookup):
    table, keys = lookup.mutable_hash_table_v2(LONG, LONG), np.arange(2000)
    values = ops.placeholder(LONG)
    insert = lookup.lookup_table_insert_v2(table, keys, values)
    found = lookup.lookup_table_find_v2(table, keys, LONG(0))
    session = ow.Session(graph)

    def distinct_values(number):
        session.run(insert, {values: np.full(2000, number)})
        return len(set(session.run(found).tolist()))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(distinct_values, range(100))) == {1}


@on_both_engines
def test_an_anonymous_table_is_new_in_each_run(graph, ops, lookup, engine):
    run, key = runner(graph, engine), LONG([3])
    fixed = lookup.anonymous_hash_table(LONG, LONG)
    rows = lookup.anonymous_mutable_hash_table_of_tensors(LONG, LONG, value_shape=[1])
    plain = lookup.anonymous_mutable_hash_table(LONG, LONG)
    dense = lookup.anonymous_mutable_dense_hash_table(LONG(0), LONG(-1), LONG)
    for table, fill in (
        (fixed, lookup.initialize_table_v2(fixed, key, key)),
        (rows, lookup.lookup_table_insert_v2(rows, key, key[None])),
        (plain, lookup.lookup_table_insert_v2(plain, key, key)),
        (dense, lookup.lookup_table_insert_v2(dense, key, key)),
    ):
        after = ops.withControlDependencies([fill]).lookup
        assert run(after.lookup_table_size_v2(table)) == 1
        assert run(lookup.lookup_table_size_v2(table)) == 0


def test_carriage_returns_alone_end_lines(eager, tmp_path):
    (path := tmp_path / "words").write_bytes(b"a\rb\r")
    table = eager.hash_table_v2(ow.string, LONG)
    eager.initialize_table_from_text_file_v2(table, str(path), -2, -1)
    assert eager.lookup_table_find_v2(table, "b", LONG(-1)).numpy() == 1
