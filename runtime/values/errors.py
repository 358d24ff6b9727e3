"""The errors that opwright raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from opwright.runtime.values.public import public


@public
class OpError(Exception):
    """The base of every error that opwright raises."""

    ag_pass_through = True  # or `tf.function` would raise an error of its own instead

    def within(self, place: str) -> Self:
        """Puts the op, node or file in which the error arose before its message."""
        self.args = (f"{place}: {self}",)
        return self


@public
class InvalidArgumentError(OpError, ValueError):
    """A dtype, shape, attr or value is not one that the op accepts."""


@public
class OperandUsageError(InvalidArgumentError, TypeError):
    """An operand was used where Python needs something that it cannot give."""


@public
class FailedPreconditionError(OpError):
    """Something is not in the state that the call needs, such as an unset variable."""


@public
class UnimplementedError(OpError, NotImplementedError):
    """The op has no kernel or gradient, or none for this dtype."""


@public
class ResourceExhaustedError(OpError, MemoryError):
    """A result would not fit in memory."""


@public
class InternalError(OpError):
    """A kernel, shape rule, composite or gradient broke its contract."""


@contextmanager
def errors_in(place: object) -> Iterator[None]:
    """Puts `place`, such as a file or a node, before each `OpError` from the block."""
    try:
        yield
    except OpError as error:
        raise error.within(str(place)) from error.__cause__


def require(condition: object, message: str) -> None:
    """Raises `InvalidArgumentError` with `message` unless `condition` holds."""
    if not condition:
        raise InvalidArgumentError(message)


def as_op_error(error: Exception, culprit: str) -> OpError:
    """Translates a foreign exception raised by `culprit`, such as "the kernel"."""
    if isinstance(error, MemoryError):
        return ResourceExhaustedError(str(error) or "out of memory")
    if isinstance(error, ValueError | IndexError | ArithmeticError):
        return InvalidArgumentError(str(error))
    return InternalError(f"{culprit} raised {type(error).__name__}: {error}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Gives "; did you mean ...?" if a known name is close to `name`, else ""."""
    import difflib

    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
