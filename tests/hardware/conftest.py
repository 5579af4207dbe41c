import os
from pathlib import Path

import pytest

from rtsim import registry


@pytest.fixture
def toy(monkeypatch):
    """Install another maker's arm as its package would be: by its entry point."""
    maker = Path(__file__).with_name("maker")
    monkeypatch.syspath_prepend(maker)
    monkeypatch.setenv("PYTHONPATH", str(maker), prepend=os.pathsep)
    registry.entries.cache_clear()
    yield
    registry.entries.cache_clear()
