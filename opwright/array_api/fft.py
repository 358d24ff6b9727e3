"""The array API standard's extension for Fourier transforms, built from ops."""

from typing import TYPE_CHECKING, Any

from opwright.runtime.array_api import standard as _standard

_MEMBERS = _standard.published(_standard.FFT, __name__)
globals().update(_MEMBERS)

__all__ = [*_MEMBERS]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
