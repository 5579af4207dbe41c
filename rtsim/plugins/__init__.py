"""Planners and gates as Python objects: naming, loading, calling and serving them."""
