"""Each folder here knows one kind of output: its names, types and literals."""
