"""Index checks, since NumPy would wrap a negative index around."""

from opwright import InvalidArgumentError
from opwright.authoring import Array


def require_in_range(
    indices: Array, stop: int, name: str = "indices", start: int = 0
) -> None:
    """Refuses the first of `indices` that is outside `[start, stop)`."""
    if indices.size and not (start <= int(indices.min()) and int(indices.max()) < stop):
        outside = indices[(indices < start) | (indices >= stop)]
        raise InvalidArgumentError(
            f"{name} must be in [{start}, {stop}), got {outside.flat[0]}"
        )
