"""Helpers and annotations for those who write kernels, shape rules and gradients."""

from opwright.runtime.authoring.annotations import Gradients, Ops, Tensor
from opwright.runtime.authoring.elementwise import VJP as Chain
from opwright.runtime.authoring.elementwise import elementwise
from opwright.runtime.authoring.objects import Resource, Variant, unbox
from opwright.runtime.authoring.symbolic import unbroadcast
from opwright.runtime.ops.registry import no_gradient, stops_gradient, traits
from opwright.runtime.ops.traits import Calls
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.shapes import Shape, broadcast_shape

__all__ = [
    "Array",
    "Calls",
    "Chain",
    "DType",
    "Gradients",
    "Ops",
    "Resource",
    "Shape",
    "Tensor",
    "Variant",
    "broadcast_shape",
    "elementwise",
    "no_gradient",
    "stops_gradient",
    "traits",
    "unbox",
    "unbroadcast",
]
