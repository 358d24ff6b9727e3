"""FarmHash, whose fingerprints are the same on every machine."""

from collections.abc import Callable
from typing import cast

from opwright import FailedPreconditionError


def fingerprinter() -> Callable[[bytes], int]:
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
