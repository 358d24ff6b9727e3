import numpy as np
import pytest

import opwright as ow
from opwright.codegen.cli import app
from tests.models import making


@pytest.fixture
def run(graph, ops, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = ops.withName("x").placeholder(np.float32, shape=[None])
    ops.withName("file").math.mul(x, 2.0)
    ops.withName("word").array.identity("hi")
    ops.withName("echo").array.identity(
        ops.withName("s").placeholder(ow.string, shape=[None])
    )
    graph.save("graph.pb")
    making.saved_model(tmp_path / "model")
    np.save("x.npy", np.float32([1, 2]))

    def run(arguments):
        with pytest.raises(SystemExit) as exit:
            app.run(["run", *arguments.split()])
        return exit.value.code, "".join(capsys.readouterr())

    return run


def test_results_are_saved_under_their_names(run):
    status, _ = run("graph.pb --feed x=x.npy --fetch file --fetch word:0 --out r.npz")
    with np.load("r.npz") as results:
        assert (status, results["file"].tolist(), results["word:0"]) == (
            0,
            [2, 4],
            b"hi",
        )


def test_results_are_printed(run):
    expected = "file  float32  shape (2,)\n[2. 4.]\n"
    assert run("graph.pb --feed x=x.npy --fetch file") == (0, expected)


def test_with_no_fetch_the_graph_is_described(run):
    status, text = run("graph.pb")
    assert status == 0
    assert "Inputs:\n  x:0  float32  shape (None,)\n" in text
    assert "Likely outputs:\n  file:0" in text
    assert "2  Const" in text
    assert text.endswith("Cannot run:\n  none\n")


def test_signatures_are_listed(run):
    assert run("model --check") == (
        0,
        "Tags: serve\n"
        "Signature serving_default:\n"
        "  Inputs:\n    x  float32  shape (None, 2)\n"
        "  Outputs:\n    y  float32  shape (None, 2)\n",
    )


def test_check_fails_only_for_what_is_needed(run, tmp_path):
    def change(graph):
        graph.graph_def.node.add(name="new", op="Novel")
        graph.signature_def["novel"].outputs["y"].name = "new:0"

    making.edit(tmp_path / "model", change)
    status, text = run("model --check")
    assert (status, run("model")) == (1, (0, text))
    assert "Cannot run:\n    node 'new' (Novel)" in text
    assert run("model --check --signature serving_default")[0] == 0
    assert [run(f"model --check --fetch {name}")[0] for name in ("y", "new")] == [0, 1]


def test_a_checkpoint_is_described_without_its_saver(run, tmp_path):
    making.checkpoint(tmp_path / "trained")
    status, text = run("trained --check")
    assert (status, "words:0" in text, "saver" in text) == (0, True, False)


def test_likely_outputs_leave_out_control_flow_and_training(run, tmp_path):
    nodes = [
        making.js_source("x", "Placeholder"),
        making.js_source("on", "Placeholder", "DT_BOOL"),
        making.js_node("switch", "Switch", "x", "on"),
        making.js_node("unused", "Switch", "x", "on"),
        making.js_node("pivot", "Identity", "switch:1"),
        making.js_node("merge", "Merge", "switch", "switch:1", N={"i": 2}),
        making.js_node("pred_id", "Identity", "on", T={"type": "DT_BOOL"}),
        making.js_node("y", "Neg", "x"),
        making.js_node("train/gradients/slope", "Neg", "y"),
        making.js_node(
            "v", "VariableV2", dtype={"type": "DT_FLOAT"}, shape={"shape": {}}
        ),
        making.js_node("v/read", "Identity", "v"),
        making.js_node("update", "AssignSub", "v", "train/gradients/slope"),
    ]
    ow.load_model(making.write_tfjs(tmp_path / "js", nodes, [])).graph.save("cond.pb")
    assert "Likely outputs:\n  y:0  float32  shape unknown\nOps" in run("cond.pb")[1]


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("model --feed x=[[1,2]]", "y  float32  shape (1, 2)\n[[  7. -10.]]"),
        ("model --signature serving_default --feed x=[[1.,0]]", "[[ 1. -2.]]"),
        ("graph.pb --fetch file --feed x=[NaN,1e3]", "[  nan 2000.]"),
        ("graph.pb --fetch file --feed x=both.npz", "[6.]"),
        ("graph.pb --fetch echo --feed s=a=1", "[b'a=1']"),
        ("graph.pb --fetch echo --feed s=007", "[b'007']"),
        ("graph.pb --fetch echo --feed s='@me'", "[b'@me']"),
        ('graph.pb --fetch echo --feed s=["a","b"]', "[b'a' b'b']"),
        ("graph.pb --fetch echo --feed s=@yes.wav", r"[b'RIFF\xff\x00']"),
    ],
)
def test_feeds(run, tmp_path, arguments, printed):
    (tmp_path / "yes.wav").write_bytes(b"RIFF\xff\0")
    np.savez("both.npz", x=np.float32([3]), other=0)
    status, text = run(arguments)
    assert (status, text[-len(printed) - 1 :]) == (0, f"{printed}\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "graph.pb --fetch word --out graph.pb",
        "graph.pb --fetch file --feed x=x.npy --out model/../x.npy",
        "graph.pb --fetch echo --feed s=@x.npy --out x.npy",
        "model --fetch words --out model/saved_model.pb",
        "model --fetch words --out model/variables/variables.data-00000-of-00001",
    ],
)
def test_no_input_is_written_over(run, tmp_path, arguments):
    out = tmp_path / arguments.split()[-1]
    content = out.read_bytes()
    status, text = run(arguments)
    assert (status, out.read_bytes()) == (1, content)
    assert "would replace the input" in text


@pytest.mark.parametrize(
    ("arguments", "expected_status", "message"),
    [
        ("graph.pb --fetch file", 1, "graph.pb: Placeholder 'x' needs a feed"),
        ("graph.pb --fetch fil", 1, "did you mean 'file'"),
        ("graph.pb --fetch file --feed x=absent.npy", 1, "absent.npy: No such file"),
        ("graph.pb --fetch file --feed x=graph.pb", 1, "is not a .npy file"),
        ("graph.pb --fetch file --feed x=pickled.npy", 1, "is not a .npy file"),
        ("graph.pb --fetch word --out absent/r.npz", 1, "cannot be written"),
        ("graph.pb --library absent", 1, "No module named 'absent'"),
        ("x.npy", 1, "x.npy: is not a GraphDef"),
        ("graph.pb --fetch file --feed x", 2, "NAME=FILE.npy"),
        ("graph.pb --out r.npz", 2, "--fetch"),
        ("graph.pb --fetch file --feed x=one", 1, "'one' is no number"),
        ("graph.pb --fetch echo --feed s=graph.pb", 1, "write @graph.pb for its bytes"),
        ("graph.pb --fetch echo --feed s=@absent", 1, "absent: No such file"),
        ("model --signature serve", 1, "it has ['serving_default']"),
        ("model --signature serving_default", 1, "needs the input 'x'"),
        ("model --feed z=1", 1, "no input 'z'; it has ['x']"),
        ("model --tag train", 1, "no graph tagged ['train'], but ['serve']"),
        ("model --signature a --fetch y", 2, "not both"),
        ("model --check --out r.npz", 2, "--check runs nothing"),
    ],
)
def test_errors(run, arguments, expected_status, message):
    np.save("pickled.npy", np.array([None]))
    status, text = run(arguments)
    assert status == expected_status
    assert message in text
