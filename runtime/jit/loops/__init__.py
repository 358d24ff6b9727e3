"""The loops. Each module emits one kind of loop, and makes the tasks that run it."""
