"""The built-in gates, one to a file."""
