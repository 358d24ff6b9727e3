"""Kernels for variables, control flow and the order of a run."""
