"""The docs that a function's docstring gives."""

from typing import NamedTuple, TypeVar

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright.codegen.frontends.python.definitions import definition_of
from tests.libraries.files import run

F = TypeVar("F", np.float32, np.float64)


class Pair(NamedTuple):
    """Two things.

    Attributes:
        low: The first.
    """

    low: NDArray[F]
    count: int


def defined(signature, doc=None):
    function = run(f"def f{signature}: ...", dict(globals()))["f"]
    function.__doc__ = doc
    return definition_of(ow.op(function))


GOOGLE = """Splits
    it.

    More.
    Args:
        x (ndarray): The
            values.

    Returns:
        low: Small ones.
        high: Large ones.

    Raises:
        ow.InvalidArgumentError: If empty.

    Note:
        Careful.

    Example:
        >>> 1
        1
    """
NUMPY = """
    Splits it.

    More.

    Parameters
    ----------
    x : ndarray
        The
        values.

    Returns
    -------
    low : ndarray
        Small ones.
    high : ndarray
        Large ones.

    Raises
    ------
    InvalidArgumentError
        If empty.

    Note
    ----
    Careful.

    Examples
    --------
    >>> 1
    1
    """
SPHINX = """Splits it.

    More.

    .. note:: Careful.

    >>> 1
    1

    :param ndarray x: The
        values.
    :type x: ndarray
    :returns:
        low: Small ones.
        high: Large ones.
    :rtype: tuple
    :raises ~ow.InvalidArgumentError: If empty.
    """
ONE = "(x: NDArray[F]) -> NDArray[F]"
SPLIT = "(x: NDArray[F]) -> tuple[NDArray[F], NDArray[F]]"


@pytest.mark.parametrize("doc", [GOOGLE, NUMPY, SPHINX])
def test_the_docstring_gives_the_docs(doc):
    op = defined(SPLIT, doc)
    assert (op.summary, op.description) == ("Splits it.", "More.\n\n**Note:** Careful.")
    assert {a.name: a.description for a in (*op.inputs, *op.outputs)} == {
        "x": "The\nvalues.",
        "low": "Small ones.",
        "high": "Large ones.",
    }
    assert [(r.error, r.when) for r in op.raises] == [
        ("InvalidArgumentError", "If empty.")
    ]
    assert op.examples == (">>> 1\n1",)


def test_other_ways_to_write_a_docstring():
    doc = (
        "Does.\n\n>>> 1\n1\n\nReturns:\n  ndarray: One\n  thing.\n\nDeprecated:\n  Old."
    )
    op = defined("(x: NDArray[F]) -> NDArray[F]", doc)
    assert (op.description, op.examples) == ("", (">>> 1\n1",))
    assert (op.outputs[0].name, op.outputs[0].description) == ("output", "One\nthing.")
    assert op.deprecation.explanation == "Old."
    fenced = defined(SPLIT, "Does.\n\n```pycon\n>>> 1\n1\n```\n\nRaises:\n  If bad: no")
    assert (fenced.examples, fenced.description) == ((">>> 1\n1",), "")
    assert fenced.raises[0].when == "If bad: no"
    assert defined("(x: NDArray[F]) -> Pair").outputs[0].description == "The first."
    with pytest.raises(Exception, match="'xs', which is no parameter; did you mean 'x"):
        defined(SPLIT, "Does.\n\nArgs:\n  xs: Gone.")


@pytest.mark.parametrize(
    ("section", "name", "text"),
    [
        ("Returns:\n  float: Its length.", "output", "Its length."),
        ("Returns:\n  np.ndarray: Sums.", "output", "Sums."),
        ("Returns:\n  NDArray[F] of shape (n,): Sums.", "output", "Sums."),
        ("Returns:\n  F: The sum.", "output", "The sum."),
        ("Returns:\n  sums (ndarray): Sums.", "sums", "Sums."),
        ("Returns:\n  A mask: true if odd.", "output", "A mask: true if odd."),
        ("Returns: The sums\nof rows.", "output", "The sums\nof rows."),
        ("Returns:\nThe sums.", "output", "The sums."),
        ("Returns\n-------\nfloat\n  Its length.", "output", "Its length."),
        (":return: :math:`x^2`.", "output", "$x^2$."),
    ],
)
def test_one_result(section, name, text):
    (output,) = defined(ONE, f"\nDoes.\n\n{section}").outputs
    assert (output.name, output.description) == (name, text)


