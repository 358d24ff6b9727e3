"""Reads the `REGISTER_OP` declarations of C++ files."""
