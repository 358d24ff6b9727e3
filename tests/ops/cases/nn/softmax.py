import numpy as np

from tests.ops.table import Case, Refused, normal, uniform

DENSE, SPARSE = "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"
X = normal(3, 4)
EXTREME = np.array([[1000.0, 1000.0, -np.inf], [-1000.0, 0.0, 1000.0]])


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def cross_entropy(features, labels):
    predicted = softmax(features + np.zeros_like(labels))
    return -(labels * np.log(predicted)).sum(-1), predicted - labels


def dense(features, labels):
    differs = "TensorFlow takes each row of labels to sum to 1"
    return Case(DENSE, features, labels, expect=cross_entropy, differs=differs)


CASES = [
    Case("Softmax", normal(2, 2, 3), expect=softmax),
    Case("Softmax", EXTREME, expect=[[0.5, 0.5, 0], [0, 0, 1]], order=0),
    Case("Softmax", X[:, :0], expect=X[:, :0], differs="TensorFlow's gradient fails"),
    Case("LogSoftmax", X, expect=np.log(softmax(X))),
    Case("LogSoftmax", EXTREME[1], expect=[-2000, -1000, 0], order=0),
    Case(DENSE, X, softmax(normal(3, 4)), expect=cross_entropy, wrt=["features"]),
    dense(X, uniform(0, 1, 3, 4)),
    dense(X, uniform(0, 1, 4)),
    dense(X[:, :1], uniform(0, 1, 1, 4)),
    Case(SPARSE, X, [3, 0, 3], expect=cross_entropy(X, np.eye(4)[[3, 0, 3]])),
    Case(SPARSE, EXTREME, [0, 0], expect=([np.log(2), 2000], ...), order=0),
    Case(SPARSE, X[:0], np.zeros(0, np.int64), expect=([], X[:0])),
    Case("L2Loss", X, expect=(X**2).sum() / 2),
    Case("L2Loss", np.float64(3), expect=4.5),
    Refused("Softmax", 1.0, match="logits must have rank 1 or more"),
    Refused("LogSoftmax", 1.0, match="logits must have rank 1 or more"),
    Refused(DENSE, X, X.T, match="features and labels must broadcast"),
    Refused(DENSE, X[0], X[0], match="must broadcast to a matrix"),
    Refused(SPARSE, X, [0, -1, 0], match=r"labels must be in \[0, 4\), got -1"),
    Refused(SPARSE, X, [0, 1], match="must be equal, got 3 and 2"),
    Refused(SPARSE, X[:, :0], [0, 0, 0], match="features must have a class"),
]
CANCELS = ["SoftmaxCrossEntropyWithLogits"]
