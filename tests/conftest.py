import pytest

import opwright as ow


@pytest.fixture
def scope():
    """An eager scope."""
    return ow.Scope()


@pytest.fixture
def graph():
    return ow.Graph()


@pytest.fixture
def ops(graph):
    """The built-in ops, adding to `graph`."""
    return ow.generated.Ops(ow.Scope(graph))
