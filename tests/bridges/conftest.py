import pytest

import opwright as ow
from opwright.runtime.bridges.functions import FRAMEWORKS
from opwright.runtime.testing.drivers import DRIVERS


class Side:
    """One framework, with its bridge and arrays in and out."""

    def __init__(self, name):
        self.name, self.driver = name, DRIVERS[name]
        self.bridge = getattr(ow, f"to_{name}")
        self.tensor, self.array = self.driver.tensor, self.driver.array

    def gradients(self, function, inputs, weights, places=(0,)):
        backward = self.driver.gradient(function, len(inputs), places)
        return list(map(self.array, backward(*map(self.tensor, [*inputs, *weights]))))


@pytest.fixture(params=FRAMEWORKS)
def side(request):
    pytest.importorskip(request.param)
    return Side(request.param)


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.compiler.reset()
    return module


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def tf():
    return pytest.importorskip("tensorflow")
