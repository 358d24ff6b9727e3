"""Differentiable ops on sequences."""

from sequence_ops.alignment import soft_dtw
from sequence_ops.filters import iir_filter

__all__ = ["iir_filter", "soft_dtw"]
