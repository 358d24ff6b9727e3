"""Reading a protobuf message from a string."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from opwright import InvalidArgumentError

M = TypeVar("M", bound=Message)


def parsed(kind: type[M], text: bytes, subject: str) -> M:
    """The message in `text`, which errors call `subject`."""
    try:
        return kind.FromString(text)
    except DecodeError:
        raise InvalidArgumentError(
            f"{subject} is not a serialized {kind.__name__}: it is damaged, cut short "
            f"or something else; it starts with {text[:20]!r}"
        ) from None
