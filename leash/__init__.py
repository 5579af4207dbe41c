"""Safety gates."""
