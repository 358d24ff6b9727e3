"""The rows that time a whole process: generating wrappers, and starting up."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.calls import Disagreement
from benchmarks.networks import FEED, FETCH, Network
from benchmarks.rows import OURS, TENSORFLOW, Result, Target

# A child's peak memory starts from its parent's, so the parent must be small.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call([sys.executable, *sys.argv[1:]])
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status)
"""
_START = {
    OURS: """
import opwright as ow
from opwright.generated import AddV2
print(AddV2.create(ow.Scope(), [1.0, 2.0], [3.0, 4.0]).numpy())
""",
    TENSORFLOW: """
import tensorflow as tf
print(tf.raw_ops.AddV2(x=[1.0, 2.0], y=[3.0, 4.0]).numpy())
""",
}
_FIRST_RESULT = {
    OURS: """
import opwright as ow
session = ow.Session(ow.Graph.load(path))
""",
    TENSORFLOW: """
import tensorflow as tf
with tf.Graph().as_default() as graph, open(path, "rb") as file:
    tf.import_graph_def(tf.compat.v1.GraphDef.FromString(file.read()), name="")
session = tf.compat.v1.Session(graph=graph)
""",
}
_TENSORFLOW_GENERATOR = """
import pathlib, sys
from google.protobuf import text_format
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.framework._pywrap_python_op_gen import GetPythonWrappers
ops = text_format.Parse(pathlib.Path(sys.argv[1]).read_text(), OpList())
pathlib.Path(sys.argv[2]).write_bytes(GetPythonWrappers(ops.SerializeToString()))
"""
_REGISTRY = """
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.client.pywrap_tf_session import TF_GetAllOpList, TF_GetBuffer
ops = OpList.FromString(TF_GetBuffer(TF_GetAllOpList())).op
print(OpList(op=[op for op in ops if not op.name.startswith("_")]))
"""


class Usage(NamedTuple):
    seconds: float
    memory: float
    output: str


def start(rounds: int) -> Result:
    """Starting Python, importing the library and running one op."""
    runs = {
        name: min(run_python("-c", program) for _ in range(rounds))
        for name, program in _START.items()
    }
    if runs[OURS].output != runs[TENSORFLOW].output:
        raise Disagreement(f"start: got {runs[OURS].output!r}")
    work = "Start Python, import, run one op"
    return _result("start", work, Target(tensorflow=0.07, memory=60), runs)


def first_result(network: Network, folder: Path, rounds: int) -> Iterator[Result]:
    """Starting Python, loading a frozen model and running it, cached and not."""
    opening = f"import numpy as np\npath = {str(network.frozen(folder))!r}"
    feeds = f"{{{FEED!r}: np.ones({network.shape}, np.float32)}}"
    closing = f"print(session.run({FETCH!r}, {feeds}).argmax())"
    programs = {name: opening + text + closing for name, text in _FIRST_RESULT.items()}
    peer = min(run_python("-c", programs[TENSORFLOW]) for _ in range(rounds))
    ever, cached = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            ever.append(run_python("-c", programs[OURS], cache=Path(cache)))
            cached.append(run_python("-c", programs[OURS], cache=Path(cache)))
    if {run.output for run in ever + cached} != {peer.output}:
        raise Disagreement(f"first result: got {cached[0].output}, not {peer.output}")
    work = f"Start Python, load {network.name}, first result"
    target = Target(tensorflow=0.35, memory_share=0.4)
    yield _result("first-result", work, target, {OURS: min(cached), TENSORFLOW: peer})
    work = "The same with nothing compiled yet"
    yield _result("first-ever", work, Target(2.0), {OURS: min(ever), TENSORFLOW: peer})


def generate(catalog: Path | None, folder: Path, rounds: int) -> Iterator[Result]:
    """Generating a catalog, by default the installed TensorFlow's, then again."""
    text = catalog.read_text() if catalog else run_python("-c", _REGISTRY).output
    names = re.findall(r'^  name: "(.*)"', text, re.MULTILINE)
    path, module = folder / "ops.pbtxt", folder / "wrappers.py"
    peer, cold, unchanged, edited = [], [], [], []
    for number in range(rounds):
        path.write_text(text)
        peer.append(run_python("-c", _TENSORFLOW_GENERATOR, path, module))
        out, cache = folder / f"package{number}", folder / f"cache{number}"
        command = "-m", "opwright", "generate", path, "--out", out
        cold.append(run_python(*command, cache=cache))
        unchanged.append(run_python(*command, cache=cache))
        name, summary = f'  name: "{names[0]}"\n', "A summary that is new."
        path.write_text(text.replace(name, f'{name}  summary: "{summary}"\n', 1))
        edited.append(run_python(*command, cache=cache))
        _require_wrappers(out, module, len(names), summary)
    first = f"Generate TensorFlow's {len(names):,} ops from nothing, pages included"
    for name, work, target, ours in (
        ("generate", first, Target(tensorflow=2.5, memory=300), cold),
        ("unchanged", "Generate again, nothing changed", Target(0.25), unchanged),
        ("edited", "Generate again, one op changed", Target(0.25), edited),
    ):
        yield _result(name, work, target, {OURS: min(ours), TENSORFLOW: min(peer)})


def _require_wrappers(package: Path, module: Path, count: int, summary: str) -> None:
    ours = "".join(path.read_text() for path in package.rglob("*.py"))
    classes = len(re.findall(r"^class \w+\(", ours, re.MULTILINE))
    functions = module.read_text().count('tf_export("raw_ops.')
    if classes < count or not functions or summary not in ours:
        raise Disagreement(f"generate: {classes} and {functions} wrappers of {count}")


def _result(name: str, work: str, target: Target, runs: dict[str, Usage]) -> Result:
    seconds = {contender: run.seconds for contender, run in runs.items()}
    memory = {contender: run.memory for contender, run in runs.items()}
    return Result(name, work, target, seconds, memory)


def run_python(*arguments: str | Path, cache: Path | None = None) -> Usage:
    """Runs Python with `arguments`, and measures the whole process."""
    caches = (
        dict.fromkeys(("OPWRIGHT_CACHE_DIR", "NUMBA_CACHE_DIR"), str(cache))
        if cache
        else {}
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *arguments],
        env=os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""},  # as once installed
        cwd=cache.parent if cache else None,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"python {arguments} failed:\n{done.stderr[-2000:]}")
    output, _, usage = done.stdout.rstrip().rpartition("\n")
    seconds, memory = map(float, usage.split())
    return Usage(seconds, memory, output)
