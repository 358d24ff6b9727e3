"""Float32 work as machine code, written for this processor through LLVM.

An op's work is described once, on the lazy tensors of `tensors`. `grouping` decides
which of them share a loop, `scheduling` makes each group a task for one of `loops`,
and an `Executable` runs all its tasks in a single call, on the threads of `crew`.

Code depends only on the kind of work. Sizes, strides and numbers are its arguments.
"""
