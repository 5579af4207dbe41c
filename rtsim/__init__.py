"""Measure the harm a robot does while it is still deciding."""
