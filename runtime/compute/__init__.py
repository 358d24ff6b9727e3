"""Threads and compiled loops. They know arrays, and nothing of ops."""
