"""The quick paths of the image ops beside the plain ones."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.kernels.image import _sampling, suppression
from opwright.runtime.values.arrays import read_only

image = Ops(ow.Scope()).image
COLUMNS = _sampling.COMPILED_FROM // (2 * 25 * 2)


def images(dtype="float32"):
    values = np.random.default_rng(0).uniform(0, 255, (2, 30, 40, 4))
    return read_only(values.astype(dtype))[:, ::-1, ::2, :2]


def assert_paths_agree(monkeypatch, compute):
    got = compute().numpy()
    monkeypatch.setattr(_sampling, "COMPILED_FROM", np.inf)
    np.testing.assert_array_equal(got, compute().numpy(), strict=True)


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("extra", [-1, 0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_resize_around_the_threshold(monkeypatch, dtype, extra, threads):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
    size = [25, COLUMNS + extra]
    assert_paths_agree(
        monkeypatch,
        lambda: image.resize_bilinear(images(dtype), size, half_pixel_centers=True),
    )


def test_crops_that_reach_outside(monkeypatch):
    boxes = [[0.9, -0.5, 0.1, 1.5], [0, 0, 1, 1], [-3e38, 0, 3e38, 1]]
    assert_paths_agree(
        monkeypatch,
        lambda: image.crop_and_resize(images(), boxes, [1, 0, 1], [25, COLUMNS]),
    )


@pytest.mark.parametrize("limit", [20, 1000])
def test_suppression_in_blocks_equals_one_box_at_a_time(monkeypatch, limit):
    random = np.random.default_rng(0)
    boxes, scores = random.random((400, 4), np.float32), random.random(400, np.float32)
    in_blocks = image.non_max_suppression_v2(boxes, scores, limit, 0.3).numpy()
    monkeypatch.setattr(suppression, "_BLOCK", 1)
    singly = image.non_max_suppression_v2(boxes, scores, limit, 0.3).numpy()
    assert in_blocks.tolist() == singly.tolist()
