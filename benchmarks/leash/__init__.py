"""Studies of the built-in gates."""
