"""The rows that call a SavedModel with inputs of changing sizes."""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.rows import OPENVINO, OURS, TENSORFLOW, Row, Run, Target
from benchmarks.workloads import DECODER, FOR_OPENVINO, WORKLOADS, Request, Workload

# Gives the outputs in the order of their keys.
Serve = Callable[[Request], list[Any]]
_PREPARED = 2400  # more requests than a contender serves in all its turns


def tensorflow(workload: Workload, folder: Path) -> Serve:
    import tensorflow as tf

    workload.save(folder)
    model = tf.saved_model.load(str(folder / workload.name))

    def serve(request: Request) -> list[Any]:
        inputs = {key: tf.constant(value) for key, value in request.items()}
        outputs = model.signatures["serving_default"](**inputs)
        return [outputs[key].numpy() for key in sorted(outputs)]

    return serve


def _openvino(workload: Workload, folder: Path) -> Serve:
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    if workload is DECODER:  # by default, 2026.5 gives wrong tokens from the 16th on
        settings["SNIPPETS_MODE"] = "DISABLE"
    model = core.compile_model(core.read_model(folder / workload.name), "CPU", settings)
    infer = model.create_infer_request().infer
    return lambda request: [infer(request)["y"]]


def ours(workload: Workload, folder: Path, **options: Any) -> Serve:
    import opwright as ow

    model = ow.load_model(folder / workload.name, **options)
    return lambda request: list(model(**request).values())


def cycles(workload: Workload, serve: Serve) -> Run:
    """Makes a call that serves the next cycle of requests."""
    requests = itertools.cycle(list(itertools.islice(workload.requests(), _PREPARED)))
    return lambda: [
        y for each in itertools.islice(requests, workload.cycle) for y in serve(each)
    ]


def _row(workload: Workload) -> Row:
    def prepare(load: Callable[[Workload, Path], Serve], folder: Path) -> Run:
        return cycles(workload, load(workload, folder))

    ways: dict[str, Any] = {TENSORFLOW: tensorflow, OURS: ours}
    if workload in FOR_OPENVINO:
        ways[OPENVINO] = _openvino
    return Row(
        workload.name,
        workload.work,
        {name: functools.partial(prepare, load) for name, load in ways.items()},
        Target(tensorflow=1.0),
        calls=workload.cycle,
        tolerance=workload.tolerance,
    )


SERVING = list(map(_row, WORKLOADS))
