"""A prefetch instruction for Numba loops, which Numba itself lacks."""

import functools
from typing import Any

# How much of a row to ask for; after that the processor sees the pattern by itself.
LEADING_BYTES = 512
_FOR_READING, _USED_ONCE, _DATA = 0, 1, 1


def prefetch(address: int) -> None:
    """Starts to load the cache line at `address`. It is a hint, and cannot fault."""


@functools.cache
def register_prefetch() -> None:
    """Tells Numba how to compile calls of `prefetch`."""
    from llvmlite import ir
    from numba import extending, types

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = ir.IntType(32)
        pointer = builder.inttoptr(arguments[0], ir.PointerType(ir.IntType(8)))
        form = ir.FunctionType(ir.VoidType(), [pointer.type, *[number] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], form)
        builder.call(hint, [pointer, *map(number, (_FOR_READING, _USED_ONCE, _DATA))])
        return context.get_dummy_value()

    extending.type_callable(prefetch)(lambda context: lambda address: types.none)
    extending.lower_builtin(prefetch, types.Integer)(emit)
