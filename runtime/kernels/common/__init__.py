"""Machinery that several families share."""
