"""Threads, memory and Numba loops. They work on arrays and know nothing of ops."""
