"""The soak: a long wall-clock run beside a planner and a gate that keep going wrong."""
