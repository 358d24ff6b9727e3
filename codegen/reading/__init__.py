"""The first stages: files of definitions and overlays in, valid definitions out."""
