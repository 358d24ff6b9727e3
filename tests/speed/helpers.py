"""What the tests of plans share."""

import numpy as np

import opwright as ow


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def repeat(ops, count, start, step):
    """`step(t, *values)` gives the next values."""
    loop = ops.while_(
        [0, *start],
        cond=lambda t, *_: t < count,
        body=lambda t, *v: [t + 1, *step(t, *v)],
    )
    return loop.outputs()[1 : len(start) + 1]


def assert_plain(session, fetches, feeds):
    """The Session's results must be those of `optimize=False`, within rounding."""
    got = session.run(list(fetches), feeds)
    plain = ow.Session(session.graph, optimize=False).run(list(fetches), feeds)
    for mine, theirs in zip(got, plain, strict=True):
        scale = np.nanmax(abs(theirs), initial=1)
        np.testing.assert_allclose(mine, theirs, 1e-4, 1e-5 * scale, strict=True)
