"""A lowering is an op's kernel written on lazy tensors, so that it can be compiled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from opwright.runtime.jit.tensors import Lazy, Leaf, Reshaped, Unsupported
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array, DType

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable

_executables: Cache[Hashable, Executable | None] = Cache(1024)


def is_lazy(dtype: DType) -> bool:
    """Whether compiled code computes with tensors of this dtype."""
    return dtype in (np.float32, np.bool_) or _is_16_bit(dtype)


def _is_16_bit(dtype: DType) -> bool:
    return dtype is np.float16 or dtype.__name__ == "bfloat16"


@dataclass(eq=False)
class Lowering:
    """A Session fuses `function` with its neighbours. Eager code compiles it alone.

    The function takes what the kernel takes, with a lazy tensor for each float or bool
    input. Other inputs, such as axes, stay arrays. It may raise `Unsupported`.
    """

    function: Callable[..., Any]
    threshold: Any = None
    """The work from which a call by itself is compiled; None if it never is."""
    work: Callable[..., int] | None = None
    """Measures that from the kernel's arguments. By default it is the largest input."""
    raw_dtypes: Sequence[DType] = ()
    """Dtypes whose bits an eager call passes through the function as float32."""

    def around(
        self,
        kernel: Callable[..., Any],
        attrs_for: Callable[[Callable[..., Any]], Mapping[str, Any]],
        input_dtypes: Sequence[DType],
        output_dtypes: Sequence[DType],
    ) -> Callable[..., Any]:
        """`kernel`, with large inputs sent to compiled code instead.

        `attrs_for(f)` gives the attrs that a function `f` takes by keyword.
        """
        if self.threshold is None or len(output_dtypes) != 1:
            return kernel
        if not (self._takes(output_dtypes[0]) and any(map(self._takes, input_dtypes))):
            return kernel
        attrs = functools.cache(lambda: attrs_for(self.function))

        def compiled(inputs: Sequence[Any]) -> Any:
            output = self.run(inputs, attrs(), output_dtypes[0])
            return kernel(*inputs) if output is None else output

        def by_size(*inputs: Array) -> Any:
            for x in inputs:
                if x.size >= self.threshold:
                    return compiled(inputs)
            return kernel(*inputs)

        if self.work is None:
            return by_size
        work = functools.partial(self.work, **attrs_for(self.work))
        return lambda *x: compiled(x) if work(*x) >= self.threshold else kernel(*x)

    def run(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], dtype: DType
    ) -> Array | None:
        """The op's only output, of `dtype`; None if this case cannot be compiled."""
        arrays: list[Array] = []
        arguments = tuple([self._describe(x, arrays) for x in inputs])
        stored_as = np.float32 if dtype in self.raw_dtypes else dtype
        key: Any = self, arguments, stored_as, *attrs.items()
        try:
            executable = _executables[key]
        except KeyError:
            executable = _compile(self.function, arguments, attrs, stored_as)
            _executables.put(key, executable, executable.nbytes if executable else 0)
        return executable.run(arrays)[0].view(dtype) if executable else None

    def _describe(self, x: Any, arrays: list[Array]) -> Hashable:
        """What the code depends on in an input. Its tensors are added to `arrays`."""
        # As a recursive closure, this would keep the inputs alive in a reference cycle.
        if isinstance(x, list):
            return tuple([self._describe(each, arrays) for each in x])
        if not self._takes(x.dtype.type):
            return _Literal(x.shape, x.dtype, x.tobytes())
        if x.dtype.type in self.raw_dtypes:
            x = np.ascontiguousarray(x).reshape(x.shape).view(np.float32)
        stored, axes = _as_stored(x)
        arrays.append(stored)
        return _Tensor(stored.shape, stored.dtype, axes)

    def _takes(self, dtype: DType) -> bool:
        return is_lazy(dtype) or dtype in self.raw_dtypes


@dataclass(frozen=True, slots=True)
class _Tensor:
    """A row-major array, which the op sees transposed by `axes`."""

    shape: Sizes
    dtype: np.dtype[Any]
    axes: Sizes | None


@dataclass(frozen=True, slots=True)
class _Literal:
    """An input whose value the compiled code depends on."""

    shape: Sizes
    dtype: np.dtype[Any]
    content: bytes


def _as_stored(array: Array) -> tuple[Array, Sizes | None]:
    """The row-major array that `array` is a transpose of, if any, and the axes."""
    if not array.flags.c_contiguous:
        order = np.argsort(array.strides)[::-1]
        if (stored := array.transpose(order)).flags.c_contiguous:
            return stored, tuple(order.argsort().tolist())
    return array, None


def _compile(
    function: Callable[..., Lazy],
    arguments: Sequence[Hashable],
    attrs: Mapping[str, Any],
    dtype: DType,
) -> Executable | None:
    from opwright.runtime.jit.scheduling import can_convert, schedule  # loads LLVM

    sources: list[Leaf] = []

    def trace(x: Any) -> Any:
        if isinstance(x, tuple):
            return list(map(trace, x))
        if isinstance(x, _Literal):
            return np.frombuffer(x.content, x.dtype).reshape(x.shape)
        sources.append(source := Leaf(View.new(x.shape, dtype=x.dtype)))
        return source.transpose(x.axes) if x.axes else source

    try:
        output = function(*map(trace, arguments), **attrs)
        original = output.inputs[0] if isinstance(output, Reshaped) else output
        if isinstance(original, Leaf) and original.view.buffer.dtype == dtype:
            return None  # the kernel can return a view, which costs nothing
        dtypes = [np.dtype(dtype), *(x.view.buffer.dtype for x in sources)]
        if not all(map(can_convert, dtypes)):
            return None
        return schedule(sources, [output], dtypes[:1])
    except Unsupported:
        return None
