"""Every decision about an op: its names, place, types, defaults and documentation."""
