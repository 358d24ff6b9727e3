"""Checks for ops, built-in or your own. Each raises `AssertionError` on a fault."""

from opwright.runtime.testing.gradient import check_gradient
from opwright.runtime.testing.op import check_op

__all__ = ["check_gradient", "check_op"]
