"""The functions of other libraries that do what an op does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

# The name that a library is usually imported as.
SHORT_NAMES = {"numpy": "np", "tensorflow": "tf"}
_TITLES = {
    **{"np": "NumPy", "scipy": "SciPy", "torch": "PyTorch", "tf": "TensorFlow"},
    **{"jax": "JAX", "jnp": "JAX"},
}


def by_library(names: Iterable[str]) -> dict[str, list[str]]:
    """Dotted names by the title of their library; "" for one that we do not know."""
    found = defaultdict(list)
    for name in names:
        found[_TITLES.get(library_of(name), "")].append(name)
    return dict(found)


def library_of(name: str) -> str:
    """The first part of a dotted name, as `np` whether it is written so or in full."""
    first = name.partition(".")[0]
    return SHORT_NAMES.get(first, first)
