"""What shape rules work with: partly known shapes, and a `Spec` for each input."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TypeAlias, cast

import numpy as np

from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError
from opwright.runtime.values.public import public

Dim: TypeAlias = int | None
Dims: TypeAlias = tuple[Dim, ...]
Shape: TypeAlias = Dims | None
"""A tuple of sizes, with None for an unknown one; or None if the rank is unknown."""

MAX_RANK = 64
# Values are followed through a graph only up to this many elements: shapes and axes.
SMALL = 1024


class Unknown(Exception):
    """Raised in a shape rule that needs something unknown until the graph runs."""


class SymbolicSize:
    """A size that a framework traces as a symbol. Shape rules use it as an int."""


@public
class Spec:
    """What is known about a tensor before its op runs.

    `shape` and `value` are None where unknown. `dims`, `rank`, `constant` and `partial`
    instead end the rule, which leaves the outputs' shapes unknown. `element` describes
    what a resource or variant holds.
    """

    __slots__ = ("name", "dtype", "shape", "element", "_peek")

    def __init__(
        self,
        dtype: DType,
        shape: Shape,
        element: Spec | None = None,
        name: str = "the tensor",
        peek: Callable[[], Array | None] | None = None,
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.element = element
        self.name = name
        self._peek = peek

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.dtype, self.shape, self.element, self.name)

    def __repr__(self) -> str:
        return f"Spec({dtypes.name_of(self.dtype)}, {self.shape})"

    @property
    def dims(self) -> Dims:
        """The shape, whose rank must be known."""
        if self.shape is None:
            raise Unknown
        return self.shape

    @property
    def rank(self) -> int:
        """The rank, which must be known."""
        return len(self.dims)

    @property
    def size(self) -> Dim:
        """The number of elements."""
        return None if self.shape is None else product(self.shape)

    @property
    def value(self) -> Array | None:
        """The tensor itself, if all of it is known."""
        known = self._peek() if self._peek else None
        if known is None or known.dtype == self.dtype:
            return known
        return None if None in known.flat else known.astype(self.dtype)

    @property
    def constant(self) -> Array:
        """The tensor itself, which must be known."""
        value = self.value
        if value is None:
            raise Unknown
        return value

    @property
    def partial(self) -> Array:
        """A small tensor as an object array, with None for each unknown element."""
        known = self._peek() if self._peek else None
        size = self.size if known is None else known.size
        if size is None or size > SMALL:
            raise Unknown
        if known is None:
            return np.full(cast(Any, self.shape), None, object)
        return known.astype(object)

    def refuse(self, wanted: str) -> NoReturn:
        """Raises the error for a shape that is not as `wanted`."""
        raise InvalidArgumentError(
            f"{self.name} must {wanted}, got shape {show(self.shape)}"
        )

    def with_rank(self, rank: int) -> Dims:
        """The shape, which must have this rank."""
        if self.shape is None:
            return (None,) * rank
        if len(self.shape) != rank:
            self.refuse(f"have rank {rank}" if rank else "be a scalar")
        return self.shape

    def with_rank_at_least(self, rank: int) -> Dims:
        """The shape, whose rank must be known and no less than `rank`."""
        if self.rank < rank:
            self.refuse(f"have rank {rank} or more")
        return self.dims

    def with_rank_at_most(self, rank: int) -> Shape:
        """The shape, whose rank must be no more than `rank`."""
        if self.shape is not None and len(self.shape) > rank:
            self.refuse(f"have rank {rank} or less")
        return self.shape

    def with_shape(self, shape: Sequence[Dim]) -> Dims:
        """The shape, which must agree with `shape`, refined by it."""
        if not compatible(self.shape, tuple(shape)):
            self.refuse(f"have shape {show(tuple(shape))}")
        return cast(Dims, merge(self.shape, tuple(shape)))

    def as_int(self) -> int | None:
        """The value of an integer scalar."""
        self.with_rank(0)
        value = self.value
        return None if value is None else int(value)

    def as_size(self) -> Dim:
        """The value of an integer scalar that must not be negative."""
        size = self.as_int()
        if size is not None and size < 0:
            raise InvalidArgumentError(f"{self.name} must not be negative, got {size}")
        return size

    def as_ints(self) -> Dims:
        """The elements of an integer vector or scalar, whose length must be known."""
        self.with_rank_at_most(1)
        return tuple(self.partial.reshape(-1).tolist())

    def as_shape(self) -> Dims:
        """The shape that this vector of sizes describes."""
        self.with_rank_at_most(1)
        if (self.size or 0) > MAX_RANK:
            self.refuse(f"hold at most {MAX_RANK} sizes")
        sizes = self.as_ints()
        if any(size is not None and size < 0 for size in sizes):
            raise InvalidArgumentError(
                f"{self.name} must hold no negative size, got {list(sizes)}"
            )
        return sizes


def show(shape: Shape) -> str:
    """A shape as messages write it."""
    return "unknown" if shape is None else str(tuple(shape))


def is_known(shape: Shape) -> bool:
    """Whether the rank and every size are known."""
    return shape is not None and None not in shape


def compatible(first: Shape, second: Shape) -> bool:
    """Whether one tensor could have both shapes."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a is None or b is None or a == b for a, b in zip(first, second, strict=True)
    )


