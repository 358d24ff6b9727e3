"""Turns prose as its author wrote it into Markdown that is safe within a page."""
