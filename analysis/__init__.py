"""Statistics over run records. Nothing here runs a world."""
