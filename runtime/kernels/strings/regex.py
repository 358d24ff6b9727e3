"""Matching and replacing with RE2, whose time is linear in the text."""

import re
from typing import Any

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.strings._each import as_bytes, each, quoted
from opwright.runtime.values.errors import require

_OPS = "RegexFullMatch", "RegexReplace", "StaticRegexFullMatch", "StaticRegexReplace"
_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)

no_gradient(*_OPS)


@shape_rule(*_OPS)
def _shape(input: Spec, *scalars: Spec) -> Shape:
    for scalar in scalars:
        scalar.with_rank(0)
    return input.shape


def _compiled(pattern: bytes) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise InvalidArgumentError(
            f"pattern must be in RE2 syntax, got {quoted(pattern)}: {cause}"
        ) from None


def _matches(input: Array, pattern: bytes) -> Array:
    fullmatch = _compiled(pattern).fullmatch
    return each(lambda text: fullmatch(text) is not None, input, dtype=bool)


def _replaced(input: Array, pattern: bytes, rewrite: bytes, everywhere: bool) -> Array:
    regex = _compiled(pattern)
    template = _template(rewrite, regex.groups)

    def replace(text: bytes) -> bytes:
        pieces: list[bytes] = []
        copied = position = 0
        while position <= len(text) and (match := regex.search(text, position)):
            start, end = match.span()
            if pieces and end == copied:  # an empty match right after another is none
                position += _character_length(text[position : position + 4])
                continue
            pieces.append(text[copied:start])
            pieces += (p if isinstance(p, bytes) else match[p] or b"" for p in template)
            copied = position = end
            if not everywhere:
                break
        return b"".join(pieces) + text[copied:]

    return each(replace, input)


def _template(rewrite: bytes, groups: int) -> list[bytes | int]:
    """`rewrite` as literal text and the numbers of groups."""
    parts: list[Any] = _ESCAPE.split(rewrite)
    for place in range(1, len(parts), 2):
        if (escaped := parts[place]) != b"\\":
            require(
                escaped.isdigit() and int(escaped) <= groups,
                "a backslash in rewrite must come before another, or before a group's "
                f"number from 0 to {min(groups, 9)}, got {quoted(rewrite)}",
            )
            parts[place] = int(escaped)
    return parts


def _character_length(text: bytes) -> int:
    """The bytes in the first character, or 1 if that is not valid UTF-8."""
    first = text.decode(errors="surrogateescape")[:1]
    return max(len(as_bytes(first)), 1)


@kernel("RegexFullMatch")
def _full_match(input: Array, pattern: Array) -> Array:
    return _matches(input, pattern.item())


@kernel("StaticRegexFullMatch")
def _static_full_match(input: Array, *, pattern: str) -> Array:
    return _matches(input, as_bytes(pattern))


@kernel("RegexReplace")
def _replace(
    input: Array, pattern: Array, rewrite: Array, *, replace_global: bool
) -> Array:
    return _replaced(input, pattern.item(), rewrite.item(), replace_global)


@kernel("StaticRegexReplace")
def _static_replace(
    input: Array, *, pattern: str, rewrite: str, replace_global: bool
) -> Array:
    return _replaced(input, as_bytes(pattern), as_bytes(rewrite), replace_global)
