"""What a generated wrapper tells the runtime about its op.

Users commit code that calls these constructors, so new arguments need defaults.
"""

from __future__ import annotations

import keyword
from collections.abc import Callable, Iterable
from typing import Any, Final, NamedTuple

from opwright.opdefs.schema.dtypes import FAMILIES

REQUIRED: Final[Any] = ...  # stays itself in a copy or a pickle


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
        convert: Callable[[Any], Any] | None = None,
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
        self.convert = convert
        """Gives an item the type in a function's annotation, such as an enum."""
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
        self.family = family
        self.stateful = stateful
        self.composite = composite
        self.deprecated = deprecated
        self.function = function
        """The dotted name of the `@ow.op` function that this op was generated from."""
        self.result_class = result_class
        """The NamedTuple that an `@ow.op` function returns, if it does."""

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
