"""Pictures of a world, made from stills of its state in a process of their own."""