@pytest.mark.parametrize(
    ("entries", "names", "texts"),
    [
        ("int: Rows.\n  int: Columns.", "output_0 output_1", ["Rows.", "Columns."]),
        (
            "The rows.\n  The columns.",
            "output_0 output_1",
            ["The rows.", "The columns."],
        ),
        (
            "The rows and\n  columns.",
            "output_0 output_1",
            ["The rows and\ncolumns."] * 2,
        ),
        ("Both of\n  NumPy's.", "output_0 output_1", ["Both of\nNumPy's."] * 2),
        ("tuple: Both of\n  them.", "output_0 output_1", ["Both of\nthem."] * 2),
        ("a: One\n  half.\n  b: Two.", "a b", ["One\nhalf.", "Two."]),
        ("A tuple of:\n  - a: One.\n  - b: Two.", "a b", ["One.", "Two."]),
        ("tuple:\n    a (int): One.\n    b (int): Two.", "a b", ["One.", "Two."]),
    ],
)
def test_two_results(entries, names, texts):
    outputs = defined(SPLIT, f"\nDoes.\n\nReturns:\n  {entries}").outputs
    assert [(a.name, a.description) for a in outputs] == list(
        zip(names.split(), texts, strict=True)
    )


@pytest.mark.parametrize(
    "doc",
    [
        "Theory\n------\nProse.\n\nArgs:\n  x: Values.\n  k: Values.",
        "Notes\n-----\nProse.\n\nArgs:\n  x (tuple(int)): Values.\n  k -- Values.",
        "Prose.\n\nParameters\n----------\nx, k : array_like\n    Values.",
        "Prose.\nParameters:\n  - `x`: Values.\n  - `k`: Values.",
        "Prose.\n\n```\nArgs:\n  y: Code.\n```\n:param x: Values.\n:param k: Values.",
    ],
)
def test_parameters_in_any_mix_of_styles(doc):
    op = defined("(x: NDArray[F], k: int) -> None", f"\nDoes.\n\n{doc}")
    assert op.inputs[0].description == op.attr("k").description == "Values."
    assert "Prose." in op.description and "Values" not in op.description


@pytest.mark.parametrize(
    ("notice", "explanation"),
    [
        (".. deprecated:: 0.2", "Since version 0.2."),
        (".. deprecated:: 0.2\n   Use :func:`ramp`.", "Since version 0.2. Use `ramp`."),
        ("Deprecated: use Ramp.", "Use Ramp."),
        ("DEPRECATED. Use\nRamp.", "Use Ramp."),
        ("**Deprecated** since 0.2: use Ramp.", "Since version 0.2. Use Ramp."),
        ("Deprecated\n----------\nUse Ramp.", "Use Ramp."),
    ],
)
def test_a_deprecation(notice, explanation):
    op = defined(ONE, f"\nDoes.\n\n{notice}\n\nArgs:\n  x: Values.")
    assert (op.deprecation.explanation, op.description) == (explanation, "")


def test_prose_about_deprecation_is_none():
    doc = "\nDeprecated flags are ignored.\n\nArgs:\n  x: Deprecated: ignored."
    assert defined(ONE, doc).deprecation is None


@pytest.mark.parametrize(
    ("written", "markdown"),
    [
        (r"Is :math:`\frac{x}{2}`.", r"Is $\frac{x}{2}$."),
        (".. math::\n   :label: a\n\n   y = x\n\nSo.", "$$\ny = x\n$$\n\nSo."),
        ("If\n\n.. math:: y = x", "If\n\n$$\ny = x\n$$"),
        (".. math::\n  a &= b", "$$\n\\begin{aligned}\na &= b\n\\end{aligned}\n$$"),
        ("See :py:func:`~a.b` and :class:`it <a.C>`.", "See `b` and `it`."),
        ("`Paper <https://a.org>`_ [1]_.", "[Paper](https://a.org) [1]."),
        ("As in::\n\n    f(:math:`x`)", "As in:\n\n```\nf(:math:`x`)\n```"),
        (".. code-block:: python\n\n   f(x)", "```python\nf(x)\n```"),
        (".. versionchanged:: 2 Faster.", "**Changed in version 2:** Faster."),
        ("``:math:`x` `` and `a` < `b`", "``:math:`x` `` and `a` < `b`"),
    ],
)
def test_restructured_text_becomes_markdown(written, markdown):
    assert defined(ONE, f"\nDoes.\n\n{written}").description == markdown


def test_versionadded_says_since_when():
    op = defined(ONE, "\nDoes.\n\n.. versionadded:: 0.3")
    assert (op.since, op.description) == ("0.3", "")
