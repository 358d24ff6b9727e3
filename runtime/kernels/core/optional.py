"""Tensors that may be absent, as the gradient of a branch needs them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import with_zeros
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import (
    kept,
    object_array,
    zeros_like,
)
from opwright.runtime.values.boxed import NO_RESOURCE, NOTHING, Boxed
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

no_gradient("OptionalNone", "OptionalHasValue", "FakeParam")


@dataclass(frozen=True, eq=False)
class Optional(Boxed):
    """Read-only tensors, or none."""

    components: tuple[Array, ...] | None = None

    def zeros_like(self) -> Optional:
        return Optional(self.components and tuple(map(zeros_like, self.components)))

    def __add__(self, other: Any) -> Optional:
        if other is NOTHING:
            return self
        require(isinstance(other, Optional), "only an optional can be added to one")
        if self.components is None or other.components is None:
            return Optional(self.components or other.components)
        pairs = zip(self.components, other.components, strict=True)
        return Optional(
            tuple(np.asarray(np.add(*pair), pair[0].dtype) for pair in pairs)
        )


def _optional_in(optional: Array) -> Optional:
    found = optional.item()
    if not isinstance(found, Optional):
        raise InvalidArgumentError(f"optional must hold an optional, got {found!r}")
    return found


shape_rule("OptionalNone", "OptionalFromValue")(lambda *_: ())
shape_rule("OptionalHasValue")(lambda optional: optional.with_rank(0))
kernel("OptionalNone")(lambda: object_array([Optional()], ()))


@kernel("OptionalFromValue")
def _from_value(components: list[Array]) -> Array:
    held = tuple(kept(each) for each in components)
    return object_array([Optional(held)], ())


@register_gradient("OptionalFromValue")
def _from_value_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    types, known = [x.dtype for x in op.inputs], [x.shape for x in op.inputs]
    return list(ops.core.optional_get_value(grad, types, known))


@kernel("OptionalHasValue")
def _has_value(optional: Array) -> bool:
    return _optional_in(optional).components is not None


@shape_rule("OptionalGetValue")
def _value_shapes(
    optional: Spec, *, output_types: Sequence[DType], output_shapes: Sequence[Shape]
) -> Sequence[Shape]:
    optional.with_rank(0)
    require(
        len(output_shapes) == len(output_types),
        "output_shapes must hold a shape for each of output_types",
    )
    return output_shapes


@kernel("OptionalGetValue")
def _get_value(
    optional: Array, *, output_types: Sequence[DType], output_shapes: Sequence[Shape]
) -> list[Array]:
    held = _optional_in(optional).components
    if held is None:
        raise InvalidArgumentError("the optional has no value")
    wanted = zip(held, output_types, output_shapes, strict=False)
    require(
        len(held) == len(output_types)
        and all(x.dtype == t and shapes.compatible(x.shape, s) for x, t, s in wanted),
        "the optional holds other tensors than output_types and output_shapes say: "
        + ", ".join(f"{x.dtype} of shape {x.shape}" for x in held),
    )
    return list(held)


@register_gradient("OptionalGetValue")
def _get_value_gradient(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    return [ops.core.optional_from_value(with_zeros(ops, op, grads))]


shape_rule("FakeParam")(lambda *, shape: shape)


@kernel("FakeParam")
def _fake(*, dtype: DType, shape: Shape) -> Array:
    sizes = tuple(size or 0 for size in shape or ())
    require_fits(sizes, dtype)
    blanks = {dtypes.string: b"", dtypes.variant: NOTHING, dtypes.resource: NO_RESOURCE}
    return np.full(sizes, blanks.get(dtype, 0), dtype)
