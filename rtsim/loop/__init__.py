"""The synchronous loop that owns the world, in a process of its own."""
