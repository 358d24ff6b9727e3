"""Trains a small convolutional network on scikit-learn's digits, then saves it.

Run it as `python examples/digits.py [FILE.pb]`.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from rich.progress import track
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import opwright as ow
from opwright.generated import Ops

EPOCHS = 25
BATCH_SIZE = 32
LEARNING_RATE = 0.03
MOMENTUM = 0.9

Tensor = ow.Operand[Any]


class Network(NamedTuple):
    images: Tensor
    labels: Tensor
    predictions: Tensor
    step: ow.Operation


def build(ops: Ops) -> Network:
    variables: list[tuple[Tensor, list[int]]] = []

    def weights(*shape: int, scale: float) -> Tensor:
        noise = ops.random.truncated_normal(shape, np.float32, seed=len(variables) + 1)
        variable = ops.variable(noise * scale)
        variables.append((variable, list(shape)))
        return ops.read_variable_op(variable, np.float32)

    def block(x: Tensor, channels: int, filters: int) -> Tensor:
        kernel = weights(3, 3, channels, filters, scale=(2 / (9 * channels)) ** 0.5)
        convolved = ops.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME")
        features = ops.nn.relu(ops.nn.bias_add(convolved, weights(filters, scale=0)))
        return ops.nn.max_pool(features, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")

    images = ops.withName("images").placeholder(np.float32, shape=[None, 8, 8, 1])
    labels = ops.withName("labels").placeholder(np.int64, shape=[None])
    features = ops.array.reshape(block(block(images, 1, 16), 16, 32), [-1, 128])
    logits = features @ weights(128, 10, scale=0.1) + weights(10, scale=0)
    predictions = ops.withName("predictions").math.arg_max(logits, 1)
    losses = ops.nn.sparse_softmax_cross_entropy_with_logits(logits, labels).loss
    step = descend(ops, ops.math.mean(losses, 0), variables)
    return Network(images, labels, predictions, step)


def descend(
    ops: Ops, loss: Tensor, variables: list[tuple[Tensor, list[int]]]
) -> ow.Operation:
    """One step of gradient descent with momentum."""
    grads = ow.gradients([loss], [variable for variable, _ in variables])
    updates = []
    for (variable, shape), grad in zip(variables, grads, strict=True):
        assert grad is not None
        velocity = ops.variable(ops.zeros(shape, np.float32))
        moved = ops.read_variable_op(velocity, np.float32) * MOMENTUM + grad
        updates.append(ops.assign_variable_op(velocity, moved))
        updates.append(ops.assign_sub_variable_op(variable, moved * LEARNING_RATE))
    return ops.group(updates).op()


def main(path: str = "digits.pb") -> float:
    digits = load_digits()
    pixels = (digits.images[..., np.newaxis] / 16).astype(np.float32)
    train_x, test_x, train_y, test_y = train_test_split(
        pixels, digits.target.astype(np.int64), test_size=0.25, random_state=0
    )
    graph = ow.Graph()
    network = build(Ops(ow.Scope(graph)))
    random = np.random.default_rng(0)
    with ow.Session(graph) as session:
        for _ in track(range(EPOCHS), description="Training"):
            order = random.permutation(len(train_x))
            for batch in np.array_split(order, len(order) // BATCH_SIZE):
                feeds = {network.images: train_x[batch], network.labels: train_y[batch]}
                session.run(network.step, feeds)
        session.freeze([network.predictions]).save(path)

    with ow.Session(ow.Graph.load(path)) as session:
        accuracy = np.mean(session.run("predictions", {"images": test_x}) == test_y)
    print(f"Test accuracy of the model in {path}: {accuracy:.1%}")
    return float(accuracy)


if __name__ == "__main__":
    main(*sys.argv[1:2])
