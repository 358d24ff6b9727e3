import contextlib
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opwright as ow
from opwright.runtime.formats.graphdef.reading import GRAPH_VERSION
from opwright.runtime.graph.graph import contents_of
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.session.summary import summary
from tests.graphs import programs

INT = 'attr { key: "T" value { type: DT_INT32 } }'


def node(name, op, *inputs, attrs=INT, field="node"):
    listed = " ".join(f'input: "{each}"' for each in inputs)
    return f'{field} {{ name: "{name}" op: "{op}" {listed} {attrs} }}\n'


def constant(name, size, content, dtype="DT_INT32"):
    tensor = f"dtype: {dtype} tensor_shape {{ dim {{ size: {size} }} }} {content}"
    attrs = f'attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }}'
    attrs += f'attr {{ key: "dtype" value {{ type: {dtype} }} }}'
    return node(name, "Const", attrs=attrs)


def function(name, body, result):
    return f"""library {{ function {{
      signature {{ name: "{name}" input_arg {{ name: "x" type: DT_INT32 }}
                   output_arg {{ name: "y" type: DT_INT32 }} }}
      {body} ret {{ key: "y" value: "{result}" }} }} }}"""


@pytest.fixture
def load(tmp_path):
    def load(content, name="bad.pbtxt"):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(data)
        return ow.Graph.load(tmp_path / name)

    return load


ONE = constant("one", 1, "int_val: 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("node { name: ", "not a text GraphDef: 1:"),
        ("node { colour: 1 }", '1:8.*"colour"'),
        (ONE.encode("utf-16"), "not UTF-8"),
        (node("a", "Neg", "gone"), "node 'a'.*input node 'gone' is missing"),
        (node("a", "Neg", "b") + node("b", "Neg", "a"), "node 'a' is in a cycle"),
        (node("a", "NoOp", "^a"), "node 'a' is in a cycle"),
        (ONE + ONE, "node 'one'.*duplicate"),
        (ONE + node("a", "Neg", "one:1"), "node 'a'.*'one' has no output 1"),
        (ONE + node("a", "AddV2", "one"), "node 'a'.*must have 2 inputs, got 1"),
        (ONE + node("a", "Neg", "one", attrs=""), "node 'a'.*attr T: is required"),
        (ONE + node("a", "LogicalNot", "one"), "must be bool, but one:0 is int32"),
        (constant("c", 3, 'tensor_content: "1234"'), "node 'c'.*12 bytes.*has 4"),
        (ONE + "versions { min_consumer: 99999 }", "version 99999 or later"),
        (ONE + f"versions {{ bad_consumers: {GRAPH_VERSION} }}", "bad_consumers"),
        (constant("c", -2, ""), r"node 'c'.*shape \[-2\]"),
        (constant("c", 2, 'tensor_content: "\\1"', "DT_STRING"), "needs 2 strings"),
        (
            function("f", node("again", "f", "x", field="node_def"), "again:y:0"),
            "node 'again' of function 'f'.*endless recursion",
        ),
    ],
)
def test_a_fault_names_the_file_and_the_node(load, text, message):
    with pytest.raises(ow.OpError, match=rf"bad\.pbtxt: .*{message}"):
        load(text)


def test_recursion_behind_a_branch_is_stopped_at_run_time(load):
    types = "list { type: DT_INT32 }"
    attrs = {
        "Tcond": "type: DT_INT32",
        "Tin": types,
        "Tout": types,
        "then_branch": 'func { name: "f" }',
        "else_branch": 'func { name: "f" }',
    }
    spelled = "".join(
        f'attr {{ key: "{k}" value {{ {v} }} }}' for k, v in attrs.items()
    )
    body = node("again", "If", "x", "x", attrs=spelled, field="node_def")
    graph = load(ONE + node("y", "f", "one") + function("f", body, "again:output:0"))
    with pytest.raises(ow.OpError, match=r"'again'.*bad\.pbtxt.*endless") as raised:
        ow.Session(graph).run("y")
    assert len(str(raised.value)) < 400


