"""The dead tensor, which flows along the side of a Switch that was not taken."""

from typing import Final


class Dead:
    """Stands in for a tensor. A node that reads it does not run, and hands it on."""

    shape = None

    def __repr__(self) -> str:
        return "<no value>"

    def __reduce__(self) -> str:
        return "DEAD"

    def copy(self) -> "Dead":
        return self


DEAD: Final = Dead()
NOT_TAKEN: Final = "has no value: it lies on a branch that was not taken"
