"""The rows of the op table, which `cases/<group>/<family>.py` list in `CASES`.

Such a module may also say, by op:

CANCELS: the ops whose values or gradients add terms of either sign, so that an element
    near zero cannot be held to a relative error.
REFUSED_DTYPES: by type attr, the allowed dtypes in which the first case is refused.
LOWER_ORDER: why no case checks a second derivative.
TESTED_IN: the file under `tests/` that tests an op which one call cannot show.
"""

import functools
import importlib
from pathlib import Path

import numpy as np

from opwright import generated
from opwright.runtime.testing.op import sample_of

_random = np.random.default_rng(0)


class Row:
    def __init__(self, op, inputs, attrs):
        self.op, self.inputs, self.attrs = op, inputs, attrs

    def sample(self):
        return sample_of(getattr(generated, self.op), self.inputs, self.attrs)

    @property
    def cancels(self):
        return self.op in listed("CANCELS")


class Case(Row):
    """A call that must work: the op's name, its inputs, then its attrs by name.

    expect: the answer, or a function of the input arrays that gives it. A tuple for
        several outputs (lists spread out), with `...` for one that is left open.
    order: up to which derivative finite differences must agree; 0 at a kink.
    wrt: the inputs to differentiate, if not every floating one.
    needs_rank: the gradient is refused while the inputs' ranks are unknown.
    differs: why TensorFlow is no oracle for this call.
    """

    def __init__(
        self,
        op,
        /,
        *inputs,
        expect=...,
        order=2,
        wrt=None,
        needs_rank=False,
        differs=None,
        **attrs,
    ):
        super().__init__(op, inputs, attrs)
        self.expect, self.order, self.wrt = expect, order, wrt
        self.needs_rank, self.differs = needs_rank, differs


class Refused(Row):
    """A call that must raise `error`, with a message that matches `match`."""

    def __init__(self, op, /, *inputs, match, error="InvalidArgumentError", **attrs):
        super().__init__(op, inputs, attrs)
        self.match, self.error = match, error


def normal(*shape, dtype=np.float64):
    """Seeded values around zero, complex ones if `dtype` is."""
    real, imaginary = _random.normal(size=(2, *shape))
    is_complex = np.dtype(dtype).kind == "c"
    return np.asarray(real + 1j * imaginary if is_complex else real, dtype)


def uniform(low, high, *shape, dtype=np.float64):
    """Seeded values in `[low, high)`."""
    return np.asarray(_random.uniform(low, high, shape), dtype)


def integers(low, high, *shape, dtype=np.int32):
    """Seeded integers in `[low, high)`."""
    return np.asarray(_random.integers(low, high, shape), dtype)


def distinct(*shape, dtype=np.float64):
    """Seeded values, each well apart from zero and from every other."""
    count = int(np.prod(shape))
    ranks = _random.permutation(count) - count // 2 + 0.5
    return np.asarray(ranks.reshape(shape) * 4 / max(count, 1), dtype)


@functools.cache
def modules():
    """Every module of cases by family, each drawn from a generator of its own."""
    global _random
    found = {}
    folder = Path(__file__).parent / "cases"
    for path in sorted(folder.glob("*/*.py")):
        family = f"{path.parent.name}.{path.stem}"
        _random = np.random.default_rng(list(family.encode()))
        found[family] = importlib.import_module(f"tests.ops.cases.{family}")
    return found


@functools.cache
def rows(kind):
    """The rows of one kind, by an id such as "math.segment-SegmentSum-2"."""
    found = {}
    for family, module in modules().items():
        counts = {}
        for row in module.CASES:
            if isinstance(row, kind):
                counts[row.op] = counts.get(row.op, 0) + 1
                found[f"{family}-{row.op}-{counts[row.op]}"] = row
    return found


def first_cases():
    """The first case of each op, which is also run in every dtype."""
    return {name: case for name, case in rows(Case).items() if name.endswith("-1")}


@functools.cache
def listed(name):
    """What all modules of cases say under `name`, by op."""
    found = {}
    for module in modules().values():
        table = getattr(module, name, {})
        found |= table if isinstance(table, dict) else dict.fromkeys(table)
    return found
