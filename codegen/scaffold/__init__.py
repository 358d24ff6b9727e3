"""Writes the files that a user goes on to edit: a new library, or a new op."""
