"""What generated code imports besides the public names.

This is no public API. Users commit generated code, so a name here changes only with
need, and CHANGELOG.md then tells them to run `opwright generate` again.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from typing_extensions import TypeVar

from opwright._lazy import lazy
from opwright.runtime.building.facade import Facade, OpGroup, lazy_families
from opwright.runtime.building.wrappers import (
    ListOutputOp,
    MultiOutputOp,
    NoOutputOp,
    SingleOutputOp,
    build,
)
from opwright.runtime.graph.operand import D, Input, Operand
from opwright.runtime.graph.operation import HasOperation, Operation
from opwright.runtime.ops import library
from opwright.runtime.ops.signature import REQUIRED, Arg, Attr, Signature
from opwright.runtime.ops.signature import TensorDefault as Tensor
from opwright.runtime.values import stand_ins
from opwright.runtime.values.dtypes import DTypeLike
from opwright.runtime.values.stand_ins import (
    bfloat16,
    qint8,
    qint16,
    qint32,
    quint8,
    quint16,
)

Signed: TypeAlias = np.int8 | np.int16 | np.int32 | np.int64
"""A signed integer dtype."""
Unsigned: TypeAlias = np.uint8 | np.uint16 | np.uint32 | np.uint64
"""An unsigned integer dtype."""
Floating: TypeAlias = np.float16 | bfloat16 | np.float32 | np.float64
"""A real floating-point dtype."""
Complex: TypeAlias = np.complex64 | np.complex128
"""A complex dtype."""
Quantized: TypeAlias = qint8 | qint16 | qint32 | quint8 | quint16
"""A quantized integer dtype."""

SameDType = TypeVar(  # type: ignore[misc]
    "SameDType",
    np.bool,
    np.int8,
    np.int16,
    np.int32,
    np.int64,
    np.uint8,
    np.uint16,
    np.uint32,
    np.uint64,
    np.float16,
    bfloat16,
    np.float32,
    np.float64,
    np.complex64,
    np.complex128,
    stand_ins.string,
    stand_ins.variant,
    stand_ins.resource,
    qint8,
    qint16,
    qint32,
    quint8,
    quint16,
    stand_ins.int2,
    stand_ins.int4,
    stand_ins.uint2,
    stand_ins.uint4,
    stand_ins.float4_e2m1fn,
    stand_ins.float8_e4m3b11fnuz,
    stand_ins.float8_e4m3fn,
    stand_ins.float8_e4m3fnuz,
    stand_ins.float8_e5m2,
    stand_ins.float8_e5m2fnuz,
    default=Any,  # pyright: ignore[reportGeneralTypeIssues]
)
"""Any dtype, as long as every input with this annotation has the same one."""

DTypeOf: TypeAlias = type[D] | np.dtype[D]
"""The dtype `D`, as a scalar type or as a NumPy dtype."""
Typed: TypeAlias = Operand[D] | np.ndarray[Any, np.dtype[D]]
"""An input whose own dtype is `D`, unlike a Python number or list."""
ShapeLike: TypeAlias = Sequence[int | None] | None
"""The value of a `shape` attr, with None for an unknown size or rank."""
TensorLike: TypeAlias = Input[Any]
"""The value of a `tensor` attr."""
Numbers: TypeAlias = (
    complex | np.generic | np.ndarray[Any, Any] | list[Any] | tuple[Any, ...]
)
"""Numbers that are no operand: a scalar, an array or a nested list."""
Operations: TypeAlias = Iterable[Operation | HasOperation | Input[Any]]
"""Operations to depend on, or the wrappers or operands that stand for them."""
Func: TypeAlias = Callable[..., Any] | str
"""The value of a `func` attr: a function of operands, or a function's name."""
Rng: TypeAlias = "np.random.Generator | Input[np.int64] | None"  # NumPy loads it late
"""A source of random values: a NumPy generator, a seed, or None for a new seed."""


class Library(library.Library):
    """A generated package. A user's also publishes its ops in `torch.ops`."""

    def __init__(self, package: str, **options: Any) -> None:
        super().__init__(package, **options)
        if not (self.is_builtin or self.is_loaded):
            from opwright.runtime.bridges.torch import discovery

            discovery.publish(package)


__all__ = [
    "REQUIRED",
    "Arg",
    "Attr",
    "Complex",
    "D",
    "DTypeLike",
    "DTypeOf",
    "Facade",
    "Floating",
    "Func",
    "Library",
    "ListOutputOp",
    "MultiOutputOp",
    "NoOutputOp",
    "Numbers",
    "OpGroup",
    "Operations",
    "Quantized",
    "Rng",
    "SameDType",
    "ShapeLike",
    "Signature",
    "Signed",
    "SingleOutputOp",
    "Tensor",
    "TensorLike",
    "Typed",
    "Unsigned",
    "bfloat16",
    "build",
    "lazy",
    "lazy_families",
]
