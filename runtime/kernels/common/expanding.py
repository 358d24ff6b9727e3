"""Limits the size of decoded data, against decompression bombs."""

from opwright import ResourceExhaustedError

LIMIT = 2**30


def require_bounded(size: int, what: str) -> None:
    """Refuses `what`, if its `size` in bytes is past the limit."""
    if size > LIMIT:
        raise ResourceExhaustedError(
            f"{what} would take more than {LIMIT / 2**30:g} GiB, "
            "which is the most that one call decodes"
        )
