"""The primitives as built-in ops, which are also TensorFlow's."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opwright.runtime.array_api.backend import (
    Backend,
    Combining,
    Dim,
    Dtype,
    Index,
    Tensor,
)
from opwright.runtime.building import applying
from opwright.runtime.building.operators import scope_for
from opwright.runtime.building.slicing import strided_slice_arguments
from opwright.runtime.graph.operand import Operand
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array as NDArray
from opwright.runtime.values.errors import UnimplementedError
from opwright.runtime.values.shapes import Shape

_SAME_NAME = """sqrt square sign exp expm1 log log1p sin cos tan sinh cosh tanh floor
    ceil rint maximum minimum equal less greater invert erf erfc erfinv ndtri digamma
    betainc dawsn spence zeta"""
_BY_WORDS = """not_equal less_equal greater_equal logical_and logical_or logical_not
    bitwise_and bitwise_or bitwise_xor left_shift right_shift fresnel_sin fresnel_cos"""
_INVERSES = "sin cos tan tan2 sinh cosh tanh"
_BESSELS = "j0 j1 y0 y1 i0 i1 k0 k1 i0e i1e k0e k1e"
ELEMENTWISE_OPS = {
    **{
        name: "".join(map(str.capitalize, name.split("_")))
        for name in f"{_SAME_NAME} {_BY_WORDS}".split()
    },
    **{f"arc{name}": f"A{name}" for name in _INVERSES.split()},
    **{name: f"Bessel{name.capitalize()}" for name in _BESSELS.split()},
    "add": "AddV2",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "RealDiv",
    "floor_divide": "FloorDiv",
    "remainder": "FloorMod",
    "fmod": "Mod",
    "power": "Pow",
    "negative": "Neg",
    "absolute": "Abs",
    "conjugate": "Conj",
    "logical_xor": "NotEqual",
    "isnan": "IsNan",
    "isinf": "IsInf",
    "isfinite": "IsFinite",
    "nextafter": "NextAfter",
    "expit": "Sigmoid",
    "gammaln": "Lgamma",
    "gammainc": "Igamma",
    "gammaincc": "Igammac",
    "expi": "Expint",
}
_PARTS = {"real": "Real", "imag": "Imag", "absolute": "ComplexAbs"}
_POWERS = {2: "Square", 0.5: "Sqrt"}  # as NumPy's own shortcuts
_MATRIX_OPS = {
    "cholesky": "Cholesky",
    "inv": "MatrixInverse",
    "det": "MatrixDeterminant",
    "solve": "MatrixSolve",
}
_SCATTERS = {"set": "Update", "add": "Add", "max": "Max", "min": "Min"}
_INT = np.dtype(np.int64)


class RawOps(Backend):
    """Spells each primitive in ops. A subclass says how an op is applied."""

    @abstractmethod
    def apply(self, op: str, *inputs: Any, **attrs: Any) -> Sequence[Tensor]:
        """The outputs of a built-in op, whose inputs may also be NumPy arrays."""

    def one(self, op: str, *inputs: Any, **attrs: Any) -> Tensor:
        """The first output of an op."""
        return self.apply(op, *inputs, **attrs)[0]

    def takes(self, op: str, dtype: Dtype) -> bool:
        """Whether the op's first input may have `dtype`."""
        signature = builtin_op(op).signature
        attr = signature.inputs[0].type_attr
        allowed = signature.attrs[attr].allowed if attr else ()
        return not allowed or dtype.name in allowed

    def _in_any_dtype(
        self, op: str, xs: Sequence[Any], *rest: Any, **attrs: Any
    ) -> Any:
        """Applies an op to `xs` and `rest`, in a wider dtype if it refuses theirs."""
        dtype = self.dtype(xs[0])
        if self.takes(op, dtype):
            return self.one(op, *xs, *rest, **attrs)
        wide = _INT if dtype.kind in "biu" else np.dtype(np.float32)
        if dtype.kind == "c" or op == "NextAfter" or not self.takes(op, wide):
            raise UnimplementedError(f"the op {op} does not take {dtype}")
        result = self.one(op, *(self.cast(x, wide) for x in xs), *rest, **attrs)
        gives_same = self.dtype(result) == wide and not op.startswith("Arg")
        return self.cast(result, dtype) if gives_same else result

    def _vector(self, sizes: Sequence[Dim]) -> Any:
        """Sizes as one int64 tensor."""
        if all(isinstance(size, int) for size in sizes):
            return np.array(sizes, np.int64)
        return self.one("Pack", list(map(self.from_size, sizes)))

    def size(self, x: Tensor, axis: int) -> Dim:
        return self.slice(self.one("Shape", x, out_type=np.int64), (axis,))

    def compare_sizes(
        self, compare: Callable[[Any, Any], Any], a: Dim, b: Dim
    ) -> bool | None:
        return bool(compare(0, 0)) if a is b else None

    def larger_size(self, a: Dim, b: Dim) -> Dim:
        return self.one("Maximum", self.from_size(a), self.from_size(b))

    def from_size(self, size: Dim) -> Tensor:
        return (
            self.constant(np.array(size, np.int64)) if isinstance(size, int) else size
        )

    def to_size(self, x: Tensor) -> Dim:
        return x

    def full(self, shape: Sequence[Dim], value: np.generic) -> Tensor:
        scalar = self.constant(np.array(value))
        return self.one("Fill", self._vector(shape), scalar) if shape else scalar

    def arange(self, length: Dim) -> Tensor:
        return self.one("Range", *map(self.from_size, (0, length, 1)))

    def cast(self, x: Tensor, dtype: Dtype) -> Tensor:
        if dtype.kind == "c" and self.dtype(x).kind != "c":
            part = np.finfo(dtype).dtype  # TensorFlow has no gradient for a direct cast
            x = x if self.dtype(x) == part else self.cast(x, part)
            return self.one("Complex", x, np.zeros((), part), Tout=dtype.type)
        return self.one("Cast", x, DstT=dtype.type)

    def elementwise(self, name: str, dtype: Dtype, args: Sequence[Any]) -> Tensor:
        if name == "power" and type(args[1]) is float and args[1] in _POWERS:
            return self.one(_POWERS[args[1]], args[0])
        if name == "complex":
            return self.one("Complex", *args, Tout=np.result_type(dtype, 1j).type)
        if dtype.kind == "c" and name in _PARTS:
            return self.one(_PARTS[name], *args, Tout=np.finfo(dtype).dtype.type)
        if name == "signbit":
            bits = self._bits(args[0])
            return self.one("Less", bits, np.zeros((), self.dtype(bits)))
        if name not in ELEMENTWISE_OPS or (
            name == "floor_divide" and dtype.kind in "fV"
        ):
            return None  # FloorDiv rounds the quotient first, so that 1 // 0.1 is 10
        tensors = [
            (
                self.constant(np.array(x, dtype))
                if isinstance(x, int | float | complex)
                else x
            )
            for x in args
        ]
        if name in ("remainder", "fmod") and dtype.kind in "fV":
            return self._remainder(ELEMENTWISE_OPS[name], *tensors)
        return self._in_any_dtype(ELEMENTWISE_OPS[name], tensors)

    def _remainder(self, op: str, x: Tensor, y: Tensor) -> Tensor:
        """Mod of floats has no gradient in TensorFlow, so FloorMod serves for both."""
        if op == "FloorMod":
            return self.one(op, x, y)
        size = self.one("FloorMod", self.one("Abs", x), self.one("Abs", y))
        return self.one("Mul", size, self.one("Sign", x))

    def _bits(self, x: Tensor) -> Tensor:
        """A float's bits, as a signed integer."""
        whole = np.dtype(f"i{self.dtype(x).itemsize}")
        return self.one("Bitcast", self.stop_gradient(x), type=whole.type)

    def where(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return self.one("SelectV2", condition, x, y)

    def reshape(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return self.one("Reshape", x, self._vector(shape))

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.one("Transpose", x, np.array(axes, np.int32))

    def broadcast_to(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return self.one("BroadcastTo", x, self._vector(shape))

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return self.one("ConcatV2", list(parts), np.int32(axis))

    def slice(self, x: Tensor, index: Index) -> Tensor:
        bounds, masks = self._strides(index)
        return self.one("StridedSlice", x, *bounds, **masks)

    def update(self, x: Tensor, index: Index, value: Tensor) -> Tensor:
        bounds, masks = self._strides(index)
        return self.one("TensorStridedSliceUpdate", x, *bounds, value, **masks)

    def _strides(self, index: Index) -> tuple[list[Any], dict[str, int]]:
        rows, masks = strided_slice_arguments(index)
        return [self._vector(column) for column in zip(*rows, strict=True)], masks

    def _from_front(self, indices: Tensor, x: Tensor, axis: int) -> Tensor:
        """`indices` with none negative, but for those that an op must refuse."""
        size = (self.shape(x) or ())[axis]
        size = self.size(x, axis) if size is None else self.from_size(size)
        is_negative = self.one("Less", indices, np.int64(0))
        return self.where(is_negative, self.one("AddV2", indices, size), indices)

    def _points(self, x: Tensor, indices: Sequence[Tensor]) -> Tensor:
        columns = [self._from_front(each, x, axis) for axis, each in enumerate(indices)]
        return self.one("Pack", columns, axis=-1)

    def take(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        return self.one(
            "GatherV2", x, self._from_front(indices, x, axis), np.int32(axis)
        )

    def gather(self, x: Tensor, indices: Sequence[Tensor]) -> Tensor:
        return self.one("GatherNd", x, self._points(x, indices))

    def scatter(
        self, x: Tensor, indices: Sequence[Tensor], values: Tensor, how: Combining
    ) -> Tensor:
        op = f"TensorScatter{_SCATTERS[how]}"
        return self.one(op, x, self._points(x, indices), values)

    def nonzero(self, mask: Tensor) -> Tensor:
        return self.one("Where", mask)

    def reduce(
        self, name: str, x: Tensor, axes: Sequence[int] | None, keepdims: bool
    ) -> Tensor:
        listed: Any
        if axes is None and self.shape(x) is None:
            listed = self.one("Range", np.int32(0), self.one("Rank", x), np.int32(1))
        else:
            every = range(len(self.shape(x) or ()))
            listed = np.array(every if axes is None else axes, np.int32)
        return self._in_any_dtype(name.title(), [x], listed, keep_dims=keepdims)

    def along_axis(self, name: str, x: Tensor, axis: int) -> Tensor:
        if name.startswith("cum"):
            return self._in_any_dtype(name.title(), [x], np.int32(axis))
        op = f"Arg{name[3:].title()}"
        found = self._in_any_dtype(op, [x], np.int32(axis))
        if not dtypes.is_floating(self.dtype(x)):
            return found
        is_nan = self.one("IsNan", x)  # which NumPy finds first, and the ops pass over
        first = self.one(
            "ArgMax", self.cast(is_nan, np.dtype(np.int32)), np.int32(axis)
        )
        return self.where(self.reduce("any", is_nan, [axis], False), first, found)

    def _keys(self, x: Tensor) -> Tensor:
        """Integers in the order of `x`. TensorFlow leaves the place of NaN open."""
        dtype = self.dtype(x)
        if dtype == np.uint64:
            return self.one("AddV2", self.cast(x, _INT), np.int64(-(2**63)))
        if dtype.kind in "iu":
            return x if dtype in (np.int32, np.int64) else self.cast(x, _INT)
        if dtype.kind == "c":
            raise UnimplementedError("complex numbers have no order; take their .real")
        x = x if dtype.itemsize > 2 else self.cast(x, np.dtype(np.float32))
        bits = self._bits(x)
        whole = self.dtype(bits).type
        least, most = whole(np.iinfo(whole).min), whole(np.iinfo(whole).max)
        is_negative = self.one("Less", bits, whole(0))
        keys = self.where(is_negative, self.one("Sub", least, bits), bits)
        return self.where(self.one("IsNan", x), most, keys)

    def argsort(self, x: Tensor) -> Tensor:
        count = self.cast(self.size(x, -1), np.dtype(np.int32))
        _, order = self.apply("TopKV2", self.one("Invert", self._keys(x)), count)
        return self.cast(order, _INT)

    def searchsorted(self, table: Tensor, x: Tensor, side: str) -> Tensor:
        rows = [self.slice(self._keys(each), (None,)) for each in (table, x)]
        found = self.one("LowerBound" if side == "left" else "UpperBound", *rows)
        return self.cast(self.slice(found, (0,)), _INT)

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        is_plain = len(self.shape(x) or ()) == len(self.shape(y) or ()) == 2
        return self.one("MatMul" if is_plain else "BatchMatMulV2", x, y)

    def einsum(self, equation: str, operands: Sequence[Tensor]) -> Tensor:
        return self.one("Einsum", list(operands), equation=equation)

    def linalg(self, name: str, *matrices: Tensor, full: bool = False) -> Any:
        if name in _MATRIX_OPS:
            return self.one(_MATRIX_OPS[name], *matrices)
        (x,) = matrices
        if name == "qr":
            return self.apply("Qr", x, full_matrices=full)
        if name == "slogdet":
            sign, logarithm = self.apply("LogMatrixDeterminant", x)
            return sign, self._real(logarithm)
        if name in ("eig", "eigvals"):
            dtype = np.result_type(self.dtype(x), 1j).type
            values, vectors = self.apply("Eig", x, Tout=dtype, compute_v=name == "eig")
            return (values, vectors) if name == "eig" else values
        if name.startswith("eig"):
            values, vectors = self.apply(
                "SelfAdjointEigV2", x, compute_v=name == "eigh"
            )
            return (
                (self._real(values), vectors) if name == "eigh" else self._real(values)
            )
        s, u, v = self.apply("Svd", x, compute_uv=name == "svd", full_matrices=full)
        if name == "svdvals":
            return self._real(s)
        *batch, rows, columns = range(len(self.shape(x) or ()))
        order = np.array([*batch, columns, rows], np.int32)
        op = "ConjugateTranspose" if self.dtype(x).kind == "c" else "Transpose"
        return u, self._real(s), self.one(op, v, order)

    def _real(self, x: Tensor) -> Tensor:
        dtype = self.dtype(x)
        return self.elementwise("real", dtype, [x]) if dtype.kind == "c" else x

    def fft(self, name: str, x: Tensor, length: Dim) -> Tensor:
        if name in ("fft", "ifft"):
            return self.one(name.upper(), x)
        lengths, dtype = self._vector([length]), self.dtype(x)
        if isinstance(length, int):
            lengths = lengths.astype(np.int32)
        else:
            lengths = self.cast(lengths, np.dtype(np.int32))
        if name == "rfft":
            return self.one("RFFT", x, lengths, Tcomplex=np.result_type(dtype, 1j).type)
        return self.one("IRFFT", x, lengths, Treal=np.finfo(dtype).dtype.type)

    def uniform(
        self, seed: Tensor, draw: int, shape: Sequence[Dim], dtype: Dtype
    ) -> Tensor:
        # The op takes two words of 32 bits, so each is a weighted sum of the seed's.
        words = self.reshape(self.cast(seed, _INT), [-1, 1])
        weights = self.reshape(self.arange(self.size(words, 0)), [-1, 1]) * 2 + 1
        mixed = words * weights * np.array([0x2545F4914F6CDD1D, 0x1B03738712FAD5C9])
        halves = self.reduce("sum", mixed, [0], False) // 2**32 + np.array([0, draw])
        key = self.cast(halves, np.dtype(np.int32))
        return self.one(
            "StatelessRandomUniform", self._vector(shape), key, dtype=dtype.type
        )

    def stop_gradient(self, x: Tensor) -> Tensor:
        return self.one("StopGradient", x)


class OpsBackend(RawOps):
    """Applies ops in a scope. An eager one gives way to the graph of an input."""

    title = "opwright"

    def __init__(self, scope: Scope, is_readable: bool = False) -> None:
        self._scope = scope
        self._is_readable = is_readable

    def apply(self, op: str, *inputs: Any, **attrs: Any) -> Sequence[Tensor]:
        scope = self._scope
        if scope.graph is None:
            for given in inputs:
                for x in given if isinstance(given, list) else [given]:
                    if isinstance(x, Operand) and x.op().graph is not None:
                        scope = scope_for(x.asOutput())
        return applying.apply(builtin_op(op), scope, inputs, attrs).outputs

    def can_read(self, x: Tensor) -> bool:
        return self._is_readable and x.op().graph is None

    def read(self, x: Tensor) -> NDArray:
        value: NDArray = x.numpy()
        return value

    def dtype(self, x: Tensor) -> Dtype:
        dtype: Dtype = np.dtype(x.dtype)
        return dtype

    def shape(self, x: Tensor) -> Shape:
        shape: Shape = x.shape
        return shape

    def to_size(self, x: Tensor) -> Dim:
        return int(x) if x.op().graph is None else x

    def constant(self, array: NDArray) -> Tensor:
        return applying.constant(self._scope, array.copy())
