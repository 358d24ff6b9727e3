"""The loops. Each module writes one kind, and lays out the tasks that run it."""
