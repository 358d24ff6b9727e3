"""Graphs as GraphDef files."""
