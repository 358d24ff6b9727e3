"""The 64-bit hashes that map strings to buckets. They are the same on every machine."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from opwright import FailedPreconditionError
from opwright.authoring import Array

_MULTIPLIER = 0xC6A4A7935BD1E995
_MURMUR_SEED = 0xDECAFCAFFE
_BITS = 2**64 - 1


def _fingerprinter() -> Callable[[bytes], int]:
    """Fingerprint64. cityhash and pyfarmhash overwrite each other's `farmhash`."""
    try:
        import farmhash
    except ImportError:
        raise FailedPreconditionError(
            "the module farmhash is missing, as after uninstalling pyfarmhash; run "
            "`pip install --force-reinstall cityhash`"
        ) from None
    function = getattr(farmhash, "Fingerprint64", None) or farmhash.fingerprint64
    return cast(Callable[[bytes], int], function)


def fingerprints(texts: Array) -> Array:
    """FarmHash's Fingerprint64 of each string."""
    return _each(_fingerprinter(), texts)


def keyed_hashes(texts: Array, key: Sequence[int]) -> Array:
    """SipHash-2-4 of each string, under a key of two 64-bit integers."""
    from siphash24 import siphash24

    secret = b"".join((half & _BITS).to_bytes(8, "little") for half in key)
    return _each(lambda text: siphash24(text, key=secret).intdigest() & _BITS, texts)


def murmur_hashes(texts: Array) -> Array:
    """MurmurHash64A of each string."""
    return _each(_murmur, texts)


def chained(first: Array, second: Array) -> Array:
    """One hash for each pair of hashes, which depends on their order."""
    factor = np.uint64(_MULTIPLIER)
    mixed = (first ^ factor ^ _shift_mix(second * factor) * factor) * factor
    return _shift_mix(_shift_mix(mixed) * factor)


def row_bytes(matrix: Array) -> Array:
    """The little-endian bytes of each row of numbers, as strings."""
    stored = np.ascontiguousarray(matrix, matrix.dtype.newbyteorder("<"))
    return np.fromiter((row.tobytes() for row in stored), object, len(stored))


def _each(function: Callable[[bytes], int], texts: Array) -> Array:
    hashes = map(function, texts.ravel().tolist())
    return np.fromiter(hashes, np.uint64, texts.size).reshape(texts.shape)


def _shift_mix(hashes: Array) -> Array:
    return np.asarray(hashes ^ hashes >> 47)


def _murmur(text: bytes) -> int:
    state = _MURMUR_SEED ^ len(text) * _MULTIPLIER & _BITS
    for start in range(0, len(text), 8):
        word = int.from_bytes(text[start : start + 8], "little")
        if start + 8 <= len(text):
            word = word * _MULTIPLIER & _BITS
            word = (word ^ word >> 47) * _MULTIPLIER
        state = (state ^ word) * _MULTIPLIER & _BITS
    state = (state ^ state >> 47) * _MULTIPLIER & _BITS
    return state ^ state >> 47