@pytest.mark.parametrize("content", ["", "int_val: 7", "int_val: [1, 2]"])
def test_a_huge_shape_allocates_nothing(load, content):
    load(ONE)  # imports what loading needs
    tracemalloc.start()
    graph = load(constant("big", 10**9, content) + constant("vast", 10**15, content))
    assert "big" not in summary(graph).partition("Cannot run")[2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
    with pytest.raises(ow.ResourceExhaustedError, match="node 'vast'"):
        ow.Session(graph).run("vast")


def test_a_short_list_repeats_its_last_element(load):
    graph = load(constant("c", 2000, "int_val: [1, 2]"))
    assert ow.Session(graph).run("c").tolist() == [1] + [2] * 1999


def test_surplus_values_are_ignored(load):
    empty = constant("none", 0, 'string_val: ""', "DT_STRING")
    graph = load(empty + constant("c", 1, "int_val: [1, 2]"))
    assert [x.tolist() for x in ow.Session(graph).run(["none", "c"])] == [[], [1]]


def test_a_scalar_added_to_an_old_graph_stays_one(load, tmp_path):
    attrs = 'attr { key: "dtype" value { type: DT_INT32 } }'
    attrs += 'attr { key: "shape" value { shape {} } }'
    graph = load(node("old", "Placeholder", attrs=attrs) + "versions { producer: 21 }")
    ow.generated.Placeholder.create(ow.Scope(graph).withName("new"), ow.int32, shape=[])
    graph.save(tmp_path / "again.pb")
    again = ow.Graph.load(tmp_path / "again.pb")
    assert (again.output("old").shape, again.output("new").shape) == (None, ())


def test_a_graph_that_is_too_large_is_refused_before_it_is_copied(load, tmp_path):
    graph = load(ONE)
    block = ow.Scope(graph).constant(np.zeros(2**22, np.int8)).op()
    for number in range(512):  # nodes that share one array
        node = GraphOperation(call_of(block), ow.Scope(graph), [])
        contents_of(graph).add(node, f"copy{number}")
    tracemalloc.start()
    with pytest.raises(ow.OpError, match=r"large\.pb: the graph is over 2 GiB"):
        graph.save(tmp_path / "large.pb")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_large_constants_are_saved_as_they_were_loaded(graph, tmp_path):
    for size in (2**20, 2**13, 3):
        ow.Scope(graph).withName(f"c{size}").constant(np.arange(size, dtype=np.int32))
    graph.save(tmp_path / "graph.json")
    loaded = ow.Graph.load(tmp_path / "graph.json")
    assert ow.Session(loaded).run("c8192").tolist() == list(range(2**13))
    loaded.save(tmp_path / "again.pb")
    content = (tmp_path / "graph.json").read_bytes()
    assert (tmp_path / "again.pb").read_bytes() == content
    (tmp_path / "again.pb").write_bytes(content[:-20_000])
    with pytest.raises(ow.OpError, match="cut short"):
        ow.Graph.load(tmp_path / "again.pb")


def test_packed_strings(load):
    graph = load(constant("c", 2, 'tensor_content: "\\1\\2abc"', "DT_STRING"))
    assert ow.Session(graph).run("c").tolist() == [b"a", b"bc"]


@pytest.mark.parametrize(
    ("file", "given_path", "kind"),
    [
        ("model/saved_model.pb", "model", "a SavedModel"),
        ("model/saved_model.pb", "model/saved_model.pb", "a SavedModel"),
        ("model/ckpt-1.index", "model/ckpt-1", "a checkpoint"),
        ("model/ckpt-1.index", "model/ckpt-1.index", "a checkpoint"),
        ("model/ckpt-1.index", "model", "a checkpoint"),
        ("model/model.json", "model", "a TensorFlow.js model"),
    ],
)
def test_other_kinds_of_model(tmp_path, file, given_path, kind):
    (tmp_path / "model").mkdir()
    (tmp_path / file).write_bytes(b"\x08\x01\x12\x02\x0a\x00")
    with pytest.raises(
        ow.OpError, match=f"is {kind}, not a frozen graph; use ow.load_"
    ):
        ow.Graph.load(tmp_path / given_path)


def test_a_missing_truncated_or_foreign_file(load, tmp_path):
    with pytest.raises(ow.OpError, match=r"absent\.pb: No such file"):
        ow.Graph.load(tmp_path / "absent.pb")
    load(ONE).save(tmp_path / "whole.pb")
    for content in ((tmp_path / "whole.pb").read_bytes()[:20], b"\x89PNG\r\n\x1a\n"):
        with pytest.raises(ow.OpError, match=r"bad\.pb: is not a GraphDef"):
            load(content, "bad.pb")


@pytest.fixture(scope="module", params=["graph.pb", "graph.pbtxt"])
def saved(request, tmp_path_factory):
    def program(ops, x):
        parts = (programs.branch, programs.calls, programs.constants, programs.in_place)
        return sum((each(ops, x) for each in parts), x)

    path = tmp_path_factory.mktemp("damaged") / request.param
    programs.graph_of(program).save(path)
    return path, path.read_bytes()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(random=st.randoms(use_true_random=True))
def test_damage_never_gives_a_traceback(saved, random):
    path, content = saved
    start, source = random.randrange(len(content)), random.randrange(len(content))
    length = random.choice([1, 1, 1, 2, 8])
    patch = random.choice([random.randbytes(length), content[source:][:length]])
    path.write_bytes(content[:start] + patch + content[start + length :])
    with contextlib.suppress(ow.OpError):
        graph = ow.Graph.load(path)
        graph.save(path.with_name("again.pb"))
        assert "Inputs" in summary(graph)
        ow.Session(graph).run("y", programs.FEEDS)
