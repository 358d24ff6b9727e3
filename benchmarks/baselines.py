"""The rows that compare opwright with itself: another size, dtype or setting."""

import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import serving
from benchmarks.calls import Arena, in_new_process, median_seconds
from benchmarks.common_ops import floats
from benchmarks.graphs import AWKWARD, long_chain
from benchmarks.rows import Run
from benchmarks.workloads import (
    BFLOAT16,
    ENCODER,
    FLOAT16,
    IMAGES,
    WORKLOADS,
    Workload,
)

_TURNS = 3
_NODES = 100_000


class Comparison(NamedTuple):
    """A figure, the figure that it is held against, and the most for their ratio."""

    work: str
    against: str
    value: float
    baseline: float
    target: float
    is_time: bool = True


def measure(arena: Arena) -> Iterator[Comparison]:
    folder = arena.folder
    for workload in *WORKLOADS, BFLOAT16:
        arena.in_tensorflow(workload.save, folder)
    for workload in ENCODER, IMAGES:
        new, old = in_new_process(_new_sizes, workload, folder)
        work = f"A new size for the {workload.name}"
        yield Comparison(work, "a repeated one", new, old, 1.5)
    request = next(itertools.islice(FLOAT16.requests(), 1, None))
    exact = arena.in_tensorflow(_answer, serving.tensorflow, ENCODER, folder, request)
    for workload in FLOAT16, BFLOAT16:
        work = f"The encoder in {workload.name}"
        narrow, wide = in_new_process(_against_float32, workload, folder)
        yield Comparison(work, "float32", narrow, wide, 1.3)
        ours = in_new_process(_answer, serving.ours, workload, folder, request)
        peer = arena.in_tensorflow(
            _answer, serving.tensorflow, workload, folder, request
        )
        errors = np.std(ours - exact), np.std(peer - exact)
        yield Comparison(f"{work}: RMS error", "TensorFlow's", *errors, 1.0, False)
    plain = "`optimize=False`"
    work, first, second = in_new_process(_least_gain, folder)
    count = len(WORKLOADS) + len(AWKWARD)
    yield Comparison(f"The worst of {count} graphs: {work}", plain, first, second, 1.1)
    first, second = (in_new_process(_first_run, each) for each in (True, False))
    yield Comparison(f"The first run of {_NODES:,} nodes", plain, first, second, 2.0)


def _seconds(run: Run) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def _in_turns(first: Run, second: Run) -> tuple[float, float]:
    turns = [(median_seconds(first), median_seconds(second)) for _ in range(_TURNS)]
    return min(x for x, _ in turns), min(y for _, y in turns)


def _new_sizes(workload: Workload, folder: Path) -> tuple[float, float]:
    """The mean times of the first and third call at 100 sizes, after 24 others."""
    serve = serving.ours(workload, folder)
    times = [
        [_seconds(functools.partial(serve, request)) for _ in range(3)]
        for request in itertools.islice(workload.requests(), 124)
    ]
    first, _, third = map(statistics.mean, zip(*times[24:], strict=True))
    return first, third


def _answer(load: Callable[..., Any], workload: Workload, folder: Path, x: Any) -> Any:
    return load(workload, folder)(x)[0]


def _against_float32(workload: Workload, folder: Path) -> tuple[float, float]:
    narrow, wide = _in_turns(
        *(
            serving.cycles(workload, serving.ours(x, folder))
            for x in (workload, ENCODER)
        )
    )
    return narrow / workload.cycle, wide / workload.cycle


def _least_gain(folder: Path) -> tuple[str, float, float]:
    """The graph on which optimising gains least, and its times with and without."""

    def model(workload: Workload, optimize: bool) -> Run:
        serve = serving.ours(workload, folder, optimize=optimize)
        requests = list(itertools.islice(workload.requests(), 2))
        return lambda: list(map(serve, requests))

    makers: dict[str, Callable[[bool], Run]] = dict(AWKWARD)
    makers |= {each.name: functools.partial(model, each) for each in WORKLOADS}
    timings = [(name, *_in_turns(f(True), f(False))) for name, f in makers.items()]
    return max(timings, key=lambda each: each[1] / each[2])


def _first_run(optimize: bool) -> float:
    return _seconds(long_chain(_NODES, floats(128, 128), optimize))
