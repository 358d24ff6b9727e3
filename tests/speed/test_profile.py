"""`ow.profile()` says where the time goes, and why something was not compiled."""

import json
import threading
import time

import numpy as np
import pytest

import opwright as ow
from opwright.codegen.cli import app
from opwright.generated import Ops

from .helpers import floats, repeat


def entry_of(profile, op):
    (entry,) = (each for each in profile.nodes if each.op == op)
    return entry


def test_eager_calls_count_in_the_block_only():
    math = Ops(ow.Scope()).math
    math.tanh(1.0)
    with ow.profile() as outer:
        math.tanh(1.0)
        with ow.profile() as inner, ow.GradientTape():
            math.tanh(floats(3))
        thread = threading.Thread(target=math.sqrt, args=[4.0])
        thread.start()
        thread.join()
    math.tanh(1.0)
    assert (entry_of(outer, "Tanh").calls, entry_of(inner, "Tanh").calls) == (2, 1)
    assert outer.ops.keys() == {"Tanh", "Sqrt"}


def test_an_error_ends_the_profile():
    math = Ops(ow.Scope()).math
    with pytest.raises(ow.InvalidArgumentError), ow.profile() as profile:
        math.add([1, 2], [1, 2, 3])
    math.tanh(1.0)
    assert list(profile.ops) == ["AddV2"]


def test_nested_time_counts_once(graph, ops):
    ends = repeat(ops, 50, [np.float64(1)], lambda t, y: [ops.math.sin(y)])
    started = time.perf_counter()
    with ow.profile() as profile:
        ow.Session(graph).run(list(ends))
    assert 0 < sum(profile.ops.values()) < time.perf_counter() - started
    assert entry_of(profile, "Sin").calls == 50
    assert "not float32" in entry_of(profile, "loop").remark
    assert entry_of(profile, "loop").remark in str(profile)


def test_a_compiled_loop_lists_its_nodes(graph, ops):
    ends = repeat(ops, 300, [1.0], lambda t, y: [ops.withName("squash").math.tanh(y)])
    with ow.profile() as profile:
        ow.Session(graph).run(list(ends))
    assert ("squash", "Tanh") in entry_of(profile, "compiled loop").fused
    assert not entry_of(profile, "loop").remark


def test_optimize_false_is_a_reason(graph, ops):
    y = ops.math.tanh(1.0)
    with ow.profile() as profile:
        ow.Session(graph, optimize=False).run(y)
    assert entry_of(profile, "Tanh").remark == "optimize=False"


def test_the_command_prints_a_profile_and_saves_a_trace(graph, ops, tmp_path, capsys):
    ops.withName("y").math.tanh(ops.withName("x").placeholder(np.float32))
    graph.save(model := tmp_path / "graph.pb")

    def run(*options):
        with pytest.raises(SystemExit) as exit:
            app.run(["run", str(model), "--feed=x=0", "--fetch=y", *map(str, options)])
        return exit.value.code, *capsys.readouterr()

    status, out, err = run("--profile", "--trace", trace := tmp_path / "trace.json")
    assert (status, out) == run()[:2]
    assert "y (Tanh)" in err
    events = json.loads(trace.read_text())["traceEvents"]
    (event,) = (each for each in events if each["name"] == "y")
    assert (event["ph"], event["cat"], event["dur"] > 0) == ("X", "Tanh", True)
    before = model.read_bytes()
    assert run("--trace", model)[0] != 0
    assert model.read_bytes() == before
    assert "cannot write" in run("--trace", tmp_path / "missing" / "trace.json")[2]
