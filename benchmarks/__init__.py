"""The worlds and their scenarios, and rtsim's own speed measurements."""
