"""The shapes of parsed features, and what the attrs that describe them must satisfy."""

from collections.abc import Sequence, Sized

from opwright import Spec
from opwright.authoring import Shape
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim

Shapes = list[Shape]


def require_as_many(**parts: Spec | Sized | int) -> None:
    """Refuses keys, dtypes, shapes, defaults and counts that differ in number."""
    counts: dict[str, Dim] = {}
    for name, part in parts.items():
        if isinstance(part, Spec):
            counts[name] = None if part.with_rank_at_most(1) is None else part.size
        else:
            counts[name] = part if isinstance(part, int) else len(part)
    known = {name: count for name, count in counts.items() if count is not None}
    told = ", ".join(f"{name} for {count}" for name, count in known.items())
    require(
        len(set(known.values())) <= 1, f"the number of features must agree, got {told}"
    )


def batch_of(serialized: Spec, names: Spec) -> Shape:
    """The shape of the records: that of a scalar or of a vector."""
    batch = serialized.with_rank_at_most(1)
    names.with_rank_at_most(1)
    if names.size and serialized.size not in (None, names.size):
        names.refuse(f"be empty or hold {serialized.size} names")
    return batch


def sparse(batch: Shape, count: int, axes: int = 1) -> tuple[Shapes, Shapes, Shapes]:
    """Indices, values and shapes of features with `axes` beyond that of the batch."""
    rank = None if batch is None else len(batch) + axes
    return [(None, rank)] * count, [(None,)] * count, [(rank,)] * count


def dense(batch: Shape, declared: Sequence[Shape], defaults: Sequence[Spec]) -> Shapes:
    """The shapes of dense features, whose defaults must suit them."""
    for shape, default in zip(declared, defaults, strict=True):
        require(
            shape is not None and None not in shape[1:],
            "a dense feature's shape may leave only its first size open, "
            f"got {shapes.show(shape)}",
        )
        if shape and shape[0] is None:
            if default.size not in (1, None):
                default.refuse("hold the one value to pad with")
        elif default.size:
            default.with_shape(shape or ())
    return [None if batch is None else (*batch, *(shape or ())) for shape in declared]


def splits(batch: Shape, count: int) -> Shapes:
    """The shapes of row splits with a row for each record."""
    return [(shapes.total([*batch, 1]) if batch else None,)] * count
