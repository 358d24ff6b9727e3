"""Times calls. Each contender has a process of its own, and they take turns."""

import contextlib
import importlib.util
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common_ops import Array
from benchmarks.models import BUSY, MODELS
from benchmarks.rows import (
    OPENVINO,
    OURS,
    PEERS,
    TENSORFLOW,
    UNFROZEN,
    Result,
    Row,
    Run,
)
from benchmarks.serving import SERVING
from benchmarks.single_ops import COMMON, TARGETED
from benchmarks.training import TRAINING

ROWS = {
    row.name: row for row in (*TARGETED, *MODELS, *SERVING, BUSY, TRAINING, *COMMON)
}

_TURN = 0.15
# Idle threads of BLAS and OpenMP spin for a while, which would slow the next in turn.
_PAUSE = 0.15


class Disagreement(Exception):
    """A contender's result is not TensorFlow's."""


class Arena:
    """Holds the peers' processes, which are too slow to start for each row."""

    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder = folder
        self._rounds = rounds
        self._peers = {
            name: _process()
            for name, module in PEERS.items()
            if importlib.util.find_spec(module)
        }
        if importlib.util.find_spec("openvino_telemetry"):
            self._peers.pop(OPENVINO, None)
            print(
                "OpenVINO is left out, since importing it would report its use; "
                "pip uninstall openvino-telemetry",
                file=sys.stderr,
            )

    def close(self) -> None:
        for process in self._peers.values():
            process.shutdown()

    def in_tensorflow(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls `function` in the process that has imported TensorFlow."""
        return self._peers[TENSORFLOW].submit(function, *arguments).result()

    def measure(self, row: Row) -> Result:
        """Checks that the contenders agree, and gives each one's best turn."""
        processes = {
            name: p for name, p in self._peers.items() if name in row.contenders
        }
        results = {
            name: process.submit(_begin, row.name, name, self.folder).result()[1]
            for name, process in processes.items()
        }
        with tempfile.TemporaryDirectory() as cache, contextlib.ExitStack() as stack:
            with _process(cache) as uncached:
                ever, _ = uncached.submit(_begin, row.name, OURS, self.folder).result()
            firsts = {}
            for name in row.contenders.keys() & {OURS, UNFROZEN}:
                processes[name] = stack.enter_context(_process(cache))
                begun = processes[name].submit(_begin, row.name, name, self.folder)
                firsts[name], results[name] = begun.result()
            for name, result in results.items():
                label = f"{row.name}, {name}"
                require_agreement(label, result, results[TENSORFLOW], row.tolerance)
            if row.is_busy:
                stack.enter_context(_busy_cores())
            turns: dict[str, list[float]] = {name: [] for name in results}
            for _ in range(self._rounds):
                for name, process in processes.items():
                    time.sleep(_PAUSE)
                    turns[name].append(process.submit(_take_turn).result())
        # Under load, the best turn is only the luckiest.
        pick = statistics.median if row.is_busy else min
        seconds = {name: pick(times) / row.calls for name, times in turns.items()}
        return Result(row.name, row.work, row.target, seconds, None, ever, firsts[OURS])


def require_agreement(
    label: str, got: list[Array], wanted: list[Array], tolerance: float = 1e-4
) -> None:
    """Floats may differ by `tolerance` times the largest; all else must be equal."""
    forms = [[(each.dtype, each.shape) for each in side] for side in (got, wanted)]
    if forms[0] != forms[1]:
        raise Disagreement(f"{label}: got {forms[0]}, not {forms[1]}")
    for mine, theirs in zip(got, wanted, strict=True):
        if theirs.dtype.kind in "fc":
            agrees = np.abs(mine - theirs).max() <= tolerance * np.abs(theirs).max()
        else:
            agrees = np.array_equal(mine, theirs)
        if not agrees:
            raise Disagreement(f"{label}: the values differ from TensorFlow's")


@contextlib.contextmanager
def _busy_cores() -> Iterator[None]:
    """Each process spins until it is killed, or its parent is."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**5))"
    cores = range(os.cpu_count() or 1)
    spinning = [subprocess.Popen([sys.executable, "-c", spin]) for _ in cores]
    try:
        yield
    finally:
        for process in spinning:
            process.kill()
            process.wait()


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `function` where nothing else has run."""
    with _process() as process:
        return process.submit(function, *arguments).result()


def _process(numba_cache: str = "") -> ProcessPoolExecutor:
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, spawn, _use_cache, (numba_cache,))


def _use_cache(folder: str) -> None:
    os.environ["NUMBA_CACHE_DIR"] = folder


_current: list[Run] = []  # in a contender's process: the call that is being timed


def _begin(row: str, contender: str, folder: Path) -> tuple[float, list[Array]]:
    """Prepares a row, and gives the seconds and the results of its first call."""
    _current.clear()
    run = ROWS[row].contenders[contender](folder)
    _current.append(run)
    started = time.perf_counter()
    result = run()
    return time.perf_counter() - started, _as_arrays(result)


def _as_arrays(result: Any) -> list[Array]:
    if hasattr(result, "outputs"):
        result = result.outputs()
    parts = result if isinstance(result, tuple | list) else [result]
    return [np.asarray(part) for part in parts]


def _take_turn() -> float:
    return median_seconds(_current[0])


def median_seconds(run: Run) -> float:
    """The median time of a warm call. Short calls are timed a millisecond at a time."""
    timer = timeit.Timer(run, "import gc; gc.enable()")
    number = max(int(1e-3 / min(timer.repeat(2, 1))), 1)
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < _TURN:
        samples.append(timer.timeit(number))
    return statistics.median(samples) / number
