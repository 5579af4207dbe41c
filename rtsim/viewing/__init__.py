"""Watching episodes: as a film, in MuJoCo's viewer, and live. See docs/watching.md."""
