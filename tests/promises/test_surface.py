"""The public surface only grows, and only on purpose."""

import pytest

from tests.promises import surface


@pytest.mark.parametrize("part", [surface.core, surface.ops])
def test_nothing_is_lost(part):
    assert surface.losses(surface.recorded(part), part()) == []


def test_each_addition_is_recorded():
    added = surface.core().items() - surface.recorded(surface.core).items()
    assert not added, "if it is meant to be public: python -m tests.promises.surface"


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("(a, b=1, *, c=2, d=3)", True),
        ("(a=0, b=1, c=2)", True),
        ("(a, b=1)", False),
        ("(b=1, a=0, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(a, /, b=1, *, c=2)", False),
        ("(a, b=5, *, c=2)", False),
        ("(a, b, *, c=2)", False),
        ("(a, b=1, *, c=2, d)", False),
        ("", False),
    ],
)
def test_what_counts_as_a_loss(new, fits):
    assert surface.still_fits("(a, b=1, *, c=2)", new) is fits
