"""Formulas from papers, written as their readers would, each with sample arguments."""

import math
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

import opwright as ow

F = TypeVar("F", np.float32, np.float64)


@ow.op(composite=True)
def focal_loss(
    p: NDArray[F],
    weight: NDArray[F] | None = None,
    gamma: float = 2.0,
    axis: int | None = None,
) -> NDArray[F]:
    """Lin et al. 2017."""
    losses = -((1 - p) ** gamma) * np.log(p)
    return np.mean(losses if weight is None else losses * weight, axis)


def _area(boxes):
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


@ow.op(composite=True)
def generalized_iou(a: NDArray[F], b: NDArray[F]) -> NDArray[F]:
    """Rezatofighi et al. 2019."""
    a, b = a[:, None], b[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    overlap = sides.clip(0).prod(-1)
    union = _area(a) + _area(b) - overlap
    hull = np.maximum(a[..., 2:], b[..., 2:]) - np.minimum(a[..., :2], b[..., :2])
    hull = hull[..., 0] * hull[..., 1]
    return overlap / union - (hull - union) / hull


@ow.op(composite=True)
def rotary_embedding(x: NDArray[F], base: float = 10000.0) -> NDArray[F]:
    """Su et al. 2021."""
    length, width = x.shape[-2:]
    angles = np.outer(np.arange(length), base ** (-np.arange(0, width, 2) / width))
    cos, sin = np.cos(angles).astype(x.dtype), np.sin(angles).astype(x.dtype)
    out = np.empty_like(x)
    out[..., 0::2] = x[..., 0::2] * cos - x[..., 1::2] * sin
    out[..., 1::2] = x[..., 0::2] * sin + x[..., 1::2] * cos
    return out


@ow.op(composite=True)
def alibi_attention(q: NDArray[F], k: NDArray[F], slope: float = 0.5) -> NDArray[F]:
    """Press et al. 2021."""
    n = len(q)
    scores = q @ k.T / math.sqrt(q.shape[-1])
    scores -= slope * (np.arange(n)[:, None] - np.arange(n))
    scores[np.triu(np.ones((n, n), bool), 1)] = -np.inf
    return special.softmax(scores, axis=-1) @ k


class Transport(NamedTuple):
    cost: NDArray[F]
    plan: NDArray[F]


@ow.op(composite=True)
def sinkhorn(cost: NDArray[F], epsilon: float = 0.5, steps: int = 3) -> Transport:
    """Cuturi 2013."""
    n, m = cost.shape
    kernel = np.exp(-cost / epsilon)
    u = np.ones(n, cost.dtype)
    for _ in range(steps):
        v = (1 / m) / (kernel.T @ u)
        u = (1 / n) / (kernel @ v)
    plan = np.einsum("i,ij,j->ij", u, kernel, v)
    return Transport((plan * cost).sum(), plan)


@ow.op(composite=True)
def sparsemax(z: NDArray[F]) -> NDArray[F]:
    """Martins and Astudillo 2016."""
    ordered = np.sort(z, axis=-1)[..., ::-1]
    totals = np.cumsum(ordered, axis=-1)
    support = (1 + np.arange(1, z.shape[-1] + 1) * ordered > totals).sum(-1)
    total = np.take_along_axis(totals, support[..., None] - 1, axis=-1)
    return np.maximum(z - (total - 1) / support[..., None], 0)


@ow.op(composite=True)
def nt_xent(a: NDArray[F], b: NDArray[F], temperature: float = 0.5) -> NDArray[F]:
    """Chen et al. 2020."""
    z = np.concatenate([a, b])
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    logits = z @ z.T / temperature
    np.fill_diagonal(logits, -np.inf)
    rows = np.arange(len(z))
    positives = logits[rows, (rows + len(a)) % len(z)]
    return (special.logsumexp(logits, axis=1) - positives).mean()


@ow.op(composite=True)
def lovasz_hinge(logits: NDArray[F], labels: NDArray[np.int64]) -> NDArray[F]:
    """Berman et al. 2018."""
    errors = 1 - logits * (2 * labels - 1)
    order = np.argsort(-errors)
    truth = labels[order]
    jaccard = 1 - (truth.sum() - truth.cumsum()) / (truth.sum() + (1 - truth).cumsum())
    jaccard[1:] = jaccard[1:] - jaccard[:-1]
    return np.dot(np.maximum(errors[order], 0), jaccard)


@ow.op(composite=True)
def masked_huber(
    x: NDArray[F], y: NDArray[F], reduction: Literal["mean", "sum"] = "mean"
) -> NDArray[F]:
    """Girshick 2015, over the targets that are positive."""
    gap = np.abs(x - y)
    loss = gap - 0.5
    small = gap < 1
    loss[small] = 0.5 * gap[small] ** 2
    return loss[y > 0].mean() if reduction == "mean" else loss[y > 0].sum()


@ow.op(composite=True)
def ssim(x: NDArray[F], y: NDArray[F], sigma: float = 0.5) -> NDArray[F]:
    """Wang et al. 2004, for signals."""
    radius = int(np.ceil(2 * sigma))
    window = np.exp(-np.arange(-radius, radius + 1) ** 2 / (2 * sigma**2))
    window = (window / window.sum()).astype(x.dtype)

    def blur(signal):
        return np.convolve(np.pad(signal, radius, mode="reflect"), window, "valid")

    mx, my = blur(x), blur(y)
    vx, vy, cxy = blur(x * x) - mx**2, blur(y * y) - my**2, blur(x * y) - mx * my
    top = (2 * mx * my + 1e-2) * (2 * cxy + 9e-2)
    return np.mean(top / ((mx**2 + my**2 + 1e-2) * (vx + vy + 9e-2)))


@ow.op(composite=True)
def rodrigues(r: NDArray[F]) -> NDArray[F]:
    """The rotation matrices of axis-angle vectors."""
    angle = np.linalg.norm(r, axis=-1)[..., None, None]
    cross = np.zeros(r.shape[:-1] + (3, 3), dtype=r.dtype)  # noqa: RUF005
    cross[..., 0, 1], cross[..., 0, 2] = -r[..., 2], r[..., 1]
    cross[..., 1, 2] = -r[..., 0]
    cross -= cross.swapaxes(-1, -2)
    curve = (1 - np.cos(angle)) / angle**2
    return np.eye(3) + np.sin(angle) / angle * cross + curve * (cross @ cross)


@ow.op(composite=True)
def marginal_likelihood(x: NDArray[F], y: NDArray[F], noise: float = 0.3) -> NDArray[F]:
    """Of a Gaussian process: Rasmussen and Williams 2006, algorithm 2.1."""
    gram = np.exp(-0.5 * ((x[:, None] - x[None]) ** 2).sum(-1))
    gram[np.diag_indices_from(gram)] += noise
    lower = np.linalg.cholesky(gram)
    alpha = np.linalg.solve(lower.T, np.linalg.solve(lower, y))
    return (
        -y @ alpha / 2 - np.log(np.diag(lower)).sum() - len(y) / 2 * np.log(2 * np.pi)
    )


@ow.op(composite=True)
def spectral_convergence(x: NDArray[F], y: NDArray[F], frame: int = 4) -> NDArray[F]:
    """Arik et al. 2018."""
    starts = np.arange(0, len(x) - frame + 1, frame // 2)
    places = starts[:, None] + np.arange(frame)
    a, b = (np.abs(np.fft.rfft(s[places] * np.hamming(frame))) for s in (x, y))
    return np.linalg.norm(a - b, "fro") / np.linalg.norm(b, "fro")


@ow.op(composite=True)
def gelu(x: NDArray[F]) -> NDArray[F]:
    """Hendrycks and Gimpel 2016."""
    return 0.5 * x * (1 + special.erf(x / np.sqrt(2)))


def samples(n):
    """By op, float32 arguments whose first size is `n`."""
    rng = np.random.default_rng(n)

    def normal(*shape):
        return rng.normal(size=shape).astype(np.float32)

    def boxes():
        corner = normal(n, 2) / 2
        return np.hstack([corner, corner + 1 + abs(normal(n, 2))])

    return {
        focal_loss: [special.expit(normal(n, 4)), normal(n, 4)],
        generalized_iou: [boxes(), boxes()],
        rotary_embedding: [normal(n, 4)],
        alibi_attention: [normal(n, 4), normal(n, 4)],
        sinkhorn: [abs(normal(n, 4))],
        sparsemax: [normal(n, 4)],
        nt_xent: [normal(n, 4), normal(n, 4)],
        lovasz_hinge: [normal(n), np.arange(n) % 2],
        masked_huber: [normal(n, 4), normal(n, 4)],
        ssim: [normal(n), normal(n)],
        gelu: [normal(n, 4)],
        rodrigues: [normal(n, 3)],
        marginal_likelihood: [normal(n, 2), normal(n)],
        spectral_convergence: [normal(n), normal(n)],
    }


FORMULAS = list(samples(6))
