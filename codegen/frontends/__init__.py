"""Each folder here reads one kind of source, and gives definitions."""
