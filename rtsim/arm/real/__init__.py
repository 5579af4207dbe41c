"""A real arm, of any make: all that lies between a world and a maker's small `Driver`."""
