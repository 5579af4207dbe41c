"""A stand-in for a depth camera, and how well what is found in its frames matches the truth."""
