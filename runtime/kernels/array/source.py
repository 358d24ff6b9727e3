"""Ops through which values enter a computation."""

from typing import NoReturn

from opwright import (
    InvalidArgumentError,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import (
    Array,
    DType,
    Shape,
    no_gradient,
)
from opwright.runtime.authoring.symbolic import straight_through
from opwright.runtime.ops.registry import interfaces, value_rule
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import PaddedTensor
from opwright.runtime.values.errors import require

no_gradient("Const", "Placeholder")
interfaces("Placeholder", fed=True)


@shape_rule("Const")
def _const_shape(*, value: Array | PaddedTensor) -> Shape:
    return value.shape


@kernel("Const")
def _const(*, value: Array | PaddedTensor) -> Array:
    return value.array if isinstance(value, PaddedTensor) else value


@value_rule("Const")
def _const_value(*, value: Array | PaddedTensor) -> Array | None:
    return None if isinstance(value, PaddedTensor) else value


@shape_rule("Placeholder")
def _placeholder_shape(*, shape: Shape) -> Shape:
    return shape


@kernel("Placeholder")
def _placeholder(*, dtype: DType, shape: Shape) -> NoReturn:
    raise InvalidArgumentError(
        f"needs a feed of dtype {dtypes.name_of(dtype)} and shape "
        f"{shapes.show(shape)}, given to Session.run"
    )


@shape_rule("PlaceholderWithDefault")
def _with_default_shape(input: Spec, *, shape: Shape) -> Shape:
    require(
        shapes.compatible(input.shape, shape),
        f"input must have shape {shapes.show(shape)}, got {shapes.show(input.shape)}",
    )
    return shape


@kernel("PlaceholderWithDefault")
def _with_default(input: Array) -> Array:
    return input


@value_rule("PlaceholderWithDefault")
def _with_default_value(input: Spec) -> None:
    """A feed may replace the default, so shapes must not be inferred from it."""


register_gradient("PlaceholderWithDefault")(straight_through)
