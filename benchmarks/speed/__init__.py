"""How fast and how punctual rtsim itself is: `python -m benchmarks.speed`."""
