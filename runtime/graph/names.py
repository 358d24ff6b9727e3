"""Makes the names of operations unique."""

import re

from opwright.runtime.values.errors import InvalidArgumentError

_VALID = re.compile(r"[A-Za-z0-9.][\w.\->]*(/[\w.\->]+)*", re.ASCII)


class Names:
    """Hands out `a`, `a_1`, `a_2`... and keeps only a count, so loops stay small."""

    __slots__ = ("_counts", "_limit")

    def __init__(self, limit: int | None = None) -> None:
        self._counts: dict[str, int] = {}
        self._limit = limit  # eager names are only labels, so they may start over

    def unique(self, name: str) -> str:
        """Takes `name`, or the first free one that adds a number to it."""
        counts = self._counts
        count = counts.get(name)
        if count is None:
            if len(counts) == self._limit:
                counts.clear()
            if not self._was_numbered(name):
                counts[name] = 1
                return name
            count = 1
        while (numbered := f"{name}_{count}") in counts:
            count += 1
        counts[name] = count + 1
        return numbered

    def _was_numbered(self, name: str) -> bool:
        stem, _, suffix = name.rpartition("_")
        is_count = suffix.isdecimal() and suffix[0] != "0" and len(suffix) < 20
        return is_count and int(suffix) < self._counts.get(stem, 0)


def checked(name: object) -> str:
    """`name`, if a saved graph could hold it."""
    if not isinstance(name, str) or not _VALID.fullmatch(name):
        raise InvalidArgumentError(
            f"got the name {name!r}; a name starts with an ASCII letter, a digit or "
            "'.', and goes on with those, '_', '-', '>' or single '/' between parts"
        )
    return name