def merge(first: Shape, second: Shape) -> Shape:
    """All that two compatible shapes say about one tensor."""
    if first is None or second is None:
        return second if first is None else first
    return tuple(b if a is None else a for a, b in zip(first, second, strict=True))


def most_general(candidates: Sequence[Shape]) -> Shape:
    """What can be said of a tensor that has one of these shapes."""
    known = [shape for shape in candidates if shape is not None]
    if len(known) < len(candidates) or len(set(map(len, known))) != 1:
        return None
    columns = zip(*known, strict=True)
    return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in columns)


def same_shape(*specs: Spec) -> Shape:
    """The shape of inputs that must all have the same one."""
    shape: Shape = None
    for spec in specs:
        if not compatible(shape, spec.shape):
            spec.refuse(f"have the shape of {specs[0].name}, {show(shape)}")
        shape = merge(shape, spec.shape)
    return shape


def same_size(what: str, *sizes: Dim) -> Dim:
    """The one value of `sizes`; `what` names them if they differ."""
    known = [size for size in sizes if size is not None]
    for other in known[1:]:
        if other != known[0]:
            raise InvalidArgumentError(
                f"{what} must be equal, got {known[0]} and {other}"
            )
    return known[0] if known else None


def broadcast_dims(first: Dims, second: Dims, what: str) -> Dims:
    """Broadcasts two shapes; `what` names their tensors if that is impossible."""
    rank = max(len(first), len(second))
    left, right = ((1,) * (rank - len(dims)) + dims for dims in (first, second))
    sizes: list[Dim] = []
    for a, b in zip(left, right, strict=True):
        # Sizes may be symbolic, so they are compared by `==` and as little as possible.
        if a is b or (type(b) is int and b == 1):
            sizes.append(a)
        elif type(a) is int and a == 1:
            sizes.append(b)
        elif a is None or b is None:
            known = b if a is None else a
            sizes.append(None if known == 1 else known)
        elif a == b or b == 1:
            sizes.append(a)
        elif a == 1:
            sizes.append(b)
        else:
            raise InvalidArgumentError(
                f"{what} must broadcast, got shapes {show(first)} and {show(second)}"
            )
    return tuple(sizes)


def broadcast_shape(*specs: Spec) -> Dims:
    """The shape to which the inputs broadcast."""
    dims = specs[0].dims
    for spec in specs[1:]:
        if len(spec.dims) != len(dims) or not all(map(operator.is_, spec.dims, dims)):
            dims = broadcast_dims(dims, spec.dims, " and ".join(s.name for s in specs))
    return dims


def unchanged(first: Spec, *_: object) -> Spec:
    """The rule of an op whose output is shaped like its first input."""
    return first


def axis_index(axis: int, rank: int, name: str = "axis") -> int:
    """`axis` counted from the front; a negative one counts from the back."""
    if not -rank <= axis < rank:
        raise InvalidArgumentError(f"{name} must be in [{-rank}, {rank}), got {axis}")
    return axis % rank


def product(sizes: Iterable[Dim]) -> Dim:
    """The product of sizes; 0 if any is, even beside unknown ones."""
    sizes = tuple(sizes)
    if None in sizes:
        return 0 if 0 in sizes else None
    return math.prod(cast(tuple[int, ...], sizes))


def total(sizes: Iterable[Dim]) -> Dim:
    """The sum of sizes."""
    sizes = tuple(sizes)
    return None if None in sizes else sum(cast(tuple[int, ...], sizes))
