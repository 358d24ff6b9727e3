"""Writes the table of covered functions: `python -m tests.array_api.manual`."""

import re
from pathlib import Path

import numpy as np

from opwright.runtime.array_api import methods
from opwright.runtime.array_api.dispatch import COVERED
from opwright.runtime.array_api.generator import Generator

PAGE = Path(__file__).parents[2] / "docs" / "composites.md"
_BY_PREFIX = {
    "numpy.linalg.": "`np.linalg`",
    "numpy.fft.": "`np.fft`",
    "scipy.special.": "`scipy.special`",
    "scipy.linalg.": "`scipy.linalg`",
    "scipy.fft.": "`scipy.fft`",
}
_BY_MODULE = {
    "ufuncs": "Elementwise",
    "elementwise": "Elementwise",
    "creation": "Making and inspecting",
    "shaping": "Shapes",
    "joining": "Joining and splitting",
    "indexing": "Indexing",
    "reductions": "Reductions and scans",
    "statistics": "Statistics",
    "searching": "Sorting and searching",
    "products": "Products",
}


def table():
    groups = {title: [] for title in (*_BY_MODULE.values(), *_BY_PREFIX.values())}
    for name, function in COVERED.items():
        prefix = name.rpartition(".")[0] + "."
        if prefix in _BY_PREFIX:
            groups[_BY_PREFIX[prefix]].append(name.removeprefix(prefix))
        elif name.endswith(".outer") and name != "numpy.outer":
            continue
        else:
            title = _BY_MODULE[function.implementation.__module__.rpartition(".")[2]]
            groups[title].append(name.removeprefix("numpy."))
    groups["Products"].append("<ufunc>.outer")
    for title, ours, theirs in [
        ("An array's members", methods.Array, np.ndarray),
        ("`rng`", Generator, np.random.Generator),
    ]:
        groups[title] = [x for x in dir(ours) if x[0] != "_" and hasattr(theirs, x)]
    rows = [
        f"| {title} | `{'`, `'.join(sorted(names))}` |"
        for title, names in groups.items()
    ]
    return "\n".join(["| Family | Functions |", "| --- | --- |", *rows])


def page():
    """The manual's page, with a current table."""
    pattern = r"(?s)(<!-- covered -->\n).*?(<!-- end -->)"
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(pattern, lambda match: f"{match[1]}\n{table()}\n\n{match[2]}", text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
