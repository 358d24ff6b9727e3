"""What `opwright diff` finds between two versions of a library."""
