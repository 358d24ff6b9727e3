"""Definitions and overlays as they were written. Later stages never see protobuf."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from opwright.codegen.model.origin import Origin
from opwright.codegen.model.values import TypedValue
from opwright.opdefs.schema.dtypes import NAMES

Visibility: TypeAlias = Literal["VISIBLE", "HIDDEN", "SKIP"]


@dataclass(frozen=True, slots=True)
class ArgDef:
    """An input or output. A field that was left out is the empty string."""

    name: str
    description: str = ""
    dtype: str = ""
    type_attr: str = ""
    type_list_attr: str = ""
    number_attr: str = ""
    is_ref: bool = False
    rename_to: str = ""
    is_optional: bool = False  # the kernel gets None if this input is left out
    default: TypedValue | None = (
        None  # a number or a tensor, for an input that is left out
    )
    is_rng: bool = False  # a seed, which the kernel gets as a random generator
    is_saved: bool = False  # only the op's derivatives see this output
    is_differentiable: bool = True

    @property
    def public_name(self) -> str:
        """The name that callers use, after any overlay's renaming."""
        return self.rename_to or self.name

    @property
    def is_list(self) -> bool:
        return bool(self.number_attr or self.type_list_attr)

    @property
    def attrs(self) -> tuple[str, ...]:
        """The names of the attrs that this refers to."""
        names = (self.type_attr, self.type_list_attr, self.number_attr)
        return tuple(name for name in names if name)


@dataclass(frozen=True, slots=True)
class AttrDef:
    """An attr of some `kind`, such as "type" or "list(int)"."""

    name: str
    kind: str
    description: str = ""
    default: TypedValue | None = None
    allowed_values: TypedValue | None = None
    has_minimum: bool = False
    minimum: int = 0
    rename_to: str = ""
    is_optional: bool = False  # None is a value, and the default if there is no other
    allows_scalar: bool = False  # a list attr that also takes one bare item
    real_of: str = ""  # the type attr whose precision this real dtype has
    complex_of: str = ""  # the type attr whose precision this complex dtype has
    dtype: str = ""  # of a tensor attr; empty for any
    is_enum: bool = False  # its allowed values name the members of a Python enum
    enum_class: str = ""  # the dotted name of that enum, if it can be imported
    numpy_type: str = ""  # "float32", if a function takes it as that NumPy scalar

    @property
    def public_name(self) -> str:
        """The name that callers use, after any overlay's renaming."""
        return self.rename_to or self.name

    @property
    def is_list(self) -> bool:
        return self.kind.startswith("list(")

    @property
    def item_kind(self) -> str:
        return self.kind[len("list(") : -1] if self.is_list else self.kind

    @property
    def precision_of(self) -> str:
        """The type attr that this one is derived from, if any."""
        return self.real_of or self.complex_of

    @property
    def allowed(self) -> tuple[Any, ...]:
        """Each allowed value once, dtypes in their usual order; empty for any."""
        listed = self.allowed_values.data if self.allowed_values else ()
        if listed and self.item_kind == "type":
            return tuple(name for name in NAMES if name in listed)
        return tuple(dict.fromkeys(listed))


@dataclass(frozen=True, slots=True)
class Raises:
    """An error that an op is documented to raise."""

    error: str
    when: str


@dataclass(frozen=True, slots=True)
class Deprecation:
    """Why an op should no longer be used. `version` is a GraphDef version, or 0."""

    explanation: str = ""
    replacement: str = ""
    version: int = 0


@dataclass(frozen=True, slots=True)
class Definition:
    """One op. `source` is its file's path below the folder of definitions."""

    name: str
    origin: Origin = field(compare=False, repr=False)
    # The serialized OpDef, from which `export` copies the fields that the model lacks.
    encoded: bytes = field(default=b"", compare=False, repr=False)
    source: str = ""
    inputs: tuple[ArgDef, ...] = ()
    outputs: tuple[ArgDef, ...] = ()
    attrs: tuple[AttrDef, ...] = ()
    summary: str = ""
    description: str = ""
    examples: tuple[str, ...] = ()
    raises: tuple[Raises, ...] = ()
    deprecation: Deprecation | None = None
    superseded_by: str = ""
    aliases: tuple[str, ...] = ()  # other names, such as "cumulative sum"
    equivalents: tuple[str, ...] = ()  # in other libraries, such as "numpy.cumsum"
    since: str = ""  # the first version of the library that has the op
    is_stateful: bool = False
    is_composite: bool = False
    endpoints: tuple[str, ...] = ()
    visibility: Visibility = "VISIBLE"
    arg_order: tuple[str, ...] = ()
    function: str = ""  # "mylib.ops.soft_clip", for an op written as a function
    function_parameters: tuple[str, ...] = ()  # their names, with "*" in its place

    @property
    def public_outputs(self) -> tuple[ArgDef, ...]:
        """The outputs that callers get, which are all but the saved ones."""
        return tuple(arg for arg in self.outputs if not arg.is_saved)

    def attr(self, name: str) -> AttrDef:
        """The attr called `name`."""
        return next(attr for attr in self.attrs if attr.name == name)


@dataclass(frozen=True, slots=True)
class Amendment:
    """What an overlay changes about one input, output or attr."""

    name: str
    rename_to: str
    description: str
    default: TypedValue | None = None


@dataclass(frozen=True, slots=True)
class Overlay:
    """An ApiDef for the op called `name`. An empty field changes nothing."""

    name: str
    origin: Origin = field(compare=False, repr=False)
    inputs: tuple[Amendment, ...]
    outputs: tuple[Amendment, ...]
    attrs: tuple[Amendment, ...]
    summary: str
    description: str
    description_prefix: str
    description_suffix: str
    deprecation_message: str
    endpoints: tuple[str, ...]
    visibility: Visibility | None
    arg_order: tuple[str, ...]
