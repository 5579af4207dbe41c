"""Planners learnt from recorded decisions, and the expert that they first learn from."""
