"""`@ow.op` in a notebook."""

import pickle
from typing import TypeVar

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright.testing import check_op
from tests.libraries.files import CELL, python, run, write

F = TypeVar("F", np.float32, np.float64)
X = np.array([0.1, -0.7, 9.0])


def test_the_class_works_in_every_mode_and_after_the_cell_runs_again():
    notebook = run(CELL)
    first = notebook["soft_clip"]
    second = run(CELL.replace("= 1.0", "= 2.0"), notebook)["soft_clip"]
    assert first.__name__ == "soft_clip" and "Squeezes `x`." in first.__doc__
    for wrapper, limit in ((first, 1), (second, 2)):
        (y,) = check_op(wrapper, X, wrt=["x"], gradient_order=2)
        np.testing.assert_allclose(y, limit * np.tanh(X / limit))
    with pytest.raises(ow.InvalidArgumentError, match="float32, float64"):
        second(ow.Scope(), np.int32([1]))


def test_a_saved_graph_loads_with_the_class():
    soft_clip, graph = run(CELL)["soft_clip"], ow.Graph()
    assert soft_clip(ow.Scope(graph).withName("y"), X).shape == (3,)
    graph.save("graph.pb")
    loaded = ow.Graph.load("graph.pb", libraries=[soft_clip])
    np.testing.assert_allclose(ow.Session(loaded).run("y:0"), np.tanh(X))


def test_another_process_unpickles_the_class_and_its_results(tmp_path, monkeypatch):
    write("clipping.py", CELL)
    monkeypatch.syspath_prepend(tmp_path)
    from clipping import soft_clip

    data = pickle.dumps((soft_clip, soft_clip(ow.Scope(), X)))
    assert pickle.loads(data)[0] is soft_clip
    program = (
        f"import pickle; c, y = pickle.loads({data!r}); print(c.__name__, y.shape)"
    )
    assert python("-c", program) == "soft_clip (3,)\n"


def test_options_local_names_and_state():
    Local = TypeVar("Local", np.int32, np.int64)

    @ow.op(name="Tally", endpoint="math.tally")
    def count(x: "NDArray[Local]", *, context: ow.Context) -> "NDArray[Local]":
        context.local["sum"] = context.local.get("sum", 0) + x
        return context.local["sum"]

    graph = ow.Graph()
    total, session = count(ow.Scope(graph), 2), ow.Session(graph)
    assert total.op().type == "Tally"
    assert [session.run(total) for _ in range(3)] == [2, 4, 6]


@pytest.mark.slow
def test_a_numba_function():
    import numba

    @ow.op
    @numba.njit
    def shift(x: NDArray[F], *, by: float = 1.0, times: int = 1) -> NDArray[F]:
        return x + by * times

    np.testing.assert_allclose(check_op(shift, X, times=3)[0], X + 3)
