"""Puts text that came from outside on a terminal, as text."""

import contextlib
import json
import sys
from collections.abc import Iterator
from typing import TextIO

from rich.text import Text

from rtsim.printable import printable


def plain(text: str) -> Text:
    """`text` with no markup read from it, and its control characters spelled out."""
    return Text(printable(text))


_reserved: TextIO | None = None


@contextlib.contextmanager
def stdout_reserved_for_json() -> Iterator[None]:
    """Send what a stranger's world or plug-in prints in this process to standard error."""
    global _reserved
    _reserved = sys.stdout
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _reserved = None


def print_json(document: object) -> None:
    """Strict JSON in plain ASCII, which no text inside it can turn into a terminal command."""
    print(json.dumps(document, indent=2, allow_nan=False), file=_reserved)
