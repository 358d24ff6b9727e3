"""The rows that run a whole model on one input."""

import functools
import importlib.util
from pathlib import Path
from typing import Any

from benchmarks.common_ops import floats
from benchmarks.networks import CONVOLUTIONAL, FEED, FETCH, NETWORKS, Network, save
from benchmarks.rows import ONNX, OURS, TENSORFLOW, UNFROZEN, Row, Run, Target


def _tensorflow(network: Network, folder: Path) -> Run:
    import tensorflow as tf

    save(network, folder)
    definition = tf.compat.v1.GraphDef.FromString(network.frozen(folder).read_bytes())
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
    session = tf.compat.v1.Session(graph=graph)
    return functools.partial(session.run, FETCH, {FEED: floats(*network.shape)})


def _onnx_runtime(network: Network, folder: Path) -> Run:
    import onnxruntime

    session = onnxruntime.InferenceSession(network.onnx(folder))
    feeds = {FEED: floats(*network.shape)}
    return lambda: session.run([FETCH], feeds)[0]


def _ours(network: Network, folder: Path) -> Run:
    import opwright as ow

    session = ow.Session(ow.Graph.load(network.frozen(folder)))
    return functools.partial(session.run, FETCH, {FEED: floats(*network.shape)})


def _unfrozen(network: Network, folder: Path) -> Run:
    import opwright as ow

    model: Any = ow.load_model(network.saved_model(folder))
    serve, x = model.signatures["serving_default"], floats(*network.shape)
    return lambda: tuple(serve(x=x).values())


def _row(network: Network, contenders: list[str], target: Target) -> Row:
    ways = {TENSORFLOW: _tensorflow, ONNX: _onnx_runtime}
    ways |= {OURS: _ours, UNFROZEN: _unfrozen}
    prepare = {name: functools.partial(ways[name], network) for name in contenders}
    return Row(network.name, network.work, prepare, target)


def _contenders(network: Network) -> list[str]:
    converts = network.converts and importlib.util.find_spec("tf2onnx")
    return [TENSORFLOW, OURS, UNFROZEN, *([ONNX] if converts else [])]


_ONNX = {"LSTM": 1.0}
MODELS = [
    _row(each, _contenders(each), Target(0.9, frozen=1.1, onnx=_ONNX.get(each.name)))
    for each in NETWORKS
]
BUSY = _row(CONVOLUTIONAL[1], [TENSORFLOW, OURS], Target(tensorflow=1.2))._replace(
    name="busy", work="ResNet50 while a process spins on each core", is_busy=True
)
