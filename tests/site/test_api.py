"""The reference of the Python API."""

import importlib
import re
from collections.abc import Sequence
from typing import overload

import pytest

import opwright as ow
from opwright.codegen.targets.docs import api, declarations
from tests.site.sample import article, text_of

pytest.importorskip("zensical")

NAMES = {each.name: each for each in api.names()}


@pytest.mark.parametrize(
    "module", ["", "authoring", "testing", "array_api", "array_api.linalg"]
)
def test_every_public_name_has_an_entry(module):
    module = f"opwright.{module}".rstrip(".")
    exported = importlib.import_module(module).__all__
    assert {
        n for n in exported if n[0] != "_" and f"{module}.{n}" not in NAMES
    } == set()


@pytest.mark.parametrize("module", api.modules(), ids=lambda module: module.name)
def test_everything_but_a_constant_has_a_docstring(module):
    members = [each for each in module.members if each.declarations]
    assert [
        each.name for each in (module, *members, *module.classes) if not each.doc
    ] == []


@pytest.mark.parametrize("cls", api.modules()[0].classes, ids=lambda cls: cls.name)
def test_every_public_member_of_a_class_has_an_entry(cls):
    bases = getattr(ow, cls.name).__mro__
    ours = [base for base in bases if base.__module__.startswith("opwright")]
    public = {
        name
        for base in ours
        for name, value in vars(base).items()
        if name[0] != "_" and isinstance(value, property | classmethod | type(article))
    }
    assert {
        name for name in public if f"opwright.{cls.name}.{name}" not in NAMES
    } == set()


def test_every_name_leads_to_its_entry(built):
    for name, _, page, anchor in NAMES.values():
        text = (
            (built.out / "en" / page).with_suffix(".html").read_text(encoding="utf-8")
        )
        assert not anchor or f'id="{anchor}"' in text, name


def test_the_manual_and_the_api_link_to_each_other(built):
    links = re.findall(
        r'<a href="([^"]*)"><code[^>]*>([^<]*)', article(built.out / "en/docs/use.html")
    )
    assert links == [
        ("../python-api/opwright/index.html#owload_model", "ow.load_model(path)"),
        ("../python-api/opwright/Graph.html#graphload", "Graph.load"),
        ("ant.html", "ow.op"),
    ]
    page = article(built.out / "en/python-api/opwright/index.html")
    assert '<a href="../../docs/use.html#loading-it">Use: Loading [it]</a>' in page
    assert "load_model( path:" in text_of(page)


SENTINEL = object()
Sizes = Sequence[int]
"""Some sizes."""


@overload
def scale(x: int) -> int: ...
@overload
def scale(
    a_name_that_is_too_long: "Sizes", /, *, another_long_name: float = 1.5, how=SENTINEL
): ...
def scale(x):
    """Scales by None or "two".

    Args:
        x: What to
            scale.

    Raises:
        ValueError: If it is odd.

    Examples:
        >>> scale("a")
        None
    """


def test_declarations():
    assert declarations.of_function("scale", scale) == (
        "scale(x: int) -> int",
        "scale(\n    a_name_that_is_too_long: Sizes,\n    /,\n    *,\n"
        "    another_long_name: float = 1.5,\n    how=...,\n)",
    )
    assert declarations.doc(scale).split("\n\n") == [
        'Scales by `None` or `"two"`.',
        *("**Parameters**", "- `x`: What to scale."),
        *("**Raises**", "- `ValueError`: If it is odd."),
        *("**Examples**", '>>> scale("a")\nNone'),
    ]
    package = __name__.partition(".")[0]
    assert declarations.of_value("Sizes", Sizes, package) == (
        ("Sizes = Sequence[int]",),
        "Some sizes.",
    )
