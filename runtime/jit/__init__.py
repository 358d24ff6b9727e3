"""A just-in-time compiler for floating-point work, built on LLVM. See docs/compiler.md.

An op's `lowering` describes its work on the lazy `tensors`. `fusion` decides which of
them share a loop, `scheduling` turns each group into tasks for the `loops`, and an
`Executable` runs all its tasks in one call, on the `thread_pool`.
"""
