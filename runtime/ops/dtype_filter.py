"""The dtypes to which a kernel is limited."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from opwright.opdefs.schema.dtypes import NAMES
from opwright.runtime.ops.signature import Signature, parameter_name
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import (
    InternalError,
    errors_in,
    require,
    suggestion,
)


class DTypeFilter(NamedTuple):
    """For some type attrs, spelled as parameters, the names of the dtypes served."""

    limits: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @staticmethod
    def of(given: Mapping[str, Any]) -> DTypeFilter:
        """Reads keywords such as `T=[np.float32, np.float64]`."""
        limits = sorted((parameter_name(a), _names(a, given[a])) for a in given)
        return DTypeFilter(tuple(limits))

    def __str__(self) -> str:
        return " with ".join(f"{a} = {' or '.join(names)}" for a, names in self.limits)

    def __bool__(self) -> bool:
        return bool(self.limits)

    def allows(self, attr: str, dtype: str) -> bool:
        """Whether it admits some call in which `attr` is the dtype of this name."""
        return dtype in dict(self.limits).get(parameter_name(attr), (dtype,))

    def admits(self, attrs: Mapping[str, Any]) -> bool:
        """Whether it admits the call that has these attrs."""
        chosen = dtypes_among(attrs)
        for attr, _ in self.limits:
            if attr not in chosen:
                raise InternalError(f"a kernel is for {self}; {attr!r} is no type attr")
        return all(chosen[attr] in names for attr, names in self.limits)

    def mistakes(self, signature: Signature) -> Iterator[str]:
        """Its attrs or dtypes that the op lacks, each as the end of a sentence."""
        attrs = signature.attrs.values()
        allowed = {parameter_name(a.name): a.allowed for a in attrs if a.kind == "type"}
        for attr, names in self.limits:
            if attr not in allowed:
                hint = suggestion(attr, [*allowed, "library"])
                yield f"names {attr!r}, and the type attrs are {[*allowed]}{hint}"
            elif refused := set(names) - set(allowed[attr] or NAMES):
                yield (
                    f"is for {dtypes.listed(refused)}, and attr {attr!r} allows only "
                    f"{dtypes.listed(allowed[attr])}"
                )


ANY_DTYPE = DTypeFilter()


def dtypes_among(attrs: Mapping[str, Any]) -> dict[str, str]:
    """The name of each type attr's value, by the attr as a parameter."""
    return {
        parameter_name(attr): dtypes.name_of(value)
        for attr, value in attrs.items()
        if isinstance(value, type)
    }


def _names(attr: str, given: Any) -> tuple[str, ...]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | type)
    with errors_in(f"kernel keyword {attr}"):
        found = set(map(dtypes.as_dtype, given if is_several else [given]))
        require(found, "got no dtype; list at least one")
    return tuple(sorted(map(dtypes.name_of, found), key=NAMES.index))
