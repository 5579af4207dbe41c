"""The command line. It wires the parts together, and nothing imports it."""

from rtsim.cli.app import main

__all__ = ["main"]
