"""The functions that the built-in ops name as their equivalents exist."""

from operator import attrgetter

import pytest

from opwright.codegen import pipeline
from opwright.codegen.settings import Settings
from tests.site.sample import ROOT

MODULES = {"np": "numpy", "scipy": "scipy", "torch": "torch", "tf": "tensorflow"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def equivalents():
    library = pipeline.load_library(Settings((ROOT / "opdefs",)))
    return {name for op in library.ops for name in op.equivalents}


def exists(module, path):
    try:
        attrgetter(path)(module)
    except AttributeError:
        return False
    return True


def test_every_equivalent_is_of_a_library_that_is_checked(equivalents):
    assert {name.partition(".")[0] for name in equivalents} == set(MODULES)


@pytest.mark.parametrize("prefix", MODULES)
def test_every_equivalent_exists(prefix, equivalents):
    module = pytest.importorskip(MODULES[prefix])
    parts = (name.partition(".") for name in equivalents)
    paths = [path for first, _, path in parts if first == prefix]
    assert [path for path in paths if not exists(module, path)] == []
    assert not exists(module, f"{paths[0]}_misspelt")
