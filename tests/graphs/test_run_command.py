import numpy as np
import pytest

from opwright.codegen.cli import app


@pytest.fixture
def run(graph, ops, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = ops.withName("x").placeholder(np.float32, shape=[None])
    ops.withName("file").math.mul(x, 2.0)
    ops.withName("word").array.identity("hi")
    graph.save("graph.pb")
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
    assert "Inputs:\n  x:0  float32  shape (None,)\nLikely outputs:\n  file:0" in text
    assert "2  Const" in text
    assert text.endswith("Cannot run:\n  none\n")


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
    ],
)
def test_errors(run, arguments, expected_status, message):
    np.save("pickled.npy", np.array([None]))
    status, text = run(arguments)
    assert status == expected_status
    assert message in text
