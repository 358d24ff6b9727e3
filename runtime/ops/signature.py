"""What a generated wrapper tells the runtime about its op.

Users commit code that calls these constructors, so new arguments need defaults.
"""

from __future__ import annotations

import keyword
from collections import namedtuple
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Final, NamedTuple

from opwright.opdefs.schema.dtypes import FAMILIES

REQUIRED: Final[Any] = ...  # a marker that survives copying and pickling


def parameter_name(name: str) -> str:
    """How an attr is spelled as a Python parameter."""
    taken = keyword.iskeyword(name) or name in ("scope", "self", "cls")
    return f"{name}_" if taken else name


class Callee:
    """The value of a `func` attr that is neither a Python function nor a name."""


class Arg(NamedTuple):
    """An input or output: a tensor, or a list of them."""

    name: str
    dtype: str | None = None
    type_attr: str | None = None
    type_list_attr: str | None = None
    number_attr: str | None = None
    ref: bool = False
    optional: bool = False
    """The input may be None, and the operation then has no tensor for it."""
    default: Any = None
    """A number, a tuple of them or a `TensorDefault`, for an input that is left out."""
    rng: bool = False
    """A random op's last input: an int64 seed, which kernels get as a generator."""
    saved: bool = False
    """Only the op's derivatives see the output."""
    differentiable: bool = True

    @property
    def is_list(self) -> bool:
        return bool(self.number_attr or self.type_list_attr)

    @property
    def presence_attr(self) -> str:
        """The attr that is 1 if this optional input is given, and 0 if not."""
        return f"N_{self.name}"


class TensorDefault(NamedTuple):
    """The default of a tensor attr. The last of `values` repeats to fill `shape`."""

    dtype: str
    shape: tuple[int, ...]
    values: tuple[Any, ...]


class Attr:
    """An attr of some `kind`, such as "type", "double" or "list(int)"."""

    def __init__(
        self,
        name: str,
        kind: str,
        *,
        default: Any = REQUIRED,
        allowed: Iterable[Any] = (),
        minimum: int | None = None,
        optional: bool = False,
        allows_scalar: bool = False,
        real_of: str | None = None,
        complex_of: str | None = None,
        dtype: str | None = None,
        convert: Callable[[Any], Any] | None = None,
        container: type = tuple,
    ) -> None:
        self.name = name
        self.kind = kind
        self.default = None if optional and default is REQUIRED else default
        self.minimum = minimum
        self.optional = optional
        """The value may be None, which is also the default if there is no other."""
        self.allows_scalar = allows_scalar
        """A list attr also takes a single item, which stays one."""
        self.real_of, self.complex_of = real_of, complex_of
        """The type attr whose precision this real or complex dtype follows."""
        self.dtype = dtype
        """The dtype as which a tensor attr reads Python numbers."""
        self.convert = convert
        """Gives an item the type in a function's annotation, such as an enum."""
        self.container = container
        """The type of sequence in a function's annotation: a list or a tuple."""
        if self.item_kind == "type":
            allowed = (each for item in allowed for each in FAMILIES.get(item, [item]))
        self.allowed: tuple[Any, ...] = tuple(allowed)

    @property
    def is_list(self) -> bool:
        return self.kind.startswith("list(")

    @property
    def item_kind(self) -> str:
        return self.kind.removeprefix("list(").removesuffix(")")


class Signature:
    """An op's inputs, outputs and attrs, and the `family` that holds its kernel."""

    def __init__(
        self,
        name: str,
        *,
        inputs: Iterable[Arg] = (),
        outputs: Iterable[Arg] = (),
        attrs: Iterable[Attr] = (),
        family: str | None = None,
        stateful: bool = False,
        composite: bool = False,
        deprecated: str | None = None,
        function: str | None = None,
        result_class: Any = None,
    ) -> None:
        self.name = name
        self.inputs = tuple(inputs)
        self.outputs = tuple(outputs)
        self.attrs = {attr.name: attr for attr in attrs}
        for name in (arg.presence_attr for arg in self.inputs if arg.optional):
            self.attrs[name] = Attr(name, "int", default=0, allowed=(0, 1))
        self.is_random = any(arg.rng for arg in self.inputs)
        self.public_outputs = tuple(arg for arg in self.outputs if not arg.saved)
        self.family = family
        self.stateful = stateful
        self.composite = composite
        self.deprecated = deprecated
        self.function = function
        """The dotted name of the `@ow.op` function that defines this op, if any."""
        self.result_class = result_class
        """The NamedTuple that an `@ow.op` function returns, if it does."""

    @property
    def is_traced(self) -> bool:
        """Whether the op is an `@ow.op(composite=True)`: its body uses NumPy."""
        return self.composite and bool(self.function)

    def pack(self, values: Sequence[Any]) -> Any:
        """What a call returns, given a value for each public output."""
        if len(values) < 2:
            return values[0] if values else None
        return self._public_class(*values) if self.result_class else tuple(values)

    @cached_property
    def _public_class(self) -> Any:
        if len(self.public_outputs) == len(self.outputs):
            return self.result_class
        fields = tuple(arg.name for arg in self.public_outputs)
        return _narrowed(self.result_class, fields)

    def can_stand_in_for(self, other: Signature) -> bool:
        """Whether this op's kernel serves `other`, which may lack optional attrs."""
        return (
            (self.inputs, self.outputs) == (other.inputs, other.outputs)
            and all(
                name in self.attrs and self.attrs[name].kind == attr.kind
                for name, attr in other.attrs.items()
            )
            and all(
                name in other.attrs or attr.default is not REQUIRED
                for name, attr in self.attrs.items()
            )
        )


def _narrowed(result_class: Any, fields: tuple[str, ...]) -> Any:
    """A named tuple like `result_class`, but with only `fields`."""

    def reduce(values: tuple[Any, ...]) -> tuple[Any, ...]:
        return _unpickled, (result_class, fields, tuple(values))

    narrowed = namedtuple(result_class.__name__, fields)  # type: ignore[misc]
    return type(narrowed.__name__, (narrowed,), {"__slots__": (), "__reduce__": reduce})


def _unpickled(result_class: Any, fields: tuple[str, ...], values: Any) -> Any:
    return _narrowed(result_class, fields)(*values)
