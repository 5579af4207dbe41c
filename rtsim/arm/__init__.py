"""A serial arm given as data: kinematics, limits and jerk-limited motion."""
