"""NumPy's functions, by family. Importing this package fills the table."""

from opwright.runtime.array_api.functions import (
    creation,
    elementwise,
    fft,
    indexing,
    joining,
    linalg,
    products,
    reductions,
    searching,
    shaping,
    special,
    statistics,
)

__all__ = [
    "creation",
    "elementwise",
    "fft",
    "indexing",
    "joining",
    "linalg",
    "products",
    "reductions",
    "searching",
    "shaping",
    "special",
    "statistics",
]
