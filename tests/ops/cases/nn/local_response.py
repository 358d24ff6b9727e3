import numpy as np

from tests.ops.table import Case, Refused, normal

X, GRAD = normal(2, 1, 2, 4, dtype=np.float32), normal(2, 1, 2, 4, dtype=np.float32)
ATTRS = {"depth_radius": 1, "bias": 2.0, "alpha": 0.5, "beta": 0.75}


def normalize(x, depth_radius=5, bias=1, alpha=1, beta=0.5):
    near = [x[..., max(c - depth_radius, 0) : c + depth_radius + 1] for c in range(4)]
    sums = np.stack([(part**2).sum(-1) for part in near], -1)
    return x / (bias + alpha * sums) ** beta


def by_complex_steps(*_):
    steps = 1e-20j * np.eye(X.size).reshape(-1, *X.shape)
    slopes = [(normalize(X + step, **ATTRS) * GRAD).sum().imag for step in steps]
    return np.reshape(slopes, X.shape) * 1e20


CASES = [
    Case("LRN", X, **ATTRS, expect=normalize(X, **ATTRS)),
    Case("LRN", X, expect=normalize),
    Case("LRN", X, depth_radius=0, expect=X / np.sqrt(1 + X * X)),
    Case("LRNGrad", GRAD, X, normalize(X, **ATTRS), **ATTRS, expect=by_complex_steps),
    Refused("LRN", X[0], match="input must have rank 4"),
    Refused("LRN", X, depth_radius=-1, match="depth_radius must not be negative"),
    Refused("LRNGrad", GRAD, X, X[:1], match="output_image must have the shape of"),
]
