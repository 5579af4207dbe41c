"""The run folder: journals, poses and the four tables."""
