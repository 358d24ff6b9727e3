"""The file formats of graphs and models."""
