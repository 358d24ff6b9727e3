"""Ops that return their input: to name it, check it or change its gradient."""

from typing import NoReturn

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import (
    Array,
    Gradients,
    Ops,
    Shape,
    Tensor,
    stops_gradient,
)
from opwright.runtime.ops.interfaces import Rewrite
from opwright.runtime.ops.registry import interfaces, value_rule
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import detached

_ALIASING = (
    "Identity",
    "IdentityN",
    "StopGradient",
    "PreventGradient",
    "GuaranteeConst",
)
_CHECKING = ("CheckNumerics", "CheckNumericsV2")

shape_rule(*_ALIASING, "Snapshot", "DeepCopy", *_CHECKING)(shapes.unchanged)
kernel(*_ALIASING, "EnsureShape")(lambda input: input)
kernel("Snapshot", "DeepCopy")(detached)
value_rule("Identity", "Snapshot", "StopGradient")(lambda input: input.partial)
interfaces(*_ALIASING, only_forwards=True)
interfaces("Snapshot", "EnsureShape", reshapes=True)
stops_gradient("StopGradient")
interfaces("Identity", forwards=True, frozen=lambda attrs: Rewrite("Identity"))


@register_gradient(
    "Identity", "GuaranteeConst", "IdentityN", "Snapshot", "DeepCopy", "EnsureShape"
)
def _hand_back(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    return grads


@register_gradient("PreventGradient")
def _refuse_gradient(ops: Ops, op: Operation, grad: Tensor) -> NoReturn:
    reason = op.attrs["message"] or "no reason was given"
    raise UnimplementedError(f"the gradient is prevented here: {reason}")


@shape_rule("EnsureShape")
def _ensured_shape(input: Spec, *, shape: Shape) -> Shape:
    return input.shape if shape is None else input.with_shape(shape)


@kernel(*_CHECKING)
def _check_numerics(tensor: Array, *, message: str) -> Array:
    if np.isfinite(tensor).all():
        return tensor
    tests = {"NaN": np.isnan, "infinite": np.isinf}
    found = " and ".join(kind for kind, test in tests.items() if test(tensor).any())
    raise InvalidArgumentError(f"{message}: tensor must be finite, got {found} values")


@register_gradient(*_CHECKING)
def _check_numerics_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [ops.array.check_numerics(grad, f"gradient of {op.attrs['message']}")]
