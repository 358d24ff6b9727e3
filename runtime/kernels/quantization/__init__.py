"""Kernels that imitate quantized arithmetic."""
